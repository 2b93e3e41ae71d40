"""Typed 1H lists, drawn as the trace that a spectrometer would give of their mixture."""

from collections.abc import Iterator, Sequence
from math import comb
from random import Random

import numpy as np

from dmmt.spectra import solvents
from dmmt.spectra.multiplets import MULTIPLET_NAMES
from dmmt.spectra.nmr import ProtonSpectrum

_MEGAHERTZ, _STEP_HZ, _WINDOW_PPM = 400.0, 0.4, (-1, 15)
_WIDTH_HZ, _BROAD_WIDTH_HZ, _USUAL_COUPLING_HZ = 1.5, 20.0, 7.0
_NEIGHBOURS = {"s": 0, "d": 1, "t": 2, "q": 3, "quint": 4, "sext": 5, "sept": 6}
_LEAST_HALF_WIDTH_HZ, _LINE_SPACING_HZ = 8.0, 4.0  # of an irregular multiplet
_INTEGRAL_ERROR, _NOISE = 0.02, 2e-4  # of each integral, and of the tallest line
_SOLVENT_PROTONS = (0.05, 0.4)  # of its residual line, and of water


def _lines(shape: str, coupling_hz: float, half_width_hz: float, chance: Random) -> Iterator[tuple[float, ...]]:
    """Of one signal: each line's distance from the middle in hertz, its share of the area, and its width."""
    if shape == "br s":
        yield 0, 1, _BROAD_WIDTH_HZ
    elif (neighbours := _NEIGHBOURS.get(shape)) is not None:
        for line in range(neighbours + 1):
            distance_hz = (line - neighbours / 2) * (coupling_hz or _USUAL_COUPLING_HZ)
            yield distance_hz, comb(neighbours, line) / 2**neighbours, _WIDTH_HZ
    else:
        reach_hz = max(half_width_hz, _LEAST_HALF_WIDTH_HZ)
        distances_hz = np.linspace(-reach_hz, reach_hz, round(2 * reach_hz / _LINE_SPACING_HZ) + 1)
        heights = np.array([chance.uniform(0.4, 1) for _ in distances_hz])
        for distance_hz, share in zip(distances_hz, heights / heights.sum(), strict=True):
            yield distance_hz, share, _WIDTH_HZ


def drawn(parts: Sequence[tuple[ProtonSpectrum, float]], chance: Random) -> ProtonSpectrum:
    """Of lists and their mole shares. It has the solvent's line, water and noise, and is in phase."""
    solvent = parts[0][0].solvent
    rows = [
        (ppm, chance.uniform(*_SOLVENT_PROTONS), "s", 0, 0) for ppm in solvents.properties(solvent).proton_lines_ppm
    ]
    for spectrum, share in parts:
        for ppm, protons, shape, *widths in zip(spectrum.x, spectrum.y, *spectrum.details(), strict=True):
            rows.append((ppm, share * protons * chance.gauss(1, _INTEGRAL_ERROR), MULTIPLET_NAMES[shape], *widths))
    x = np.arange(*_WINDOW_PPM, _STEP_HZ / _MEGAHERTZ)
    y = np.zeros(len(x))
    for ppm, area, shape, coupling_hz, half_width_ppm in rows:
        for distance_hz, share, width_hz in _lines(shape, coupling_hz, half_width_ppm * _MEGAHERTZ, chance):
            y += area * share / width_hz / (1 + (((x - ppm) * _MEGAHERTZ - distance_hz) * 2 / width_hz) ** 2)
    y = y / y.max() + np.random.default_rng(chance.getrandbits(32)).normal(0, _NOISE, len(x))
    return ProtonSpectrum(x, y, is_trace=True, range=_WINDOW_PPM, solvent=solvent, megahertz=_MEGAHERTZ)
