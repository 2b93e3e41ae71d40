"""A molecule as the arrays that the simulators read."""

from dataclasses import dataclass

import numpy as np
from rdkit import Chem

from dmmt.chem.molecules import parse
from dmmt.files.errors import UserError
from dmmt.smiles.graph import DATIVE_BOND, Graph, graph_of

ELEMENTS = ("H", "B", "C", "N", "O", "F", "Si", "P", "S", "Cl", "Se", "Br", "I")
MAX_ATOMS = 150
FEATURE_SIZES = (2 * len(ELEMENTS), 5, 7, 3, 9, 4)  # element and aromaticity, H, degree, charge, ring size, rings
BOND_KINDS = 10
_ELEMENT_INDEX = {element: index for index, element in enumerate(ELEMENTS)}
_FEATURE_OFFSETS = np.cumsum((0, *FEATURE_SIZES[:-1]))


@dataclass(slots=True)
class Structure:
    graph: Graph
    features: np.ndarray  # [atoms, 6], rows of one embedding table
    edges: np.ndarray  # [2 * bonds, 3]: from, to, kind (order, + 5 in a ring)
    symmetry: list[int]  # equal for equivalent atoms

    @property
    def elements(self) -> np.ndarray:
        return self.features[:, 0] // 2

    def ring_size(self, atom: int) -> int:
        """Of its smallest ring, or 0."""
        return int(self.features[atom, 4] - _FEATURE_OFFSETS[4])


def structure_of(smiles: str) -> Structure:
    """Of a SMILES without explicit hydrogens, such as a canonical one. Atoms keep the order written."""
    mol, graph = parse(smiles), graph_of(smiles)
    if foreign := {atom.element for atom in graph.atoms} - set(ELEMENTS):
        raise UserError(f"{smiles}: spectra are not simulated for compounds of {min(foreign)}", "element")
    if "." in smiles or len(graph.atoms) != mol.GetNumAtoms():
        raise UserError(f"{smiles}: spectra are simulated for one molecule at a time", "several_molecules")
    if len(graph.atoms) > MAX_ATOMS:
        raise UserError(f"spectra are simulated for up to {MAX_ATOMS} heavy atoms", "too_large")
    smallest, ring_count, ring_bonds = [0] * len(graph.atoms), [0] * len(graph.atoms), set()
    for ring in sorted(mol.GetRingInfo().AtomRings(), key=len, reverse=True):
        for before, index in zip(ring[-1:] + ring, ring, strict=False):
            smallest[index] = min(len(ring), 8)
            ring_count[index] += 1
            ring_bonds.update([(before, index), (index, before)])
    features = [
        (
            2 * _ELEMENT_INDEX[atom.element] + atom.aromatic,
            min(graph.hydrogens[index], 4),
            min(len(graph.bonds[index]), 6),
            (atom.charge > 0) + 2 * (atom.charge < 0),
            smallest[index],
            min(ring_count[index], 3),
        )
        for index, atom in enumerate(graph.atoms)
    ]
    edges = [
        (index, other, (1 if order == DATIVE_BOND else order) + 5 * ((index, other) in ring_bonds))
        for index, around in enumerate(graph.bonds)
        for other, order in around
    ]
    symmetry = list(Chem.CanonicalRankAtoms(mol, breakTies=False, includeChirality=False))
    return Structure(graph, np.array(features) + _FEATURE_OFFSETS, np.array(edges, np.int64).reshape(-1, 3), symmetry)
