"""The one reader of reaction files, in every dialect."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from dmmt.chem.readers.lines import read_reaction_lines, read_reaction_sheet, read_token_pairs, target_file_of
from dmmt.chem.readers.mdl import read_mdl
from dmmt.chem.readers.record import Record
from dmmt.files.errors import Row
from dmmt.files.text import read_lines
from dmmt.files.workbooks import is_workbook


def is_ord(path: Path) -> bool:
    return bool(re.search(r"\.pb(\.gz)?$", path.name.lower()))


def read_records(path: Path) -> Iterator[Row[Record]]:
    """A row for each reaction, or for why there is none. Molecules are checked later, by whoever parses them."""
    if is_ord(path):
        from dmmt.chem.readers.ord import read_ord

        return read_ord(path)
    if is_workbook(path):
        return read_reaction_sheet(path)
    head = "".join(islice(read_lines(path, errors="replace"), 20))
    if head.lstrip().startswith(("$RXN", "$RDFILE")):
        return read_mdl(path)
    if ">>" not in head.replace(" ", "") and (targets := target_file_of(path)):
        return read_token_pairs(path, targets)
    return read_reaction_lines(path)


def read_reactions(path: Path) -> Iterator[Row[str]]:
    """As `reactants>reagents>products`."""
    return (Row(row.file, row.line, row.value and row.value.smiles, row.error) for row in read_records(path))
