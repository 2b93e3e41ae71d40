"""A spectrum in physical units, and what every kind of spectrum provides."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

MEASURED = "measured"
PAPER_ORIGIN = "paper"  # the simulators of the paper's authors
MAX_POINTS = 4_000_000


@dataclass(frozen=True, slots=True)
class Spectrum:
    kind: str  # "ir", "nmr" or "ms"
    x: np.ndarray  # ascending: cm-1, ppm or m/z
    y: np.ndarray  # absorbance or intensity; for NMR peaks, the integral
    is_trace: bool  # a sampled curve, not a list of peaks
    range: tuple[float, float]  # it says nothing outside this
    phase: str = ""  # "gas", "condensed" or unknown
    origin: str = MEASURED  # or the simulator's name
    multiplets: np.ndarray | None = None  # NMR peaks: indices into nmr.MULTIPLETS
    coupling_hz: np.ndarray | None = None  # NMR peaks: the largest J, or 0
    # What a file or a typed list says besides. Shards do not store these.
    half_width_ppm: np.ndarray | None = None  # NMR peaks: how far each reaches to either side
    solvent: str = ""  # a key of solvents.SOLVENTS, or unknown
    soft_ionisation: str = ""  # MS: "+", "-" or "?" by polarity for electrospray and its like; empty for EI
    adducts: tuple[str, ...] = ()  # MS: what a typed list calls each peak, such as "M+H"
    precursor_mz: float = 0  # MS: of a tandem spectrum
    title: str = ""  # which of a file's spectra this is
    minutes: float | None = None  # its retention time


@dataclass(frozen=True)
class Kind:
    name: str
    title: str
    unit: str
    trace_step: float  # shards average a trace that is finer than this
    stored_levels: int  # and intensities in this many steps of the tallest
    paper_bins: int
    paper_offset: int  # of level 0 in the paper's embedding table
    to_levels: Callable[[Spectrum], np.ndarray]  # [paper_bins]: the paper's encoding
    from_bins: Callable[[np.ndarray], Spectrum]  # from intensities in the paper's bins, tallest 1
    lowest_level: int  # the percent levels up to this one are taken for noise
    feature_count: int
    to_features: Callable[[Spectrum], np.ndarray]  # [tokens, feature_count]: the compact encoding
    augment: Callable[[Spectrum, np.random.Generator], Spectrum]


def normalised(y: np.ndarray) -> np.ndarray:
    return np.maximum(y, 0) / max(float(y.max(initial=0)), 1e-30)


def percent_levels(y: np.ndarray, of: Spectrum) -> np.ndarray:
    """0 for nothing, then 1 to 100 by percent of the tallest, each upper bound included."""
    tallest = min(float(of.y.max(initial=0)), 1) if of.origin == PAPER_ORIGIN else 1  # theirs come scaled already
    return np.ceil(normalised(y.astype(np.float64)) * tallest * 100 - 1e-4).astype(np.int64)


def from_percent_levels(levels: np.ndarray) -> np.ndarray:
    return np.maximum(levels - 0.5, 0) / 100


def resampled(spectrum: Spectrum, grid: np.ndarray) -> np.ndarray:
    """A trace on an even grid, 0 outside its range. A finer trace is averaged, so that narrow lines keep their area."""
    x, y, step = spectrum.x.astype(np.float64), spectrum.y, grid[1] - grid[0]
    if (x[-1] - x[0]) / max(len(x) - 1, 1) > 0.75 * step:
        return np.interp(grid, x, y, left=0, right=0)
    area = np.concatenate([[0], np.cumsum(np.diff(x) * (y[1:] + y[:-1]) / 2)])
    return np.diff(np.interp(np.append(grid, grid[-1] + step) - step / 2, x, area)) / step


def waves(values: np.ndarray, periods: np.ndarray) -> np.ndarray:
    angles = values[:, None] * (2 * np.pi / periods)
    return np.concatenate([np.sin(angles), np.cos(angles)], axis=1)
