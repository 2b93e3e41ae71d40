"""Which columns of a table are factors, and why the others are not."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from dmmt.files.errors import UserError
from dmmt.files.settings import require
from dmmt.yields import headings
from dmmt.yields.columns import NONE, Column, Level, column_of, plain_name
from dmmt.yields.headings import hints_at
from dmmt.yields.molecules import Substructures, sides
from dmmt.yields.sheet import Sheet
from dmmt.yields.ties import CodedColumn, codes_of, leaders_of
from dmmt.yields.values import is_running, is_untried, quantity

_FEW_VALUES = 12  # so many can be a factor's levels, however short the table
_MOST_SETTINGS = 200  # of a number that people set, as opposed to measure
_REPEATING_SHARE = 0.3  # a factor has at most this many values for each row
_NEARLY_ALL = 0.9
_ID_SHARE = 0.7  # names that differ in this share of the rows are ids, some of them of replicates
_MERGED_EMPTY_SHARE = 0.6
_TELLING_GAPS = 3  # rows without an outcome, in which another outcome is missing too

Levels = Sequence[list[Level] | str]  # for each row of a sheet: its level in every column, or why it has none


@dataclass
class Schema:
    columns: list[Column]
    ignored: dict[str, str] = field(default_factory=dict)  # with the reason
    labels: dict[str, str] = field(default_factory=dict)  # ignored columns that only name another's levels, and it
    notes: list[str] = field(default_factory=list)  # readings that the user should check

    def levels(self, sheet: Sheet, known: Substructures) -> Iterator[list[Level] | str]:
        cells = [sheet.cells(sheet.index(column.name)) for column in self.columns]
        readings = [_read(column, texts, known) for column, texts in zip(self.columns, cells, strict=True)]
        for row, *texts in zip(sheet.rows, *cells, strict=True):
            levels = [reading[text] for reading, text in zip(readings, texts, strict=True)]
            problem = row.error or next((str(level) for level in levels if isinstance(level, UserError)), "")
            yield problem or levels  # type: ignore[misc]


def _read(column: Column, texts: Sequence[str], known: Substructures) -> dict[str, Level | UserError]:
    """Each distinct cell's level, or what is wrong with it."""
    molecules: dict[str, list[str]] = {text: [] for text in texts}
    if column.kind == "reaction":
        for text in molecules:
            with suppress(UserError):  # reported below
                molecules[text] = [smiles for side in sides(text) for smiles in side]
        known.learn(smiles for group in molecules.values() for smiles in group)
    reading: dict[str, Level | UserError] = {}
    for text, group in molecules.items():
        try:
            for smiles in group:
                require(known.is_valid(smiles), f"'{smiles[:60]}' is not a valid SMILES")
            reading[text] = column.level(text)
        except UserError as error:
            reading[text] = error
    return reading


def _coded(column: Column, place: int, texts: Sequence[str]) -> CodedColumn:
    level_of: dict[str, Level] = {text: text for text in texts}
    for text in level_of if column.kind != "reaction" else ():
        with suppress(UserError):
            level_of[text] = column.level(text)
    numbers = np.unique([level for level in level_of.values() if isinstance(level, float)])
    return CodedColumn(column, place, codes_of([str(level_of[text]) for text in texts]), numbers[np.isfinite(numbers)])


def _is_id(coded: CodedColumn) -> bool:
    name, levels, rows = coded.column.name, coded.level_count, len(coded.codes)
    if hints_at(headings.COMPONENT, name) or hints_at(headings.CONDITION, name):
        return False
    if hints_at(headings.ID, name) and levels > _REPEATING_SHARE * rows:
        return True
    if coded.column.kind == "name":
        return levels > max(_ID_SHARE * rows, _FEW_VALUES)
    counts_up = len(coded.numbers) > 3 and bool((np.diff(coded.numbers) == 1).all())
    return levels > _NEARLY_ALL * rows and not (coded.numbers % 1).any() and (counts_up or rows > _FEW_VALUES)


def _objection_by_heading(coded: CodedColumn, texts: Sequence[str]) -> str:
    name, is_number = coded.column.name, coded.column.kind == "number"
    repeats = coded.level_count <= min(_REPEATING_SHARE * len(texts), _MOST_SETTINGS)
    if hints_at(headings.BOOKKEEPING, name):
        return "bookkeeping, by its name"
    if hints_at(headings.OUTCOME, name) and (not hints_at(headings.CONDITION, name) or "yield" in name.lower()):
        return "another outcome, by its name"
    if is_number and hints_at(headings.PERHAPS_OUTCOME, name) and not (repeats or hints_at(headings.CONDITION, name)):
        return "another outcome, by its name"
    is_filled = sum(map(bool, texts)) >= _NEARLY_ALL * len(texts)
    if (hints_at(headings.REMARK, name) or hints_at(headings.CITATION, name)) and not (repeats and is_filled):
        return "a remark"
    return ""


def _objection(coded: CodedColumn, texts: Sequence[str], lacks_outcome: Sequence[bool]) -> str:
    if coded.column.kind in ("reaction", "molecule"):
        return ""
    if objection := _objection_by_heading(coded, texts):
        return objection
    has_telling_gaps = _TELLING_GAPS <= sum(lacks_outcome) <= len(texts) - _TELLING_GAPS
    if has_telling_gaps and all(map(bool.__eq__, map(_is_missing, texts), lacks_outcome)):
        return "another outcome: it is missing just where the target is"
    return "a row number or an id" if _is_id(coded) and not hints_at(headings.DESCRIPTOR, coded.column.name) else ""


def _hardly_repeats(coded: CodedColumn) -> bool:
    """As a measurement does. A condition may too, if an optimiser chose it."""
    is_varied = coded.level_count > max(min(_REPEATING_SHARE * len(coded.codes), _MOST_SETTINGS), _FEW_VALUES)
    return coded.column.kind == "number" and is_varied and not hints_at(headings.CONDITION, coded.column.name)


def _is_missing(text: str) -> bool:
    return is_untried(text) or is_running(text)


def _notes_on(column: Column, texts: Sequence[str]) -> Iterator[str]:
    heads_runs = bool(texts and texts[0]) and not any(above and below for above, below in pairwise(texts))
    if heads_runs and len(set(texts)) > 2 and texts.count("") > _MERGED_EMPTY_SHARE * len(texts):
        meaning = "is missing" if column.kind == "number" else "means none"
        yield f"an empty cell in '{column.name}' {meaning}; if it repeats the one above, give --fill-down"
    if column.kind == "name" and hints_at(headings.CONDITION, column.name):
        words = [text for text in dict.fromkeys(texts) if plain_name(text) != NONE and not quantity(text)]
        if words and any(map(quantity, set(texts))):
            yield f"'{column.name}' is read as names, since many of its cells are no numbers, such as '{words[0][:30]}'"


def _keep(schema: Schema, kept: list[CodedColumn], forced: set[int], free: set[int], has_outcomes: bool) -> None:
    """Settle which of the columns that nothing speaks against are factors, and which of those follow others."""
    leaders = leaders_of([coded for coded in kept if coded.place not in free])
    for coded in kept:
        column, leader = coded.column, leaders.get(coded.column.name)
        is_twin = leader and leader.level_count == coded.level_count
        if leader and is_twin and column.kind == "name" and coded.place not in forced:
            schema.ignored[column.name] = f"it says the same as '{leader.column.name}'"
            schema.labels[column.name] = leader.column.name
        elif has_outcomes and _hardly_repeats(coded) and coded.place not in forced and not _describes(coded, leader):
            schema.ignored[column.name] = "it may be another outcome: its values hardly repeat"
        else:
            column.follows = leader.column.name if leader else ""
            schema.columns.append(column)
    for column in schema.columns:
        if column.follows in schema.ignored:
            column.follows = ""


def _describes(coded: CodedColumn, leader: CodedColumn | None) -> bool:
    """Where every row has a ligand to itself, a second outcome would seem to follow the ligand too."""
    if not leader:
        return False
    return leader.level_count < _NEARLY_ALL * len(leader.codes) or hints_at(headings.DESCRIPTOR, coded.column.name)


def infer_schema(
    sheet: Sheet,
    targets: Sequence[str],
    known: Substructures,
    use: Sequence[str] = (),
    ignore: Sequence[str] = (),
    offered: Mapping[str, Sequence[str]] = {},
    vary: Sequence[str] = (),
) -> Schema:
    """`use` overrules an objection to a column, and `ignore` leaves one out. A column in `vary` follows no other.

    `offered` holds further values for some columns, which makes factors of those that are empty or constant so far.
    """
    outcomes, barred, free = (set(map(sheet.index, names)) for names in (targets, ignore, vary))
    forced = set(map(sheet.index, use)) | free
    further = {sheet.index(name): texts for name, texts in offered.items()}
    rows = [row.value for row in sheet.rows if row.value and not row.error]
    lacks_outcome = [all(_is_missing(cells[place]) for place in outcomes) for cells in rows]
    schema, kept = Schema([]), []
    for place, name in enumerate(sheet.headings):
        texts, shown_name = [cells[place] for cells in rows], name or f"column {place + 1}"
        all_texts = [*texts, *further.get(place, ())]
        if place in outcomes or not any(all_texts):
            continue
        if place in barred:
            schema.ignored[shown_name] = "as asked"
        elif place != sheet.index(name) or len(set(map(plain_name, set(all_texts)))) == 1:
            schema.ignored[shown_name] = "the same in every row, or doubled"
        else:
            coded = _coded(column_of(name, texts if any(texts) else all_texts, known), place, texts)
            if place not in forced and (objection := _objection(coded, texts, lacks_outcome)):
                schema.ignored[shown_name] = objection
            else:
                kept.append(coded)
                schema.notes += _notes_on(coded.column, texts)
    _keep(schema, kept, forced, free, not all(lacks_outcome))
    reasons = "; ".join(f"'{name}': {reason}" for name, reason in schema.ignored.items())
    require(schema.columns or sheet.rows, f"{sheet.name} has no rows under its header")
    require(schema.columns, f"{sheet.name} has no column to learn from ({reasons}). Name one with --use")
    return schema
