"""What a crude sample may be expected to hold, and the pair of those molecules that explains its 1H spectrum best."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from dmmt.identify.decomposition import Blend, Decomposer, Ingredient, cheapest, protons_of
from dmmt.identify.evidence.nmr import ProtonEvidence
from dmmt.identify.pool import Pool
from dmmt.identify.proposal import Proposal
from dmmt.identify.search import Shortlist

_FEWEST_PROTONS = 2  # on carbon; one would be found in any spectrum
_PRECEDENTED_PRODUCTS, _LEADERS = 40, 3
_FITTED_PAIRS = 24  # those that the blurred spectra favour
_PROFILE_NATS = 40.0  # for a blurred spectrum that is missed altogether
# Surprises, in nats. Those of the precedented products and of the network's beams grow with the log of their rank.
_PRODUCT_SURPRISE, _BEAM_SURPRISE, _RANK_SURPRISE = 1.0, 3.5, 1.5
_REAGENT_SURPRISE, _LEADER_SURPRISE = 2.5, 7.0
# Most mixtures still hold something that went in. By the role of a pair's first molecule, which is such if either is.
_PAIR_SURPRISES = {"starting material": 0.0, "reagent": 0.0, "candidate": 4.0, "product": 6.0}


class Expectation(NamedTuple):
    decomposer: Decomposer
    ingredients: list[Ingredient]
    pair: Blend  # its first molecule is the user's, a spent reagent, or a leading proposal
    single: Blend


def spent_reagents(pool: Pool) -> list[Proposal]:
    return [proposal for proposal in pool.proposals.values() if "by-products" in proposal.origins]


def _by_rank(ranking: Sequence[Proposal], first_surprise: float) -> list[tuple[Proposal, float]]:
    return [(proposal, first_surprise + _RANK_SURPRISE * math.log(rank)) for rank, proposal in enumerate(ranking, 1)]


def _surprises(single: Shortlist) -> dict[Proposal, float]:
    """Leaders and beams were made to fit the spectrum, so the same fit says more of a molecule that was foreseen."""
    pool = single.pool
    options = [(leader, _LEADER_SURPRISE) for leader in single.finalists[:_LEADERS]]
    options += _by_rank(pool.add(pool.expected[:_PRECEDENTED_PRODUCTS], "transformations"), _PRODUCT_SURPRISE)
    for view in ("network", "other views"):
        options += _by_rank([beam for beam in pool.proposals.values() if view in beam.origins], _BEAM_SURPRISE)
    options += [(reagent, _REAGENT_SURPRISE) for reagent in (*pool.given("reagent"), *spent_reagents(pool))]
    options += [(listed, 0.0) for listed in pool.given("starting material", "candidate")]
    return dict(sorted(options, key=lambda option: -option[1]))  # so that each keeps its least


def _protons_on_carbon(proposal: Proposal) -> float:
    protons = protons_of(proposal)
    return protons.count[protons.on_carbon].sum()


def _promising_pairs(
    evidence: ProtonEvidence, firsts: Sequence[Ingredient], others: Sequence[Ingredient]
) -> list[tuple[Ingredient, Ingredient]]:
    """Blurred spectra add up, so a pair can be screened with no assignment."""
    measured = evidence.profile_of(evidence.signals.integrals)
    measured = measured / np.linalg.norm(measured)
    profiles = {other.proposal: evidence.simulated_profile(protons_of(other.proposal)) for other in others}

    def rough_cost(pair: tuple[Ingredient, Ingredient]) -> float:
        _, missed = nnls(np.column_stack([profiles[part.proposal] for part in pair]), measured)
        return _PROFILE_NATS * missed + pair[0].surprise + pair[1].surprise

    pairs, paired = [], set[Proposal]()
    for first in firsts:
        paired.add(first.proposal)
        pairs += [(first, other) for other in others if other.proposal not in paired]
    return sorted(pairs, key=rough_cost)[:_FITTED_PAIRS]


def expectation_of(single: Shortlist) -> Expectation | None:
    """None if the sample needs no second molecule, or its spectrum cannot be shared out."""
    pool, evidence = single.pool, single.pool.evidence.get("nmr")
    if single.is_settled or pool.query.formula or not isinstance(evidence, ProtonEvidence):
        return None
    if evidence.signals.has_no_count.any():
        return None
    decomposer = Decomposer(evidence.signals)
    ingredients = [
        decomposer.ingredient(proposal, surprise)
        for proposal, surprise in _surprises(single).items()
        if _protons_on_carbon(proposal) >= _FEWEST_PROTONS
    ]
    known = [*pool.given("starting material"), *pool.given("reagent"), *pool.given("candidate"), *spent_reagents(pool)]
    by_proposal = {ingredient.proposal: ingredient for ingredient in ingredients}
    firsts = [by_proposal[p] for p in dict.fromkeys([*known, *single.finalists[:_LEADERS]]) if p in by_proposal]
    if not (pairs := _promising_pairs(evidence, firsts, ingredients)):
        return None

    def cost(blend: Blend) -> float:
        return blend.cost + _PAIR_SURPRISES[pool.roles.get(blend.ingredients[0].proposal.smiles, "product")]

    pair = min((decomposer.pair(*pair) for pair in pairs), key=cost)
    return Expectation(decomposer, ingredients, pair, cheapest(map(decomposer.alone, ingredients)))
