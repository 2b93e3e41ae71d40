"""Evidence from an IR spectrum: its likeness to a simulated one, and its telling bands."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from dmmt.files.errors import UserError
from dmmt.identify.answer import Panel, Point
from dmmt.identify.evidence.base import Batch, Evidence, Features, Fit, unlikeness
from dmmt.identify.evidence.plotting import panel_of, series_of
from dmmt.simulate.network import Conditions
from dmmt.simulate.simulators import Simulators
from dmmt.spectra import ir
from dmmt.spectra.spectrum import Spectrum, normalised


class _Band(NamedTuple):
    low_cm: float
    high_cm: float
    clear_height: float  # beside the tallest band: from this on, it is clearly there


_TELLING_BANDS = {
    "C=O": _Band(1660, 1830, 0.3),
    "triple bond": _Band(2090, 2280, 0.06),
    "O-H or N-H": _Band(3150, 3700, 0.1),
}
_USABLE_CM, _CARBON_DIOXIDE_CM = (600, 3800), (2300, 2390)
_FEWEST_POINTS = 50
_LEAST_COVERED_SHARE = 0.7  # of a band's region, for the spectrum to say anything of it
_PRESENT, _ABSENT = 0.7, 0.35  # of a band's clear height
_GOOD_CORRELATION = 0.6


def _between(low_cm: float, high_cm: float) -> np.ndarray:
    return (low_cm <= ir.GRID_CM) & (high_cm >= ir.GRID_CM)


@dataclass
class InfraredFit(Fit):
    simulated: Spectrum


class InfraredEvidence(Evidence[InfraredFit]):
    precedence = 5
    prior: ClassVar[Features] = {"given": -3.0, "unlikeness": -2.0, "weak_band_unlikeness": -2.0, "groups": -1.5}

    def __init__(self, spectrum: ir.InfraredSpectrum, simulators: Simulators) -> None:
        super().__init__(spectrum if spectrum.phase == "gas" else ir.levelled(spectrum), simulators)
        self.is_partial = not spectrum.is_trace
        self._known = _between(*_USABLE_CM) & ~_between(*_CARBON_DIOXIDE_CM)
        if spectrum.is_trace:
            self._known &= ir.covered(spectrum)
        self._absorbance = normalised(ir.on_grid(self.spectrum) * self._known)
        if self._known.sum() < _FEWEST_POINTS or not self._absorbance.any():
            raise UserError(f"the IR spectrum has no bands from {_USABLE_CM[0]} to {_USABLE_CM[1]} cm-1", "spectrum")

    def _correlation(self, simulated: Spectrum, power: float = 1) -> float:
        """A power under 1 gives weak bands more say."""
        return float(np.corrcoef(simulated.y[self._known] ** power, self._absorbance[self._known] ** power)[0, 1])

    def _heights(self, simulated: Spectrum) -> Iterator[tuple[str, float, float]]:
        """Each telling band in range, with its height as measured and as simulated, where 1 is clearly there."""
        for name, band in _TELLING_BANDS.items():
            region = _between(band.low_cm, band.high_cm)
            if self._known[region].mean() > _LEAST_COVERED_SHARE:
                yield (
                    name,
                    self._absorbance[region].max() / band.clear_height,
                    simulated.y[region].max() / band.clear_height,
                )

    def _fit(self, simulated: Spectrum) -> InfraredFit:
        disagreements = [(min(seen, 1) - min(expected, 1)) ** 2 for _, seen, expected in self._heights(simulated)]
        features = {
            "given": 1.0,
            "unlikeness": unlikeness(self._correlation(simulated)),
            "weak_band_unlikeness": unlikeness(self._correlation(simulated, power=0.5)),
            "groups": float(sum(disagreements)),
        }
        return InfraredFit(simulated, features=features)

    def fit(self, batch: Batch) -> list[InfraredFit]:
        """In whichever phase fits better, if the file names none."""
        phases = [self.spectrum.phase] if self.spectrum.phase else ["condensed", "gas"]
        by_phase = [self.simulate(batch, Conditions(phase)) for phase in phases]
        return [self._fit(max(spectra, key=self._correlation)) for spectra in zip(*by_phase, strict=True)]

    def points(self, fit: InfraredFit) -> Iterator[Point]:
        for name, seen, expected in self._heights(fit.simulated):
            if min(seen, expected) > _PRESENT:
                yield Point(True, f"its {name} band is there")
            elif seen > 1 and expected < _ABSENT:
                yield Point(False, f"a {name} band is there, but not expected")
            elif expected > 1 and seen < _ABSENT:
                yield Point(False, f"a {name} band is expected, but not there")
        correlation = self._correlation(fit.simulated)
        text = f"its simulated spectrum matches with a correlation of {correlation:.2f}"
        yield Point(correlation > _GOOD_CORRELATION, text)

    def panel(self, fit: InfraredFit) -> Panel:
        return panel_of(self.spectrum, series_of(self.spectrum), series_of(fit.simulated))
