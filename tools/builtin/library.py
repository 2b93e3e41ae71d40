"""The public spectrum libraries, and which of their molecules may be used."""

import json
import zlib
from pathlib import Path
from typing import Any

from rdkit import Chem

from dmmt.chem.molecules import parse
from dmmt.files.text import read_lines


def is_reserved(smiles: str) -> bool:
    """A quarter of all molecules are kept for an independent check: no measured spectrum of one is ever used."""
    return zlib.crc32(Chem.MolToInchiKey(parse(smiles))[:14].encode()) % 4 == 0


def records(data: Path, name: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in read_lines(data / "spectra" / f"{name}.jsonl.gz")]
