"""The reaction files that the built-in network's last stage is trained on."""

import random
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from dmmt.chem.molecules import canonical
from dmmt.chem.readers import read_reactions
from dmmt.files.atomic import write_text
from dmmt.files.errors import UserError
from tools.builtin.imagined import imagined_reactions
from tools.builtin.library import records

PATENT_FILES = ("uspto_mit.txt.gz", "schneider50k.txt.gz", "uspto_tpl.txt.gz")
_HEAVY_ATOMS = range(5, 31)


def _molecules(texts: list[str]) -> Iterator[str]:
    for text in texts:
        with suppress(UserError):
            if "." not in text and (molecule := canonical(text)).heavy_atoms in _HEAVY_ATOMS:
                yield molecule.smiles


def write_corpus(data: Path, out: Path, imagined: int, templated: int | None) -> list[Path]:
    """All of the varied patent sets, `templated` rows of the repetitive one, and `imagined` made-up reactions."""
    *varied, repetitive = (data / "reactions" / name for name in PATENT_FILES)
    reactions = [row.value for path in varied for row in read_reactions(path) if row.value]
    chosen = random.Random(0).sample(reactions, min(imagined // 2, len(reactions)))
    in_patents = [smiles for text in chosen for smiles in (text.rpartition(">")[2], text.split(">")[0].split(".")[0])]
    # Structures only, which are smaller than patents' and more like what journals report.
    in_libraries = [
        record["smiles"] for name in ("h1_unassigned", "ei_ms", "ir_index") for record in records(data, name)
    ]
    products = list(dict.fromkeys(_molecules(in_patents + in_libraries)))
    write_text(out / "imagined.txt", "\n".join(imagined_reactions(products, imagined)))
    write_text(
        out / "uspto_tpl.txt", "\n".join(row.value or "" for row in islice(read_reactions(repetitive), templated))
    )
    return [*varied, out / "uspto_tpl.txt", out / "imagined.txt"]
