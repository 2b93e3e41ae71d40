"""Which columns of a table are features, and how each is read."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

import numpy as np

from dmmt.chem.molecules import canonical
from dmmt.files.errors import UserError
from dmmt.files.settings import require
from dmmt.files.tables import heading
from dmmt.yields.molecules import Substructures, sides
from dmmt.yields.sheet import Sheet
from dmmt.yields.values import check_commas, is_untried, quantity

NONE = "none"
Level = str | float  # a canonical SMILES, a name, a reaction SMILES, or a number (NaN if it is missing)
_SAMPLED = 300
_LABEL = re.compile(
    r"\b(id|index|entry|no|nr|num|number|run|exp|experiment|unnamed|well|barcode|notebook|eln|date)\b|^#?$"
)
_REMARK = re.compile(r"\b(notes?|comments?|remarks?|split|fold|source|ref|reference|doi|patent|prediction|low|high)\b")
_OUTCOME = re.compile(
    r"yield|conver|selectiv|purity|\b(conv|ee|er|dr|de|area|count|output|outcome|result|response|product|ton|tof|barrier|ddg|y)\b"
)
_CONDITION = re.compile(
    r"temp|time|conc|load|press|volume|scale|flow|stoich|\b(t|eq|equiv|equivalents|ph|m?mol|°c|h|min|bar|wavelength)\b"
)


@dataclass
class Column:
    name: str
    kind: Literal["reaction", "molecule", "name", "number"]
    unit: str = ""
    filled_down: bool = False  # an empty cell repeats the one above, as where merged cells were exported

    def level(self, text: str) -> Level:
        if self.kind == "reaction":
            sides(text)
            return text
        if self.kind == "number":
            found = (np.nan, "") if is_untried(text) else (0.0, "") if heading(text) == NONE else quantity(text)
            if not found or (self.unit and found[1] not in ("", self.unit)):
                raise UserError(
                    f"'{text[:30]}' in the column '{self.name}' is not a number{f' in {self.unit}' * bool(self.unit)}"
                )
            return found[0]
        try:
            return canonical(text, stereo=True).smiles if self.kind == "molecule" else _name(text)
        except UserError:
            return _name(text)  # a reagent given by name only

    @property
    def description(self) -> str:
        how = {
            "reaction": "reaction SMILES",
            "molecule": "molecules",
            "name": "names",
            "number": f"numbers {self.unit}",
        }
        return how[self.kind].strip() + ", an empty cell repeating the one above" * self.filled_down


def _name(text: str) -> str:
    return NONE if is_untried(text) else heading(unicodedata.normalize("NFKC", text)).rstrip(".")


def _kind_of(name: str, texts: list[str], known: Substructures) -> Column:
    distinct = [text for text in dict.fromkeys(texts) if _name(text) != NONE]
    some = distinct[:_SAMPLED]
    if sum(text.count(">") >= 2 and known.is_valid(re.split(r"[.>]", text)[0]) for text in some) > len(some) / 2:
        return Column(name, "reaction")
    numbers = [own for text in distinct if (own := quantity(text))]
    units = {unit for _, unit in numbers} - {""}
    if len(units) <= 1 and len(numbers) >= 0.9 * len(distinct) and not units & set("abefgij"):  # 1a is a label
        check_commas(name, distinct)
        return Column(name, "number", "".join(units))
    are_molecules = [len(text) > 1 and known.is_valid(text) for text in some]
    return Column(name, "molecule" if sum(are_molecules) >= len(some) / 2 or "smiles" in name.lower() else "name")


def _looks_merged(texts: list[str]) -> bool:
    """Values that each head a run of empty cells, which are most of the column."""
    heads_runs = bool(texts[0]) and not any(above and below for above, below in pairwise(texts))
    return heads_runs and len(set(texts)) > 2 and texts.count("") > 0.6 * len(texts) and not texts[-1]


def _codes(texts: Sequence[object]) -> np.ndarray:
    index: dict[object, int] = {}
    return np.array([index.setdefault(text, len(index)) for text in texts])


def _objection(column: Column, texts: list[str]) -> str:
    words = re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", column.name)).lower().strip()
    distinct, is_condition = len(set(texts)), _CONDITION.search(words)
    if column.kind in ("reaction", "molecule"):
        return ""
    if column.kind == "name":
        if _REMARK.search(words) or (_OUTCOME.search(words) and "product" not in words):
            return "a remark or another outcome"
        return "an id: nearly every row has its own" if distinct > max(0.7 * len(texts), 12) else ""
    values = np.array([found[0] if (found := quantity(text)) else np.nan for text in texts])
    known = np.isfinite(values)
    counts_up = distinct > 0.9 * len(texts) and not (values[known] % 1).any()
    if (_LABEL.search(words) or (counts_up and not is_condition)) and distinct > 0.3 * len(texts):
        return "a row number or an id"
    if _REMARK.search(words) or (_OUTCOME.search(words) and not is_condition) or "yield" in words:
        return "another outcome, by its name"
    if distinct > min(0.3 * len(texts), 200) and distinct > 12 and not is_condition:
        return "it may be another outcome: its values hardly repeat"
    return ""


@dataclass
class Schema:
    columns: list[Column]
    ignored: dict[str, str] = field(default_factory=dict)  # with the reason

    def levels(self, sheet: Sheet, known: Substructures) -> Iterator[list[Level] | str]:
        """For each row, its level in every column, or why it has none."""
        cells = [sheet.cells(sheet.index(column.name)) for column in self.columns]
        memos: list[dict[str, Level]] = [{} for _ in cells]
        for column, texts in zip(self.columns, cells, strict=True):
            for index in range(1, len(texts)) if column.filled_down else ():
                texts[index] = texts[index] or texts[index - 1]
            if column.kind == "reaction":
                known.learn(
                    smiles for text in texts for smiles in re.split(r"\.|(?<!-)>", text.partition(" ")[0]) if smiles
                )
        for row, *texts in zip(sheet.rows, *cells, strict=True):
            try:
                require(row.value, row.error)
                for column, memo, text in zip(self.columns, memos, texts, strict=True):
                    if text not in memo:
                        molecules = [s for side in sides(text) for s in side] if column.kind == "reaction" else []
                        for smiles in molecules:
                            require(known.is_valid(smiles), f"'{smiles[:60]}' is not a valid SMILES")
                        memo[text] = column.level(text)
                yield [memo[text] for memo, text in zip(memos, texts, strict=True)]
            except UserError as error:
                yield str(error)


def infer_schema(
    sheet: Sheet, target: str, known: Substructures, use: Sequence[str] = (), ignore: Sequence[str] = ()
) -> Schema:
    """`use` overrules an objection to a column, and `ignore` leaves one out."""
    forced, barred, schema = set(map(sheet.index, use)), set(map(sheet.index, ignore)), Schema([])
    options = []
    for index, name in enumerate(sheet.headings):
        texts = [row.value[index] for row in sheet.rows if row.value]
        if index == sheet.index(target) or not any(texts):
            continue
        if index in barred or len(set(map(_name, texts))) == 1 or index != sheet.index(name):
            schema.ignored[name or f"column {index + 1}"] = (
                "as asked" if index in barred else "the same in every row, or doubled"
            )
            continue
        column = _kind_of(name, texts, known)
        column.filled_down = _looks_merged(texts)
        if index not in forced and (objection := _objection(column, texts)):
            schema.ignored[name or f"column {index + 1}"] = objection
        else:
            options.append((index, column, _codes(texts)))
    kept: dict[int, tuple[Column, np.ndarray]] = {}
    for index, column, codes in sorted(
        options, key=lambda own: ("reaction", "molecule", "number", "name").index(own[1].kind)
    ):
        twins = [other.name for other, theirs in kept.values() if np.array_equal(codes, theirs)]
        if twins and column.kind == "name" and index not in forced:
            schema.ignored[column.name] = f"it says the same as '{twins[0]}'"
        else:
            kept[index] = column, codes
    schema.columns = [kept[index][0] for index in sorted(kept)]
    reasons = "; ".join(f"'{name}': {reason}" for name, reason in schema.ignored.items())
    require(schema.columns, f"{sheet.name} has no column to learn from ({reasons}). Name one with --use")
    return schema
