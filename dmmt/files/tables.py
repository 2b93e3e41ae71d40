"""Delimited tables, as people save them, and CSV that is safe to open in a spreadsheet."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from dmmt.files.atomic import atomic_path
from dmmt.files.errors import Row, UserError
from dmmt.files.text import MAX_LINE_CHARACTERS, read_lines

HEADER_SEARCH_LINES = 50
_DELIMITERS = "\t;|,"

csv.field_size_limit(MAX_LINE_CHARACTERS)


def _find_header(path: Path, columns: Sequence[str]) -> tuple[int, str, list[str]]:
    """The early line and delimiter that name most of the columns, so that a title above the table is passed over."""
    headers = [
        (number, delimiter, [cell.strip().lower() for cell in next(csv.reader([line], delimiter=delimiter), [])])
        for number, line in enumerate(islice(read_lines(path), HEADER_SEARCH_LINES), 1)
        for delimiter in _DELIMITERS
    ]

    def fit(header: tuple[int, str, list[str]]) -> tuple[int, int, int, bool]:
        return len(set(header[2]) & set(columns)), len(header[2]), -header[0], header[1] == ","

    best = max(headers, key=fit, default=(0, ",", []))
    if not fit(best)[0]:
        raise UserError(f"{path}: found no header that names any of the columns {', '.join(columns)}")
    if doubled := [name for name in columns if best[2].count(name) > 1]:
        raise UserError(f"{path}, line {best[0]}: the column '{doubled[0]}' appears twice")
    return best


def read_table(path: Path, columns: Sequence[str], required: Sequence[str] = ()) -> Iterator[Row[dict[str, str]]]:
    """Each non-empty row, as its cells in those of `columns` that the table has (named in any letter case)."""
    header_line, delimiter, names = _find_header(path, columns)
    if missing := [name for name in required if name not in names]:
        raise UserError(f"{path}, line {header_line}: no '{missing[0]}' column among {', '.join(names)}")
    reader = csv.reader(islice(read_lines(path), header_line, None), delimiter=delimiter, strict=True)
    while True:
        line = header_line + reader.line_num + 1
        try:
            cells = [cell.strip() for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error as error:
            if header_line + reader.line_num > line:  # the rows that it swallowed cannot be told apart
                raise UserError(f"{path}, line {line}: a quotation mark is not closed") from None
            yield Row(str(path), line, error=f"badly quoted ({error})")
            continue
        if any(cells[len(names) :]):
            problem = f"{len(cells)} cells under {len(names)} headings; quote cells that hold {delimiter!r}"
            yield Row(str(path), line, error=problem)
        elif any(cells) and [cell.lower() for cell in cells] != names:
            padded = cells + [""] * len(names)
            yield Row(str(path), line, {name: padded[index] for index, name in enumerate(names) if name in columns})


def inert(cell: object) -> object:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with atomic_path(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows([inert(cell) for cell in row] for row in rows)
