"""Which signal each group of protons lies in, and how much there is of each molecule, found by simulated annealing.

Compiled, because one spectrum is tried against hundreds of sets of molecules and amounts.
"""

from typing import NamedTuple

import numpy as np

from dmmt.files.compiled import compiled

# For each stage of cooling: the temperature in nats, and by how much the integrals' errors are widened.
_STAGES = ((2.0, 8.0), (1.5, 5.0), (1.2, 3.0), (1.0, 2.0), (0.8, 1.4), (0.6, 1.0), (0.3, 1.0), (0.0, 1.0))
_FIRST_STAGE_WITH_FREE_AMOUNTS = 3  # before it, too many protons are misplaced to tell the amounts
_SWEEPS, _REFITS = 4, 6  # in each stage
_SWAP_PARTNERS = 5  # the next groups, in order of shift
_LEFT_SHARE_COST = 20.0  # in nats for the whole integral, so that small signals cannot outvote a large one
_LEAST_AMOUNT = 1e-6


class Groups(NamedTuple):
    """Protons that lie in one signal, in order of their simulated shifts."""

    protons: np.ndarray
    molecule: np.ndarray
    costs: np.ndarray  # [groups, signals], in nats; infinite where the signal is too far


class Integrals(NamedTuple):
    """For each signal. The last one is no signal: it takes the protons that are not seen, and has no say."""

    shares: np.ndarray  # of the whole integral
    errors: np.ndarray
    surplus_say: np.ndarray  # by which the cost of an unexplained integral is multiplied
    deficit_say: np.ndarray  # the same, where the molecules have more protons than the signal


@compiled
def _misfit(integrals: Integrals, signal: int, left: float, widening: float) -> float:
    """In nats, by Student's t with three degrees of freedom: what is left over may be of an unknown molecule."""
    say = integrals.surplus_say[signal] if left > 0 else integrals.deficit_say[signal]
    standard_errors = left / (widening * integrals.errors[signal])
    return say * (2 * np.log(1 + standard_errors**2 / 3) + _LEFT_SHARE_COST * abs(left))


@compiled
def _moves(
    integrals: Integrals, left: np.ndarray, source: int, target: int, share: float, allowed: float, widening: float
) -> bool:
    """Takes a share of the explained integral from one signal to another, if that costs less than is `allowed`."""
    before = _misfit(integrals, source, left[source], widening) + _misfit(integrals, target, left[target], widening)
    if allowed + before < 0:
        return False
    at_source, at_target = left[source] + share, left[target] - share
    after = _misfit(integrals, source, at_source, widening) + _misfit(integrals, target, at_target, widening)
    if after - before >= allowed:
        return False
    left[source], left[target] = at_source, at_target
    return True


@compiled
def _sweep(
    groups: Groups, integrals: Integrals, amounts: np.ndarray, places: np.ndarray, temperature: float, widening: float
) -> None:
    """Each group tries each signal near it, and then changing places with its neighbours."""
    costs, shares = groups.costs, groups.protons * amounts[groups.molecule]
    left = integrals.shares.copy()
    for group in range(len(places)):
        left[places[group]] -= shares[group]
    for group in range(len(places)):
        for target in range(len(left)):
            source = places[group]
            if target != source and costs[group, target] < np.inf:
                allowed = temperature * np.random.standard_exponential() + costs[group, source] - costs[group, target]
                if _moves(integrals, left, source, target, shares[group], allowed, widening):
                    places[group] = target
        for other in range(group + 1, min(group + 1 + _SWAP_PARTNERS, len(places))):
            source, target = places[group], places[other]
            dearer = costs[group, target] + costs[other, source] - costs[group, source] - costs[other, target]
            if target != source and dearer < np.inf:
                allowed = temperature * np.random.standard_exponential() - dearer
                if _moves(integrals, left, source, target, shares[group] - shares[other], allowed, widening):
                    places[group], places[other] = target, source


@compiled
def _refit(protons: np.ndarray, integrals: Integrals, amounts: np.ndarray, left: np.ndarray) -> None:
    """A step of reweighted least squares for each amount in turn, so that signals that fit badly have little say."""
    for molecule in range(len(amounts)):
        slope = curvature = 0.0
        for signal in range(len(left) - 1):
            weight = protons[molecule, signal] / (integrals.errors[signal] ** 2 + left[signal] ** 2 / 3)
            slope += weight * left[signal]
            curvature += weight * protons[molecule, signal]
        step = max(slope / curvature, _LEAST_AMOUNT - amounts[molecule]) if curvature else 0.0
        amounts[molecule] += step
        for signal in range(len(left)):
            left[signal] -= step * protons[molecule, signal]


@compiled
def anneal(groups: Groups, integrals: Integrals, amounts: np.ndarray, protons: np.ndarray, seed: int) -> float:
    """The cost in nats. Improves the `amounts` in place, and fills in each molecule's `protons` in each signal."""
    np.random.seed(seed)
    places, left = np.empty(len(groups.protons), np.int64), integrals.shares.copy()
    for group in range(len(places)):
        places[group] = groups.costs[group].argmin()
    for stage, (temperature, widening) in enumerate(_STAGES):
        for _ in range(_SWEEPS):
            _sweep(groups, integrals, amounts, places, temperature, widening)
        protons.fill(0)
        left = integrals.shares.copy()
        for group, molecule in enumerate(groups.molecule):
            protons[molecule, places[group]] += groups.protons[group]
            left[places[group]] -= groups.protons[group] * amounts[molecule]
        for _ in range(_REFITS if stage >= _FIRST_STAGE_WITH_FREE_AMOUNTS else 0):
            _refit(protons, integrals, amounts, left)
    cost = 0.0
    for group in range(len(places)):
        cost += groups.costs[group, places[group]]
    for signal in range(len(left)):
        cost += _misfit(integrals, signal, left[signal], 1.0)
    return cost
