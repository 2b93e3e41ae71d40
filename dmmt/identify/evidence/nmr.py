"""Evidence from a 1H spectrum: each proton's shift, integral and splitting."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from dmmt.files.errors import UserError
from dmmt.identify.answer import Assignment, Panel, Point
from dmmt.identify.constraints import Constraints
from dmmt.identify.drawings import atom_numbers
from dmmt.identify.evidence.base import Batch, Evidence, Features, Fit, ShiftScale, equivalent_atoms, weighted_sum
from dmmt.identify.evidence.plotting import lines, panel_of, trace_beside
from dmmt.identify.evidence.proton_matching import BROAD, Match, Reading, Signals
from dmmt.identify.evidence.proton_tidying import with_rotamers_joined, without_solvents, without_work_up
from dmmt.simulate.amines import protonated
from dmmt.simulate.nmr import Protons, ProtonSimulator
from dmmt.simulate.simulators import Simulators
from dmmt.simulate.structure import Structure, structure_of
from dmmt.smiles.graph import graph_of
from dmmt.spectra import nmr
from dmmt.spectra.integration import integrate
from dmmt.spectra.multiplets import MULTIPLET_NAMES

_SCALE = ShiftScale(
    "H",
    np.arange(-0.2, 12, 0.15),
    blurs_ppm=(0.16, 0.5),
    moved_ppm=(0.6, 0.2),
    opened_ppm={2: (3.2, 1.1), 3: (6.5, 0.8)},
    exchange_ppm=1.5,
)
_WIDTH_AS_DOUBT = 0.6  # the standard deviation of shifts spread evenly over a range, in half-widths
_READINGS_SHOWN = 2  # to the network
_WHOLE_ENOUGH = 0.25  # a reading's misfit, below which the sample is not suspected of being a mixture
_MISSING_ATOM_MISFIT = 3.0
_CLEAR_GEOMETRY_HZ = 2.5  # by which one geometry's couplings fit better than the other's
# When to try an amine's salt. Its NH3+ may be three protons that the base's NH2 was too far from.
_MOST_SALT_PROTONS, _SALT_SHIFT_NATS, _LEAST_SALT_LOG_ODDS = 3, 3.5, -7.0
_FAR_OFF_ERRORS, _FAR_OFF_PPM = 3, 0.3  # a shift is remarked on if it is off by more than both
_GOOD_MEAN_ERROR_PPM = 0.2
_MOST_REMARKS = 3  # of each sort
_TRACE_REACH_PPM = 0.1


@dataclass
class ProtonFit(Fit):
    structure: Structure
    protons: Protons
    match: Match


class ProtonEvidence(Evidence[ProtonFit]):
    precedence = 3
    prior: ClassVar[Features] = {
        "given": 2.5,
        "size": 1.2,  # more signals, all explained, say more
        "fractional": -0.3,
        "shift": -0.1,
        "mean_shift": -0.5,
        "worst_shift": -0.5,
        "gross_errors": -2.0,  # in ppm, beyond what the simulator is ever likely to be off by
        "vague": 0.0,  # the part of the mean shift's cost that even a perfect fit would pay
        "exchangeable_shift": -0.3,
        "exchangeable_found": 0.0,
        "splitting": -0.1,
        "coupling": -0.1,
        "missing": -0.4,  # protons on carbon with no signal
        "exchanged": -0.7,  # OH and NH protons with none
        "unexplained": -0.6,
        "stray": -2.0,  # unexplained, where water or an acid might be
        "miscounted": -2.5,
        "split_methylenes": 0.0,  # protons that are simulated as one signal, and found in two
        "split_others": -0.7,
        "overlaps": -0.2,  # two sets in one signal that was not typed as a multiplet
        "salt": -1.5,
    }
    scale = _SCALE

    def __init__(self, spectrum: nmr.ProtonSpectrum, simulators: Simulators) -> None:
        self.as_given = spectrum
        removed, major_share = list[str](), 1.0
        if spectrum.is_trace:
            integration = integrate(spectrum)
            if trace := integration.trace:  # levelled and referenced, as its signals are
                self.as_given = replace(spectrum, x=trace.x, y=trace.y)
            spectrum, work_up = without_work_up(nmr.listed(integration))
            removed = integration.removed + work_up
        elif spectrum.multiplets is not None and not (any(spectrum.doubts) or spectrum.are_proportions):
            spectrum, removed = without_solvents(spectrum)
            spectrum, work_up = without_work_up(spectrum)
            removed += work_up
            spectrum, major_share = with_rotamers_joined(spectrum)
        is_typed = spectrum.multiplets is not None and not (self.as_given.is_trace or spectrum.are_proportions)
        is_counted = is_typed and not (spectrum.y % 1).any()
        if not len(spectrum.x):
            raise UserError("the 1H spectrum has no signals but those of the solvent and impurities", "spectrum")
        super().__init__(spectrum, simulators)
        if removed:
            self.notes.append(f"Left out of the 1H spectrum: {', '.join(removed)}.")
        if self.as_given.solvent not in ("", spectrum.solvent):
            self.notes.append(f"The 1H spectrum looks to be in {spectrum.solvent}, and not in {self.as_given.solvent}.")
        if major_share < 1:
            ratio = f"{100 * major_share:.0f}:{100 * (1 - major_share):.0f}"
            self.notes.append(f"Pairs of 1H signals were taken for rotamers or stereoisomers, {ratio}.")
        self.signals = Signals(spectrum, is_counted)
        self._readings = self.signals.readings

    def expect(self, reactants: list[str]) -> None:
        """Of equally good readings of the integrals, those with about the reactants' number of protons come first."""
        counts = [sum(graph_of(smiles).hydrogens) for smiles in reactants[:2]]
        likely_totals = np.array([*counts, sum(counts)])

        def oddness(reading: Reading) -> float:
            # Two protons are added to each side, as a reaction easily gains or loses that many.
            return reading.misfit + 2 * np.abs(np.log((reading.protons.sum() + 2) / (likely_totals + 2))).min()

        self._readings = sorted(self._readings, key=oddness)

    def learn_from(self, leader: ProtonFit) -> None:
        """A candidate that fits settles the scale of the integrals."""
        if self._score(leader.match) > 0:
            self._readings = sorted(self._readings, key=lambda reading: reading is not leader.match.reading)

    def views(self) -> list[nmr.ProtonSpectrum]:
        return [self.signals.with_integrals(reading.protons) for reading in self._readings[:_READINGS_SHOWN]]

    def constraints(self) -> Constraints:
        if self.signals.has_no_count.any():
            return Constraints()
        protons = self._readings[0].protons
        spare = protons[self.signals.may_be_solvent].sum() + protons[self.signals.shapes == BROAD].any()
        return Constraints(protons=int(protons.sum()), spare_protons=int(spare))

    def profile_of(self, integrals: np.ndarray) -> np.ndarray:
        signals = self.signals
        doubt_ppm = np.where(signals.shapes == BROAD, _SCALE.exchange_ppm, _WIDTH_AS_DOUBT * signals.half_width_ppm)
        return integrals.astype(np.float32) @ _SCALE.profiles(signals.shift_ppm, doubt_ppm)

    def profile(self) -> np.ndarray:
        return self.profile_of(np.where(self.signals.has_no_count, 1, self._readings[0].protons))

    @staticmethod
    def simulated_profile(protons: Protons) -> np.ndarray:
        doubt_ppm = np.where(protons.on_carbon, 0, _SCALE.exchange_ppm)
        return protons.count @ _SCALE.profiles(protons.shift_ppm, doubt_ppm)

    def _score(self, match: Match) -> float:
        return weighted_sum(self.prior, match.features)

    def _fit(self, structure: Structure, protons: Protons) -> ProtonFit:
        """As the E or as the Z alkene, whichever fits better."""
        drawings = [protons, protons.as_z()] if protons.couplings_if_z_hz else [protons]
        matches = [max(self.signals.matches(drawing), key=self._score) for drawing in drawings]
        best = int(np.argmax([self._score(match) for match in matches]))
        match, misfits_hz = matches[best], [match.features["coupling"] for match in matches]
        set_misfits = match.shift_costs + np.where(match.missing > 0, _MISSING_ATOM_MISFIT, 0)
        return ProtonFit(
            structure,
            drawings[best],
            match,
            geometry="EZ"[int(np.argmin(misfits_hz))] if np.ptp(misfits_hz) > _CLEAR_GEOMETRY_HZ else "",
            features=match.features,
            is_complete=not match.features["miscounted"] and match.reading.misfit < _WHOLE_ENOUGH,
            atom_shift_ppm=protons.atom_shift_ppm,
            atom_misfit=np.bincount(protons.atom, set_misfits, len(structure.symmetry)),
        )

    def _fits(self, batch: Batch) -> list[ProtonFit]:
        simulator = self.simulators.networks["nmr"]
        assert isinstance(simulator, ProtonSimulator)
        simulated = simulator.protons(batch.graphs, [self.spectrum.solvent] * len(batch.smiles))
        return list(map(self._fit, batch.structures, simulated))

    def _may_be_salt(self, fit: ProtonFit) -> bool:
        """It nearly fits, but for a proton too many or for some that lie far from where they should."""
        left, has_nitrogen = fit.match.left.sum(), any(atom.element == "N" for atom in fit.structure.graph.atoms)
        is_off = left > 0 or fit.features["worst_shift"] > _SALT_SHIFT_NATS
        return has_nitrogen and is_off and left <= _MOST_SALT_PROTONS and self._score(fit.match) > _LEAST_SALT_LOG_ODDS

    def fit(self, batch: Batch) -> list[ProtonFit]:
        """An amine that fits better with a proton on it is taken for its salt."""
        fits = self._fits(batch)
        suspects = [index for index, fit in enumerate(fits) if self._may_be_salt(fit)]
        cations = {index: cation for index in suspects if (cation := protonated(batch.smiles[index]))}
        salts = Batch([*cations.values()], list(map(structure_of, cations.values())))
        for index, salt in zip(cations, self._fits(salts) if cations else [], strict=True):
            salt.features["salt"], base = 1.0, fits[index]
            if self._score(salt.match) > self._score(base.match):  # it keeps the base's atom numbers
                in_base = np.array(atom_numbers(cations[index], batch.smiles[index]))
                protons = salt.protons._replace(atom=in_base[salt.protons.atom])
                fits[index] = replace(
                    base, protons=protons, match=salt.match, features=salt.features, is_complete=salt.is_complete
                )
        return fits

    def points(self, fit: ProtonFit) -> Iterator[Point]:
        match, protons, found_ppm = fit.match, fit.protons, self.signals.shift_ppm
        on_carbon, distances_ppm = protons.on_carbon, self.signals.distances_ppm(protons)
        missing = np.where(on_carbon, match.missing, 0)
        left = np.where(self.signals.may_be_solvent, 0, match.left)
        if not (missing.any() or left.any()):
            yield Point(True, f"all {match.assigned.sum()} protons are accounted for")
        if fit.features.get("salt"):
            yield Point(True, "it fits as a salt, with a proton on its most basic nitrogen")
        if fit.geometry and fit.is_complete:
            side = {"E": "trans", "Z": "cis"}[fit.geometry]
            yield Point(True, f"the coupling across its double bond is that of {side} protons")
        for row in np.flatnonzero(missing)[:_MOST_REMARKS]:
            yield Point(False, f"no signal for {missing[row]:g}H expected near {protons.shift_ppm[row]:.1f} ppm")
        for column in np.flatnonzero(left)[:_MOST_REMARKS]:
            yield Point(False, f"{match.left[column]}H at {found_ppm[column]:.2f} ppm are not explained")
        assigned = np.where(on_carbon[:, None], match.assigned, 0)
        is_far = distances_ppm > np.maximum(_FAR_OFF_ERRORS * protons.error_ppm, _FAR_OFF_PPM)[:, None]
        for row, column in np.argwhere(is_far & (assigned > 0))[:_MOST_REMARKS]:
            yield Point(False, f"expected {protons.shift_ppm[row]:.2f} ppm, found {found_ppm[column]:.2f}")
        if assigned.any():
            error_ppm = float((assigned * distances_ppm).sum() / assigned.sum())
            yield Point(error_ppm < _GOOD_MEAN_ERROR_PPM, f"C-H shifts are off by {error_ppm:.2f} ppm on average")

    def assignments(self, fit: ProtonFit) -> Iterator[Assignment]:
        protons, match, name = fit.protons, fit.match, self.spectrum.name
        for column in range(len(self.signals.shift_ppm))[::-1]:
            found_ppm, shape = (
                round(float(self.signals.shift_ppm[column]), 2),
                MULTIPLET_NAMES[self.signals.shapes[column]],
            )
            for row in np.flatnonzero(match.assigned[:, column]):
                expected_ppm, atoms = (
                    round(float(protons.shift_ppm[row]), 2),
                    equivalent_atoms(fit.structure, [protons.atom[row]]),
                )
                yield Assignment(name, found_ppm, expected_ppm, int(match.assigned[row, column]), shape, atoms)
            if match.left[column]:
                yield Assignment(name, found_ppm, None, int(match.left[column]), shape, [])
        for row in np.flatnonzero(match.missing):
            expected_ppm, atoms = (
                round(float(protons.shift_ppm[row]), 2),
                equivalent_atoms(fit.structure, [protons.atom[row]]),
            )
            yield Assignment(name, None, expected_ppm, int(match.missing[row]), "", atoms)

    def panel(self, fit: ProtonFit) -> Panel:
        protons, assigned = fit.protons, fit.match.assigned
        counts = np.where(self.signals.has_no_count, np.maximum(assigned.sum(0), 1), fit.match.reading.protons)
        tallest, shown = max(counts.max(initial=1), protons.count.max(initial=1)), np.flatnonzero(counts)
        atoms = [equivalent_atoms(fit.structure, [atom]) for atom in protons.atom]
        found = [equivalent_atoms(fit.structure, protons.atom[assigned[:, column] > 0]) for column in shown]
        measured = lines(self.signals.shift_ppm[shown], counts[shown] / tallest, [f"{n}" for n in counts[shown]], found)
        simulated = lines(protons.shift_ppm, protons.count / tallest, [f"{n:g}" for n in protons.count], atoms)
        return panel_of(
            self.spectrum, measured, simulated, trace_beside(self.as_given, self.spectrum, _TRACE_REACH_PPM)
        )
