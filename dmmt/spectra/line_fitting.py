"""Lorentzian lines fitted to a stretch of a 1H trace, to part a solvent's or water's from a multiplet that hides it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dmmt.spectra.nmr_picking import Line
from dmmt.spectra.nmr_trace import Trace

_MOST_LINES, _MOST_ADDED_LINES, _MOST_STEPS = 22, 6, 25
_MARGIN_HZ = 20
_QUINTET = np.array([1, 2, 3, 2, 1]) / 3
_WIDTHS_HZ = (0.3, 40.0)
_NOISE_LEFT, _HEIGHT_LEFT = 5.0, 0.004  # a fit is complete within so many standard deviations, or of its tallest line
_CLEARLY_BETTER = 0.7  # the share of the squared residual that one more line must get below


class Fitted(NamedTuple):
    lines: list[Line]  # a quintet, if one was asked for, is the first
    worst_residual: float


class _Model:
    """Its parameters are a baseline's level and slope, a phase error, and each line's place, log width and height."""

    def __init__(self, hertz: np.ndarray, y: np.ndarray, deuterium_hz: float) -> None:
        self.hertz, self.y, self.deuterium_hz = hertz, y, deuterium_hz

    def residuals_and_slopes(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        (level, slope, phase), lines = parameters[:3], parameters[3:].reshape(-1, 3)
        if self.deuterium_hz:
            quintet = np.tile(lines[0], (len(_QUINTET), 1))
            quintet[:, 0] += self.deuterium_hz * np.arange(-2, 3)
            quintet[:, 2] *= _QUINTET
            lines = np.concatenate([quintet, lines[1:]])
        places, log_widths, heights = lines.T[..., None]
        half_widths = np.exp(log_widths.clip(*np.log(_WIDTHS_HZ))) / 2
        distances = (self.hertz - places) / half_widths
        absorption = 1 / (1 + distances**2)
        shapes = absorption * (1 + phase * distances)
        by_distance = heights * absorption * (phase - 2 * distances * shapes)
        slopes = np.stack([-by_distance / half_widths, -by_distance * distances, shapes], axis=1)
        if self.deuterium_hz:
            slopes[: len(_QUINTET), 2] *= _QUINTET[:, None]
            slopes = np.concatenate([slopes[: len(_QUINTET)].sum(0, keepdims=True), slopes[len(_QUINTET) :]])
        shared = [np.ones(len(self.y)), self.hertz, (heights * absorption * distances).sum(0)]
        residuals = level + slope * self.hertz + (heights * shapes).sum(0) - self.y
        return residuals, np.concatenate([shared, slopes.reshape(-1, len(self.y))])

    def fit(self, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The parameters, and what they leave of the trace."""
        from scipy.optimize import least_squares

        found = least_squares(
            lambda parameters: self.residuals_and_slopes(parameters)[0],
            start,
            lambda parameters: self.residuals_and_slopes(parameters)[1].T,
            method="lm",
            ftol=1e-3,
            max_nfev=_MOST_STEPS,
        )
        return found.x, -found.fun


def fit_lines(trace: Trace, seeds: Sequence[Line], width_hz: float, deuterium_hz: float = 0) -> Fitted | None:
    """From the lines that were picked, with more of the usual `width_hz` wherever those leave too much.

    With a coupling to deuterium, the first seed is the middle of a 1:2:3:2:1 quintet.
    """
    origin_ppm, tallest = seeds[0].shift_ppm, max(seed.height for seed in seeds)
    places_hz = np.array([seed.shift_ppm - origin_ppm for seed in seeds]) * trace.megahertz
    hertz = (trace.x - origin_ppm) * trace.megahertz
    inside = slice(*np.searchsorted(hertz, (places_hz.min() - _MARGIN_HZ, places_hz.max() + _MARGIN_HZ)))
    if len(seeds) > _MOST_LINES or len(hertz[inside]) < 3 * (len(seeds) + _MOST_ADDED_LINES + 1):
        return None
    model = _Model(hertz[inside], trace.y[inside] / tallest, deuterium_hz)
    lines = [(hz, np.log(seed.width_hz), seed.height / tallest) for hz, seed in zip(places_hz, seeds, strict=True)]
    parameters, left = model.fit(np.ravel([(0, 0, 0), *lines]))
    for _ in range(_MOST_ADDED_LINES):
        if np.abs(left).max() < max(_NOISE_LEFT * trace.noise / tallest, _HEIGHT_LEFT):
            break
        more, still_left = model.fit(np.append(parameters, (model.hertz[left.argmax()], np.log(width_hz), left.max())))
        if still_left @ still_left > _CLEARLY_BETTER * (left @ left):
            break
        parameters, left = more, still_left
    fitted: list[Line] = []
    for hz, log_width, height in parameters[3:].reshape(-1, 3).tolist():
        width = float(np.exp(np.clip(log_width, *np.log(_WIDTHS_HZ))))
        area = np.pi / 2 * height * tallest * width / trace.step_hz
        if deuterium_hz and not fitted:
            area *= _QUINTET.sum()
        fitted.append(Line(origin_ppm + hz / trace.megahertz, height * tallest, width, area, False))
    return Fitted(fitted, float(np.abs(left).max() * tallest))
