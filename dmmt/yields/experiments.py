"""A table's rows as levels and outcomes, ready to fit to."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from dmmt.files.errors import UserError
from dmmt.files.settings import require
from dmmt.yields.columns import Level, Schema, infer_schema
from dmmt.yields.molecules import Substructures
from dmmt.yields.sheet import Sheet
from dmmt.yields.values import check_commas, is_untried, outcome, quantity, whole_of

FEWEST_ROWS = 8


@dataclass
class Experiments:
    schema: Schema
    target: str
    rows: list[list[Level]]
    values: np.ndarray
    known: Substructures = field(default_factory=Substructures)
    untried: list[list[Level]] = field(default_factory=list)  # rows with no outcome yet
    skipped: list[str] = field(default_factory=list)
    read_as: dict[str, float] = field(default_factory=dict)  # outcomes that were words or bounds

    def subset(self, indices: Sequence[int] | np.ndarray) -> "Experiments":
        return replace(self, rows=[self.rows[index] for index in indices], values=self.values[indices])

    @property
    def bounds(self) -> tuple[float, float]:
        """What it cannot go past, if it looks like a yield."""
        low, high = float(self.values.min()), float(self.values.max())
        if low < 0 or low > 0.25 * high:
            return -np.inf, np.inf
        return 0.0, next((whole for whole in (1.0, 100.0) if whole / 2 < high <= whole), np.inf)

    def replicate_groups(self) -> np.ndarray:
        """The same number for rows of the same experiment, which must stay on one side of any split."""
        index: dict[str, int] = {}
        return np.array([index.setdefault(repr(row), len(index)) for row in self.rows])


def experiments_of(sheet: Sheet, target: str, use: Sequence[str] = (), ignore: Sequence[str] = ()) -> Experiments:
    known, texts = Substructures(), sheet.cells(sheet.index(target))
    require(sheet.rows, f"{sheet.name} has no rows under its header")
    check_commas(target, texts)
    found = Experiments(infer_schema(sheet, target, known, use, ignore), target, [], np.zeros(0), known)
    whole, values = whole_of(target, set(texts)), []
    for row, levels, text in zip(sheet.rows, found.schema.levels(sheet, known), texts, strict=True):
        try:
            if isinstance(levels, str):
                raise UserError(levels)
            if is_untried(text):
                found.untried.append(levels)
                continue
            values.append(outcome(text, whole))
        except UserError as error:
            found.skipped.append(f"{row.place}: {error}")
            continue
        found.rows.append(levels)
        if not quantity(text):
            found.read_as[text] = values[-1]
    first = f" (the first skipped: {found.skipped[0]})" if found.skipped else ""
    require(
        len(values) >= FEWEST_ROWS,
        f"{sheet.name} has {len(values)} rows with a '{target}'; {FEWEST_ROWS} are needed{first}",
    )
    require(len(set(values)) > 1, f"'{target}' is the same in every row of {sheet.name}")
    return replace(found, values=np.array(values))
