"""A typed 1H list as a paper would give it: without work-up solvents, and with rotamers' signals joined."""

from dataclasses import replace

import numpy as np

from dmmt.spectra import solvents
from dmmt.spectra.nmr import MULTIPLET_INDEX, ProtonSpectrum

_SOLVENT_REACH_PPM, _WATER_REACH_PPM = 0.015, 0.06
_ETHYL_ACETATE_SHAPES, _ETHYL_ACETATE_PROTONS = ("q", "s", "t"), (2, 3, 3)
_WORK_UP_REACH_PPM, _SAME_AMOUNT, _INTEGRAL_ERROR = 0.021, 1.4, 0.03  # the last two are ratios
_WHOLE_WITHIN = 0.06  # protons
_ROTAMER_REACH_PPM = 0.35
_FEWEST_PAIRS = 2
_SAME_SHARE_WITHIN = 0.08


def _lines_at(spectrum: ProtonSpectrum, ppm: float, *shapes: str, reach_ppm: float = _SOLVENT_REACH_PPM) -> list[int]:
    has_shape = np.isin(spectrum.multiplets, [MULTIPLET_INDEX[shape] for shape in shapes])  # type: ignore[arg-type]
    return np.flatnonzero(has_shape & (np.abs(spectrum.x - ppm) <= reach_ppm))[:1].tolist()


def without_solvents(spectrum: ProtonSpectrum) -> tuple[ProtonSpectrum, list[str]]:
    """And the names of what was left out. One singlet may be a coincidence, so it goes only beside other solvents."""
    solvent = solvents.properties(spectrum.solvent)
    found = {
        "water": _lines_at(spectrum, solvent.water_ppm, "s", "br s", reach_ppm=_WATER_REACH_PPM),
        "the solvent": [row for ppm in solvent.residual_ppm for row in _lines_at(spectrum, ppm, "s")],
        "dichloromethane": _lines_at(spectrum, solvent.dichloromethane_ppm, "s"),
    }
    shapes, counts = _ETHYL_ACETATE_SHAPES, _ETHYL_ACETATE_PROTONS
    ester = [
        row
        for ppm, shape in zip(solvent.ethyl_acetate_ppm, shapes, strict=True)
        for row in _lines_at(spectrum, ppm, shape)
    ]
    if len(ester) == len(counts) and tuple(spectrum.y[ester]) != counts:  # exactly one equivalent may be the sample
        found["ethyl acetate"] = ester
    rows = [row for lines in found.values() for row in lines]
    if len(rows) < len(counts) or len(rows) == len(spectrum.x):
        return spectrum, []
    return spectrum.with_only(np.setdiff1d(np.arange(len(spectrum.x)), rows)), [name for name in found if found[name]]


def _lines_of(spectrum: ProtonSpectrum, impurity: solvents.WorkUpSolvent) -> list[int]:
    """Its rows, if all its lines are there in about their ratio, and they cannot be whole protons of the sample."""
    shifts_ppm = impurity.shifts_ppm.get(spectrum.solvent or solvents.DEFAULT)
    if not shifts_ppm:
        return []
    rows = [
        row
        for ppm, shape in zip(shifts_ppm, impurity.shapes, strict=True)
        for row in _lines_at(spectrum, ppm, *shape.split("|"), reach_ppm=_WORK_UP_REACH_PPM)
    ]
    if len(rows) < len(shifts_ppm) or _is_nearly_whole(spectrum.y[rows]).all():
        return []
    amounts = spectrum.y[rows] / impurity.protons
    return rows if amounts.max() <= _SAME_AMOUNT * amounts.min() else []


def without_work_up(spectrum: ProtonSpectrum) -> tuple[ProtonSpectrum, list[str]]:
    """And the names of what was left out: solvents of several lines, in a typed list or among a trace's signals."""
    found = {name: rows for name, lines in solvents.WORK_UP.items() if (rows := _lines_of(spectrum, lines))}
    kept = np.setdiff1d(np.arange(len(spectrum.x)), [row for rows in found.values() for row in rows])
    return (spectrum.with_only(kept), list(found)) if found and len(kept) else (spectrum, [])


def _is_nearly_whole(protons: np.ndarray) -> np.ndarray:
    return (protons.round() > 0) & (np.abs(protons - protons.round()) <= _WHOLE_WITHIN + _INTEGRAL_ERROR * protons)


def _is_whole(protons: np.ndarray) -> np.ndarray:
    return np.abs(protons - protons.round()) <= _WHOLE_WITHIN


def with_rotamers_joined(spectrum: ProtonSpectrum) -> tuple[ProtonSpectrum, float]:
    """And the major form's share, or 1.

    Two forms of one molecule give fractional signals only in close pairs, in one ratio, that add up to whole protons.
    """
    fractional = np.flatnonzero(~_is_whole(spectrum.y))
    if len(fractional) < 2 * _FEWEST_PAIRS or len(fractional) % 2:
        return spectrum, 1
    first, second = fractional[::2], fractional[1::2]
    sums = spectrum.y[first] + spectrum.y[second]
    shares = np.maximum(spectrum.y[first], spectrum.y[second]) / sums
    are_close = (spectrum.x[second] - spectrum.x[first] <= _ROTAMER_REACH_PPM).all()
    if not (are_close and _is_whole(sums).all() and np.ptp(shares) <= _SAME_SHARE_WITHIN):
        return spectrum, 1
    major, minor = np.where(spectrum.y[first] >= spectrum.y[second], [first, second], [second, first])
    protons = spectrum.y.round()
    protons[major] = sums.round()
    return replace(spectrum, y=protons).with_only(np.setdiff1d(np.arange(len(protons)), minor)), float(shares.mean())
