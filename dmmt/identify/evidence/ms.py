"""Evidence from an EI mass spectrum: the molecular ion, its isotopes, and the fragments against simulated ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from dmmt.identify.answer import Panel, Point
from dmmt.identify.constraints import Constraints
from dmmt.identify.evidence.base import Batch, Evidence, Features, Fit, unlikeness
from dmmt.identify.evidence.plotting import panel_of, series_of
from dmmt.simulate.ms import molecular_isotopes
from dmmt.simulate.network import Conditions
from dmmt.simulate.simulators import Simulators
from dmmt.simulate.structure import Structure
from dmmt.spectra import ms
from dmmt.spectra.spectrum import Spectrum

_FULL_SPECTRUM_PEAKS = 10
# Heights, beside the base peak.
_VISIBLE, _FAINT, _CLEAR = 0.002, 0.003, 0.02
_LEAST_ISOTOPE_SHARE = 0.005  # of the lightest isotope's peak
_HEAVY_PEAK_POWER = 0.8  # of m/z: heavy fragments tell molecules apart better than light ones
# From where a feature is worth a remark.
_FAR_TOO_WEAK, _MANY_HEAVIER, _OTHER_ISOTOPES, _GOOD_COSINE = 1.5, 0.7, 0.25, 0.7


@dataclass
class EiFit(Fit):
    simulated: Spectrum
    mass: int
    cosine: float


class EiEvidence(Evidence[EiFit]):
    precedence = 2
    prior: ClassVar[Features] = {
        "given": -3.0,
        "unlikeness": -2.5,
        "heavy_unlikeness": -2.0,
        "ion_is_heaviest": 0.5,
        "ion_too_weak": -0.3,
        "heavier_peaks": -1.5,
        "isotopes": -1.0,
    }

    def __init__(self, spectrum: Spectrum, simulators: Simulators) -> None:
        super().__init__(spectrum, simulators)
        self.is_partial = len(spectrum.x) < _FULL_SPECTRUM_PEAKS
        self._intensity, self._heaviest_ion = ms.by_nominal_mass(spectrum), ms.heaviest_ion(spectrum)
        self._scanned = np.arange(len(self._intensity)) >= round(float(spectrum.x[0]))

    def constraints(self) -> Constraints:
        return Constraints(masses=(self._heaviest_ion,), heaviest_ion=self._heaviest_ion)

    def _cosine(self, simulated: np.ndarray, mass_power: float = 0) -> float:
        weights = self._scanned * np.arange(len(simulated)) ** mass_power
        expected, seen = np.sqrt(simulated) * weights, np.sqrt(self._intensity) * weights
        return float(expected @ seen / max(np.linalg.norm(expected) * np.linalg.norm(seen), 1e-9))

    def _halogen_error(self, mass: int, pattern: np.ndarray) -> float:
        """How far M+2, M+4 and so on are from what the formula gives, up to 1."""
        cluster = self._intensity[mass : mass + len(pattern)]
        if cluster[0] <= _CLEAR or self.is_partial:
            return 0
        return min(float(np.abs(cluster[2::2] / cluster[0] - pattern[2::2] / pattern[0]).sum()), 1)

    def _fit(self, structure: Structure, spectrum: Spectrum) -> EiFit:
        simulated, pattern = ms.by_nominal_mass(spectrum), molecular_isotopes(structure)
        mass, cosine = min(structure.graph.mass, ms.MAX_MZ - len(pattern)), self._cosine(simulated)
        heaviest_isotope = max(int(np.flatnonzero(pattern > _LEAST_ISOTOPE_SHARE * pattern[0])[-1]), 1)
        beyond_isotopes = self._intensity[mass + heaviest_isotope + 1 :]
        features = {
            "given": 1.0,
            "unlikeness": unlikeness(cosine),
            "heavy_unlikeness": unlikeness(self._cosine(simulated, _HEAVY_PEAK_POWER)),
            "ion_is_heaviest": float(mass == self._heaviest_ion),
            "ion_too_weak": float(max(np.log((simulated[mass] + _FAINT) / (self._intensity[mass] + _FAINT)), 0)),
            "heavier_peaks": float(np.log1p(beyond_isotopes.sum() / _CLEAR)),
            "isotopes": self._halogen_error(mass, pattern),
        }
        is_complete = features["heavier_peaks"] <= _MANY_HEAVIER and features["ion_too_weak"] <= _FAR_TOO_WEAK
        return EiFit(spectrum, mass, cosine, features=features, is_complete=is_complete)

    def fit(self, batch: Batch) -> list[EiFit]:
        return list(map(self._fit, batch.structures, self.simulate(batch, Conditions())))

    def points(self, fit: EiFit) -> Iterator[Point]:
        if (height := self._intensity[fit.mass]) >= _VISIBLE:
            yield Point(True, f"a peak at its molecular mass, m/z {fit.mass} ({height:.1%})")
        elif fit.features["ion_too_weak"] > _FAR_TOO_WEAK:
            yield Point(False, f"no molecular ion at m/z {fit.mass}, where a clear one is expected")
        if fit.features["heavier_peaks"] > _MANY_HEAVIER:
            yield Point(False, f"peaks up to m/z {self._heaviest_ion} are heavier than it ({fit.mass})")
        if fit.features["isotopes"] > _OTHER_ISOTOPES:
            yield Point(False, "the isotope pattern at its mass is of another formula")
        yield Point(fit.cosine > _GOOD_COSINE, f"its simulated fragments match with a cosine of {fit.cosine:.2f}")

    def panel(self, fit: EiFit) -> Panel:
        return panel_of(self.spectrum, series_of(self.spectrum), series_of(fit.simulated))
