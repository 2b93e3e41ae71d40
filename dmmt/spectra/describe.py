"""A spectrum for people to read, and for JSON."""

import numpy as np

from dmmt.spectra import nmr
from dmmt.spectra.kinds import KINDS, title_of
from dmmt.spectra.spectrum import Spectrum, normalised

_LISTED = 10


def as_lists(spectrum: Spectrum) -> dict[str, list[float]]:
    return {"x": spectrum.x.astype(float).round(5).tolist(), "y": spectrum.y.astype(float).round(6).tolist()}


def _summits(y: np.ndarray) -> np.ndarray:
    """The points that are the tallest within half a percent of the axis."""
    reach = len(y) // 200 + 1
    tops = np.flatnonzero((y >= np.roll(y, 1)) & (y > np.roll(y, -1)) & (y > 0.01 * y.max()))
    return np.array([top for top in tops if y[top] == y[max(top - reach, 0) : top + reach].max()], int)


def in_words(spectrum: Spectrum) -> str:
    if spectrum.kind == "nmr" and spectrum.is_trace:
        spectrum = nmr.as_signals(spectrum)
    kind, x, y = KINDS[spectrum.kind], spectrum.x, spectrum.y
    if spectrum.kind == "nmr" and spectrum.multiplets is not None:
        names = list(nmr.MULTIPLETS)
        peaks = [f"{x[i]:.2f} ({names[spectrum.multiplets[i]]}, {round(y[i], 1):g}H)" for i in reversed(range(len(x)))]
    else:
        tops = _summits(y) if spectrum.is_trace else np.arange(len(x))
        strongest = np.sort(tops[np.argsort(-y[tops])[:_LISTED]])[::-1]
        peaks = [f"{x[i]:.{2 * (spectrum.kind == 'nmr')}f} ({100 * normalised(y)[i]:.0f})" for i in strongest]
    return f"{title_of(spectrum)}, {kind.unit}: {', '.join(peaks)}"
