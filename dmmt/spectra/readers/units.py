"""From the numbers in a file to a Spectrum in our units."""

import re

import numpy as np

from dmmt.files.errors import UserError
from dmmt.spectra.spectrum import Spectrum

_TRANSMITTANCE = re.compile(r"TRANSMI|REFLECT|^%?T%?$")
_ABSORBANCE = re.compile(r"ABS|KUBELKA|MOL|^A$")
_DARKEST_TRANSMITTANCE = 1e-3
# Generous bounds on an axis; the last pair must be touched by a spectrum of that kind.
_AXES = {
    "ir": ("cm-1", 0, 30_000, 450, 4000),
    "nmr": ("ppm", -100, 100, -2, 16),
    "ms": ("m/z", 0, 10_000, 12, 2000),
}


def in_physical_units(
    kind: str, x: np.ndarray, y: np.ndarray, is_trace: bool, x_units: str = "", y_units: str = "", phase: str = ""
) -> Spectrum:
    known = np.isfinite(x) & np.isfinite(y)
    x, y = x[known].astype(np.float64), y[known].astype(np.float64)
    if len(x) < 1 + is_trace or (is_trace and x.min() == x.max()):
        raise UserError("the spectrum has no points")
    if kind == "ir":
        if x_units.startswith("MICROM"):
            x = 1e4 / np.maximum(x, 1e-3)
        elif x_units.startswith(("NANOM", "NM")):
            x = 1e7 / np.maximum(x, 1)
        if not (_ABSORBANCE.search(y_units) or _TRANSMITTANCE.search(y_units)):
            raise UserError(f"its intensity unit '{y_units}' does not say whether it is absorbance or transmittance")
        if _TRANSMITTANCE.search(y_units):
            y = -np.log10(np.maximum(y / (100 if y.max() > 5 else 1), _DARKEST_TRANSMITTANCE))
    unit, lowest, highest, useful_from, useful_to = _AXES[kind]
    if x.min() < lowest or x.max() > highest or x.max() < useful_from or x.min() > useful_to:
        raise UserError(f"an axis from {x.min():g} to {x.max():g} is not in {unit}")
    if y.max() <= 0:
        raise UserError("the spectrum has no positive intensity")
    order = np.argsort(x, kind="stable")
    return Spectrum(kind, x[order], y[order], is_trace, (float(x.min()), float(x.max())), phase)
