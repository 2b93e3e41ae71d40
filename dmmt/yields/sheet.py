"""A chemist's table as headings and rows of text: from CSV, TSV, xlsx, a plate grid, or a reaction file."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dmmt.chem.readers import is_ord, read_records
from dmmt.files.errors import Row, UserError
from dmmt.files.settings import require
from dmmt.files.tables import Layout, find_table, heading, layouts
from dmmt.yields.values import is_untried, quantity

MAX_ROWS = 2_000_000
REACTION = "reaction"
_PLATE_WIDTHS = (4, 6, 8, 12, 24, 48)


@dataclass
class Sheet:
    name: str
    headings: list[str]
    rows: list[Row[list[str]]] = field(default_factory=list)

    @classmethod
    def of(cls, headings: Sequence[str], rows: Sequence[Sequence[object]], name: str = "the table") -> "Sheet":
        return cls(name, list(headings), [Row(name, line, list(map(str, row))) for line, row in enumerate(rows, 2)])

    def index(self, name: str) -> int:
        headings = list(map(heading, self.headings))
        require(heading(name) in headings, f"{self.name} has no column '{name}'; it has {', '.join(self.headings)}")
        return headings.index(heading(name))

    def cells(self, index: int) -> list[str]:
        return [row.value[index] if row.value else "" for row in self.rows]


def _grids(layout: Layout) -> Iterator[tuple[str, dict[tuple[str, str], str]]]:
    """Each block under the column numbers 1, 2, 3 and so on, with its title and its cells by row and column."""
    title, wells, start, width = "", dict[tuple[str, str], str](), 0, 0
    for row in [*layout.rows_after(0), Row("", 0, [""])]:
        cells = row.value or []
        filled = [index for index, cell in enumerate(cells) if cell]
        first = cells.index("1") if "1" in cells[1:] else 0
        numbers = [cells[index] for index in filled if index >= first]
        is_header = first and len(numbers) in _PLATE_WIDTHS and numbers == [str(n + 1) for n in range(len(numbers))]
        if width and (is_header or len(cells) < start or not re.fullmatch(r"[A-Pa-p]", cells[start - 1])):
            yield title, wells
            title, wells, width = "", {}, 0
        if is_header:
            title, start, width = cells[first - 1] or title, first, len(numbers)
        elif width:
            own = (cells + [""] * (start + width))[start : start + width]
            wells |= {(cells[start - 1].upper(), str(column)): cell for column, cell in enumerate(own, 1)}
        elif filled:
            title = cells[filled[0]]


def _plate(layout: Layout, wanted: Sequence[str]) -> Sheet | None:
    """A row for each well. One grid is the target's; several are named by their titles."""
    if not any("1" in cells and "2" in cells and "4" in cells for _, cells in layout.head):
        return None
    if not (grids := [(title, wells) for title, wells in _grids(layout) if len(wells) >= 12]):
        return None
    titles = (
        [title or f"grid {number}" for number, (title, _) in enumerate(grids, 1)] if len(grids) > 1 else wanted[-1:]
    )
    rows = [
        [row, f"column {column}", *(wells.get((row, column), "") for _, wells in grids)] for row, column in grids[0][1]
    ]
    sheet = Sheet.of(["plate row", "plate column", *titles], rows, layout.name)
    values = [cell for cell in sheet.cells(-1) if not is_untried(cell)]
    return sheet if len(grids) > 1 or sum(bool(quantity(cell)) for cell in values) > len(values) / 2 else None


def _of_reactions(path: Path) -> Sheet:
    rows = [
        Row(row.file, row.line, row.value and ["" if cell is None else str(cell) for cell in row.value], row.error)
        for row in read_records(path)
    ]
    return Sheet(str(path), [REACTION, "yield", "temperature"], rows)  # type: ignore[arg-type]


def read_sheet(path: Path, columns: Sequence[str] = (), sheet: str | None = None) -> Sheet:
    """The table whose header names most of `columns`. With none, a file of reactions in any dialect."""
    if is_ord(path) or not columns:
        return _of_reactions(path)
    table = find_table(path, columns, sheet)
    names = list(filter(None, table.names)) if table else []
    may_be_plate = len(set(names)) < 2 or names[-1] in map(str, _PLATE_WIDTHS)
    if may_be_plate and (plate := next(filter(None, (_plate(own, columns) for own in layouts(path, sheet))), None)):
        return plate
    if not table:
        heads = [cells for layout in layouts(path, sheet) for _, cells in layout.head[:10]]
        seen = ", ".join(filter(None, max(heads, key=lambda cells: len(set(cells)), default=[])))[:300]
        raise UserError(f"{path} has no column '{columns[-1]}'" + f"; its columns seem to be {seen}" * bool(seen))
    found = Sheet(table.layout.name, table.names)
    for row in table:
        found.rows.append(row)
        require(len(found.rows) <= MAX_ROWS, f"{path} has more than {MAX_ROWS:,} rows")
    return found
