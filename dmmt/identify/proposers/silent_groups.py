"""Groups with no C-H, exchanged for one another. No proton counts them, so only the shifts nearby tell them apart."""

from collections.abc import Collection, Iterator
from itertools import islice

import numpy as np
from rdkit import Chem

from dmmt.chem.molecules import parse
from dmmt.identify.proposers.base import Proposer
from dmmt.smiles.graph import graph_of

_SILENT_GROUPS = "F Cl Br I O N C(F)(F)F C#N C(=O)O N=[N+]=[N-] [N+](=O)[O-] OS(=O)(=O)C(F)(F)F"
_SOURCES = 2  # candidates changed in one stage


def _sites(smiles: str, near: Collection[int]) -> Iterator[tuple[int, list[int]]]:
    """Each carbon among `near` or beside them, with the atoms of a silent group on it; with none, for a hydrogen."""
    graph, mol = graph_of(smiles), parse(smiles)
    distances = Chem.GetDistanceMatrix(mol)
    is_carbon = np.array([atom.element == "C" for atom in graph.atoms])
    shows = is_carbon & (np.array(graph.hydrogens) > 0)
    for site in np.flatnonzero(is_carbon).tolist():
        for group, order in graph.bonds[site]:
            beyond = distances[group] < distances[site]
            is_branch = order == 1 and not mol.GetBondBetweenAtoms(site, group).IsInRing()
            if is_branch and (site in near or group in near) and not shows[beyond].any():
                yield site, np.flatnonzero(beyond).tolist()
        if site in near and shows[site]:
            yield site, []


def _with_group(mol: Chem.Mol, site: int, lost_atoms: list[int], group: str) -> str:
    changed = Chem.RWMol(Chem.CombineMols(mol, parse(group)))
    changed.AddBond(site, mol.GetNumAtoms(), Chem.BondType.SINGLE)
    for atom in sorted(lost_atoms, reverse=True):
        changed.RemoveAtom(atom)
    return Chem.MolToSmiles(changed, canonical=False)


def with_other_silent_groups(smiles: str, near: Collection[int]) -> Iterator[str]:
    mol = parse(smiles)
    for site, lost_atoms in _sites(smiles, near):
        yield from (_with_group(mol, site, lost_atoms, group) for group in _SILENT_GROUPS.split())


class SilentGroups(Proposer):
    """Only where the reaction is thought to have changed something."""

    def propose(self) -> None:
        pool = self.pool
        for source in self.first_time(pool.seeds()[:_SOURCES]):
            near = pool.precursors.changed_atoms(source.structure.graph)
            fitting = pool.fitting(pool.unseen(with_other_silent_groups(source.smiles, near)))
            pool.add(islice(fitting, pool.settings.silent_groups), self.name)
