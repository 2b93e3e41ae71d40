"""The solvent's line and water's, parted from the signals that they run into."""

from dataclasses import replace

import numpy as np

from dmmt.spectra.line_fitting import fit_lines
from dmmt.spectra.nmr_picking import Line, Signal, signal_of
from dmmt.spectra.nmr_trace import Trace
from dmmt.spectra.solvents import Solvent

_WATER_REACH_PPM, _RESIDUAL_REACH_PPM, _LEAST_REACH_HZ = 0.09, 0.015, 1.5
_NEIGHBOUR_HZ = 30  # lines this near a signal are fitted with it, for their tails
_WATER_WIDTH = 1.25  # times the usual line's, at least: it exchanges
_FAINTEST_SHARE = 0.015  # of the whole integral; a smaller signal holds no proton of the compound
_QUINTET_REACH = 2.5  # from its middle, in couplings
_LEAST_REST = 0.12  # of the signal's area: less may be only the error of a Lorentzian shape
_WORST_FIT = 0.15  # the largest residual, as a share of the parted line's height
_FAINTEST_LINE = 0.03  # of the tallest in the fit


def _usual_width_hz(signals: list[Signal]) -> float:
    """A picked line's width is too small where it stands on a neighbour, and too large where it hides one."""
    total = sum(signal.area for signal in signals)
    return float(np.median([s.tallest_line.width_hz for s in signals if s.area > _FAINTEST_SHARE * total] or [1]))


def _hiding(signals: list[Signal], ppm: float, reach_ppm: float) -> Signal | None:
    total = sum(signal.area for signal in signals)

    def distance_ppm(signal: Signal) -> float:
        return max(signal.lines[0].shift_ppm - ppm, ppm - signal.lines[-1].shift_ppm)

    near = [signal for signal in signals if distance_ppm(signal) < reach_ppm and signal.area > _FAINTEST_SHARE * total]
    nearest = min(near, key=distance_ppm, default=None)
    return nearest if nearest and len(nearest.lines) > 1 else None  # two lines would fit any one that is misshapen


def _seeds(trace: Trace, signals: list[Signal], signal: Signal) -> list[Line]:
    reach_ppm = _NEIGHBOUR_HZ / trace.megahertz
    low, high = signal.lines[0].shift_ppm - reach_ppm, signal.lines[-1].shift_ppm + reach_ppm
    return [line for other in signals for line in other.lines if low < line.shift_ppm < high]


def _parted(
    trace: Trace, signals: list[Signal], signal: Signal, lines: list[Line], line: Line, is_quintet: bool = False
) -> list[Signal] | None:
    """The signals, with that fitted line as one of its own."""

    def is_of_signal(part: Line) -> bool:
        nearest = min(signals, key=lambda other: min(abs(part.shift_ppm - seen.shift_ppm) for seen in other.lines))
        return nearest is signal

    tallest = max(part.height for part in lines)
    rest = sorted(part for part in lines if part is not line and is_of_signal(part))
    clear = [part for part in rest if part.height > _FAINTEST_LINE * tallest]
    rest_area = sum(part.area for part in rest)
    if not (clear and is_of_signal(line) and line.area > 0 and rest_area > _LEAST_REST * (rest_area + line.area)):
        return None
    area = signal.area * line.area / (rest_area + line.area)
    hidden = replace(signal_of([line], area, trace.megahertz), is_split_by_deuterium=is_quintet)
    cleared = replace(signal_of(clear, signal.area - area, trace.megahertz), is_cleared=True)
    return [other for other in signals if other is not signal] + [hidden, cleared]


def with_water_apart(trace: Trace, signals: list[Signal], solvent: Solvent) -> list[Signal] | None:
    """It is the one line near its usual shift that is broader than the compound's."""
    if not (signal := _hiding(signals, solvent.water_ppm, _WATER_REACH_PPM)):
        return None
    width_hz = _usual_width_hz(signals)
    if not (fitted := fit_lines(trace, _seeds(trace, signals, signal), width_hz)):
        return None
    near = [line for line in fitted.lines if abs(line.shift_ppm - solvent.water_ppm) < _WATER_REACH_PPM]
    broad = [line for line in near if line.width_hz > _WATER_WIDTH * width_hz]
    water = max(broad, key=lambda line: line.area, default=None)
    if not water or fitted.worst_residual > _WORST_FIT * water.height:
        return None
    return _parted(trace, signals, signal, fitted.lines, water)


def with_residual_apart(trace: Trace, signals: list[Signal], solvent: Solvent) -> list[Signal] | None:
    reach_ppm = max(_RESIDUAL_REACH_PPM, _LEAST_REACH_HZ / trace.megahertz)
    if not (solvent.residual_ppm and (signal := _hiding(signals, ppm := solvent.residual_ppm[0], reach_ppm))):
        return None
    width_hz, seeds = _usual_width_hz(signals), _seeds(trace, signals, signal)
    quintet_reach_ppm = _QUINTET_REACH * solvent.deuterium_hz / trace.megahertz
    if signal.is_split_by_deuterium and signal.half_width_ppm < quintet_reach_ppm:  # it is all there is
        return None
    if solvent.deuterium_hz:
        height = float(np.interp(ppm, trace.x, trace.y))
        outside = [seed for seed in seeds if abs(seed.shift_ppm - ppm) > quintet_reach_ppm]
        seeds = [Line(ppm, height / 2, width_hz, 0, False), *outside]
    if not (fitted := fit_lines(trace, seeds, width_hz, solvent.deuterium_hz)):
        return None
    line = fitted.lines[0] if solvent.deuterium_hz else min(fitted.lines, key=lambda part: abs(part.shift_ppm - ppm))
    if abs(line.shift_ppm - ppm) > reach_ppm or fitted.worst_residual > _WORST_FIT * line.height:
        return None
    return _parted(trace, signals, signal, fitted.lines, line, is_quintet=bool(solvent.deuterium_hz))
