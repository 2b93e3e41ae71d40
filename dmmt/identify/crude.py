"""A crude sample of three or more molecules, all to be expected: precursors, by-products and likely products."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from dmmt.identify.decomposition import Blend, Decomposer, Ingredient
from dmmt.identify.drawings import both_geometries
from dmmt.identify.ingredients import Expectation
from dmmt.identify.mixtures import pool_for_part
from dmmt.identify.pool import Pool
from dmmt.identify.proposal import Proposal
from dmmt.identify.search import Shortlist

_FEWEST_PARTS, _MOST_PARTS = 3, 6  # two are left to `mixtures`, which can also search for an unexpected one
_MOST_SURPRISE = 3.1  # in nats: with so much freedom, only what was foreseen may be tried
_PART_COST = 6.0  # in nats: each further molecule has an amount to fit, and protons to fill any gap with
_KEPT_BLENDS = 5  # of each size: the best pair is often two large molecules that each mimic several
_MOST_UNEXPLAINED_SHARE = 0.15
_DOMINANT_SHARE = 0.6  # of some signal: a molecule that only hides under others is not named


class CrudePart(NamedTuple):
    proposal: Proposal  # fitted to its own signals
    pool: Pool
    share: float  # by moles, among the parts that are named


@dataclass
class Crude:
    parts: list[CrudePart]
    unexplained: float  # as a share of the whole integral


def _foreseen(pool: Pool, expectation: Expectation) -> list[Ingredient]:
    """An alkene comes both as E and as Z."""
    likely = [ingredient for ingredient in expectation.ingredients if ingredient.surprise <= _MOST_SURPRISE]
    sources = {smiles: source for source in likely for smiles in both_geometries(source.proposal.smiles)}
    ingredients = []
    for molecule in pool.simulated(sources, kinds=["nmr"]):
        source = sources[molecule.smiles]
        molecule.origins = source.proposal.origins
        ingredients.append(expectation.decomposer.ingredient(molecule, source.surprise + _PART_COST))
    return ingredients


def _all_show(decomposer: Decomposer, blend: Blend) -> bool:
    return bool((blend.integrals > _DOMINANT_SHARE * decomposer.signals.integrals).any(1).all())


def _best_few(blends: Iterable[Blend]) -> list[Blend]:
    """One for each set of molecules."""
    by_molecules: dict[frozenset[Proposal], Blend] = {}
    for blend in sorted(blends, key=lambda blend: blend.cost):
        by_molecules.setdefault(frozenset(ingredient.proposal for ingredient in blend.ingredients), blend)
    return list(by_molecules.values())[:_KEPT_BLENDS]


def _sparsest_blend(decomposer: Decomposer, ingredients: Sequence[Ingredient]) -> Blend:
    """The best few blends each gain one molecule at a time, for as long as that pays."""
    blends = _best_few(decomposer.pair(*pair) for pair in combinations(ingredients, 2))
    for _ in range(_FEWEST_PARTS, _MOST_PARTS + 1):
        larger = (
            decomposer.with_one_more(blend, other)
            for blend in blends
            for other in ingredients
            if not blend.holds(other)
        )
        showing = _best_few(blend for blend in larger if _all_show(decomposer, blend))
        if not showing or showing[0].cost >= blends[0].cost:
            break
        blends = showing
    return blends[0]


def find_crude(single: Shortlist, expectation: Expectation) -> Crude | None:
    decomposer, signals = expectation.decomposer, expectation.decomposer.signals
    if signals.is_counted or not decomposer.left_by(expectation.pair).any():
        return None
    if len(ingredients := _foreseen(single.pool, expectation)) < _FEWEST_PARTS:
        return None
    blend = _sparsest_blend(decomposer, ingredients)
    unexplained = decomposer.unexplained_share(blend)
    if len(blend.ingredients) < _FEWEST_PARTS or unexplained > _MOST_UNEXPLAINED_SHARE:
        return None
    if blend.cost >= min(expectation.pair.cost + 2 * _PART_COST, expectation.single.cost + _PART_COST):
        return None
    crude = Crude([], unexplained)
    for ingredient, protons, amount in zip(blend.ingredients, blend.protons, blend.amounts, strict=True):
        part_pool = pool_for_part(single.pool, signals.with_integrals(protons))
        (proposal,) = part_pool.add([ingredient.proposal.smiles], ingredient.proposal.origins[0])
        crude.parts.append(CrudePart(proposal, part_pool, float(amount / blend.amounts.sum())))
    return crude
