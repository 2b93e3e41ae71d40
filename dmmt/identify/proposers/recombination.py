"""Products as new combinations of pieces of known molecules.

A molecule's proton count, mass and blurred NMR spectra are roughly the sums of its pieces', so a few matrix products
rank a million combinations, and only the best are built and simulated.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from rdkit import Chem
from rdkit.Chem import rdChemReactions

from dmmt.chem.molecules import parse
from dmmt.identify.pool import Pool
from dmmt.identify.proposal import Proposal
from dmmt.identify.proposers.base import Proposer
from dmmt.identify.proposers.pieces import Cutter, Piece, hydrogen_piece
from dmmt.identify.proposers.stock import STOCK_MOLECULES

_LARGEST_CUT_ATOMS = 90
_MOST_OPENED_BONDS = 24
_MOST_ADDED_GROUPS = 300  # across an opened bond; every pair of them is tried
_COST_PER_PROFILE = 2.5  # for a distance of 1 between the guessed and the measured profile
_TRIES_PER_MOLECULE = 5  # many combinations are the same molecule, or an impossible one
_WIDE_CALL = 3  # by when the usual budget has failed twice
_METAL_TO_BROMINE = rdChemReactions.ReactionFromSmarts("[#6:1]-[Li,Na,K,Mg,Zn,Cu,Sn,Al]>>[#6:1]Br")


class _Stack:
    """Pieces as arrays."""

    def __init__(self, pieces: Sequence[Piece]) -> None:
        self.pieces = pieces
        self.totals = np.array([piece.totals for piece in pieces])
        self.profiles = np.array([piece.profile for piece in pieces])
        self.costs = np.array([piece.cost for piece in pieces], np.float32)
        self.orders = np.array([piece.sites[0].order for piece in pieces])


class _Combination(NamedTuple):
    cost: float
    scaffold: Piece
    groups: tuple[Piece, ...]


def _squared_lengths(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """[first, second]: of the sum of each two rows."""
    return (first**2).sum(1)[:, None] + (second**2).sum(1) + 2 * first @ second.T


def _cheapest(costs: np.ndarray, squared_misfits: np.ndarray, count: int) -> Iterator[tuple[float, int, int]]:
    """The best cells of a table of combinations, as (cost, row, column)."""
    rows, columns = np.nonzero(np.isfinite(costs))
    total = costs[rows, columns] + _COST_PER_PROFILE * np.sqrt(np.maximum(squared_misfits[rows, columns], 0))
    best = np.argpartition(total, count)[:count] if len(total) > count else np.arange(len(total))
    return zip(total[best].tolist(), rows[best].tolist(), columns[best].tolist(), strict=True)


def _as_bromides(smiles: str) -> list[str]:
    """Stand-ins for the groups of an organometallic reagent, which cannot itself be simulated."""
    return [Chem.MolToSmiles(product) for (product,) in _METAL_TO_BROMINE.RunReactants((parse(smiles),), 4)]


class Recombination(Proposer):
    """Each call first cuts up the best molecules so far, so a product several steps away is reached in stages."""

    def __init__(self, name: str, pool: Pool) -> None:
        super().__init__(name, pool)
        self.scales = {kind: evidence.scale for kind, evidence in pool.evidence.items() if evidence.scale}
        self.pieces: dict[int, Piece] = {}
        self.calls = 0
        self.tried: set[tuple[Piece, ...]] = set()

    def _stock(self) -> list[Piece]:
        """Simulated once for each solvent."""
        pool, settings = self.pool, self.pool.settings
        conditions = ("stock", *((kind, pool.evidence[kind].spectrum.solvent) for kind in self.scales))
        if conditions not in pool.tools.kept:
            molecules = pool.simulated(STOCK_MOLECULES, kinds=self.scales)
            cutters = (Cutter(molecule, self.scales, settings.stock_cost, settings) for molecule in molecules)
            pool.tools.kept[conditions] = [cutter.first_group() for cutter in cutters]
        return pool.tools.kept[conditions]

    def _cut(self, sources: Iterable[Proposal], cost: float, opens_bonds: bool = False) -> None:
        for source in sources:
            if len(source.structure.graph.atoms) <= _LARGEST_CUT_ATOMS:
                cutter = Cutter(source, self.scales, cost, self.pool.settings)
                for name, piece in (*cutter.pieces(), *(cutter.opened() if opens_bonds else ())):
                    if name not in self.pieces or piece.cost < self.pieces[name].cost:
                        self.pieces[name] = piece

    def _cut_new_sources(self) -> None:
        pool, settings = self.pool, self.pool.settings
        if not self.pieces:
            bromides = [bromide for smiles in pool.roles for bromide in _as_bromides(smiles)]
            self._cut(pool.simulated(pool.unseen(bromides), kinds=self.scales), 0)
        self._cut(self.first_time(pool.given("starting material", "candidate")), 0, opens_bonds=True)
        self._cut(self.first_time(pool.given("reagent")), settings.reagent_cost)
        self._cut(self.first_time([*pool.seeds(), *pool.stepping_stones]), settings.candidate_cost)

    def _size_costs(self, first: np.ndarray, second: np.ndarray, finished: bool) -> np.ndarray:
        """[first, second]: what the sum of each two totals costs, or infinity if it is of no use.

        A `finished` product has about the size that the spectra show, and a stepping stone has not.
        """
        constraints, settings = self.pool.constraints, self.pool.settings
        # Many pieces are isomers, so the table is made for the distinct totals alone.
        (first, rows), (second, columns) = (np.unique(side, axis=0, return_inverse=True) for side in (first, second))
        totals = first[:, None] + second
        if finished:
            miscount = constraints.miscount(totals)
            costs = settings.miscount_cost * miscount + np.where(
                constraints.has_mass(totals), 0, settings.other_mass_cost
            )
            costs[(miscount > 1) | ~constraints.has_formula(totals)] = np.inf
        else:
            costs = np.where(constraints.allow(totals), np.inf, 0)
        return costs.astype(np.float32)[rows.ravel()][:, columns.ravel()]

    def _repeats(self, sites: int) -> np.ndarray:
        """For each point of a profile, how often so many like groups count: integrals add up, but lines coincide."""
        parts = [np.full(scale.points, sites if scale.element == "H" else 1) for scale in self.scales.values()]
        return np.concatenate([[], *parts]).astype(np.float32)

    def _substituted(
        self, scaffolds: _Stack, groups: _Stack, target: np.ndarray, count: int, finished: bool
    ) -> Iterator[_Combination]:
        """Scaffolds that have the same number of sites, with the same group at each."""
        sites = len(scaffolds.pieces[0].sites)
        costs = self._size_costs(scaffolds.totals, sites * groups.totals, finished)
        costs += scaffolds.costs[:, None] + groups.costs
        costs[scaffolds.orders[:, None] != groups.orders] = np.inf
        if sites == 1:  # the scaffolds are the first of the groups, and each pair is wanted once
            costs[:, : len(scaffolds.pieces)][np.triu_indices(len(scaffolds.pieces), 1)] = np.inf
        misfits = _squared_lengths(scaffolds.profiles - target, groups.profiles * self._repeats(sites))
        for cost, row, column in _cheapest(costs, misfits, count):
            scaffold, group = scaffolds.pieces[row], groups.pieces[column]
            is_put_back = scaffold is not group and scaffold.cut is not None and scaffold.cut == group.cut
            if not is_put_back:
                yield _Combination(cost, scaffold, (group,) * sites)

    def _added(
        self, opened: Sequence[Piece], pieces: Sequence[Piece], target: np.ndarray, count: int
    ) -> Iterator[_Combination]:
        """Two groups, across each opened bond."""
        single = sorted((piece for piece in pieces if piece.sites[0].order == 1), key=lambda piece: piece.cost)
        groups = _Stack(single[:_MOST_ADDED_GROUPS])
        for scaffold in opened[:_MOST_OPENED_BONDS]:
            costs = self._size_costs(groups.totals + scaffold.totals, groups.totals, finished=True)
            costs += groups.costs[:, None] + groups.costs + scaffold.cost
            misfits = _squared_lengths(groups.profiles + (scaffold.profile - target), groups.profiles)
            for cost, row, column in _cheapest(costs, misfits, count):
                yield _Combination(cost, scaffold, (groups.pieces[row], groups.pieces[column]))

    def _built(self, combinations: Iterable[_Combination], tries: int) -> Iterator[str]:
        for _, scaffold, groups in sorted(combinations, key=lambda combination: combination.cost):
            if tries and (scaffold, *groups) not in self.tried:
                tries -= 1
                self.tried.add((scaffold, *groups))
                yield scaffold.joined_to(*groups)

    def _with_sites(self, count: int) -> list[Piece]:
        return [piece for piece in self.pieces.values() if len(piece.sites) == count and not piece.opened]

    def propose(self) -> None:
        pool, settings, constraints = self.pool, self.pool.settings, self.pool.constraints
        if not (self.scales or constraints.masses or constraints.formula):
            return
        is_first = not self.pieces
        self.calls += 1
        self._cut_new_sources()
        if not (single := self._with_sites(1)):
            return
        target = np.concatenate([np.zeros(0, np.float32), *(pool.evidence[kind].profile() for kind in self.scales)])
        others = [*self._stock(), hydrogen_piece(len(target))]
        limit = settings.widely_recombined if self.calls == _WIDE_CALL else settings.recombined
        groups, tries = _Stack([*single, *others]), _TRIES_PER_MOLECULE * limit
        wanted, combinations = tries + len(self.tried), list[_Combination]()
        for sites in {len(piece.sites) for piece in self.pieces.values() if not piece.opened}:
            combinations += self._substituted(_Stack(self._with_sites(sites)), groups, target, wanted, finished=True)
        pool.add_new(self._built(combinations, tries), self.name, limit)
        if is_first or self.calls == _WIDE_CALL:  # with a budget of their own, as they are so many more
            opened = [piece for piece in self.pieces.values() if piece.opened]
            given = [piece for piece in single if piece.smiles in pool.roles]
            additions = self._added(opened, [*given, *others], target, tries)
            pool.add_new(self._built(additions, tries), self.name, limit // 2)
        if is_first and self.scales:
            tries = _TRIES_PER_MOLECULE * settings.stepping_stones
            steps = self._substituted(_Stack(single), _Stack(single), target, 4 * tries, finished=False)
            pool.stepping_stones += pool.add_new(self._built(steps, tries), self.name, settings.stepping_stones)
