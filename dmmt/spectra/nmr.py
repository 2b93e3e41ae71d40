"""Proton NMR spectra: signals with integrals and multiplets, or a trace."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from dmmt.files.errors import UserError
from dmmt.files.progress import note
from dmmt.spectra.encoding import COUNT_PERIODS, SoftBins, bells, waves
from dmmt.spectra.integration import Integration, integrate
from dmmt.spectra.multiplets import BROAD, MULTIPLET_INDEX, MULTIPLET_NAMES, MULTIPLETS
from dmmt.spectra.recording import Recording
from dmmt.spectra.referencing import NO_REFERENCE, is_unreferenced
from dmmt.spectra.resonance import NmrSpectrum
from dmmt.spectra.solvents import SolventClass, class_of, properties
from dmmt.spectra.spectrum import MEASURED, Storage, Totals, normalised, seed_from
from dmmt.spectra.typed.protons import MAX_PROTONS, place_of_proton_list, read_proton_list

FULL_RANGE_PPM = (-2.0, 16.0)
_USUAL_CENTRE_PPM = 5.0  # of an FID's window
_WIDEST_SWEEP_PPM = 40
_AROMATIC_PPM = (6.3, 9.3)
_STORED_PROTON_STEP = 1 / 64  # keeps whole counts whole
_FAINTEST_POINT, _SMALLEST_AREA, _SIGNAL_GAP_PPM = 0.005, 0.03, 0.05  # in a simulated trace
# Pulse programs. Some that suppress the solvent are built on a NOESY, and do give true integrals.
_FALSE_INTEGRALS = re.compile(r"(?i)(?<!pul)sel(?!f)|[nr]oe|cpmg|dosy|tocsy|cosy|dpfgse|psyche|\bstd|ledbp|stebp|t1ir")
_SUPPRESSES_SOLVENT = re.compile(r"(?i)noesy(?:gp|ig)?(?:p?pr|ps)\w*1d|noesyig(?:ld)?1d|lc1pn|(?:presat|wet)\W?noesy")
_SHIFT_CENTRES_PPM = np.arange(-0.5, 13.6, 0.4)
_SHIFT_BELL_PPM = 0.3
_COUNTED_PROTONS = np.array([1, 2, 3, 4, 5, 6, 9])
# Meta, five-ring, ortho, cis, geminal and trans couplings, then those to phosphorus and fluorine.
_COUPLING_BINS_HZ = SoftBins((2, 5, 8, 11, 13.5, 16, 22, 50), step=0.1)
_HALF_WIDTH_BINS_PPM = SoftBins((0.02, 0.06, 0.15, 0.5), step=0.002)
_MULTIPLET_ROWS = np.eye(len(MULTIPLETS))
# The chance that an author lists no OH or NH at all, and otherwise that any one of them is missing.
_EXCHANGED = {
    SolventClass.UNKNOWN: (0.15, 0.15),
    SolventClass.CHLOROFORM_LIKE: (0.1, 0.16),
    SolventClass.DMSO_LIKE: (0.05, 0.12),
    SolventClass.EXCHANGING: (0.96, 0.3),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class ProtonSpectrum(NmrSpectrum):
    """In a list of signals, `y` is the integral in protons, or 0 where none was given."""

    # For each signal; None for a trace, or for bare lines from a file.
    multiplets: np.ndarray | None = None  # indices into MULTIPLETS
    coupling_hz: np.ndarray | None = None  # the largest J, or 0
    half_width_ppm: np.ndarray | None = None  # how far it reaches to either side
    doubts: tuple[str, ...] = ()  # of signals picked from a trace: the solvent or impurity that each may be, or ""
    are_proportions: bool = False  # its integrals do not count protons, even if they happen to be whole
    is_referenced: bool = True  # else it is an FID whose shifts are all off by one unknown amount

    kind = column = "nmr"
    name = "1H NMR"
    decimals = 2
    nucleus_spellings = "1H|H1|H|PROTON"
    possible_axis = (-100, 100)
    usual_axis = FULL_RANGE_PPM
    storage = Storage(
        levels=10_000,
        trace_step=0.004,
        facts=("solvent",),
        peak_fields=(("multiplets", "u1"), ("coupling_hz", "f2"), ("half_width_ppm", "f2")),
    )
    first_token_features = (
        len(_SHIFT_CENTRES_PPM) + len(_COUNTED_PROTONS) + len(MULTIPLETS) + 2 * len(COUNT_PERIODS) + 3
    )
    token_features = first_token_features + len(_HALF_WIDTH_BINS_PPM) + len(_COUPLING_BINS_HZ) + len(SolventClass) + 2
    max_tokens = 24

    @classmethod
    def place_in(cls, text: str) -> int | None:
        return place_of_proton_list(text)

    @classmethod
    def from_text(cls, text: str) -> "ProtonSpectrum":
        rows, solvent = read_proton_list(text)
        shift_ppm, protons, multiplets, coupling_hz, half_width_ppm = np.array(rows).T
        return signals(shift_ppm, protons, multiplets.astype(np.uint8), coupling_hz, MEASURED, half_width_ppm, solvent)

    @classmethod
    def has_axis_like(cls, recording: Recording) -> bool:
        return recording.is_trace and recording.x.min() < 1 and recording.x.max() < _WIDEST_SWEEP_PPM

    @classmethod
    def from_recording(cls, recording: Recording) -> Self:
        program = recording.pulse_program
        if _FALSE_INTEGRALS.search(program) and not _SUPPRESSES_SOLVENT.search(program):
            raise UserError(f"its pulse program {program} does not give true integrals")
        found = super().from_recording(recording)
        if not (found.is_trace and is_unreferenced(found.x)):
            return found
        try:
            return found._moved(-integrate(found).error_ppm)
        except UserError:
            if "FID" not in recording.data_type.upper():
                raise
        note(f"{NO_REFERENCE}. It is shown with its middle at {_USUAL_CENTRE_PPM:g} ppm, and cannot be evidence")
        return replace(found._moved(_USUAL_CENTRE_PPM), is_referenced=False)

    def _moved(self, by_ppm: float) -> Self:
        return replace(self, x=self.x + by_ppm, range=(self.range[0] + by_ppm, self.range[1] + by_ppm))

    def check_as_evidence(self) -> None:
        if not self.is_referenced:
            raise UserError(f"the 1H spectrum: {NO_REFERENCE}", "spectrum")

    def details(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Multiplets, couplings and half widths, with zeros for those that are not known."""
        count = len(self.x)
        return (
            np.zeros(count, np.uint8) if self.multiplets is None else self.multiplets,
            np.zeros(count) if self.coupling_hz is None else self.coupling_hz,
            np.zeros(count) if self.half_width_ppm is None else self.half_width_ppm,
        )

    def cleaned(self) -> "ProtonSpectrum":
        return self._integrated if self.is_trace else self

    @cached_property
    def _integrated(self) -> "ProtonSpectrum":
        """A simulated trace is clean, so its smallest clear signal is taken for one proton."""
        if self.origin == MEASURED:
            return listed(integrate(self))
        y = normalised(self.y)
        lit = y > _FAINTEST_POINT
        x, y = self.x[lit], y[lit]
        group = np.cumsum(np.diff(x, prepend=x[:1]) > _SIGNAL_GAP_PPM)
        area = np.bincount(group, y)
        clear = area > _SMALLEST_AREA * area.max(initial=0)
        shift_ppm, area = np.bincount(group, x * y)[clear] / area[clear], area[clear]
        return replace(self, x=shift_ppm, y=area / area.min(initial=np.inf), is_trace=False)

    def tokens(self) -> np.ndarray:
        """Each signal's shift, integral and multiplet, with the solvent and the proton count of the whole spectrum."""
        found = self.cleaned()
        kept = np.argsort(-found.y, kind="stable")[: self.max_tokens]
        shift_ppm, protons = found.x[kept], found.y[kept]
        multiplets, coupling_hz, half_width_ppm = (column[kept] for column in found.details())
        columns = [  # the factors bring each feature to about the same size
            2 * bells(shift_ppm, _SHIFT_CENTRES_PPM, _SHIFT_BELL_PPM),
            shift_ppm / 5 - 1,
            2 * np.maximum(1 - np.abs(protons[:, None] - _COUNTED_PROTONS), 0),
            np.log1p(protons),
            _MULTIPLET_ROWS[multiplets],
            coupling_hz / 10,
            0.5 * waves(np.full(len(kept), found.y.sum()), COUNT_PERIODS),
            _HALF_WIDTH_BINS_PPM(half_width_ppm),
            _COUPLING_BINS_HZ(coupling_hz),
            np.eye(len(SolventClass))[[class_of(found.solvent)] * len(kept)],
            np.minimum(5 * np.abs(protons - protons.round()), 1),  # how far from whole
            protons == 0,  # no count was given
        ]
        return np.column_stack(columns).astype(np.float32)

    def varied(self, random: np.random.Generator) -> "ProtonSpectrum":
        """As a chemist would type it. A broad singlet is taken for an OH or NH."""
        from dmmt.spectra.nmr_typing import as_typed  # only training needs Numba

        true = self.cleaned()
        if not len(true.x):
            return true
        none_listed, each_missing = _EXCHANGED[class_of(true.solvent)]
        exchanged = 1.0 if random.random() < none_listed else each_missing
        table = np.array([true.x, true.y, *true.details()], np.float64)
        typed = as_typed(table, exchanged, properties(true.solvent).proton_lines_ppm, seed_from(random))
        shift_ppm, protons, multiplets, coupling_hz, half_width_ppm = typed
        return ProtonSpectrum(
            shift_ppm,
            protons,
            range=true.range,
            origin=true.origin,
            solvent=true.solvent_as_stated(random),
            multiplets=multiplets.astype(np.uint8),
            coupling_hz=coupling_hz,
            half_width_ppm=half_width_ppm,
        )

    def totals(self) -> Totals:
        found = self.cleaned()
        aromatic = (found.x >= _AROMATIC_PPM[0]) & (found.x <= _AROMATIC_PPM[1])
        if found.multiplets is not None:
            aromatic &= found.multiplets != BROAD
        return Totals(0, round(float(found.y.sum())), round(float(found.y[aromatic].sum())))

    def intensity_step(self) -> float:
        are_protons = self.multiplets is not None and self.y.max(initial=0) <= MAX_PROTONS
        return _STORED_PROTON_STEP if are_protons else super().intensity_step()

    def signals_as_dicts(self) -> list[dict[str, Any]]:
        doubts = np.array(self.doubts or [""] * len(self.x))
        rows = zip(*(column[::-1].tolist() for column in (self.x, self.y, *self.details(), doubts)), strict=True)
        return [
            {
                "shift_ppm": round(shift_ppm, 4),
                "protons": round(protons, 2) or None,
                "multiplet": MULTIPLET_NAMES[multiplet],
                "coupling_hz": round(coupling_hz, 2) or None,
                "half_width_ppm": round(half_width_ppm, 4),
                "may_be": doubt or None,
            }
            for shift_ppm, protons, multiplet, coupling_hz, half_width_ppm, doubt in rows
        ]

    def peaks_in_words(self) -> list[str]:
        if self.is_trace:
            return self.cleaned().peaks_in_words()
        if self.multiplets is None:
            return super().peaks_in_words()
        words = []
        for signal in self.signals_as_dicts():
            protons = signal["protons"]
            if protons and self.doubts:  # it was integrated here, and its second decimal means little
                protons = round(protons, 1) or protons
            count = f", {protons:g}H" if protons else ""
            doubt = f", {signal['may_be']}?" if signal["may_be"] else ""
            words.append(f"{signal['shift_ppm']:.2f} ({signal['multiplet']}{count}{doubt})")
        return words


def signals(
    shift_ppm: np.ndarray,
    protons: np.ndarray,
    multiplets: np.ndarray,
    coupling_hz: np.ndarray,
    origin: str,
    half_width_ppm: np.ndarray | None = None,
    solvent: str = "",
) -> ProtonSpectrum:
    """A list of signals, given in any order."""
    order = np.argsort(shift_ppm, kind="stable")
    return ProtonSpectrum(
        shift_ppm[order],
        protons[order],
        range=FULL_RANGE_PPM,
        origin=origin,
        solvent=solvent,
        multiplets=multiplets[order],
        coupling_hz=coupling_hz[order],
        half_width_ppm=None if half_width_ppm is None else half_width_ppm[order],
    )


def listed(integration: Integration) -> ProtonSpectrum:
    found = sorted(integration.signals, key=lambda signal: signal.shift_ppm)
    rows = [(s.shift_ppm, s.area, MULTIPLET_INDEX[s.shape], s.coupling_hz, s.half_width_ppm) for s in found]
    x, y, multiplets, coupling_hz, half_width_ppm = np.array(rows).reshape(-1, 5).T
    spectrum = signals(x, y, multiplets.astype(np.uint8), coupling_hz, MEASURED, half_width_ppm, integration.solvent)
    return replace(spectrum, doubts=tuple(signal.doubt for signal in found))
