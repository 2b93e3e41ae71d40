"""The signals that stand in a levelled 1H trace: its lines, and their grouping into multiplets."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from math import comb
from typing import NamedTuple

import numpy as np

from dmmt.spectra.nmr_trace import Trace, baseline_between, noise_of

# What makes a line
_CLEAR_OF_NOISE = 8  # standard deviations
_SHALLOWEST_DIP = 0.05  # of its height, between it and a taller neighbour
_FOOT_HZ, _FOOT_HEIGHT = 22, 0.03  # so near a line, one so much lower is a ripple, a sideband or an impurity
_BLUR_HZ, _BLURRED_REACH_HZ = 3, 25  # a faint hump shows only when blurred; it counts if no line is this near
_UNEVEN_EDGE = 0.04  # of the window: a hump there is the baseline's

# What makes a signal. Couplings are the same number of hertz at any field.
_USUAL_COUPLING_HZ, _LARGEST_COUPLING_HZ = 10, 18.5
_MOST_UNEQUAL = 3.2  # the heights of two lines that a large coupling parts: a quartet's 1 and 3
_FAINTEST_IN_SIGNAL = 0.008  # of its tallest line
_SHORTEST_TAIL_HZ, _TAIL_WIDTHS = 20, 8  # a Lorentzian has 96% of its area within eight widths
_SATELLITE_AREA, _SATELLITE_REACH_HZ = 0.012, 115

# What makes a shape
_OUTER_LINE = 0.045  # of its tallest: just below a septet's outer lines
_BROAD_WIDTH_HZ = 7
# At a fifth of its height, a Lorentzian is twice as wide as at half, and a Gaussian 1.5 times.
_BLUNT_FOOT, _STANDS_FREE = 1.75, 0.8
_STRANGER_HEIGHT = 1.5
_MOST_ROOFING = 0.45  # by which the heights of mirrored lines may differ
_BINOMIAL_ERROR = 0.25
_LOWEST_DD_LINE, _SPACING_ERROR = 0.55, 0.25
_FINE_COUPLING_HZ, _WIDEST_DEUTERIUM_HZ, _BESIDE_DEUTERIUM_MIDDLE = 3.2, 13, 0.6
_BY_LINES = {2: "d", 3: "t", 4: "q", 5: "quint", 6: "sext", 7: "sept"}


class Line(NamedTuple):
    shift_ppm: float
    height: float
    width_hz: float  # at half of the height by which it stands out
    area: float  # of a Lorentzian like the part that stands out
    is_blunt: bool  # it lacks a Lorentzian's wide foot, as unresolved couplings do and an exchanging proton does not


@dataclass
class Signal:
    shift_ppm: float
    area: float
    half_width_ppm: float
    shape: str
    coupling_hz: float = 0  # the largest, if its shape shows it
    doubt: str = ""  # the solvent or impurity that it may be, or may hold
    is_split_by_deuterium: bool = False  # the narrow quintet of a CHD2 group, of which three lines may show
    is_cleared: bool = False  # the solvent's line or water's has been parted from it
    lines: list[Line] = field(default_factory=list, repr=False)

    @property
    def is_singlet(self) -> bool:
        return self.shape in ("s", "br s")

    @property
    def tallest_line(self) -> Line:
        return max(self.lines, key=lambda line: line.height)

    def parted(self, megahertz: float) -> "tuple[Signal, Signal] | None":
        """A line that stands far above an irregular multiplet, as a solvent's does; and the multiplet."""
        *others, line = sorted(self.lines, key=lambda line: line.height)
        is_irregular = self.shape == "m" and not self.is_split_by_deuterium
        if not (is_irregular and others and line.height > _STRANGER_HEIGHT * others[-1].height):
            return None
        area = min(line.area, self.area * line.area / sum(part.area for part in self.lines))
        return signal_of([line], area, megahertz), signal_of(sorted(others), self.area - area, megahertz)

    def may_be_satellite_of(self, other: "Signal", megahertz: float) -> bool:
        """The protons on carbon-13 give two copies of a signal, each with 0.55% of its area."""
        distance_hz = abs(self.shift_ppm - other.shift_ppm) * megahertz
        is_one_multiplet = other.half_width_ppm * megahertz < 2 * _LARGEST_COUPLING_HZ
        return is_one_multiplet and self.area < _SATELLITE_AREA * other.area and distance_hz < _SATELLITE_REACH_HZ

    def moved(self, by_ppm: float) -> "Signal":
        lines = [line._replace(shift_ppm=line.shift_ppm + by_ppm) for line in self.lines]
        return replace(self, shift_ppm=self.shift_ppm + by_ppm, lines=lines)


def _peaks(trace: Trace, y: np.ndarray, noise: float) -> list[Line]:
    from scipy.ndimage import maximum_filter1d
    from scipy.signal import find_peaks, peak_widths

    foot = _FOOT_HEIGHT * maximum_filter1d(y, 2 * trace.points(_FOOT_HZ) + 1)
    least_rise = np.maximum(_CLEAR_OF_NOISE * noise, _SHALLOWEST_DIP * y)
    tops, found = find_peaks(y, height=np.maximum(least_rise, foot), prominence=least_rise, width=0)
    # The top of the parabola through three points: a coupling needs more digits than the grid has.
    left, top, right = y[tops - 1], y[tops], y[tops + 1]
    beside = (left - right) / (2 * np.minimum(left - 2 * top + right, -1e-30))
    shifts_ppm = trace.x[tops] + beside * (trace.x[1] - trace.x[0])
    areas = np.pi / 2 * np.minimum(found["prominences"], top) * found["widths"]
    feet = peak_widths(y, tops, 0.8, (found["prominences"], found["left_bases"], found["right_bases"]))[0]
    are_blunt = (feet < _BLUNT_FOOT * found["widths"]) & (found["prominences"] > _STANDS_FREE * top)
    widths_hz = found["widths"] * trace.step_hz
    return list(map(Line, *(column.tolist() for column in (shifts_ppm, top, widths_hz, areas, are_blunt))))


def lines_of(trace: Trace) -> list[Line]:
    """The maxima that stand clear of the noise, and the humps that do so once the trace is blurred."""
    from scipy.ndimage import uniform_filter1d

    sharp, blur = _peaks(trace, trace.y, trace.noise), 2 * trace.points(_BLUR_HZ) + 1
    blurred = uniform_filter1d(uniform_filter1d(trace.y, blur), blur)
    humps = _peaks(trace, blurred, max(noise_of(blurred, 2 * blur), trace.noise / np.sqrt(blur)))
    edge_ppm = _UNEVEN_EDGE * (trace.x[-1] - trace.x[0])

    def is_inside(line: Line) -> bool:
        return bool(trace.x[0] + edge_ppm < line.shift_ppm < trace.x[-1] - edge_ppm)

    sharp = [line for line in sharp if line.width_hz < _BROAD_WIDTH_HZ or is_inside(line)]
    sharp_ppm = np.array([line.shift_ppm for line in sharp])

    def is_new(hump: Line) -> bool:
        distance_hz = np.abs(sharp_ppm - hump.shift_ppm).min(initial=np.inf) * trace.megahertz
        return is_inside(hump) and distance_hz > max(_BLURRED_REACH_HZ, hump.width_hz / 2)

    def unblurred(hump: Line) -> Line:
        return hump._replace(width_hz=max(hump.width_hz - 2 * _BLUR_HZ, _BLUR_HZ), is_blunt=False)

    return sorted([*sharp, *map(unblurred, filter(is_new, humps))])


def _are_coupled(left: Line, right: Line, megahertz: float) -> bool:
    gap_hz = (right.shift_ppm - left.shift_ppm) * megahertz
    are_alike = max(left.height, right.height) < _MOST_UNEQUAL * min(left.height, right.height)
    return gap_hz < (_LARGEST_COUPLING_HZ if are_alike else _USUAL_COUPLING_HZ)


def _groups(lines: list[Line], megahertz: float) -> list[list[Line]]:
    groups: list[list[Line]] = []
    for line in lines:
        if groups and _are_coupled(groups[-1][-1], line, megahertz):
            groups[-1].append(line)
        else:
            groups.append([line])
    return groups


def _without_faint(group: list[Line]) -> list[Line]:
    """A run of faint lines would join two signals."""
    tallest = max(line.height for line in group)
    return [line for line in group if line.height > _FAINTEST_IN_SIGNAL * tallest]


def _shape_of_one(line: Line) -> str:
    if line.width_hz <= _BROAD_WIDTH_HZ:
        return "s"
    return "m" if line.is_blunt else "br s"


def _shape(places_hz: np.ndarray, heights: np.ndarray) -> tuple[str, float]:
    """The name and largest coupling of two or more lines, of which the tallest is 1."""
    count, gaps_hz = len(heights), np.diff(places_hz)
    if np.abs(heights - heights[::-1]).max() > _MOST_ROOFING:
        return "m", 0
    is_mirrored = np.abs(gaps_hz - gaps_hz[::-1]).max() < _SPACING_ERROR * gaps_hz.max()
    if count == 4 and heights.min() > _LOWEST_DD_LINE and is_mirrored:
        return "dd", float(gaps_hz.sum() + gaps_hz[1]) / 2
    if count in _BY_LINES and gaps_hz.min() > (1 - _SPACING_ERROR) * gaps_hz.max():
        binomial = np.array([comb(count - 1, line) for line in range(count)]) / comb(count - 1, count // 2)
        if np.abs((heights + heights[::-1]) / 2 - binomial).max() < _BINOMIAL_ERROR:
            return _BY_LINES[count], float(gaps_hz.mean())
    return "m", 0


def _is_like_deuterium(places_hz: np.ndarray, heights: np.ndarray) -> bool:
    """Its lines are 1:2:3:2:1 and share a foot, so the two beside the tallest stand higher than a triplet's."""
    top = int(heights.argmax())
    if not (0 < top < len(heights) - 1 and np.ptp(places_hz) < _WIDEST_DEUTERIUM_HZ):
        return False
    is_close = np.diff(places_hz[top - 1 : top + 2]).max() < _FINE_COUPLING_HZ
    return bool(is_close and heights[[top - 1, top + 1]].min() > _BESIDE_DEUTERIUM_MIDDLE)


def signal_of(lines: list[Line], area: float, megahertz: float) -> Signal:
    tallest = max(line.height for line in lines)
    clear = [line for line in lines if line.height > _OUTER_LINE * tallest]
    shifts_ppm, heights = np.array([(line.shift_ppm, line.height) for line in clear]).T
    if len(clear) == 1:
        shape, coupling_hz = _shape_of_one(clear[0]), 0.0
    else:
        shape, coupling_hz = _shape(shifts_ppm * megahertz, heights / tallest)
    first_ppm, last_ppm = float(shifts_ppm[0]), float(shifts_ppm[-1])
    signal = Signal((first_ppm + last_ppm) / 2, area, (last_ppm - first_ppm) / 2, shape, coupling_hz, lines=lines)
    signal.is_split_by_deuterium = _is_like_deuterium(shifts_ppm * megahertz, heights / tallest)
    return signal


def _spans(trace: Trace, groups: list[list[Line]]) -> list[slice]:
    """Each reaches as far as its tails go, or to the valley before the next."""
    from scipy.ndimage import uniform_filter1d

    ends = np.searchsorted(trace.x, [(group[0].shift_ppm, group[-1].shift_ppm) for group in groups]).tolist()
    blurred = uniform_filter1d(trace.y, 2 * trace.points(1) + 1)
    valleys = [left + int(blurred[left : right + 1].argmin()) for (_, left), (right, _) in pairwise(ends)]
    spans = []
    for group, (first, last), low, high in zip(groups, ends, [0, *valleys], [*valleys, len(blurred)], strict=True):
        width_hz = max(group, key=lambda line: line.height).width_hz
        tail = trace.points(max(_SHORTEST_TAIL_HZ, _TAIL_WIDTHS * width_hz))
        spans.append(slice(max(low, first - tail), min(high, last + tail)))
    return spans


def signals_of(trace: Trace) -> list[Signal]:
    """From low shift to high."""
    lines = [line for group in _groups(lines_of(trace), trace.megahertz) for line in _without_faint(group)]
    if not (groups := _groups(lines, trace.megahertz)):
        return []
    spans = _spans(trace, groups)
    y = trace.y - baseline_between(trace, spans)
    areas = [float(y[span].sum()) for span in spans]
    return [signal_of(group, area, trace.megahertz) for group, area in zip(groups, areas, strict=True) if area > 0]
