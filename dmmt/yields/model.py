"""Fit a yield model to a table, save it, and predict with it."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save

from dmmt.cluster.environment import placement
from dmmt.files.saved import MODEL, checked_weights, read_description, save_with_weights
from dmmt.files.settings import require
from dmmt.files.tables import write_table
from dmmt.yields.columns import NONE, Column, Schema
from dmmt.yields.estimates import Estimator
from dmmt.yields.experiments import Experiments, experiments_of
from dmmt.yields.molecules import Substructures
from dmmt.yields.sheet import Sheet, read_sheet

_FORMAT = ("yield model", 1)
_METHODS = {"screen": "screen.ScreenModel", "library": "library.LibraryModel", "bert": "bert.model.BertModel"}
_SMALL_TABLE_ROWS, _SCREEN_MOLECULES = 4000, 1500
_SHOWN_PROBLEMS = 100


def _estimator_type(method: str) -> Any:
    module, _, name = _METHODS[method].rpartition(".")
    return getattr(import_module(f"dmmt.yields.{module}"), name)


def default_method(experiments: Experiments) -> str:
    """A screen repeats a few components; a library of reactions, such as patents', hardly does."""
    molecules: set[object] = set()
    for column, levels in zip(experiments.schema.columns, zip(*experiments.rows, strict=True), strict=True):
        if column.kind == "reaction":
            molecules.update(smiles for text in set(levels) for smiles in str(text).replace(">", ".").split("."))
        elif column.kind != "number":
            molecules.update(levels)
    return "library" if len(experiments.rows) > _SMALL_TABLE_ROWS and len(molecules) > _SCREEN_MOLECULES else "screen"


@dataclass
class YieldModel:
    method: str
    target: str
    columns: list[Column]
    estimator: Estimator

    def save(self, folder: Path) -> None:
        description = {"method": self.method, "target": self.target, "columns": list(map(asdict, self.columns))}
        arrays = {name: np.ascontiguousarray(array) for name, array in self.estimator.arrays.items()}
        save_with_weights(folder, *_FORMAT, description | {"facts": self.estimator.facts}, save(arrays))

    def answers(self, sheet: Sheet) -> Iterator[list[object]]:
        """For each row: prediction, low, high, its unseen components, and any error."""
        known = Substructures()
        rows = list(Schema(self.columns).levels(sheet, known))
        usable = [row for row in rows if not isinstance(row, str)]
        found = zip(*self.estimator.predict(usable, known), strict=True) if usable else iter(())
        for row, levels in zip(sheet.rows, rows, strict=True):
            *numbers, unseen = (np.nan, []) if isinstance(levels, str) else next(found)
            if np.isnan(numbers[0]):
                yield [
                    "",
                    "",
                    "",
                    "",
                    f"{row.place}: {levels if isinstance(levels, str) else 'the reaction is too long'}",
                ]
            else:
                yield [*("" if np.isnan(own) else float(f"{own:.5g}") for own in numbers), "; ".join(unseen), ""]


def load_yield_model(folder: Path) -> YieldModel:
    found = read_description(folder / MODEL, *_FORMAT)
    estimator = _estimator_type(found["method"])(found["facts"], load_file(checked_weights(folder, found)))
    return YieldModel(found["method"], found["target"], [Column(**own) for own in found["columns"]], estimator)


def account_of(experiments: Experiments, sheet: Sheet) -> dict[str, Any]:
    """What was read, and how."""
    columns = {column.name: column.description for column in experiments.schema.columns}
    for column, levels in zip(experiments.schema.columns, zip(*experiments.rows, strict=True), strict=True):
        distinct = sorted(set(map(str, levels)) - {NONE}) if column.kind == "molecule" else []
        if named := [level for level in distinct if not experiments.known.is_valid(level)]:  # or a mistyped SMILES
            columns[column.name] += f", and {len(named)} by name only: {', '.join(named[:5])}"
    counts = {"rows": len(experiments.rows), "untried": len(experiments.untried), "skipped": len(experiments.skipped)}
    how = {"columns": columns, "ignored": experiments.schema.ignored, "read_as": experiments.read_as}
    return {
        "table": sheet.name,
        "target": experiments.target,
        **counts,
        **how,
        "problems": experiments.skipped[:_SHOWN_PROBLEMS],
    }


def fit(
    table: Path,
    target: str,
    out: Path,
    method: str = "auto",
    sheet: str | None = None,
    use: Sequence[str] = (),
    ignore: Sequence[str] = (),
    processes: int | None = None,
    rows: int | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Save a model in `out`, and return what it used and its cross-validated errors.

    `rows` keeps only the first so many, and `settings` are Yield-BERT's.
    """
    require(method in ("auto", "bert"), "the method is auto or bert")
    require(method == "bert" or not settings, "settings are for --method bert; the default has none")
    require(not out.is_file(), f"{out} is a file; --out takes a folder")
    if (out / MODEL).exists():
        read_description(out / MODEL, *_FORMAT)  # refuse now, and not after the fit, to replace another kind
    started, read = time.monotonic(), read_sheet(table, [target], sheet)
    read.rows = read.rows[: rows and int(rows)]
    experiments = experiments_of(read, target, use, ignore)
    if method == "bert":
        unread = [own.name for own in experiments.schema.columns if own.kind in ("name", "number")]
        experiments = experiments_of(read, target, use, [*ignore, *unread]) if unread else experiments
        experiments.schema.ignored |= dict.fromkeys(unread, "Yield-BERT reads only SMILES")
        estimator = _estimator_type(method).fit(experiments, out / "run", settings, processes)
    else:
        estimator = _estimator_type(method := default_method(experiments)).fit(experiments)
    if placement().rank == 0:
        YieldModel(method, target, experiments.schema.columns, estimator).save(out)
    figures = {"cross_validation": estimator.facts["cross_validation"], "seconds": round(time.monotonic() - started, 1)}
    return account_of(experiments, read) | {"method": method} | figures


def predict(table: Path, model: Path, out: Path, sheet: str | None = None) -> dict[str, Any]:
    """Write the table's rows, in order, with `prediction`, `low` and `high` (a 90% interval), `unseen` and `error`."""
    require(out.resolve() != table.resolve(), f"{out} is the input; give another --out")
    fitted = load_yield_model(model)
    read = read_sheet(table, [column.name for column in fitted.columns], sheet)
    answers, added = list(fitted.answers(read)), ["prediction", "low", "high", "unseen", "error"]
    headings = [f"{name} (given)" if name.lower() in added else name for name in read.headings]
    rows = ([*(row.value or [""] * len(headings)), *own] for row, own in zip(read.rows, answers, strict=True))
    write_table(out, [*headings, *added], rows)
    return {
        "rows": len(answers),
        "failed": sum(bool(own[4]) for own in answers),
        "unseen": sum(bool(own[3]) for own in answers),
    }
