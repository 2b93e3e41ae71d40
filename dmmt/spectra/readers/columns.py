"""Spectra exported as two columns of text, or held in arrays."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np

from dmmt.files.errors import UserError
from dmmt.spectra.recording import MAX_POINTS, Recording, soft_polarity_in
from dmmt.spectra.typed.text import plain

_DOTTED = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_COMMAED = r"[+-]?\d+(?:,\d+)?(?:[eE][+-]?\d+)?"
_ROWS = (re.compile(rf"{_COMMAED}(?:[\s;|]+{_COMMAED})+"), re.compile(rf"{_DOTTED}(?:[\s,;|]+{_DOTTED})+"))
_PAIRS = (re.compile(rf"(?>{_COMMAED}[ \t;]+{_COMMAED}\n)+"), re.compile(rf"(?>{_DOTTED}[ \t,;]+{_DOTTED}\n)+"))
_BLOCK_LINES = 1024
_FEWEST_TRACE_POINTS = 200

_TIME = re.compile(r"(?i)(?:(?:retention |acq\w* )?time|t|rt)\W*(?:[mµμu]?s|sec\w*|min\w*)?\W*|seconds|minutes")
_X_UNITS = {"NANOMETERS": r"\bnm\b|nanomet", "MICROMETERS": r"\b[µμu]m\b|micro(?:met|n)", "HZ": r"\bhz\b|hertz"}


def _numbers_in(line: str) -> tuple[str, list[str]]:
    """The line without its quotes, and its numbers if it holds nothing else."""
    if re.fullmatch(rf'"{_COMMAED}","{_COMMAED}"', line.strip()):
        line = line.strip()[1:-1].replace('","', ";")
    line = re.sub(r'^"|"$|"(?=[\s,;|])|(?<=[\s,;|])"', "", plain(line).strip(" \t\r\n\x1a,;|"))
    if _ROWS[0].fullmatch(line):
        return line, re.split(r"[\s;|]+", line.replace(",", "."))
    return line, re.split(r"[\s,;|]+", line) if _ROWS[1].fullmatch(line) else []


def _plain_pairs(lines: list[str]) -> np.ndarray | None:
    """Many lines at once, if each is just two numbers. That is nearly all of a long file."""
    text = "\n".join(map(str.strip, lines)) + "\n"
    if _PAIRS[0].fullmatch(text):
        text = text.replace(",", ".")
    elif not _PAIRS[1].fullmatch(text):
        return None
    return np.array(text.replace(",", " ").replace(";", " ").split(), float).reshape(-1, 2)


def _two_columns(rows: list[list[str]], blocks: list[np.ndarray]) -> np.ndarray:
    if (width := max(map(len, rows))) == 2:
        return np.array(rows, float)
    table = np.array([row for row in rows if len(row) == width], float)
    if width > 3 or blocks or len(table) < len(rows) or not (np.diff(table[:, 0]) == 1).all():
        raise UserError(f"it has {width} columns of numbers; keep the position and the intensity")
    return table[:, 1:] if table[0, 0] in (0, 1) else table[:, :2]  # row numbers, or a relative intensity


def _table(lines: Iterable[str]) -> tuple[str, np.ndarray]:
    """The lines above the numbers, and their first two columns."""
    heading, rows, blocks, gap = "", list[list[str]](), list[np.ndarray](), None
    lines, lines_read, points = iter(lines), 0, 0
    while some := list(islice(lines, _BLOCK_LINES)):
        is_in_pairs = points > 2 and not gap and all(len(row) == 2 for row in rows)
        if is_in_pairs and (pairs := _plain_pairs(some)) is not None:
            blocks += [np.array(rows, float).reshape(-1, 2), pairs]
            rows, points = [], points + len(pairs)
        else:
            for number, (line, numbers) in enumerate(map(_numbers_in, some), lines_read + 1):
                if numbers and gap:
                    raise UserError(f"line {gap[0]} is not two numbers: '{gap[1][:40]}'")
                if numbers:
                    rows.append(numbers)
                    points += 1
                elif line and points > 2:
                    gap = gap or (number, line)  # a footer, unless more numbers follow
                elif line:
                    heading, rows, points = f"{heading[-2000:]}\n{line}", [], 0
        lines_read += len(some)
        if points > MAX_POINTS:
            raise UserError(f"more than {MAX_POINTS:,} points")
    if not (points or heading):
        raise UserError("it is empty")
    if not points:
        raise UserError(
            "it is not a spectrum in a format that is read, nor two columns of numbers with nothing beside them"
        )
    return heading, np.concatenate([*blocks, _two_columns(rows, blocks)] if rows else blocks)


def _is_trace(x: np.ndarray) -> bool:
    """Many points are a curve, unless they stand at whole masses."""
    if x.max() >= 1500:
        return len(x) > _FEWEST_TRACE_POINTS // 2
    return len(x) >= _FEWEST_TRACE_POINTS and not 0.9 < np.median(np.abs(np.diff(x))) < 1.1


def _x_units(heading: str) -> str:
    """As the columns' names or an XUNITS line give them. A title with a number in it, such as '532 nm', does not."""
    lines = [[name.strip() for name in re.split(r"[\t,;|]| {2,}", line)] for line in heading.split("\n")]
    # Under the names there may be a row of units, or a first row that is not two numbers.
    named = [names for names in lines[-3:] if not re.search(r"\d", names[0] + names[-1])] + lines[-1:]
    if time := next((first for first, *_ in named if _TIME.fullmatch(first) and first != "T"), None):
        raise UserError(f"its axis is '{time}', so it is an FID or a chromatogram; export the spectrum itself")
    if re.search(r"(?i)raman ?shift", heading):
        raise UserError("it is a Raman spectrum, which is not read")
    words = [name for names in named for name in names if not re.search(r"\d", name)]
    stated = " ".join([*words, *re.findall("XUNITS.*", heading)])
    return next((units for units, spellings in _X_UNITS.items() if re.search(spellings, stated, re.IGNORECASE)), "")


def _recording(x: np.ndarray, y: np.ndarray, heading: str) -> Recording:
    x_units, field = _x_units(heading), re.search(r"(\d+(?:\.\d+)?) ?MHz", heading)
    megahertz = float(field[1]) if field else 0
    if x_units == "HZ":
        if not megahertz:
            raise UserError("its axis is in hertz, and it does not give the field in MHz; export it in ppm")
        x, x_units, heading = x / megahertz, "PPM", f"{heading} ppm"
    facts: dict[str, Any] = {"x_units": x_units, "megahertz": megahertz, "soft_polarity": soft_polarity_in(heading)}
    return Recording(x, y, is_trace=_is_trace(x), heading=heading, **facts)


def read_columns(lines: Iterable[str]) -> Recording:
    heading, table = _table(lines)
    x, y = table.T
    is_ordered = [abs(np.sign(np.diff(column)).sum()) == len(column) - 1 for column in (x, y)]
    if is_ordered == [False, True] and len(table) > 30:  # the intensity came first
        x, y = y, x
    return _recording(x, y, heading)


def read_arrays(columns: Any) -> Recording:
    """A pair `(x, y)`, a table with two columns, or a DataFrame, whose column names then say what it holds."""
    try:
        table = np.asarray(columns, float)
    except (TypeError, ValueError):
        table = np.zeros(0)
    if table.ndim != 2 or 2 not in table.shape:
        raise UserError("expected typed peaks, a path, or two arrays of numbers of one length: (x, y)")
    is_pair = len(table) == 2 and (table.shape[1] != 2 or isinstance(columns, tuple))
    x, y = table if is_pair else table.T
    if not np.isfinite(x).any():
        raise UserError("the spectrum has no points")
    return _recording(x[np.isfinite(x)], y[np.isfinite(x)], ",".join(map(str, getattr(columns, "columns", ()))))
