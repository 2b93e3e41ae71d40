"""The next experiments to run."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dmmt.files.errors import UserError
from dmmt.files.settings import require
from dmmt.files.tables import heading, write_table
from dmmt.yields.columns import Column, Level
from dmmt.yields.estimates import Estimates
from dmmt.yields.experiments import Experiments, experiments_of
from dmmt.yields.model import account_of, default_method
from dmmt.yields.screen import ScreenModel
from dmmt.yields.sheet import Sheet, read_sheet

MAX_COMBINATIONS = 200_000  # of more, a random sample is ranked
_SHORTLIST = 1500
_DEVIATIONS_IN_INTERVAL = 2 * 1.645

Choices = list[dict[str, tuple[Level, str]]]  # for each column, by level: the level, and how the user writes it


def _choices(experiments: Experiments, sheets: Sequence[Sheet], fixed: Mapping[str, str]) -> Choices:
    columns = experiments.schema.columns
    fixed = {heading(name): text for name, text in fixed.items()}
    for name in fixed.keys() - {heading(column.name) for column in columns}:
        require(
            False, f"--fix names '{name}', which is not among the features: {', '.join(own.name for own in columns)}"
        )
    choices: Choices = []
    for index, column in enumerate(columns):
        tried = {str(row[index]) for row in experiments.rows + experiments.untried}
        table, *options = (
            own.cells(own.index(column.name)) if heading(column.name) in map(heading, own.headings) else []
            for own in sheets
        )
        texts = [text for text in dict.fromkeys(table) if _level_text(column, text) in tried]
        texts += [text for cells in options for text in cells if text]
        levels = [
            (column.level(text), text)
            for text in ([fixed[heading(column.name)]] if heading(column.name) in fixed else texts)
        ]
        choices.append({str(level): (level, text) for level, text in reversed(levels) if str(level) != "nan"})
    return choices


def _level_text(column: Column, text: str) -> str:
    try:
        return str(column.level(text))
    except UserError:
        return ""  # of a row that was skipped


def _followers(experiments: Experiments, choices: Choices) -> dict[int, tuple[int, dict[str, str]]]:
    """Columns that another settles, such as a ligand's equivalents, with that column and the value for its levels."""
    columns = [list(map(str, own)) for own in zip(*experiments.rows, strict=True)]
    found: dict[int, tuple[int, dict[str, str]]] = {}
    for follower, own in enumerate(columns):
        for leader, theirs in enumerate(columns):
            settles = len(set(zip(theirs, own, strict=True))) == len(set(theirs)) <= len(own) / 5
            is_free = set(own) != choices[follower].keys()  # fixed, or given new options
            if leader != follower and leader not in found and settles and not is_free:
                found.setdefault(follower, (leader, dict(zip(theirs, own, strict=True))))
    return {follower: own for follower, own in found.items() if own[0] not in found}


def untried_combinations(experiments: Experiments, choices: Choices) -> list[list[Level]]:
    followers = _followers(experiments, choices)
    free = [index for index in range(len(choices)) if index not in followers]
    sizes, random = [len(choices[index]) for index in free], np.random.default_rng(0)
    if math.prod(sizes) <= MAX_COMBINATIONS:
        picks = np.indices(sizes).reshape(len(sizes), -1).T
    else:
        picks = np.unique(random.integers(sizes, size=(MAX_COMBINATIONS, len(sizes))), axis=0)
    names, tried, rows = list(map(list, choices)), {tuple(map(str, row)) for row in experiments.rows}, []
    for pick in picks.tolist():
        row = {index: names[index][own] for index, own in zip(free, pick, strict=True)}
        row |= {at: values.get(row[leader], names[at][-1]) for at, (leader, values) in followers.items()}
        if (key := tuple(row[index] for index in range(len(choices)))) not in tried:
            rows.append([own[text][0] for own, text in zip(choices, key, strict=True)])
    return rows


def _exploring(
    model: ScreenModel,
    experiments: Experiments,
    rows: list[list[Level]],
    gain: np.ndarray,
    spread: np.ndarray,
    batch: int,
) -> list[int]:
    """By optimism. Each choice is taken as run, which lowers the doubt about those like it."""
    shortlist = np.argsort(-(gain + spread), kind="stable")[:_SHORTLIST]
    if "kernel" not in model.arrays:
        return shortlist[:batch].tolist()
    correlation = model.correlation([rows[index] for index in shortlist], experiments.known)
    covariance, chosen = correlation * np.outer(spread[shortlist], spread[shortlist]), list[int]()
    for _ in range(min(batch, len(shortlist))):
        merit = gain[shortlist] + np.sqrt(covariance.diagonal().clip(0))
        merit[chosen] = -np.inf
        chosen.append(best := int(merit.argmax()))
        covariance = covariance - np.outer(covariance[best], covariance[best]) / (1.1 * covariance[best, best] + 1e-12)
    return shortlist[chosen].tolist()


def suggest(
    table: Path,
    target: str,
    out: Path,
    options: Path | None = None,
    fixed: Mapping[str, str] = {},
    batch: int = 10,
    minimise: bool = False,
    explore: float = 0.0,
    sheet: str | None = None,
    use: Sequence[str] = (),
    ignore: Sequence[str] = (),
) -> dict[str, Any]:
    """Write the best untried combinations. `explore` adds that many standard deviations to each one's merit."""
    require(batch > 0 and explore >= 0, "batch must be positive, and explore cannot be negative")
    require(
        out.resolve() not in (table.resolve(), options and options.resolve()), f"{out} is an input; give another --out"
    )
    sheets = [read_sheet(table, [target], sheet)]
    experiments = experiments_of(sheets[0], target, use, ignore)
    require(
        default_method(experiments) == "screen", "this table is too diverse to combine; rank your own list with predict"
    )
    names = [column.name for column in experiments.schema.columns]
    sheets += [read_sheet(options, names)] if options else []
    for name in filter(None, sheets[1].headings) if options else ():
        require(
            heading(name) in map(heading, names), f"{options}: '{name}' is not among the features: {', '.join(names)}"
        )
    choices = _choices(experiments, sheets, fixed)
    require(
        rows := untried_combinations(experiments, choices), "every combination has been tried; add some with --options"
    )
    model = ScreenModel.fit(experiments)
    found: Estimates = model.predict(rows, experiments.known)
    gain, spread = found.mean * (-1 if minimise else 1), explore * (found.high - found.low) / _DEVIATIONS_IN_INTERVAL
    best = (
        _exploring(model, experiments, rows, gain, spread, batch)
        if explore
        else np.argsort(-gain, kind="stable")[:batch].tolist()
    )
    header = [*names, "prediction", "low", "high", "unseen"]
    lines = [
        [
            *(own[str(level)][1] for own, level in zip(choices, rows[at], strict=True)),
            *(float(f"{own[at]:.4g}") for own in found[:3]),
            "; ".join(found.unseen[at]),
        ]
        for at in best
    ]
    write_table(out, header, lines)
    suggestions = [dict(zip(header, line, strict=True)) for line in lines]
    return account_of(experiments, sheets[0]) | {
        "cross_validation": model.facts["cross_validation"],
        "ranked": len(rows),
        "suggestions": suggestions,
    }
