"""From the numbers in a file to a Spectrum in our units."""

import re

import numpy as np

from dmmt.files.errors import UserError
from dmmt.spectra.spectrum import MAX_POINTS, Spectrum

_TRANSMITTANCE = re.compile(r"TRANSMI|REFLECT|^%?T%?$")
_ABSORBANCE = re.compile(r"ABS|KUBELKA|MOL|^A$")
_SOFT = re.compile(
    r"\b(?:[HNn]?ESI|ESP?|APCI|APPI|MALDI|FAB|DART|D?CI|LC[-/]?MS)\b|(?i:electrospray|chemical ioni[sz])"
)
_DARKEST_TRANSMITTANCE = 1e-3
# Generous bounds on an axis; the last pair must be touched by a spectrum of that kind.
_AXES = {
    "ir": ("cm-1", 0, 30_000, 450, 4000),
    "nmr": ("ppm", -100, 100, -2, 16),
    "ms": ("m/z", 0, 10_000, 12, 2000),
}


def soft_ionisation_in(description: str) -> str:
    """The polarity, or "?", if the words name electrospray or another method that keeps molecules whole."""
    if not _SOFT.search(description):
        return ""
    negative = re.search(r"(?i)negative|-ve\b|\b(?:ESI|APCI|ES) ?\(?-(?![A-Za-z])|\[M-H\]|(?:^|\s)- [cp] ", description)
    return "-" if negative else "+" if re.search(r"(?i)positive|\+", description) else "?"


def _is_transmittance(y: np.ndarray, y_units: str) -> bool:
    """By its unit, or else by which way its bands point from the baseline."""
    if _TRANSMITTANCE.search(y_units) or _ABSORBANCE.search(y_units):
        return bool(_TRANSMITTANCE.search(y_units))
    low, middle, high = np.quantile(y, [0.005, 0.5, 0.995])
    height = (middle - low) / (high - low) if len(y) >= 100 and high > low else 0.5
    if height > 0.6 and low > -0.05 * high and high < 130:
        return True
    if height < (0.4 if high < 10 else 0.2):
        return False
    raise UserError(f"neither its shape nor its unit '{y_units}' says whether it is absorbance or transmittance")


def in_physical_units(
    kind: str, x: np.ndarray, y: np.ndarray, is_trace: bool, x_units: str = "", y_units: str = "", phase: str = ""
) -> Spectrum:
    if len(x) > MAX_POINTS:
        raise UserError(f"more than {MAX_POINTS:,} points")
    known = np.isfinite(x) & np.isfinite(y)
    x, y = x[known].astype(np.float64), y[known].astype(np.float64)
    if len(x) < 1 + is_trace or (is_trace and x.min() == x.max()):
        raise UserError("the spectrum has no points")
    if kind == "ir":
        if x_units.startswith("MICROM"):
            x = 1e4 / np.maximum(x, 1e-3)
        elif x_units.startswith(("NANOM", "NM")):
            x = 1e7 / np.maximum(x, 1)
        if _is_transmittance(y, y_units):
            y = -np.log10(np.maximum(y / (100 if y.max() > 5 else 1), _DARKEST_TRANSMITTANCE))
    unit, lowest, highest, useful_from, useful_to = _AXES[kind]
    if kind == "nmr" and 150 < x.max() < 300 and -60 < x.min() < 30:
        raise UserError(f"an axis up to {x.max():.0f} ppm is that of a 13C spectrum; only 1H NMR is read")
    if x.min() < lowest or x.max() > highest or x.max() < useful_from or x.min() > useful_to:
        raise UserError(f"an axis from {x.min():g} to {x.max():g} is not in {unit}")
    if y.max() <= 0:
        raise UserError("the spectrum has no positive intensity")
    order = np.argsort(x, kind="stable")
    spectrum = Spectrum(kind, x[order], y[order], is_trace, (float(x.min()), float(x.max())), phase)
    return _centroided(spectrum) if kind == "ms" and is_trace else spectrum


def _centroided(profile: Spectrum) -> Spectrum:
    """One peak from each valley to the next."""
    x, y = profile.x, np.maximum(profile.y, 0)
    slope = np.diff(y, prepend=y[:1])
    peak = np.cumsum((slope > 0) & (np.roll(slope, 1) <= 0))
    area = np.bincount(peak, y)
    return Spectrum("ms", np.bincount(peak, x * y)[area > 0] / area[area > 0], area[area > 0], False, profile.range)


def require_proton(nucleus: str) -> None:
    if (name := re.sub(r"[\s^<>]", "", nucleus).upper()) not in ("", "1H", "H1", "H", "PROTON"):
        raise UserError(f"this is a {name} spectrum; only 1H NMR is read")
