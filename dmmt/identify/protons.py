"""Assign a candidate's simulated protons to the measured signals, and say how well they fit."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from dmmt.identify.calibration import Calibration, Features
from dmmt.simulate.nmr import Protons
from dmmt.spectra import solvents
from dmmt.spectra.integration import proton_scales
from dmmt.spectra.nmr import MULTIPLET_INDEX, MULTIPLETS
from dmmt.spectra.spectrum import Spectrum

BROAD, UNRESOLVED, _SINGLET = (MULTIPLET_INDEX[name] for name in ("br s", "m", "s"))
_COUPLING_BOUNDS_HZ = (0.1, 3, 6, 11)
SIMULATED_SHAPES, COUPLING_CLASSES = 2 * len(MULTIPLETS), len(_COUPLING_BOUNDS_HZ) + 1
_LEAST_ERROR_PPM = 0.04
_MISSING_COST, _EXCHANGED_COST, _UNEXPLAINED_COST, _STRAY_COST = 4.0, 1.0, 4.0, 2.0
_TRIED_SCALES = 6
_MULTIPLES = (1, 2, 3, 4, 6, 9, 12)


class Reading(NamedTuple):
    """One way of taking the integrals for whole protons."""

    protons: np.ndarray
    scale: float
    misfit: float


@dataclass
class Match:
    features: Features
    reading: Reading
    assigned: np.ndarray  # [sets of equivalent protons, signals]: how many of each went to each


def coupling_class(hertz: np.ndarray) -> np.ndarray:
    return np.searchsorted(_COUPLING_BOUNDS_HZ, hertz)


def simulated_shape(protons: Protons) -> np.ndarray:
    """Its multiplet, told apart where every coupling is too small for most people to report."""
    return protons.multiplet + len(MULTIPLETS) * (coupling_class(protons.coupling_hz) == 1)


def _readings(signals: Spectrum, counted: bool) -> list[Reading]:
    if counted:
        return [Reading(signals.y.round().astype(int), 1, 0)]
    sharp = signals.y[signals.multiplets != BROAD]
    scales = proton_scales(sharp if len(sharp) else signals.y, _TRIED_SCALES)
    # Symmetry multiplies every integral alike, so a trace cannot tell 3:2 from 6:4.
    scales += [(scales[0][0] * multiple, scales[0][1]) for multiple in _MULTIPLES[1:]]
    whole = [np.where(signals.y * scale > 0.35, np.maximum((signals.y * scale).round(), 1), 0) for scale, _ in scales]
    readings = [Reading(counts.astype(int), *scale) for counts, scale in zip(whole, scales, strict=True)]
    return list(
        {reading.protons.tobytes(): reading for reading in reversed(readings) if reading.protons.sum() < 300}.values()
    )[::-1]


class MeasuredProtons:
    def __init__(self, signals: Spectrum, counted: bool, calibration: Calibration) -> None:
        """`counted`: the integrals are numbers of protons, and not only in proportion to them."""
        self.signals, self.counted, self.readings = signals, counted, _readings(signals, counted)
        count, solvent = len(signals.x), solvents.properties(signals.solvent)
        self.shapes = np.zeros(count, int) if signals.multiplets is None else signals.multiplets.astype(int)
        self.couplings = coupling_class(np.zeros(count) if signals.coupling_hz is None else signals.coupling_hz)
        widths = np.zeros(count) if signals.half_width_ppm is None else signals.half_width_ppm
        self.half_width_ppm = np.where((widths == 0) & (self.shapes == UNRESOLVED), 0.03 * np.sqrt(signals.y), widths)
        usual = (solvent.water_ppm, *solvent.residual_ppm, *solvents.GREASE_PPM)
        near_impurity = np.abs(signals.x[:, None] - usual).min(1) < 0.05
        self.may_be_stray = (self.shapes == BROAD) | (near_impurity & (self.shapes == _SINGLET))
        self.exchanges = solvent.exchanges
        self._multiplets = np.array(calibration.multiplets)[:, self.shapes]
        self._couplings = np.array(calibration.couplings)[:, self.couplings]

    def as_read(self, reading: Reading) -> Spectrum:
        """The signals that have protons by this reading."""
        return self.part(reading.protons.astype(float))

    def part(self, integrals: np.ndarray) -> Spectrum:
        signals, kept = self.signals, integrals > 0
        hertz = np.zeros(len(kept)) if signals.coupling_hz is None else signals.coupling_hz
        details = {"multiplets": self.shapes, "coupling_hz": hertz, "half_width_ppm": self.half_width_ppm}
        columns = {"x": signals.x, "y": integrals} | details
        return replace(signals, **{name: column[kept] for name, column in columns.items()})  # type: ignore[arg-type]

    def costs(self, protons: Protons) -> tuple[np.ndarray, np.ndarray]:
        """[sets, signals] for one proton: of its shift, by a heavy-tailed error; and of its splitting."""
        error_ppm = protons.error_ppm[:, None] + _LEAST_ERROR_PPM
        beyond = np.maximum(np.abs(protons.shift_ppm[:, None] - self.signals.x) - 0.8 * self.half_width_ppm, 0)
        shift = 2 * np.log1p((beyond / error_ppm) ** 2 / 3) + np.log(error_ppm / 0.12)
        splitting = -self._multiplets[simulated_shape(protons)] - self._couplings[coupling_class(protons.coupling_hz)]
        weight = protons.count[:, None] ** -0.7  # equivalent protons err together
        return weight * shift, weight * splitting

    def assign(self, protons: Protons, room: np.ndarray, costs: np.ndarray) -> np.ndarray:
        """The cheapest assignment, given each signal's room. A proton stays out where that costs less."""
        missing = np.where(protons.multiplet == BROAD, _EXCHANGED_COST * (not self.exchanges), _MISSING_COST)
        gain = np.minimum(costs - missing[:, None] - np.where(self.may_be_stray, _STRAY_COST, _UNEXPLAINED_COST), 0)
        sets = np.repeat(np.arange(len(gain)), protons.count.round().astype(int))
        signals = np.repeat(np.arange(len(room)), room)
        rows, columns = linear_sum_assignment(gain[sets][:, signals])
        assigned = np.bincount(sets[rows] * len(room) + signals[columns], minlength=gain.size).reshape(gain.shape)
        return assigned * (gain < 0)

    def _match(self, protons: Protons, reading: Reading, shift: np.ndarray, splitting: np.ndarray) -> Match:
        assigned = self.assign(protons, reading.protons, shift + 0.6 * splitting)
        exchangeable, used = protons.multiplet == BROAD, assigned > 0
        missing, left = protons.count - assigned.sum(1), reading.protons - assigned.sum(0)
        on_carbon_missing, unexplained = missing[~exchangeable].sum(), left[~self.may_be_stray].sum()
        by_set, parts = (assigned * shift).sum(1), np.maximum(used.sum(1) - 1, 0) * ~exchangeable
        features = {
            "given": 1.0,
            "size": np.count_nonzero(reading.protons),
            "shift": by_set[~exchangeable].sum() + 3 * reading.misfit,
            "worst_shift": by_set[~exchangeable].max(initial=0),
            "exchangeable_shift": by_set[exchangeable].sum(),
            "splitting": (assigned * splitting).sum(),
            "missing": on_carbon_missing,
            "exchanged": missing[exchangeable].sum() * (not self.exchanges),
            "unexplained": unexplained,
            "stray": left[self.may_be_stray].sum(),
            "miscounted": on_carbon_missing + unexplained > 0,
            "split_methylenes": parts[protons.on_methylene].sum(),
            "split_others": parts[~protons.on_methylene].sum(),
            "overlaps": np.maximum(used.sum(0) - 1, 0)[self.shapes != UNRESOLVED].sum(),
        }
        return Match({name: float(value) for name, value in features.items()}, reading, assigned)

    def match(self, protons: Protons, calibration: Calibration) -> Match:
        total, costs = protons.count.sum(), self.costs(protons)
        nearest = sorted(self.readings, key=lambda reading: abs(reading.protons.sum() - total) + reading.misfit)[:2]
        matches = [self._match(protons, reading, *costs) for reading in nearest]
        return max(matches, key=lambda match: calibration.score("nmr", match.features))
