"""The solvent of a 1H spectrum and the error of its shifts, judged together from the lines that are not the compound's.

Each solvent is tried at each offset that would put a line on TMS, on grease or on its residual signal. The points below
are rough log odds. A file's own word counts for much, but files often name the solvent of the sample before.
"""

from typing import NamedTuple

import numpy as np

from dmmt.files.errors import UserError
from dmmt.spectra.nmr_picking import Signal
from dmmt.spectra.nmr_trace import Trace
from dmmt.spectra.proton_counts import is_whole, protons_per_area
from dmmt.spectra.solvents import DEFAULT, SOLVENTS, Solvent

NO_REFERENCE = (
    "its shifts have no reference, and it shows no line of TMS or a solvent; reference it and export it again"
)
TMS_PPM = 0.0
WATER_BELOW_PPM, WATER_ABOVE_PPM = 0.12, 0.25  # it moves with concentration and temperature, mostly downfield

_STATED, _RARE_SOLVENT = 4.5, -2.5
_USUAL_SOLVENTS = {DEFAULT: 2.0, "DMSO-d6": 1.0, "CD3OD": 0.0}
_TMS, _SILICONE, _WATER, _RESIDUAL, _DEUTERIUM_QUINTET = 3.0, 2.2, 1.5, 4.0, 5.0
_MUCH_WATER = 4.5  # a compound has no broad singlet that outweighs the rest
_MAY_BE_COMPOUND = 0.4  # the share of its points that a line keeps if it integrates to whole protons
_MOSTLY_COMPOUND = 0.3  # of the whole integral: so large a line is seldom the solvent's
_TWO_AGREE = 4.0  # two lines at just the right distance from each other are seldom chance
_NO_SOLVENT_LINE, _HIDDEN_RESIDUAL = -2.5, 1.5
_NO_CHLOROFORM = -1.0  # its line is faint beside a strong sample
_USUAL_ERROR_PPM, _LARGE_ERROR_PPM, _DEAREST_ERROR = 0.04, 0.13, 8.0
_IMPOSSIBLE_SHIFTS = -20.0  # for all of the integral outside the range below
_PROTON_RANGE_PPM = (-0.6, 14.5)
_ENOUGH_ALONE = 2.9  # from its lines, for a spectrum whose axis says nothing

_LINE_ERROR_PPM = 0.018  # between a line and the tables, once the spectrum is referenced
_HIDING_PPM = 0.04
_NARROW_HZ, _UNRESOLVED_QUINTET_HZ, _DEUTERIUM_COUPLING_HZ = 10, 3.2, 1.9
_FAINTEST, _SIGNIFICANT = 2e-4, 0.02  # of the whole integral
_LEAST_WATER = 0.002
_MOST_SIGNALS = 60
_RIVALS_PPM = 0.5
_CENTRED = 0.02  # of the window's width


class Reference(NamedTuple):
    solvent: str
    error_ppm: float  # to be taken off each shift


class _Marks(NamedTuple):
    """The signals that could be a solvent's or a standard's."""

    shift_ppm: np.ndarray
    weight: np.ndarray
    like_quintet: np.ndarray  # 1 if it shows deuterium's lines, a half if it is as wide as they are, or 0
    is_upfield: np.ndarray  # of nearly all of the integral


def is_unreferenced(x: np.ndarray) -> bool:
    """An axis that is centred on zero counts from the transmitter's frequency, not from TMS."""
    return abs(x[0] + x[-1]) < _CENTRED * (x[-1] - x[0])


def is_narrow(signal: Signal, megahertz: float) -> bool:
    """One sharp line, or the few close ones that deuterium makes of it."""
    width_hz = 2 * signal.half_width_ppm * megahertz + signal.tallest_line.width_hz
    # A quintet that is barely resolved may show only two of its tops.
    is_doublet = signal.shape in ("d", "dd") and signal.coupling_hz > _DEUTERIUM_COUPLING_HZ
    return signal.is_split_by_deuterium or (width_hz < _NARROW_HZ and not is_doublet)


def _like_quintet(mark: Signal) -> float:
    if mark.is_split_by_deuterium:
        return 1
    return 0.5 if len(mark.lines) > 1 or mark.tallest_line.width_hz > _UNRESOLVED_QUINTET_HZ else 0


def _marks(signals: list[Signal], megahertz: float) -> _Marks:
    total, (scale, _) = sum(signal.area for signal in signals), protons_per_area(signals)
    by_size = sorted(signals, key=lambda signal: -signal.area)[:_MOST_SIGNALS]
    marks = [
        signal
        for signal in by_size
        if signal.area > _FAINTEST * total
        and is_narrow(signal, megahertz)
        and not any(signal.may_be_satellite_of(other, megahertz) for other in by_size)
    ]
    wide = [signal for signal in by_size if not is_narrow(signal, megahertz)]
    strangers = [parts[0] for signal in wide if (parts := signal.parted(megahertz))]
    is_stranger, marks = np.repeat([False, True], [len(marks), len(strangers)]), marks + strangers
    shifts_ppm, areas = np.array([(mark.shift_ppm, mark.area) for mark in marks]).reshape(-1, 2).T
    are_whole = np.array([is_whole(scale * area) for area in areas], bool)
    # Among the lines of impurities, a solvent's or a standard's is nearly always the largest.
    are_rivals = (np.abs(shifts_ppm[:, None] - shifts_ppm) < _RIVALS_PPM) & ~are_whole
    standing = np.sqrt(areas / np.maximum((are_rivals * areas).max(1, initial=0), areas))
    weights = np.where(are_whole | is_stranger, _MAY_BE_COMPOUND, standing)
    weights[areas > _MOSTLY_COMPOUND * total] = _MAY_BE_COMPOUND / 2
    multiplets_ppm = [signal.shift_ppm for signal in wide if signal.area > _SIGNIFICANT * total]
    return _Marks(
        shifts_ppm,
        weights,
        np.array(list(map(_like_quintet, marks))),
        shifts_ppm < min(multiplets_ppm, default=np.inf),
    )


def _points_at(marks: _Marks, errors_ppm: np.ndarray, shift_ppm: float, points: np.ndarray) -> np.ndarray:
    """For each error, the points of the best mark that it would put at that shift."""
    misses = (marks.shift_ppm - errors_ppm[:, None] - shift_ppm) / _LINE_ERROR_PPM
    return (points * np.maximum(1 - misses**2 / 2, 0) * (np.abs(misses) < 1)).max(1, initial=0)


def _points_as_residual(marks: _Marks, solvent: Solvent) -> np.ndarray:
    """Few compounds have a small singlet where chloroform does, but many have one where DMSO or water does."""
    if solvent.deuterium_hz:
        return _RESIDUAL * marks.weight / 2 + _DEUTERIUM_QUINTET * marks.like_quintet
    if solvent.residual_ppm:
        return _RESIDUAL * marks.weight * (marks.like_quintet < 1)
    return _RESIDUAL * marks.weight / 2


def _points_as_water(signal: Signal, total_area: float) -> float:
    if not signal.is_singlet or signal.area < _LEAST_WATER * total_area:
        return 0
    return _MUCH_WATER if signal.shape == "br s" and signal.area > _MOSTLY_COMPOUND * total_area else _WATER


def _points_of_lines(
    name: str, errors_ppm: np.ndarray, marks: _Marks, signals: list[Signal], x: np.ndarray
) -> np.ndarray:
    solvent = SOLVENTS[name]
    tms = _points_at(marks, errors_ppm, TMS_PPM, _TMS * marks.is_upfield * np.sqrt(marks.weight))
    silicone = _points_at(marks, errors_ppm, solvent.silicone_ppm, _SILICONE * marks.is_upfield * marks.weight)
    standard = np.maximum(tms, silicone) + np.minimum(tms, silicone) / 2
    shifts_ppm = np.array([signal.shift_ppm for signal in signals]) - errors_ppm[:, None]  # [errors, signals]
    total = sum(signal.area for signal in signals)
    from_water_ppm = shifts_ppm - solvent.water_ppm
    is_water = (from_water_ppm > -WATER_BELOW_PPM) & (from_water_ppm < WATER_ABOVE_PPM)
    water = (is_water * [_points_as_water(signal, total) for signal in signals]).max(1)
    line_ppm, _ = solvent.proton_lines_ppm
    residual = _points_at(marks, errors_ppm, line_ppm, _points_as_residual(marks, solvent))
    # Where a multiplet may hide the line, the spectrum need not be moved to find it.
    reaches_ppm = [signal.half_width_ppm + _HIDING_PPM for signal in signals]
    is_covered = (np.abs(shifts_ppm - line_ppm) < reaches_ppm) & [s.area > _LEAST_WATER * total for s in signals]
    is_in_multiplet = is_covered & [signal.shape == "m" for signal in signals]
    is_in_view = (x[0] < line_ppm + errors_ppm) & (line_ppm + errors_ppm < x[-1])
    is_missing = is_in_view & ~is_covered.any(1) & (residual == 0)
    if not solvent.residual_ppm:
        is_missing &= water == 0
    absence = _NO_CHLOROFORM if name == DEFAULT else _NO_SOLVENT_LINE
    agreement = _TWO_AGREE * np.minimum(standard / _TMS, residual / _RESIDUAL).clip(max=1)
    residual = np.maximum(residual, _HIDDEN_RESIDUAL * is_in_multiplet.any(1))
    return standard + residual + water + agreement + absence * is_missing


def _points_of_range(errors_ppm: np.ndarray, signals: list[Signal]) -> np.ndarray:
    shifts_ppm, areas = np.array([(signal.shift_ppm, signal.area) for signal in signals]).T
    corrected_ppm = shifts_ppm - errors_ppm[:, None]
    is_outside = (corrected_ppm < _PROTON_RANGE_PPM[0]) | (corrected_ppm > _PROTON_RANGE_PPM[1])
    return _IMPOSSIBLE_SHIFTS * (is_outside @ areas) / areas.sum()


def _cost_of(errors_ppm: np.ndarray) -> np.ndarray:
    """One line can move a spectrum by 0.15 ppm or so. Two that agree can move it by any amount."""
    cost = np.log1p((errors_ppm / _USUAL_ERROR_PPM) ** 2) + (errors_ppm / _LARGE_ERROR_PPM) ** 2
    return np.minimum(cost, _DEAREST_ERROR)


def reference_of(trace: Trace, signals: list[Signal], stated_solvent: str, has_reference: bool) -> Reference:
    """`has_reference`: the axis is meant to be in ppm from TMS, so a large error is unlikely."""
    marks, options = _marks(signals, trace.megahertz), []
    if not has_reference:  # a line that may be the compound's could then be anywhere
        is_sure = (marks.weight > _MAY_BE_COMPOUND) | (marks.like_quintet == 1)
        marks = _Marks(*(column[is_sure] for column in marks))
    for name, solvent in SOLVENTS.items():
        standards_ppm = np.array([solvent.proton_lines_ppm[0], TMS_PPM, solvent.silicone_ppm])
        errors_ppm = np.append((marks.shift_ppm - standards_ppm[:, None]).ravel(), 0)
        of_lines = _points_of_lines(name, errors_ppm, marks, signals, trace.x)
        points = of_lines + _USUAL_SOLVENTS.get(name, _RARE_SOLVENT)
        if name == stated_solvent:
            points = of_lines + _STATED
        if has_reference:
            points -= _cost_of(errors_ppm)
            points[-1] += 1e-6  # with nothing to go by, the shifts stay as they are
        else:
            points += _points_of_range(errors_ppm, signals)
        best = points.argmax()
        options.append((points[best], of_lines[best], Reference(name, float(errors_ppm[best]))))
    _, support, reference = max(options)
    if not has_reference and (support < _ENOUGH_ALONE or not reference.error_ppm):
        raise UserError(NO_REFERENCE, "spectrum")
    return reference
