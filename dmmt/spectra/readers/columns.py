"""Spectra exported as two columns of text."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from dmmt.files.errors import UserError
from dmmt.spectra.readers.units import in_physical_units, soft_ionisation_in
from dmmt.spectra.solvents import solvent_in
from dmmt.spectra.spectrum import MAX_POINTS, Spectrum

_DOTTED = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_COMMAED = r"[+-]?\d+(?:,\d+)?(?:[eE][+-]?\d+)?"
_ROWS = (re.compile(rf"{_COMMAED}(?:[\s;|]+{_COMMAED})+"), re.compile(rf"{_DOTTED}(?:[\s,;|]+{_DOTTED})+"))
_KIND_WORDS = {
    "ir": r"cm[-\u2212]?1|cm\^|cm⁻|1/cm|wavenumber|absorb|transmi|%t|micromet",
    "nmr": r"ppm|shift",
    "ms": r"m/z|\bmz\b|mass",
}
_FEWEST_TRACE_POINTS = 200


def _table(lines: Iterable[str]) -> tuple[str, np.ndarray]:
    """The text above the numbers, and their first two columns."""
    heading, rows, gap = "", list[list[str]](), None
    for number, raw in enumerate(lines, 1):
        line = re.sub(
            r'^"|"$|"(?=[\s,;|])|(?<=[\s,;|])"', "", unicodedata.normalize("NFKC", raw).strip(" \t\r\n\x1a,;|")
        )
        if re.fullmatch(rf'"{_COMMAED}","{_COMMAED}"', raw.strip()):
            line = raw.strip()[1:-1].replace('","', ";")
        if commas := _ROWS[0].fullmatch(line):
            line = line.replace(",", ".")
        if commas or _ROWS[1].fullmatch(line):
            if gap:
                raise UserError(f"line {gap[0]} is not two numbers: '{gap[1][:40]}'")
            rows.append(re.split(r"[\s,;|]+", line))
            if len(rows) > MAX_POINTS:
                raise UserError(f"more than {MAX_POINTS:,} points")
        elif line and len(rows) > 2:
            gap = gap or (number, line)  # a footer, unless more numbers follow
        elif line:
            heading, rows = f"{heading[-2000:]} {line}", []
    if not rows:
        raise UserError("it is not a spectrum in a format that is read, nor two columns of numbers")
    if (width := max(map(len, rows))) > 2:
        table = np.array([row for row in rows if len(row) == width], float)
        if width > 3 or len(table) < len(rows) or not (np.diff(table[:, 0]) == 1).all():
            raise UserError(f"it has {width} columns of numbers; keep the position and the intensity")
        return heading, table[:, 1:] if table[0, 0] in (0, 1) else table[:, :2]  # row numbers, or a relative intensity
    return heading, np.array(rows, float)


def _kind_by_axis(x: np.ndarray, is_trace: bool) -> str:
    if is_trace and x.min() > 100 and x.max() > 1500:
        return "ir"
    if is_trace and x.min() < 1 and x.max() < 300:
        return "nmr"
    return "ms" if not is_trace and 10 < x.min() < 350 and x.max() < 1000 else ""


def read_columns(lines: Iterable[str], expected: str | None) -> Spectrum:
    heading, table = _table(lines)
    is_ordered = [abs(np.sign(np.diff(column)).sum()) == len(column) - 1 for column in table.T]
    (x, y), words = table.T[::-1] if is_ordered == [False, True] and len(table) > 30 else table.T, heading.lower()
    steps = np.abs(np.diff(x))
    is_trace = len(x) >= _FEWEST_TRACE_POINTS and not 0.9 < np.median(steps) < 1.1 if x.max() < 1500 else len(x) > 100
    named = [kind for kind, pattern in _KIND_WORDS.items() if re.search(pattern, words)]
    if not (kind := named[0] if len(named) == 1 else _kind_by_axis(x, is_trace) or expected):
        raise UserError(f"nothing says what an axis from {x.min():g} to {x.max():g} measures; give its kind")
    x_units = "MICROMETERS" if kind == "ir" and x.max() < 60 else ""
    y_units = "TRANSMITTANCE" if re.search(r"transmi|%\s?t\b", words) else "ABSORBANCE" if "abs" in words else ""
    spectrum = in_physical_units(kind, x, y, is_trace, x_units, y_units or "ABSORBANCE" * (not is_trace))
    soft = soft_ionisation_in(heading) if kind == "ms" else ""
    return replace(spectrum, solvent=solvent_in(heading) if kind == "nmr" else "", soft_ionisation=soft)
