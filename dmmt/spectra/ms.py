"""Electron-ionisation mass spectra, at unit resolution."""

from dataclasses import replace

import numpy as np

from dmmt.spectra.spectrum import PAPER_ORIGIN, Kind, Spectrum, normalised, percent_levels, waves

MAX_MZ = 2000
MASS_PERIODS = np.geomspace(2.3, 1500, 16)
_PAPER_BINS = 999
_PEAK_TOKENS = 10
_CLUSTER_WIDTH = 6  # the isotope peaks of three chlorines or bromines
_NEIGHBOURS = np.array([-2, -1, 0, 1, 2, 4])


def peaks(intensity_by_mz: np.ndarray, origin: str = "") -> Spectrum:
    mz = np.flatnonzero(intensity_by_mz)
    return Spectrum("ms", mz.astype(np.float32), intensity_by_mz[mz], False, (1.0, float(MAX_MZ)), "gas", origin)


def by_nominal_mass(spectrum: Spectrum) -> np.ndarray:
    """[MAX_MZ + 1], tallest 1. Hydrogen-rich ions weigh up to half a unit more than their nominal mass."""
    mz = np.floor(spectrum.x + 0.35).astype(np.int64)
    inside = (mz >= 1) & (mz <= MAX_MZ)
    return normalised(np.bincount(mz[inside], spectrum.y[inside], MAX_MZ + 1))


def heaviest_ion(spectrum: Spectrum) -> int:
    """The lightest strong peak of the heaviest cluster: the molecular ion, if it survived. 0 for an empty spectrum."""
    intensity = by_nominal_mass(spectrum)
    present = np.flatnonzero(intensity >= 0.002)
    if not len(present):
        return 0
    cluster = present[present >= present[-1] - _CLUSTER_WIDTH]
    ion = int(cluster[intensity[cluster].argmax()])
    if ion + 1 in cluster and intensity[ion + 1] > (0.3 + 0.0008 * ion) * intensity[ion]:
        ion += 1  # too strong for carbon-13: the tallest peak is M-1
    while ion >= max(cluster[0], 3) and intensity[ion - 2] > 0.42 * intensity[ion]:
        ion -= 2  # the tallest peak holds a heavy halogen isotope
    return ion


def to_levels(spectrum: Spectrum) -> np.ndarray:
    return percent_levels(by_nominal_mass(spectrum)[1 : _PAPER_BINS + 1], spectrum)


def to_features(spectrum: Spectrum) -> np.ndarray:
    """The most telling peaks, each with its mass, its loss from the heaviest ion and its isotope neighbours."""
    ion = heaviest_ion(spectrum)
    root = np.sqrt(np.pad(by_nominal_mass(spectrum), (0, _NEIGHBOURS[-1])))
    mz = np.flatnonzero(root)
    weight = root[mz] * np.sqrt(mz) * np.where(root[mz - 1] > 2 * root[mz], 0.3, 1) + 1e3 * (mz == ion)
    mz = mz[np.argsort(-weight, kind="stable")[:_PEAK_TOKENS]]
    around = root[mz[:, None] + _NEIGHBOURS]
    shape = around / around.max(axis=1, keepdims=True)
    return np.column_stack([waves(mz, MASS_PERIODS), waves(ion - mz, MASS_PERIODS), 2 * shape, 2 * root[mz], mz == ion])


def augment(spectrum: Spectrum, random: np.random.Generator) -> Spectrum:
    """Another instrument's mass bias, scan start and noise floor, and sometimes no molecular ion."""
    x = spectrum.x
    y = normalised(spectrum.y * np.exp(random.normal(0, 0.12, len(x)) + random.normal(0, 0.4) * x / 300))
    kept = (x >= random.choice([1, 1, 26, 40, 50])) & (y >= random.uniform(0, 0.003))
    if random.random() < 0.1:
        kept &= x < heaviest_ion(spectrum) - 3
    return replace(spectrum, x=x[kept], y=y[kept])


KIND = Kind(
    name="ms",
    title="EI-MS",
    unit="m/z",
    trace_step=0.1,
    stored_levels=1000,
    paper_bins=_PAPER_BINS,
    paper_offset=288,
    to_levels=to_levels,
    from_bins=lambda y: peaks(np.append(0, y), PAPER_ORIGIN),
    lowest_level=0,
    feature_count=4 * len(MASS_PERIODS) + len(_NEIGHBOURS) + 2,
    to_features=to_features,
    augment=augment,
)
