"""Model-labelled 1H shifts of patent molecules, from the slower 3D predictor `csp5`, for our simulator to learn."""

import json
import random
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from rdkit import Chem

from dmmt.chem.molecules import molecule_key, parse
from dmmt.chem.reactions import parse_reaction
from dmmt.chem.readers import read_reactions
from dmmt.files.atomic import write_text
from dmmt.files.errors import UserError, import_extra
from dmmt.files.progress import progress
from dmmt.simulate.structure import structure_of
from dmmt.smiles.splits import split_of
from tools.builtin.library import is_reserved

_SOLVENTS = ("CDCl3", "CDCl3", "DMSO-d6", "CDCl3", "DMSO-d6")
_HEAVY_ATOMS = range(7, 26)
_NEW_ENVIRONMENTS = 2
_BATCH = 48


def _telling_molecules(files: Sequence[Path], barred: set[int]) -> Iterator[str]:
    """Molecules of the train split, each with protons in surroundings that none before it had."""
    reactions = [row.value for path in files for row in read_reactions(path) if row.value]
    random.Random(0).shuffle(reactions)
    seen: set[int] = set()
    for text in reactions:
        try:
            reaction = parse_reaction(text)
            for smiles, heavy_atoms in reaction.products + reaction.reactants:
                if heavy_atoms in _HEAVY_ATOMS:
                    graph, key = structure_of(smiles).graph, molecule_key(smiles)
                    own = {name for name, count in zip(graph.environments[2], graph.hydrogens, strict=True) if count}
                    allowed = split_of(key) == "train" and key not in barred and not is_reserved(smiles)
                    if allowed and len(own - seen) >= _NEW_ENVIRONMENTS:
                        seen |= own
                        yield smiles
        except UserError:
            continue


def _labelled(molecules: list[str], solvent: str) -> Iterator[dict[str, Any]]:
    predict = import_extra("csp5", "builtin").predict_smiles
    table = predict(molecules, nucleus="1H", solvent=solvent.lower(), batch_size=4, ff_max_iters=100).predictions
    for smiles, rows in table.groupby("smiles"):
        mol, by_atom = Chem.AddHs(parse(smiles)), dict[int, list[float]]()
        for hydrogen, shift_ppm in zip(rows.atom_index, rows.shift_ppm, strict=True):
            by_atom.setdefault(mol.GetAtomWithIdx(int(hydrogen)).GetNeighbors()[0].GetIdx(), []).append(shift_ppm)
        # One conformer tells apart protons that rotation or symmetry averages, and we keep no stereochemistry.
        classes = list(Chem.CanonicalRankAtoms(parse(smiles), breakTies=False))
        shifts = []
        for atom, own in by_atom.items():
            alike = [ppm for other, more in by_atom.items() if classes[other] == classes[atom] for ppm in more]
            shifts.append({"atom": atom, "ppm": [round(sum(alike) / len(alike), 3)], "mean_of": len(own)})
        yield {"smiles": smiles, "solvent": solvent, "shifts": shifts, "source": "csp5"}


def teach(files: Sequence[Path], out: Path, count: int, barred: set[int]) -> None:
    molecules, lines = _telling_molecules(files, barred), []
    with progress("labelling", count) as update:
        for batch in range(count // _BATCH):
            if not (some := list(islice(molecules, _BATCH))):
                break
            lines += [json.dumps(record) + "\n" for record in _labelled(some, _SOLVENTS[batch % len(_SOLVENTS)])]
            update(len(lines), "")
    write_text(out, "".join(lines))
