"""Evidence from an IR spectrum."""

import numpy as np

from dmmt.files.errors import UserError
from dmmt.identify.calibration import Features
from dmmt.spectra import ir
from dmmt.spectra.spectrum import Spectrum, normalised

# Where a band is telling, and the height (of the tallest) from which it is clearly there.
_GROUPS = {"C=O": (1660, 1830, 0.3), "triple bond": (2090, 2280, 0.06), "O-H or N-H": (3150, 3700, 0.1)}
_CARBON_DIOXIDE_CM = (2300, 2390)


class MeasuredBands:
    def __init__(self, spectrum: Spectrum) -> None:
        self.spectrum = spectrum if spectrum.phase == "gas" else ir.levelled(spectrum)
        self.is_partial = not spectrum.is_trace
        self.phases = [spectrum.phase] if spectrum.phase else ["condensed", "gas"]
        self._known = (ir.covered(spectrum) | self.is_partial) & (ir.GRID_CM >= 600) & (ir.GRID_CM <= 3800)
        self._known &= (_CARBON_DIOXIDE_CM[0] > ir.GRID_CM) | (_CARBON_DIOXIDE_CM[1] < ir.GRID_CM)
        self.absorbance = normalised(ir.on_grid(self.spectrum) * self._known)
        if self._known.sum() < 50 or not self.absorbance.any():
            raise UserError("the IR spectrum has no bands from 600 to 3800 cm-1", "spectrum")

    def correlation(self, simulated: Spectrum, power: float = 1) -> float:
        return float(np.corrcoef(simulated.y[self._known] ** power, self.absorbance[self._known] ** power)[0, 1])

    def groups(self, simulated: Spectrum) -> dict[str, tuple[float, float]]:
        """For each group in range, its band's height as measured and as simulated, where 1 is clearly there."""
        heights = {}
        for name, (low, high, clear) in _GROUPS.items():
            region = (low <= ir.GRID_CM) & (high >= ir.GRID_CM)
            if self._known[region].mean() > 0.7:
                heights[name] = self.absorbance[region].max() / clear, simulated.y[region].max() / clear
        return heights

    def features(self, simulated: Spectrum) -> Features:
        disagreements = [
            abs(min(seen, 1) - min(expected, 1)) ** 2 for seen, expected in self.groups(simulated).values()
        ]
        return {
            "given": 1.0,
            "unlikeness": float(np.log(1.02 - self.correlation(simulated))),
            "weak_band_unlikeness": float(np.log(1.02 - self.correlation(simulated, 0.5))),
            "groups": float(sum(disagreements)),
        }
