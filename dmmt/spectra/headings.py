"""The headings that people write over columns of spectra, such as `1H NMR (CDCl3)`, `MS (EI)` or `LCMS`."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from dmmt.files.errors import Row
from dmmt.files.tables import find_table, heading, read_table
from dmmt.spectra.recording import soft_polarity_in
from dmmt.spectra.solvents import solvent_in
from dmmt.spectra.techniques import COLUMNS

SOFT_MS = "soft_ms"  # a table may have a column of LC-MS or HRMS results beside one of EI spectra
_BRACKETED = re.compile(r"[(\[{]([^)\]}]*)[)\]}]\+?")
_NUCLEUS = re.compile(r"\b(?:13c|19f|31p|11b)\b|%|yield")
_FILLER = re.compile(r"\b(?:data|spectr(?:um|a)|files?|paths?|peaks?|shifts?|list|text|ppm|δ|cm ?-?1|smiles)\b|[\W_]")
_NO_SPECTRUM = re.compile(r"(?i)[-\u2013\u2014]+|n[./]?[ad]\.?|nan|none")
_METHOD = r"(?:ei|gc|lc|uplc|hplc|esi?|apci|ci|hr|lr|tof|maldi)"
_SPELLINGS = {
    "nmr": r"(?:1h|h1|h|proton)?nmr(?:1h)?|1h",
    "c13": r"(?:13c|c13|c|carbon)(?:1h)?nmr|nmr13c|13c",
    "ir": r"(?:atr)?(?:ft)?ir|infrared",
    "ms": rf"{_METHOD}*ms{_METHOD}*(?:mz)?|mz|massspec(?:trometry)?",
    "reactants": r"reactants?|startingmaterials?",
    "reagents": r"reagents?",
    "candidates": r"candidates?",
    "internal_standard": r"(?:internal|nmr)standard",
    "solvent": r"nmrsolvent",
    "rt": r"retentiontime",
}


def _is_soft(cell: str) -> bool:
    return bool(soft_polarity_in(cell.upper()) or re.search(r"(?i)hr\W?ms|plc|esi|\[M ?[+-]", cell))


def column_of(cell: str) -> str:
    """The column that a heading stands for, or else the heading itself."""
    text = heading(unicodedata.normalize("NFKC", cell).replace("\u2212", "-").replace("_", " "))
    text = _BRACKETED.sub(lambda found: f" {' '.join(_NUCLEUS.findall(found[1]))} ".replace("%", "yield"), text)
    letters = _FILLER.sub("", re.sub(r"mass spectr(?:um|a)", "ms", text))
    column = next((name for name, spellings in _SPELLINGS.items() if re.fullmatch(spellings, letters)), heading(cell))
    if column == "rt" and re.search(r"(?i)\bs(?:ec\w*)?\b", cell):  # the column is in minutes
        return heading(cell)
    return SOFT_MS if column == "ms" and _is_soft(cell) else column


def unread_columns(path: Path, columns: Sequence[str]) -> list[str]:
    """The headings, as written, whose cells `read_spectra_table` leaves out."""
    if not (table := find_table(path, columns, column_of=column_of)):
        return []
    read = table.places(columns, column_of).values()
    return [name for place, name in enumerate(table.names) if name and place not in read]


def _is_blank(column: str, cell: str) -> bool:
    """What people type for a spectrum that they do not have."""
    return column in (*COLUMNS, SOFT_MS) and bool(_NO_SPECTRUM.fullmatch(cell))


def read_spectra_table(path: Path, columns: Sequence[str], required: Sequence[str]) -> Iterator[Row[dict[str, str]]]:
    """As `read_table`. A solvent in an NMR column's heading is that of the rows that give none."""
    table, solvent = find_table(path, columns, column_of=column_of), ""
    if table and "solvent" in columns:
        places = table.places(["nmr", "c13"], column_of)
        solvent = solvent_in(" ".join(table.names[place] for place in places.values()))
    for row in read_table(path, columns, required, column_of):
        cells = {name: "" if _is_blank(name, cell) else cell for name, cell in (row.value or {}).items()}
        if cells and solvent and not (cells.get("solvent") or solvent_in(cells.get("nmr", ""))):
            cells = cells | {"solvent": solvent}
        yield replace(row, value=cells or None)
