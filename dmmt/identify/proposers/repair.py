"""Bonds made and broken where a good candidate fits the NMR worst. This reaches chemistry that no corpus has."""

from collections.abc import Iterator, Sequence
from itertools import chain, combinations

import numpy as np
from rdkit import Chem

from dmmt.identify.constraints import ON_CARBON
from dmmt.identify.proposal import Proposal
from dmmt.identify.proposers.base import Proposer
from dmmt.identify.proposers.skeleton import Bond, Skeleton
from dmmt.smiles.graph import graph_of

_SOURCES, _SUSPECTS = 2, 7  # candidates repaired in one stage, and atoms of each
_NEW_BOND_SPANS = (1, 2, 3, 4, 5, 6)  # in bonds: a double bond, or a ring of three to seven atoms
_NEIGHBOURS_SHARE = 0.4  # of the blame: a carbon with no hydrogen, or a heteroatom, shows only in its neighbours
_CHANGED_ATOM_BLAME = 1.0  # what the reaction is thought to have changed is less sure than what it left alone
_SWAPS = {"C": ("N", "O"), "N": ("O", "C"), "O": ("N", "S"), "S": ("O",), "Se": ("S",)}
_INSERTED = ("O", "S")


def _rewirings(skeleton: Skeleton, suspects: Sequence[int]) -> Iterator[dict[Bond, int]]:
    """A bond made, a bond broken, or both at one atom, as a curly arrow would."""
    distances = Chem.GetDistanceMatrix(skeleton.mol)
    for atom in suspects:
        yield from ({(atom, neighbour): -1} for neighbour in skeleton.orders[atom])
    for made in combinations(suspects, 2):
        if distances[made] in _NEW_BOND_SPANS:
            yield {made: +1}
            first, second = ([(end, other) for other in skeleton.orders[end] if other not in made] for end in made)
            yield from ({made: +1, broken: -1} for broken in first + second)
            yield from ({made: +1, one: -1, another: -1} for one in first for another in second)


def repaired(smiles: str, suspects: Sequence[int]) -> Iterator[str]:
    skeleton = Skeleton(smiles)
    aromatic = [atom.aromatic for atom in graph_of(smiles).atoms]
    for steps in _rewirings(skeleton, suspects):
        breaks_aromatic_ring = any(step < 0 and aromatic[a] and aromatic[b] for (a, b), step in steps.items())
        if not breaks_aromatic_ring and skeleton.can_change(steps):
            yield skeleton.changed(steps)
    added = len(skeleton.elements)
    for atom in suspects:
        yield from (skeleton.changed({}, {atom: element}) for element in _SWAPS.get(skeleton.elements[atom], ()))
        for neighbour, order in skeleton.orders[atom].items():
            if order == 1 and not (aromatic[atom] and aromatic[neighbour]):
                insertion = {(atom, neighbour): -1, (atom, added): +1, (neighbour, added): +1}
                yield from (skeleton.changed(insertion, {added: element}) for element in _INSERTED)


class Repair(Proposer):
    def _suspects(self, source: Proposal) -> list[int]:
        graph = source.structure.graph
        misfits = [fit.atom_misfit for fit in source.fits.values() if fit.atom_misfit is not None]
        shown = np.maximum(np.sum(misfits, axis=0), 0)
        beside = [max((shown[other] for other, _ in around), default=0) for around in graph.bonds]
        blame = shown + _NEIGHBOURS_SHARE * np.array(beside)
        blame[self.pool.precursors.changed_atoms(graph)] += _CHANGED_ATOM_BLAME
        return np.argsort(-blame, kind="stable")[:_SUSPECTS].tolist()

    def propose(self) -> None:
        pool = self.pool
        if not any(evidence.scale for evidence in pool.evidence.values()):
            return
        sources = self.first_time([seed for seed in pool.seeds() if seed.totals[ON_CARBON]][:_SOURCES])
        spellings = chain.from_iterable(repaired(source.smiles, self._suspects(source)) for source in sources)
        products = list(pool.fitting(pool.unseen(spellings)))
        products.sort(key=lambda smiles: pool.precursors.novelty(graph_of(smiles))["rare_surroundings"])
        pool.add(products[: pool.settings.repaired], self.name)
