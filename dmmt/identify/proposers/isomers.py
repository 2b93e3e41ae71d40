"""The close rivals of the best candidates: the same groups at other sites, and other oxidation levels."""

from collections.abc import Collection, Iterator
from itertools import chain, combinations, pairwise, product

from rdkit import Chem

from dmmt.identify.pool import standard_forms
from dmmt.identify.proposal import Proposal
from dmmt.identify.proposers.base import Proposer
from dmmt.identify.proposers.edits import OXIDATION_LEVELS, edited
from dmmt.identify.proposers.skeleton import Skeleton
from dmmt.smiles.graph import graph_of

_LONGEST_SHIFT_ATOMS = 9  # of a conjugated path along which the double bonds shift
_FURTHEST_RING_MOVE_BONDS = 4
_FURTHEST_CHAIN_MOVE_BONDS = 3
_NUCLEOPHILES = ("N", "O", "S")
_ALLYLIC = Chem.MolFromSmarts("*-!@[CX4]-[C;!R]=,#C")
_LEADERS = 2
_OTHER_END_LOG_ODDS = -1.0  # before any spectrum, beside the isomer that the network prefers


def _is_saturated_carbon(skeleton: Skeleton, atom: int) -> bool:
    return skeleton.elements[atom] == "C" and set(skeleton.orders[atom].values()) == {1}


def _conjugated_paths(skeleton: Skeleton, path: list[int]) -> Iterator[list[int]]:
    """Along single and double bonds in turn, to each N, O or S that ends a double bond."""
    for middle, order in skeleton.orders[path[-1]].items():
        for end, next_order in skeleton.orders[middle].items():
            if (order, next_order) == (1, 2) and middle not in path and end not in path:
                longer = [*path, middle, end]
                if skeleton.elements[end] in _NUCLEOPHILES:
                    yield longer
                if len(longer) < _LONGEST_SHIFT_ATOMS:
                    yield from _conjugated_paths(skeleton, longer)


def _on_other_end(skeleton: Skeleton, site: int, group: int, ends: Collection[int] | None = None) -> Iterator[str]:
    """An ambident nucleophile reacts at its other end: N2 for N1 of an indazole, or O for N of a pyridone."""
    for path in _conjugated_paths(skeleton, [site]):
        if group not in path and (ends is None or path[-1] in ends):
            shifts = {bond: -1 if place % 2 else +1 for place, bond in enumerate(pairwise(path))}
            yield skeleton.changed({(site, group): -1, (path[-1], group): +1} | shifts)


def moved_groups(smiles: str, near: Collection[int] | None = None) -> Iterator[str]:
    """Each group on a ring or a heteroatom, put elsewhere; or only those whose bond has an end among `near`."""
    skeleton = Skeleton(smiles)
    distances, elements = Chem.GetDistanceMatrix(skeleton.mol), skeleton.elements
    in_ring = [atom.IsInRing() for atom in skeleton.mol.GetAtoms()]
    bonds = [(site, group) for site, around in enumerate(skeleton.orders) for group in around if around[group] == 1]
    for site, group in bonds:
        if skeleton.is_in_ring(site, group) or not (near is None or site in near or group in near):
            continue
        is_nucleophile = elements[site] in _NUCLEOPHILES
        if is_nucleophile:
            yield from _on_other_end(skeleton, site, group)
        for other, hydrogens in enumerate(skeleton.hydrogens):
            is_free = hydrogens and other != site and distances[other, site] < distances[other, group]
            on_ring = in_ring[site] and in_ring[other] and distances[other, site] <= _FURTHEST_RING_MOVE_BONDS
            if is_free and (on_ring or (is_nucleophile and elements[other] in _NUCLEOPHILES)):
                yield skeleton.changed({(site, group): -1, (other, group): +1})


def moved_along_chains(smiles: str, near: Collection[int]) -> Iterator[str]:
    """A new group on a saturated atom nearby, as after a hydride or a silyl shift; or on its enolate's oxygen."""
    skeleton = Skeleton(smiles)
    distances = Chem.GetDistanceMatrix(skeleton.mol)
    saturated = [atom for atom in range(len(skeleton.elements)) if _is_saturated_carbon(skeleton, atom)]
    nucleophiles = [atom for atom, element in enumerate(skeleton.elements) if element in _NUCLEOPHILES]
    for site in sorted(set(near).intersection(saturated)):
        for group in skeleton.orders[site]:
            if group not in near or skeleton.is_in_ring(site, group):
                continue
            yield from _on_other_end(skeleton, site, group)
            for other in saturated + nucleophiles:
                is_beside = 0 < distances[other, site] <= _FURTHEST_CHAIN_MOVE_BONDS
                if is_beside and skeleton.hydrogens[other] and distances[other, site] < distances[other, group]:
                    yield skeleton.changed({(site, group): -1, (other, group): +1})


def allylic_isomers(smiles: str, near: Collection[int]) -> Iterator[str]:
    """A new group at the other end of an allyl or a propargyl system, whose multiple bond then moves."""
    skeleton = Skeleton(smiles)
    for group, site, middle, end in skeleton.mol.GetSubstructMatches(_ALLYLIC, uniquify=False):
        if site in near and group in near:
            yield skeleton.changed({(site, group): -1, (site, middle): +1, (middle, end): -1, (end, group): +1})


def swapped_groups(smiles: str, near: Collection[int] | None = None) -> Iterator[str]:
    """Two groups on one ring change places, as when a dihalide reacts at its other halogen."""
    skeleton = Skeleton(smiles)
    for ring in skeleton.mol.GetRingInfo().AtomRings():
        outside = [(site, group) for site in ring for group, order in skeleton.orders[site].items() if order == 1]
        outside = [(site, group) for site, group in outside if not skeleton.is_in_ring(site, group)]
        for place, (site, group) in enumerate(outside):
            for other_site, other_group in outside[:place]:
                if site != other_site and (near is None or site in near or other_site in near):
                    broken = {(site, group): -1, (other_site, other_group): -1}
                    yield skeleton.changed(broken | {(site, other_group): +1, (other_site, group): +1})


def added_other_way(smiles: str, near: Collection[int]) -> Iterator[str]:
    """Groups on neighbouring carbons of a chain change places, as if added to an alkene the other way round."""
    skeleton = Skeleton(smiles)
    changed = {atom for atom in near if _is_saturated_carbon(skeleton, atom)}
    for first, second in combinations(sorted(changed), 2):
        if second in skeleton.orders[first] and not skeleton.is_in_ring(first, second):
            for group, other in product(
                skeleton.orders[first].keys() - {second}, skeleton.orders[second].keys() - {first}
            ):
                yield skeleton.changed(
                    {(first, group): -1, (second, other): -1, (first, other): +1, (second, group): +1}
                )


def on_other_ring_nitrogens(smiles: str, near: Collection[int]) -> Iterator[str]:
    """What else an azole or a pyridone may give. Both isomers are common, and conditions decide which is made."""
    skeleton, graph = Skeleton(smiles), graph_of(smiles)
    sites = {atom for atom, element in enumerate(skeleton.elements) if element == "N" and graph.atoms[atom].aromatic}
    for atom, around in enumerate(graph.bonds):
        if skeleton.elements[atom] == "O" and any(graph.atoms[other].aromatic for other, _ in around):
            sites.add(atom)
    for site in sorted(sites.intersection(near)):
        for group, order in graph.bonds[site]:
            if order == 1 and not skeleton.is_in_ring(site, group):
                yield from _on_other_end(skeleton, site, group, sites)


class Isomers(Proposer):
    """With reactants, only what the reaction changed is in doubt. Without them, every group is."""

    def _credit_other_ends(self, leader: Proposal, near: Collection[int]) -> None:
        """The network and the mined table know the usual isomer too well, so the spectra are left to decide."""
        pool = self.pool
        if leader.log_probability is None or not any("[nH]" in smiles for smiles in pool.precursor_smiles):
            return
        for rival in pool.add(standard_forms(on_other_ring_nitrogens(leader.smiles, near), {leader.smiles}), self.name):
            rival.usual_isomer, rival.least_log_probability = leader, _OTHER_END_LOG_ODDS
            pool.set_novelty(rival, leader.novelty)

    def propose(self) -> None:
        pool = self.pool
        for leader in self.first_time(pool.leaders[:_LEADERS]):
            near = pool.precursors.changed_atoms(leader.structure.graph) if pool.query.sample.reactants else None
            rivals = chain(
                added_other_way(leader.smiles, near or ()),
                allylic_isomers(leader.smiles, near or ()),
                moved_groups(leader.smiles, near),
                swapped_groups(leader.smiles, near),
                moved_along_chains(leader.smiles, near or ()),
            )
            pool.add_new(rivals, self.name, pool.settings.isomers)
            if leader is pool.leaders[0]:
                self._credit_other_ends(leader, near or ())
                pool.add(pool.fitting(pool.unseen(edited(leader.smiles, OXIDATION_LEVELS))), self.name)
