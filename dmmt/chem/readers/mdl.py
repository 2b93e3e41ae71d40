"""MDL's RXN and RDF files."""

from collections.abc import Iterator
from pathlib import Path

from rdkit import Chem
from rdkit.Chem import rdChemReactions

from dmmt.chem.readers.record import Record
from dmmt.files.errors import Row
from dmmt.files.text import read_lines

_MAX_BLOCK_LINES = 20_000


def _blocks(path: Path) -> Iterator[tuple[int, list[str]]]:
    start, block = 0, list[str]()
    for number, line in enumerate(read_lines(path, errors="replace"), 1):
        if block and line.startswith(("$RXN", "$DTYPE", "$RFMT", "$MFMT")):
            yield start, block
            block = []
        if line.startswith("$RXN"):
            start, block = number, [line]
        elif 0 < len(block) <= _MAX_BLOCK_LINES:
            block.append(line)
    if block:
        yield start, block


def _smiles(block: list[str]) -> str:
    if len(block) > _MAX_BLOCK_LINES:
        raise ValueError(f"it is longer than {_MAX_BLOCK_LINES:,} lines")
    reaction = rdChemReactions.ReactionFromRxnBlock("".join(block), sanitize=True, removeHs=True, strictParsing=False)
    sides = reaction.GetReactants(), reaction.GetAgents(), reaction.GetProducts()
    # RDKit reads them as queries, whose SMILES would lose their hydrogens.
    return ">".join(
        ".".join(Chem.MolToSmiles(Chem.MolFromMolBlock(Chem.MolToMolBlock(mol))) for mol in side) for side in sides
    )


def read_mdl(path: Path) -> Iterator[Row[Record]]:
    for line, block in _blocks(path):
        try:
            yield Row(str(path), line, Record(_smiles(block)))
        except (ValueError, RuntimeError, TypeError, AttributeError) as error:
            yield Row(str(path), line, error=f"the reaction block is not valid: {str(error).strip()[:80]}")
