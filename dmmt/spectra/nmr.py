"""Proton NMR spectra: signals with integrals and multiplets, or a trace."""

from dataclasses import replace
from functools import cache
from random import Random

import numpy as np

from dmmt.spectra.integration import Integration, integrate
from dmmt.spectra.spectrum import MEASURED, PAPER_ORIGIN, Kind, Spectrum, normalised, percent_levels, resampled, waves

# Shards store indices into this: only append. Each is its successive splittings, as numbers of coupled protons.
MULTIPLETS: dict[str, tuple[int, ...]] = {
    "m": (2, 2, 1), "s": (), "br s": (), "d": (1,), "t": (2,), "q": (3,), "quint": (4,), "sext": (5,), "sept": (6,),
    "dd": (1, 1), "dt": (1, 2), "td": (2, 1), "ddd": (1, 1, 1),
}  # fmt: skip
MULTIPLET_INDEX = {name: index for index, name in enumerate(MULTIPLETS)}
FULL_RANGE_PPM = (-2.0, 16.0)
MAX_PROTONS = 400
PAPER_GRID_PPM = np.linspace(-2, 10, 993)
_SPECTROMETER_MHZ = 400
_SIGNAL_TOKENS = 24
_SHIFT_CENTRES_PPM = np.arange(-0.5, 13.6, 0.4)
_PROTON_PERIODS = np.array([3.0, 7.0, 17.0, 41.0, 150.0])
_COUNTED_PROTONS = np.array([1, 2, 3, 4, 5, 6, 9])
_IMPURITIES_PPM = (0.0, 1.26, 1.56, 2.05, 2.50, 3.33, 5.30, 7.26)
_SINGLET, _BROAD, _DOUBLET = (MULTIPLET_INDEX[name] for name in ("s", "br s", "d"))
_COARSER = {MULTIPLET_INDEX[fine]: MULTIPLET_INDEX[fine[0]] for fine in ("dd", "dt", "td", "ddd")}


def signals(
    shift_ppm: np.ndarray,
    protons: np.ndarray,
    multiplets: np.ndarray,
    coupling_hz: np.ndarray,
    origin: str,
    half_width_ppm: np.ndarray | None = None,
    solvent: str = "",
) -> Spectrum:
    order = np.argsort(shift_ppm, kind="stable")
    details = multiplets[order], coupling_hz[order], None if half_width_ppm is None else half_width_ppm[order], solvent
    return Spectrum("nmr", shift_ppm[order], protons[order], False, FULL_RANGE_PPM, "condensed", origin, *details)


def _details(spectrum: Spectrum) -> tuple[np.ndarray, np.ndarray]:
    if spectrum.multiplets is None or spectrum.coupling_hz is None:
        return np.zeros(len(spectrum.x), np.uint8), np.zeros(len(spectrum.x))
    return spectrum.multiplets, spectrum.coupling_hz


def listed(integration: Integration) -> Spectrum:
    rows = [(s.shift_ppm, s.area, MULTIPLET_INDEX[s.shape], s.half_width_ppm) for s in integration.signals]
    x, y, multiplets, half_width_ppm = np.array(rows).reshape(-1, 4).T
    return signals(x, y, multiplets.astype(np.uint8), np.zeros(len(x)), MEASURED, half_width_ppm, integration.solvent)


def as_signals(spectrum: Spectrum) -> Spectrum:
    """Integrate a trace. A simulated one is clean, so its smallest clear signal is taken for one proton."""
    if not spectrum.is_trace:
        return spectrum
    if spectrum.origin == MEASURED:
        return listed(integrate(spectrum))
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


def _as_reported(multiplet: int, hertz: float, random: Random) -> tuple[int, float]:
    """People miss small couplings, give up on crowded multiplets, and leave out J."""
    chance = random.random()
    if multiplet == _BROAD:
        return (_BROAD, 0) if chance < 0.45 else (_SINGLET, 0) if chance < 0.85 else (_DOUBLET, 7)
    if not hertz or chance < (0.12 if multiplet <= MULTIPLET_INDEX["q"] else 0.4):
        return multiplet if not hertz else 0, 0
    return _COARSER.get(multiplet, multiplet) if chance > 0.7 else multiplet, hertz * random.gauss(1, 0.12)


def augment(spectrum: Spectrum, generator: np.random.Generator) -> Spectrum:
    """As a chemist would list it: other shifts and solvents, exchanged protons, overlaps merged, a stray peak."""
    spectrum, random = as_signals(spectrum), Random(int(generator.integers(2**62)))  # faster for single draws
    noise_ppm, overlap_ppm = random.uniform(0.03, 0.2), random.uniform(0.02, 0.16)
    bonded_ppm, exchanged = random.choice([0, 0, 0, 1]), random.choice([0, 0, 0, 0.5, 1])
    gives_couplings, rows = random.random() > 0.2, []
    columns = (column.tolist() for column in (spectrum.x, spectrum.y, *_details(spectrum)))
    for shift_ppm, protons, multiplet, hertz in zip(*columns, strict=True):
        if multiplet != _BROAD or random.random() >= exchanged:
            error = random.gauss(bonded_ppm, 6 * noise_ppm) if multiplet == _BROAD else random.gauss(0, noise_ppm)
            multiplet, hertz = _as_reported(multiplet, hertz, random)
            rows.append((shift_ppm + error, protons, multiplet, hertz * gives_couplings))
    if random.random() < 0.03:
        rows.append((random.choice(_IMPURITIES_PPM), random.uniform(0.2, 2), _SINGLET, 0))
    merged: list[tuple[float, float, int, float]] = []
    for row in sorted(rows):
        last = merged[-1] if merged else (-np.inf, 0, 0, 0)
        if row[0] - last[0] < overlap_ppm * (0.3 if _SINGLET in (row[2], last[2]) else 1):
            protons = row[1] + last[1]
            merged[-1] = ((row[0] * row[1] + last[0] * last[1]) / protons, protons, 0, 0)
        else:
            merged.append(row)
    x, y, multiplets, coupling_hz = np.array(merged).reshape(-1, 4).T
    return signals(x, y, multiplets.astype(np.uint8), coupling_hz, spectrum.origin)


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
