"""A 1H spectrum as a non-negative sum of given molecules' spectra."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dmmt.identify.annealing import Groups, Integrals, anneal
from dmmt.identify.evidence.nmr import ProtonFit
from dmmt.identify.evidence.proton_matching import BROAD, Signals
from dmmt.identify.proposal import Proposal
from dmmt.simulate.nmr import Protons

_NEAR_PPM, _NEAR_ERRORS = 0.45, 3.0  # a proton may lie this far from its simulated shift, or so many likely errors
# An integral's error, as a share of itself and of the whole spectrum. A broad signal may be exchanging.
_RELATIVE_ERROR, _BROAD_RELATIVE_ERROR, _BASELINE_ERROR = 0.025, 0.12, 0.002
_MOST_BASELINE_ERROR = 0.15  # of a small signal: it stood clear of the noise, however large the others are
_DOUBTFUL_SURPLUS_SAY, _DEFICIT_SAY = 0.2, 1.3
_UNSEEN_COST, _EXCHANGED_COST = 8.0, 2.0  # in nats, for a group on carbon and for an OH or NH
_NEWCOMER_SHARES = (0.05, 0.12, 0.2, 0.28, 0.36, 0.44, 0.52, 0.6, 0.68, 0.76, 0.84, 0.92)  # of the whole integral
_FILLED_SHARES = (1.05, 1.0, 0.9, 0.75)
_SIGNIFICANT_ERRORS = 2.5


def protons_of(proposal: Proposal) -> Protons:
    fit = proposal.fits["nmr"]
    assert isinstance(fit, ProtonFit)
    return fit.protons


class Ingredient(NamedTuple):
    """A molecule that the sample may hold."""

    proposal: Proposal
    surprise: float  # in nats, before the spectrum is seen
    shift_ppm: np.ndarray  # of each group of its protons
    protons: np.ndarray
    costs: np.ndarray  # see `annealing.Groups`


@dataclass
class Blend:
    ingredients: list[Ingredient]
    amounts: np.ndarray  # the integral of one proton of each
    protons: np.ndarray  # [ingredients, signals]
    cost: float  # in nats, with the ingredients' surprise

    @property
    def integrals(self) -> np.ndarray:
        """[ingredients, signals]."""
        return self.amounts[:, None] * self.protons

    def holds(self, ingredient: Ingredient) -> bool:
        return any(held is ingredient for held in self.ingredients)


def cheapest(blends: Iterable[Blend]) -> Blend:
    return min(blends, key=lambda blend: blend.cost)


class Decomposer:
    def __init__(self, signals: Signals) -> None:
        self.signals, self.total = signals, float(signals.integrals.sum())
        shares = signals.integrals.astype(float) / self.total
        errors = np.where(signals.shapes == BROAD, _BROAD_RELATIVE_ERROR, _RELATIVE_ERROR) * shares
        errors += np.minimum(_BASELINE_ERROR, _MOST_BASELINE_ERROR * shares)
        self._integrals = Integrals(
            np.append(shares, 0.0),
            np.append(errors, 1.0),
            np.append(np.where(signals.has_doubt, _DOUBTFUL_SURPLUS_SAY, 1.0), 0.0),
            np.append(np.full(len(shares), _DEFICIT_SAY), 0.0),
        )

    def ingredient(self, proposal: Proposal, surprise: float = 0) -> Ingredient:
        sets, signals = protons_of(proposal), self.signals
        on_carbon = sets.on_carbon
        is_near = signals.distances_ppm(sets) < np.maximum(_NEAR_PPM, _NEAR_ERRORS * sets.error_ppm)[:, None]
        if signals.exchanges:
            is_near[~on_carbon] = False
        costs = np.where(is_near, sets.count[:, None] * signals.summed_costs(sets), np.inf)
        unseen = np.where(on_carbon, _UNSEEN_COST, 0 if signals.exchanges else _EXCHANGED_COST)
        costs = np.column_stack([costs, unseen])
        # The two protons of a CH2 may lie apart, so each is a group.
        halves = np.where(sets.on_methylene & (sets.count % 2 == 0), 2, 1)
        rows = np.repeat(np.arange(len(halves)), halves)
        protons, costs = sets.count / halves, costs / halves[:, None]
        return Ingredient(proposal, surprise, sets.shift_ppm[rows], protons[rows], costs[rows])

    def fitted(self, ingredients: Sequence[Ingredient], starts: Iterable[Sequence[float] | np.ndarray]) -> Blend:
        """The best of the fits from each of these sets of amounts."""
        _, surprises, shifts_ppm, protons, costs = zip(*ingredients, strict=True)
        order = np.argsort(np.concatenate(shifts_ppm), kind="stable")
        molecule = np.repeat(np.arange(len(ingredients)), list(map(len, protons)))
        groups = Groups(np.concatenate(protons)[order], molecule[order], np.concatenate(costs)[order])

        def from_start(seed: int, start: Sequence[float] | np.ndarray) -> Blend:
            amounts, placed = np.array(start, float) / self.total, np.zeros((len(ingredients), groups.costs.shape[1]))
            cost = anneal(groups, self._integrals, amounts, placed, seed) + sum(surprises)
            return Blend(list(ingredients), amounts * self.total, placed[:, :-1], cost)

        return cheapest(from_start(seed, start) for seed, start in enumerate(starts))

    def _filling_amount(self, ingredient: Ingredient) -> float:
        """At which it would give the whole integral."""
        return self.total / ingredient.protons.sum()

    def in_ratio(self, ingredients: Sequence[Ingredient], moles: Sequence[float]) -> Blend:
        """From about these proportions. They may not give the whole integral."""
        protons = np.dot(moles, [ingredient.protons.sum() for ingredient in ingredients])
        return self.fitted(ingredients, [np.multiply(moles, share * self.total / protons) for share in _FILLED_SHARES])

    def alone(self, ingredient: Ingredient) -> Blend:
        return self.in_ratio([ingredient], [1])

    def pair(self, first: Ingredient, second: Ingredient) -> Blend:
        """In any ratio; but whole integrals can only be of a simple one."""
        if self.signals.is_counted:
            return self.fitted([first, second], [(1, 1), (1, 2), (2, 1)])
        amounts = np.array([self._filling_amount(first), self._filling_amount(second)])
        return self.fitted([first, second], [amounts * (1 - share, share) for share in _NEWCOMER_SHARES])

    def with_one_more(self, blend: Blend, newcomer: Ingredient) -> Blend:
        """It may fill what is left over, or the others may have to make room for it."""
        shares, filling = _NEWCOMER_SHARES[: len(_NEWCOMER_SHARES) // 2], self._filling_amount(newcomer)
        starts = [[*(blend.amounts * kept), share * filling] for share in shares for kept in (1, 1 - share)]
        return self.fitted([*blend.ingredients, newcomer], starts)

    def left_by(self, blend: Blend) -> np.ndarray:
        """Of each signal's integral, where that is more than its error; negative where the signal is overfilled."""
        left = self.signals.integrals - blend.integrals.sum(0)
        return np.where(np.abs(left) > _SIGNIFICANT_ERRORS * self._integrals.errors[:-1] * self.total, left, 0)

    def unexplained_share(self, blend: Blend) -> float:
        return float(np.maximum(self.left_by(blend), 0).sum() / self.total)
