"""The cells of an xlsx workbook, as the text that a person sees in them."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

from dmmt.files.errors import UserError

MAX_UNPACKED_BYTES = 1_000_000_000
MAX_COLUMNS = 1000
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell\s+ref="([A-Z]+\d+:[A-Z]+\d+)"')
_MAX_MERGED_CELLS = 2_000_000


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value).strip()
    is_percent = "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format or "")
    return f"{100 * value:.12g}%" if is_percent else f"{value:.15g}"


class Workbook:
    def __init__(self, path: Path) -> None:
        import openpyxl

        self.path = path
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                    raise UserError(f"{path} is larger than {MAX_UNPACKED_BYTES:,} bytes unpacked")
            with warnings.catch_warnings(action="ignore"):  # about styles and extensions that it drops
                self._book = openpyxl.load_workbook(path, read_only=True, data_only=True)
        except UserError:
            raise
        except Exception as error:  # a damaged file can make the library raise anything
            raise UserError(f"cannot read {path} as a workbook: {getattr(error, 'strerror', None) or error}") from None

    def sheet_names(self, wanted: str | None = None) -> list[str]:
        names = [sheet.title for sheet in self._book.worksheets]
        chosen = [name for name in names if wanted is None or name.strip().lower() == wanted.strip().lower()]
        if not chosen:
            raise UserError(f"{self.path} has no sheet '{wanted}'; its sheets are {', '.join(names)}")
        return chosen

    def _merged(self, sheet: Any) -> dict[tuple[int, int], tuple[int, int]]:
        """The first cell of each merged cell's range. The library's fast mode leaves these out."""
        from openpyxl.utils import range_boundaries

        with sheet._get_source() as source:
            ranges = [range_boundaries(found.decode()) for found in _MERGED.findall(source.read())]
        if sum((right - left + 1) * (bottom - top + 1) for left, top, right, bottom in ranges) > _MAX_MERGED_CELLS:
            raise UserError(f"{self.path} has more than {_MAX_MERGED_CELLS:,} merged cells")
        return {
            place: (top, left)
            for left, top, right, bottom in ranges
            for place in product(range(top, bottom + 1), range(left, right + 1))
        }

    def rows(self, name: str) -> Iterator[tuple[int, list[str]]]:
        """With their numbers. Every cell of a merged range holds its value."""
        sheet = self._book[name]
        sheet.reset_dimensions()  # some writers state them wrongly
        first_of, firsts = self._merged(sheet), dict[tuple[int, int], str]()
        widths = dict(sorted(first_of))
        for number, row in enumerate(sheet.iter_rows(), 1):
            cells = [_text(cell) for cell in row[:MAX_COLUMNS]]
            if number in widths:
                cells += [""] * (min(widths[number], MAX_COLUMNS) - len(cells))
                for column, text in enumerate(cells, 1):
                    if first := first_of.get((number, column)):
                        cells[column - 1] = firsts.setdefault(first, text)
            yield number, cells
