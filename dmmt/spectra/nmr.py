"""Proton NMR spectra: signals with integrals and multiplets, or a trace."""

from dataclasses import replace
from functools import cache

import numpy as np

from dmmt.spectra.spectrum import PAPER_ORIGIN, Kind, Spectrum, normalised, percent_levels, resampled, waves

# Shards store indices into this: only append. Each is its successive splittings, as numbers of coupled protons.
MULTIPLETS: dict[str, tuple[int, ...]] = {
    "m": (2, 2, 1), "s": (), "br s": (), "d": (1,), "t": (2,), "q": (3,), "quint": (4,), "sext": (5,), "sept": (6,),
    "dd": (1, 1), "dt": (1, 2), "td": (2, 1), "ddd": (1, 1, 1),
}  # fmt: skip
MULTIPLET_INDEX = {name: index for index, name in enumerate(MULTIPLETS)}
FULL_RANGE_PPM = (-2.0, 16.0)
PAPER_GRID_PPM = np.linspace(-2, 10, 993)
_SPECTROMETER_MHZ = 400
_SIGNAL_TOKENS = 24
_SHIFT_CENTRES_PPM = np.arange(-0.5, 13.6, 0.4)
_PROTON_PERIODS = np.array([3.0, 7.0, 17.0, 41.0, 150.0])
_COUNTED_PROTONS = np.array([1, 2, 3, 4, 5, 6, 9])
_IMPURITIES_PPM = (0.0, 1.26, 1.56, 2.05, 2.50, 3.33, 5.30, 7.26)


def signals(
    shift_ppm: np.ndarray, protons: np.ndarray, multiplets: np.ndarray, coupling_hz: np.ndarray, origin: str
) -> Spectrum:
    order = np.argsort(shift_ppm, kind="stable")
    x, y = shift_ppm[order], protons[order]
    return Spectrum("nmr", x, y, False, FULL_RANGE_PPM, "condensed", origin, multiplets[order], coupling_hz[order])


def _details(spectrum: Spectrum) -> tuple[np.ndarray, np.ndarray]:
    if spectrum.multiplets is None or spectrum.coupling_hz is None:
        return np.zeros(len(spectrum.x), np.uint8), np.zeros(len(spectrum.x))
    return spectrum.multiplets, spectrum.coupling_hz


def as_signals(spectrum: Spectrum) -> Spectrum:
    """Integrate a trace, taking its smallest clear signal for one proton."""
    if not spectrum.is_trace:
        return spectrum
    y = normalised(spectrum.y)
    lit = y > 0.005
    x, y = spectrum.x[lit], y[lit]
    group = np.cumsum(np.diff(x, prepend=x[:1]) > 0.05)
    area = np.bincount(group, y)
    clear = area > 0.03 * area.max(initial=0)
    shift_ppm, area = np.bincount(group, x * y)[clear] / area[clear], area[clear]
    return replace(spectrum, x=shift_ppm, y=area / area.min(initial=np.inf), is_trace=False)


@cache
def _lines(multiplet: int) -> tuple[np.ndarray, np.ndarray]:
    """First-order line offsets, in units of the largest J, and their share of the integral."""
    offsets = np.zeros(1)
    for depth, protons in enumerate(list(MULTIPLETS.values())[multiplet]):
        for _ in range(protons):
            offsets = (offsets[:, None] + np.array([-0.5, 0.5]) * 0.4**depth).ravel()
    positions, counts = np.unique(offsets.round(6), return_counts=True)
    return positions, counts / counts.sum()


def to_levels(spectrum: Spectrum) -> np.ndarray:
    if spectrum.is_trace:
        y = resampled(spectrum, PAPER_GRID_PPM)
    else:
        y = np.zeros(len(PAPER_GRID_PPM))
        for shift_ppm, protons, multiplet, hertz in zip(spectrum.x, spectrum.y, *_details(spectrum), strict=True):
            offsets, shares = _lines(int(multiplet))
            width_ppm = 0.03 if multiplet == MULTIPLET_INDEX["br s"] else 0.006
            distance = PAPER_GRID_PPM[:, None] - (shift_ppm + offsets * (hertz or 7) / _SPECTROMETER_MHZ)
            y += np.exp(-0.5 * (distance / width_ppm) ** 2) @ shares * protons / width_ppm
    return percent_levels(np.where(y > 1e-3 * y.max(), y, 0), spectrum)


def to_features(spectrum: Spectrum) -> np.ndarray:
    """Each signal's shift, integral and multiplet, with the proton count of the whole spectrum."""
    spectrum = as_signals(spectrum)
    kept = np.argsort(-spectrum.y, kind="stable")[:_SIGNAL_TOKENS]
    shift_ppm, protons = spectrum.x[kept], spectrum.y[kept]
    multiplets, coupling_hz = _details(spectrum)
    return np.column_stack(
        [
            2 * np.exp(-0.5 * ((shift_ppm[:, None] - _SHIFT_CENTRES_PPM) / 0.3) ** 2),
            shift_ppm / 5 - 1,
            2 * np.maximum(1 - np.abs(protons[:, None] - _COUNTED_PROTONS), 0),
            np.log1p(protons),
            np.eye(len(MULTIPLETS))[multiplets[kept]],
            coupling_hz[kept] / 10,
            0.5 * waves(np.full(len(kept), spectrum.y.sum()), _PROTON_PERIODS),
        ]
    )


def augment(spectrum: Spectrum, random: np.random.Generator) -> Spectrum:
    """Shifts as far off as the simulator is, exchanged protons, unresolved multiplets and a solvent peak."""
    spectrum = as_signals(spectrum)
    multiplets, coupling_hz = _details(spectrum)
    count = len(spectrum.x)
    exchangeable = multiplets == MULTIPLET_INDEX["br s"]
    shift_ppm = spectrum.x + random.normal(0, random.uniform(0, 0.2), count) * np.where(exchangeable, 5, 1)
    unresolved = (random.random(count) < 0.2) & (coupling_hz > 0)
    kept = ~exchangeable | (random.random(count) > 0.3)
    columns = [shift_ppm, spectrum.y, np.where(unresolved, 0, multiplets), np.where(unresolved, 0, coupling_hz)]
    columns = [column[kept] for column in columns]
    if random.random() < 0.1:
        impurity = (random.choice(_IMPURITIES_PPM), random.uniform(0.2, 2), MULTIPLET_INDEX["s"], 0)
        columns = [np.append(column, value) for column, value in zip(columns, impurity, strict=True)]
    return signals(columns[0], columns[1], columns[2], columns[3], spectrum.origin)


KIND = Kind(
    name="nmr",
    title="1H NMR",
    unit="ppm",
    trace_step=0.004,
    stored_levels=10_000,
    paper_bins=len(PAPER_GRID_PPM),
    paper_offset=489,
    to_levels=to_levels,
    from_bins=lambda y: Spectrum("nmr", PAPER_GRID_PPM, y, True, (-2.0, 10.0), origin=PAPER_ORIGIN),
    lowest_level=0,
    feature_count=len(_SHIFT_CENTRES_PPM) + len(_COUNTED_PROTONS) + len(MULTIPLETS) + 2 * len(_PROTON_PERIODS) + 3,
    to_features=to_features,
    augment=augment,
)
