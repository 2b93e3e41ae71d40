"""Assign a molecule's simulated protons to the signals of a 1H spectrum, and say how well they fit."""

import json
from dataclasses import dataclass, replace
from functools import cache
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from dmmt.identify.evidence.base import Features, shift_surprise
from dmmt.simulate.nmr import Protons
from dmmt.spectra import solvents
from dmmt.spectra.integration import proton_scales
from dmmt.spectra.nmr import MULTIPLET_INDEX, MULTIPLETS, ProtonSpectrum

BROAD, UNRESOLVED, SINGLET = (MULTIPLET_INDEX[name] for name in ("br s", "m", "s"))
SPLITTINGS_FILE = Path(__file__).with_name("reported_splittings.json")
COUPLING_BOUNDS_HZ = (0.1, 3, 6, 7.6, 9.6, 13.4)  # between none, long-range, small, alkyl, ortho, cis and trans

_LEAST_ERROR_PPM, _USUAL_ERROR_PPM = 0.04, 0.12
_USED_WIDTH_SHARE = 0.8  # a multiplet's centre lies a little inside the range that is typed for it
_UNSTATED_WIDTH_PPM = 0.03  # of a one-proton multiplet that is typed as one number
_IMPURITY_REACH_PPM = 0.05
_SHARED_ERROR_POWER = 0.7  # equivalent protons err together, so three count for little more than one
_USUAL_COUPLING_ERROR_HZ, _WORST_COUPLING_ERROR_HZ = 1.0, 4.0
_GROSS_ERROR_PPM = 0.4
_SPLITTING_SAY = 0.6  # beside the shift, in choosing an assignment
# In nats, for one proton that is left out of an assignment.
_MISSING_COST, _EXCHANGED_COST, _UNEXPLAINED_COST, _STRAY_COST = 4.0, 1.0, 4.0, 2.0

_TRIED_SCALES = 6
_SYMMETRY_FACTORS = (2, 3, 4, 6, 9, 12)  # symmetry multiplies every integral alike, so 3:2 may be 6:4
_LEAST_PROTON = 0.35  # a smaller integral is an impurity
_MOST_PROTONS = 300
_MOST_IN_UNCOUNTED_SIGNAL = 12


class Reading(NamedTuple):
    """One way of taking the integrals for whole protons."""

    protons: np.ndarray
    misfit: float  # 0 if they are whole already, and about 1 if they are nothing like it


@dataclass
class Match:
    features: Features
    reading: Reading
    assigned: np.ndarray  # [sets of equivalent protons, signals]: how many of each went to each
    missing: np.ndarray  # [sets]: protons that found no signal
    left: np.ndarray  # [signals]: protons that the molecule does not explain
    shift_costs: np.ndarray  # [sets]


@cache
def _reported_splittings() -> tuple[np.ndarray, np.ndarray]:
    """[simulated, reported] log likelihood ratios: how chemists type each multiplet, and each size of coupling."""
    tables = json.loads(SPLITTINGS_FILE.read_text())
    return np.array(tables["multiplets"]), np.array(tables["couplings"])


def coupling_class(hertz: np.ndarray) -> np.ndarray:
    return np.searchsorted(COUPLING_BOUNDS_HZ, hertz)


def simulated_shape(protons: Protons) -> np.ndarray:
    """Its multiplet, told apart where every coupling is too small for most people to report."""
    return protons.multiplet + np.where(coupling_class(protons.coupling_hz) == 1, len(MULTIPLETS), 0)


def whole_protons(integrals: np.ndarray) -> np.ndarray:
    return np.where(integrals > _LEAST_PROTON, np.maximum(integrals.round(), 1), 0).astype(int)


class Signals:
    """A 1H spectrum as a list of signals, ready to be matched."""

    def __init__(self, spectrum: ProtonSpectrum, is_counted: bool) -> None:
        """`is_counted`: the integrals are numbers of protons, and not only in proportion to them."""
        self.spectrum, self.is_counted = spectrum, is_counted
        self.shift_ppm, self.integrals = spectrum.x, spectrum.y
        self.has_no_count = spectrum.y == 0
        zeros, solvent = np.zeros(len(spectrum.x)), solvents.properties(spectrum.solvent)
        self.shapes = (zeros if spectrum.multiplets is None else spectrum.multiplets).astype(int)
        self.coupling_hz = zeros if spectrum.coupling_hz is None else spectrum.coupling_hz
        self.half_width_ppm = zeros if spectrum.half_width_ppm is None else spectrum.half_width_ppm
        is_unstated = (self.half_width_ppm == 0) & (self.shapes == UNRESOLVED)
        self.half_width_ppm = np.where(is_unstated, _UNSTATED_WIDTH_PPM * np.sqrt(spectrum.y), self.half_width_ppm)
        impurities_ppm = (solvent.water_ppm, *solvent.residual_ppm, *solvents.GREASE_PPM)
        is_near_impurity = np.abs(spectrum.x[:, None] - impurities_ppm).min(1) < _IMPURITY_REACH_PPM
        # The clean-up of a trace keeps a line that may be the solvent's, if it integrates to whole protons.
        self.has_doubt = np.array([bool(doubt) for doubt in spectrum.doubts] or zeros, bool)
        is_minor_singlet = np.isin(self.shapes, (SINGLET, BROAD)) & (spectrum.y < spectrum.y.sum() / 2)
        self.may_be_solvent = self.has_doubt & is_minor_singlet
        self.may_be_stray = self.may_be_solvent | (self.shapes == BROAD) | (is_near_impurity & (self.shapes == SINGLET))
        self.exchanges = solvent.exchanges
        multiplets, couplings = _reported_splittings()
        self._multiplet_odds = multiplets[:, self.shapes]
        self._coupling_odds = couplings[:, coupling_class(self.coupling_hz)]
        self.readings = self._readings()

    def _readings(self) -> list[Reading]:
        """The likeliest first."""
        if self.is_counted or self.has_no_count.any():
            return [Reading(whole_protons(self.integrals), 0)]
        sharp = self.integrals[self.shapes != BROAD]
        scales = proton_scales(sharp if len(sharp) else self.integrals, _TRIED_SCALES)
        best_scale, best_misfit = scales[0]
        scales += [(best_scale * factor, best_misfit) for factor in _SYMMETRY_FACTORS]
        distinct: dict[bytes, Reading] = {}
        for scale, misfit in scales:
            protons = whole_protons(self.integrals * scale)
            if protons.sum() < _MOST_PROTONS or not distinct:
                distinct.setdefault(protons.tobytes(), Reading(protons, misfit))
        return list(distinct.values())

    def with_integrals(self, integrals: np.ndarray) -> ProtonSpectrum:
        """Without the signals that then have no protons."""
        kept = (integrals > 0) | self.has_no_count
        return replace(
            self.spectrum,
            x=self.shift_ppm[kept],
            y=integrals[kept].astype(float),
            multiplets=self.shapes[kept].astype(np.uint8),
            coupling_hz=self.coupling_hz[kept],
            half_width_ppm=self.half_width_ppm[kept],
            doubts=tuple(compress(self.spectrum.doubts, kept)),
        )

    def distances_ppm(self, protons: Protons) -> np.ndarray:
        """[sets, signals]: from each simulated shift to each signal's range."""
        from_centre_ppm = np.abs(protons.shift_ppm[:, None] - self.shift_ppm)
        return np.maximum(from_centre_ppm - _USED_WIDTH_SHARE * self.half_width_ppm, 0)

    @staticmethod
    def _shift_costs(protons: Protons, distances_ppm: np.ndarray) -> np.ndarray:
        error_ppm = protons.error_ppm[:, None] + _LEAST_ERROR_PPM
        share = protons.count[:, None] ** -_SHARED_ERROR_POWER
        return share * shift_surprise(distances_ppm, error_ppm, _USUAL_ERROR_PPM)

    def costs(self, protons: Protons) -> tuple[np.ndarray, np.ndarray]:
        """[sets, signals], in nats for one proton: of its shift, and of its splitting."""
        odds = self._multiplet_odds[simulated_shape(protons)] + self._coupling_odds[coupling_class(protons.coupling_hz)]
        share = protons.count[:, None] ** -_SHARED_ERROR_POWER
        return self._shift_costs(protons, self.distances_ppm(protons)), -share * odds

    def summed_costs(self, protons: Protons) -> np.ndarray:
        shift, splitting = self.costs(protons)
        return shift + _SPLITTING_SAY * splitting

    def assign(self, protons: Protons, room: np.ndarray, costs: np.ndarray) -> np.ndarray:
        """The cheapest assignment, given each signal's room. A proton stays out where that costs less."""
        missing_costs = np.where(protons.on_carbon, _MISSING_COST, 0 if self.exchanges else _EXCHANGED_COST)
        empty_costs = np.where(self.may_be_stray, _STRAY_COST, _UNEXPLAINED_COST)
        # One row for each proton, and one column for each place in a signal.
        sets = np.repeat(np.arange(len(costs)), protons.count.round().astype(int))
        places = np.repeat(np.arange(len(room)), np.where(self.has_no_count, _MOST_IN_UNCOUNTED_SIGNAL, room))
        must_be_filled = ~self.has_no_count[places] | (np.diff(places, prepend=-1) > 0)
        savings = (missing_costs[:, None] - costs)[sets][:, places] + np.where(must_be_filled, empty_costs[places], 0)
        rows, columns = linear_sum_assignment(np.maximum(savings, 0), maximize=True)
        taken = savings[rows, columns] > 0
        cells = sets[rows[taken]] * len(room) + places[columns[taken]]
        return np.bincount(cells, minlength=costs.size).reshape(costs.shape)

    def _coupling_misfit(self, protons: Protons, assigned: np.ndarray) -> float:
        """In Hz beyond the usual error, summed over the sets whose largest J is both simulated and reported."""
        sets, signals = np.nonzero(assigned)
        expected_hz, found_hz = protons.coupling_hz[sets], self.coupling_hz[signals]
        errors_hz = np.abs(expected_hz - found_hz)[(expected_hz > 0) & (found_hz > 0)]
        return float((np.minimum(errors_hz, _WORST_COUPLING_ERROR_HZ) - _USUAL_COUPLING_ERROR_HZ).sum())

    def _match(self, protons: Protons, reading: Reading, shift: np.ndarray, splitting: np.ndarray) -> Match:
        assigned = self.assign(protons, reading.protons, shift + _SPLITTING_SAY * splitting)
        on_carbon, is_used, filled = protons.on_carbon, assigned > 0, assigned.sum(0)
        missing = protons.count - assigned.sum(1)
        left = np.where(self.has_no_count, filled == 0, reading.protons - filled)
        missing_on_carbon, unexplained = missing[on_carbon].sum(), left[~self.may_be_stray].sum()
        shift_costs = (assigned * shift).sum(1)
        vagueness = assigned.sum(1) * self._shift_costs(protons, np.zeros((len(assigned), 1)))[:, 0]  # of a perfect fit
        furthest_ppm = (is_used * self.distances_ppm(protons)).max(1, initial=0)
        extra_signals = np.where(on_carbon, np.maximum(is_used.sum(1) - 1, 0), 0)
        features = {
            "given": 1.0,
            "size": np.log(np.count_nonzero(reading.protons + self.has_no_count) or 1),
            "fractional": reading.misfit,
            "shift": shift_costs[on_carbon].sum(),
            "mean_shift": shift_costs[on_carbon].sum() / max(on_carbon.sum(), 1),
            "worst_shift": shift_costs[on_carbon].max(initial=0),
            "gross_errors": np.clip(furthest_ppm[on_carbon] - _GROSS_ERROR_PPM, 0, 1).sum(),
            "vague": vagueness[on_carbon].sum() / max(on_carbon.sum(), 1),
            "exchangeable_shift": (shift_costs - vagueness)[~on_carbon].sum(),
            "exchangeable_found": is_used[~on_carbon].any(1).sum(),
            "splitting": (assigned * splitting).sum(),
            "coupling": self._coupling_misfit(protons, assigned),
            "missing": missing_on_carbon,
            "exchanged": 0 if self.exchanges else missing[~on_carbon].sum(),
            "unexplained": unexplained,
            "stray": left[self.may_be_stray & ~self.may_be_solvent].sum(),
            "miscounted": missing_on_carbon + unexplained > 0,
            "split_methylenes": extra_signals[protons.on_methylene].sum(),
            "split_others": extra_signals[~protons.on_methylene].sum(),
            "overlaps": np.maximum(is_used.sum(0) - 1, 0)[self.shapes != UNRESOLVED].sum(),
        }
        return Match(
            {name: float(value) for name, value in features.items()}, reading, assigned, missing, left, shift_costs
        )

    def matches(self, protons: Protons) -> list[Match]:
        """By the two readings that come nearest to the molecule's number of protons."""
        total, costs = protons.count.sum(), self.costs(protons)
        nearest = sorted(self.readings, key=lambda reading: abs(reading.protons.sum() - total) + reading.misfit)
        return [self._match(protons, reading, *costs) for reading in nearest[:2]]
