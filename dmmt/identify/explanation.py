"""The evidence in words: for and against each candidate, and what the user should know about the input."""

from collections.abc import Iterator

import numpy as np

from dmmt.identify.measurements import Hypothesis, Measurements
from dmmt.identify.protons import BROAD
from dmmt.identify.verdict import Verdict
from dmmt.simulate.structure import ELEMENTS
from dmmt.smiles.graph import graph_of
from dmmt.spectra import ms

Point = tuple[bool, str]  # whether it speaks for the candidate
TITLES = {"nmr": "1H NMR", "ir": "IR", "ms": "EI-MS", "soft_ms": "MS"}
KNOWN_HEAVY_ATOMS = 50
_FAR_OFF = 3  # likely errors
_CLEARLY_WORSE = 5.0  # in log odds: under 4% of right answers fit a spectrum so much worse than another molecule does


def _from_protons(own: Hypothesis, measured: Measurements) -> Iterator[Point]:
    if not (own.match and own.protons and measured.protons):
        return
    assigned, protons, signals = own.match.assigned, own.protons, measured.protons.signals
    on_carbon, counts = protons.multiplet != BROAD, own.match.reading.protons
    beyond = np.maximum(np.abs(protons.shift_ppm[:, None] - signals.x) - measured.protons.half_width_ppm, 0)
    missing, left = (protons.count - assigned.sum(1)) * on_carbon, counts - assigned.sum(0)
    if not (missing.any() or left.any()):
        yield True, f"1H NMR: all {counts.sum()} protons are accounted for"
    for row in np.flatnonzero(missing)[:3]:
        yield False, f"1H NMR: no signal for {missing[row]:g}H expected near {protons.shift_ppm[row]:.1f} ppm"
    for column in np.flatnonzero(left)[:3]:
        yield False, f"1H NMR: {left[column]}H at {signals.x[column]:.2f} ppm are not explained"
    far = (assigned > 0) & on_carbon[:, None] & (beyond > np.maximum(_FAR_OFF * protons.error_ppm, 0.3)[:, None])
    for row, column in np.argwhere(far)[:3]:
        yield False, f"1H NMR: expected {protons.shift_ppm[row]:.2f} ppm, found {signals.x[column]:.2f}"
    if matched := assigned[on_carbon].sum():
        error = (assigned * beyond)[on_carbon].sum() / matched
        yield bool(error < 0.2), f"1H NMR: C-H shifts are off by {error:.2f} ppm on average"


def _from_masses(own: Hypothesis, measured: Measurements) -> Iterator[Point]:
    if measured.ions:
        ion = measured.ions.best_ion(own.smiles, own.structure)
        found = ion.log_likelihood > -6 or ion.isotope_error > 0.3
        yield found, f"MS: [{ion.adduct}] at m/z {ion.mz:.4f} is {'present' if found else 'absent'}"
        if ion.isotope_error > 0.3:
            yield False, "MS: that ion's isotope pattern is of another formula"
    if measured.masses:
        mass, features = own.structure.graph.mass, own.features["ms"]
        if (height := measured.masses.intensity[min(mass, ms.MAX_MZ)]) >= 0.002:
            yield True, f"EI-MS: a peak at its molecular mass, m/z {mass} ({height:.1%})"
        elif features["ion_too_weak"] > 1.5:
            yield False, f"EI-MS: no molecular ion at m/z {mass}, where a clear one is expected"
        if features["heavier_peaks"] > 0.7:
            yield False, f"EI-MS: peaks up to m/z {measured.masses.heaviest_ion} are heavier than it ({mass})"
        if features["isotopes"] > 0.25:
            yield False, "EI-MS: the isotope pattern at its mass is of another formula"
        cosine = 1.02 - np.exp(features["unlikeness"])
        yield bool(cosine > 0.7), f"EI-MS: its simulated fragments match with a cosine of {cosine:.2f}"


def _from_bands(own: Hypothesis, measured: Measurements) -> Iterator[Point]:
    if not measured.bands:
        return
    for name, (seen, expected) in measured.bands.groups(own.simulated["ir"]).items():
        if min(seen, expected) > 0.7:
            yield True, f"IR: its {name} band is there"
        elif max(seen, expected) > 1 and min(seen, expected) < 0.35:
            yield False, f"IR: a {name} band is {'there, but not expected' if seen > 1 else 'expected, but not there'}"
    correlation = measured.bands.correlation(own.simulated["ir"])
    yield correlation > 0.6, f"IR: its simulated spectrum matches with a correlation of {correlation:.2f}"


def evidence(own: Hypothesis, measured: Measurements) -> tuple[list[str], list[str]]:
    points = [*_from_masses(own, measured), *_from_protons(own, measured), *_from_bands(own, measured)]
    return [text for good, text in points if good], [text for good, text in points if not good]


def contradiction(verdict: Verdict) -> str:
    """Says so if two spectra each fit some candidate well, but no candidate fits both."""
    ranked, limits = verdict.ranked, verdict.measured.calibration.true_scores
    sources = [name for name in TITLES if ranked and name in ranked[0].scores and name not in verdict.measured.partial]
    best = {name: max(ranked, key=lambda own: own.scores[name] + 0.3 * own.scores["prior"]) for name in sources}
    telling = [name for name in sources if best[name].scores[name] >= limits[name]["good"]]
    least = {name: max(limits[name]["poor"], best[name].scores[name] - _CLEARLY_WORSE) for name in telling}
    for index, first in enumerate(telling):
        for second in telling[index + 1 :]:
            if all(any(own.scores[name] < least[name] for name in (first, second)) for own in ranked):
                fits = f"the {TITLES[first]} fits {best[first].smiles}, the {TITLES[second]} {best[second].smiles}"
                return f"The spectra contradict each other: {fits}, and nothing fits both. Are they of one sample?"
    return ""


def unfamiliar(verdict: Verdict) -> Iterator[str]:
    """Ways in which the input is outside what the model knows."""
    reactants = [graph_of(smiles) for smiles in verdict.query.sample.reactants.split(".")]
    organic = [graph for graph in reactants if sum(atom.element == "C" for atom in graph.atoms) > 4]
    if foreign := sorted({atom.element for graph in organic for atom in graph.atoms} - set(ELEMENTS)):
        yield f"Outside what the model knows: compounds of {', '.join(foreign)} are neither proposed nor checked."
    sizes = [len(graph.atoms) for graph in (*reactants, *(own.structure.graph for own in verdict.ranked[:1]))]
    if max(sizes) > KNOWN_HEAVY_ATOMS:
        yield f"Outside what the model knows: {max(sizes)} heavy atoms; it learned from up to {KNOWN_HEAVY_ATOMS}."
    if verdict.network_error:
        yield f"Outside what the model knows, so ranked by the spectra alone: {verdict.network_error}."
