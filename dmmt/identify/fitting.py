"""Fit the weights to solved cases: a conditional logit, in which each case also has the choice "none of these"."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from dmmt.identify.calibration import Calibration
from dmmt.identify.evidence import EVIDENCE
from dmmt.identify.evidence.base import Features, weighted_sum
from dmmt.identify.solved import Entry, SolvedCase
from dmmt.identify.weighing import Weights, chemistry_features, log_odds, prior_weights, probabilities, with_contrasts

SURE = 0.9
FOLDS = 4
_PULL = 1.0  # towards the prior: one over the variance of each weight around it
# Users often give a candidate, and are usually right. Each case is therefore also fitted as if they had.
_AS_IT_IS, _WITH_RIGHT_GUESS, _WITH_WRONG_GUESS = 0.6, 0.25, 0.15
_LIKELY_GUESSES = 6
_POOR_SHARE, _GOOD_SHARE = 0.04, 0.25  # of right answers score lower than a poor and than a good fit
_FEWEST_FOR_USUAL_SCORES = 10
_MOST_LOG_ODDS = 200  # so that the exponential is finite


class _Choice(NamedTuple):
    """Among options, or none of them."""

    weight: float
    options: list[dict[str, Features]]
    is_right: list[bool]


class Outcome(NamedTuple):
    rank: int | None  # of the right answer, from 1
    leader_probability: float
    right_probability: float  # of the right answer, or of "none of these" if that is right


def _as_guess(entry: Entry, inputs: list[str]) -> Entry:
    features = {source: values for source, values in entry.features.items() if source != "novelty"}
    features["chemistry"] = chemistry_features(entry.log_probability, "candidate", inputs)
    return replace(entry, features=features, is_finalist=True)


def _options(finalists: Sequence[Entry]) -> list[dict[str, Features]]:
    return with_contrasts([entry.features for entry in finalists])


def _choices(case: SolvedCase) -> Iterator[_Choice]:
    variants = [(_AS_IT_IS, case.entries)]
    if not any(entry.role == "candidate" for entry in case.entries):
        products = [entry for entry in case.entries if entry.role == "product"]
        products.sort(key=lambda entry: -(entry.log_probability or 0))
        right = [entry for entry in products if entry.is_right]
        wrong = [entry for entry in products if not entry.is_right][:_LIKELY_GUESSES]
        for weight, guesses in ((_WITH_RIGHT_GUESS, right), (_WITH_WRONG_GUESS, wrong)):
            if guesses:
                guess = Random(case.key).choice(guesses)
                variants.append((weight, [_as_guess(e, case.inputs) if e is guess else e for e in case.entries]))
    for weight, entries in variants:
        finalists = [entry for entry in entries if entry.is_finalist]
        yield _Choice(weight, _options(finalists), [entry.is_right for entry in finalists])


def _limits(source: str, name: str, step_to_zero: float) -> tuple[float | None, float | None]:
    """Of a weight's step from the prior. A misfit may count for nothing, but never in a candidate's favour."""
    is_misfit = step_to_zero > 0 and source in (*EVIDENCE, "mixture") and name not in ("given", "bias")
    return None, step_to_zero if is_misfit else None


def _fitted(prior: Weights, choices: Sequence[_Choice]) -> dict[str, Features]:
    names = [(source, name) for source, weights in prior.items() for name in weights]
    start = np.array([prior[source][name] for source, name in names], float)
    options = [option for choice in choices for option in choice.options]
    rows, columns = np.zeros((len(options), len(names))), {key: column for column, key in enumerate(names)}
    for row, option in zip(rows, options, strict=True):
        for source, features in option.items():
            row[[columns[source, name] for name in features]] = list(features.values())
    choice_of = np.repeat(np.arange(len(choices)), [len(choice.options) for choice in choices])
    is_right = np.array([right for choice in choices for right in choice.is_right], float)
    weights = np.array([choice.weight for choice in choices])
    has_right = np.bincount(choice_of, is_right, len(choices)) > 0
    spread = np.sqrt((rows**2).sum(0) / np.maximum(np.count_nonzero(rows, axis=0), 1)).clip(min=1)

    def loss(steps: np.ndarray) -> tuple[float, np.ndarray]:
        """Steps from the prior are in units of their feature's spread, which the optimiser finds much easier."""
        odds = np.exp(np.clip(rows @ (start + steps / spread), -_MOST_LOG_ODDS, _MOST_LOG_ODDS))
        totals = 1 + np.bincount(choice_of, odds, len(choices))
        of_right = np.where(has_right, np.bincount(choice_of, odds * is_right, len(choices)), 1)
        slopes = weights[choice_of] * odds * (1 / totals[choice_of] - is_right / of_right[choice_of])
        return weights @ np.log(totals / of_right) + _PULL * steps @ steps / 2, slopes @ rows / spread + _PULL * steps

    limits = [_limits(source, name, -step) for (source, name), step in zip(names, start * spread, strict=True)]
    values = start + minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B", bounds=limits).x / spread
    fitted: dict[str, Features] = {source: {} for source in prior}
    for (source, name), value in zip(names, values.round(3).tolist(), strict=True):
        fitted[source][name] = value
    return fitted


def _usual_scores(weights: Weights, cases: Sequence[SolvedCase]) -> dict[str, Features]:
    right, usual = [entry.features for case in cases for entry in case.entries if entry.is_right], {}
    for kind in EVIDENCE:
        # A partial spectrum's features are differences from the best fit's, so its `given` is 0.
        scores = [
            weighted_sum(weights[kind], features[kind]) for features in right if features.get(kind, {}).get("given")
        ]
        if len(scores) >= _FEWEST_FOR_USUAL_SCORES:
            poor, good = np.quantile(scores, [_POOR_SHARE, _GOOD_SHARE]).round(2).tolist()
            usual[kind] = {"poor": poor, "good": good}
    return usual


def fit_calibration(cases: Sequence[SolvedCase]) -> Calibration:
    """Always from the prior, so the result depends on these cases alone."""
    prior = prior_weights()
    weights = prior | _fitted(prior, [choice for case in cases if case.entries for choice in _choices(case)])
    if any(case.is_separated_rightly for case in cases):  # pure samples alone would teach that nothing is a mixture
        choices = [
            _Choice(1, [{"mixture": case.mixture}], [case.is_separated_rightly]) for case in cases if case.mixture
        ]
        weights |= _fitted({"mixture": prior["mixture"]}, choices)
    return Calibration(weights, _usual_scores(weights, cases), len(cases))


def outcome(weights: Weights, case: SolvedCase) -> Outcome:
    """Of a pure sample."""
    finalists = [entry for entry in case.entries if entry.is_finalist]
    chances, none = probabilities([log_odds(weights, option) for option in _options(finalists)])
    for rank, index in enumerate(np.argsort(-chances, kind="stable"), 1):
        if finalists[index].is_right:
            return Outcome(rank, float(chances.max()), float(chances[index]))
    return Outcome(None, float(chances.max(initial=0)), none)


def cross_validated(cases: Sequence[SolvedCase]) -> list[Outcome]:
    """Each by weights that were fitted without its molecule."""
    fitted = [fit_calibration([case for case in cases if case.key % FOLDS != fold]) for fold in range(FOLDS)]
    return [outcome(fitted[case.key % FOLDS].weights, case) for case in cases]


def summary(outcomes: Sequence[Outcome]) -> dict[str, float | None]:
    sure = [outcome.rank == 1 for outcome in outcomes if outcome.leader_probability >= SURE]
    return {
        "top1": float(np.mean([outcome.rank == 1 for outcome in outcomes])),
        "top5": float(np.mean([outcome.rank is not None and outcome.rank <= 5 for outcome in outcomes])),
        "sure": len(sure) / len(outcomes),
        "right_when_sure": float(np.mean(sure)) if sure else None,
        "log_loss": float(np.mean([-np.log(max(outcome.right_probability, 1e-9)) for outcome in outcomes])),
    }
