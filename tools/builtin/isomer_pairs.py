"""How often the spectra alone rank a molecule above the same one with a group moved on its ring."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

import numpy as np
from rdkit import Chem

from dmmt.chem.molecules import parse
from dmmt.chem.standard import standard_form
from dmmt.identify import Identifier, SearchSettings
from dmmt.identify.pool import standard_forms
from dmmt.identify.proposers import PROPOSERS
from dmmt.identify.solved import identity
from dmmt.simulate.structure import ELEMENTS
from dmmt.smiles.graph import graph_of
from tools.builtin.cases import TypedRecord


def _moved(mol: Chem.Mol, group: int, site: int, other: int) -> str:
    changed = Chem.RWMol(mol)
    changed.RemoveBond(site, group)
    changed.AddBond(other, group, Chem.BondType.SINGLE)
    return Chem.MolToSmiles(changed)


def ring_isomers(smiles: str) -> Iterator[str]:
    """Each group on an aromatic carbon, at each free carbon of the same ring."""
    mol = parse(smiles)
    free = {atom for (atom,) in mol.GetSubstructMatches(Chem.MolFromSmarts("[cH]"))}
    for site, group in mol.GetSubstructMatches(Chem.MolFromSmarts("c-!@*"), uniquify=False):
        for ring in (ring for ring in mol.GetRingInfo().AtomRings() if site in ring):
            yield from (_moved(mol, group, site, other) for other in sorted(free.intersection(ring)))


def measure_pairs(typed: Sequence[TypedRecord]) -> dict[str, dict[str, float]]:
    """One isomer of each molecule, drawn at random. A tie counts for half."""
    identifier, wins = Identifier(settings=SearchSettings(without=frozenset(PROPOSERS))), defaultdict(list)
    for record in (record for record in typed if not record.with_carbons.error):
        target = standard_form(record.protons.sample.target).smiles
        rivals = [rival for rival in standard_forms(ring_isomers(target), ()) if identity(rival) != identity(target)]
        if not rivals or not {atom.element for atom in graph_of(target).atoms} <= set(ELEMENTS):
            continue
        rival, queries = Random(target).choice(rivals), {"patents: 1H": record.protons}
        if record.is_from_journal:
            queries = {"journals: 1H": record.protons, "journals: 1H, 13C": record.with_carbons}
        for group, query in queries.items():
            sample = replace(query.sample, reactants="", reagents="")
            shortlist = identifier.shortlist(replace(query, sample=sample, candidates=(target, rival)))
            smiles = [finalist.smiles for finalist in shortlist.finalists]
            odds = dict(zip(smiles, shortlist.log_odds(identifier.calibration.weights), strict=True))
            wins[group].append((1 + np.sign(odds[target] - odds[rival])) / 2)
    return {group: {"pairs": len(won), "right": round(float(np.mean(won)), 3)} for group, won in sorted(wins.items())}
