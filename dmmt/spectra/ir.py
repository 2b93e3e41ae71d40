"""Infrared spectra: absorbance against wavenumber."""

from dataclasses import replace

import numpy as np

from dmmt.spectra.spectrum import PAPER_ORIGIN, Kind, Spectrum, normalised, percent_levels, resampled

GRID_CM = 400.0 + 4.0 * np.arange(900)
_PATCHES = 9
_BAND_WIDTH_CM = 12.0


def trace(absorbance: np.ndarray, phase: str = "", origin: str = "") -> Spectrum:
    return Spectrum("ir", GRID_CM, absorbance, True, (GRID_CM[0], GRID_CM[-1]), phase, origin)


def on_grid(spectrum: Spectrum) -> np.ndarray:
    if spectrum.is_trace:
        return resampled(spectrum, GRID_CM)
    return np.exp(-0.5 * ((GRID_CM[:, None] - spectrum.x) / _BAND_WIDTH_CM) ** 2) @ spectrum.y


def covered(spectrum: Spectrum) -> np.ndarray:
    """The points of the grid that it says something about."""
    return (spectrum.range[0] + 4 <= GRID_CM) & (spectrum.range[1] - 4 >= GRID_CM)


def levelled(spectrum: Spectrum) -> Spectrum:
    """On the grid, without the sloping baseline that scattering gives films and discs."""
    from scipy.ndimage import grey_opening, uniform_filter1d

    y, known = on_grid(spectrum), covered(spectrum)
    if spectrum.is_trace and known.any():
        y[known] -= uniform_filter1d(grey_opening(y[known], 250), 100)
        y[~known] = 0
    return replace(spectrum, x=GRID_CM, y=y, is_trace=True)


def to_levels(spectrum: Spectrum) -> np.ndarray:
    return np.maximum(percent_levels(on_grid(spectrum), spectrum) - KIND.lowest_level, 0)


def to_features(spectrum: Spectrum) -> np.ndarray:
    patches = np.sqrt(normalised(on_grid(spectrum))).reshape(_PATCHES, -1)
    return np.concatenate([2 * patches - 0.5, 3 * np.eye(_PATCHES)], axis=1)


def augment(spectrum: Spectrum, random: np.random.Generator) -> Spectrum:
    """Shifted bands, other relative intensities, a baseline, noise and a shorter scan."""
    knots = np.linspace(GRID_CM[0], GRID_CM[-1], 24)

    def drift(scale: float) -> np.ndarray:
        return np.interp(GRID_CM, knots, random.normal(0, scale, len(knots)))

    y = np.interp(GRID_CM + drift(6), GRID_CM, normalised(on_grid(spectrum))) * np.exp(drift(0.25))
    y += np.abs(drift(random.uniform(0, 0.03))) + random.normal(0, random.uniform(0, 0.004), len(y))
    y[random.uniform(400, 700) > GRID_CM] = 0
    return replace(spectrum, x=GRID_CM, y=y, is_trace=True)


KIND = Kind(
    name="ir",
    title="IR",
    unit="cm-1",
    trace_step=4.0,
    stored_levels=200,
    paper_bins=len(GRID_CM),
    paper_offset=389,
    to_levels=to_levels,
    from_bins=lambda y: trace(y, origin=PAPER_ORIGIN),
    lowest_level=1,
    feature_count=len(GRID_CM) // _PATCHES + _PATCHES,
    to_features=to_features,
    augment=augment,
)
