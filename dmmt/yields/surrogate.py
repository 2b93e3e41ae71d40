"""A campaign's model: a Gaussian process for each objective, which says what to expect and how far to doubt it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from dmmt.yields import gaussian_process, headings
from dmmt.yields.estimates import FOLDS, errors_of, folds_of
from dmmt.yields.experiments import FEWEST_ROWS, Experiments
from dmmt.yields.factors import Factor, Layout, coded, hidden_levels
from dmmt.yields.gaussian_process import Codes, Likeness, Posterior, Prior
from dmmt.yields.molecules import Substructures
from dmmt.yields.space import Choice, Picks, Space
from dmmt.yields.ties import codes_of
from dmmt.yields.values import whole_of

_MOST_ROWS, _TUNING_ROWS = 3000, 300
_KERNEL_ENTRIES = 4_000_000  # computed at once
# The prior, chosen by running campaigns on seven published screens. Few outcomes say little, so it is a tight one.
# A large variance with a high correlation makes the factors' effects nearly add up, so a few outcomes tell much.
_LOG_VARIANCE = 1.3
_INDIFFERENCE = 0.8  # the correlation of two experiments that differ in one unrelated value, among four factors
_NUMBER_INDIFFERENCE = 0.85  # beside that: it is less, since near numbers are alike anyway
_USUAL_FACTORS = 4
_WAY_SHARES = {"name": [1.0], "molecule": [0.35, 0.325, 0.325], "number": [0.03, 0.1, 0.87]}
_WAY_SHARES["descriptors"] = _WAY_SHARES["molecule"]
_LOGIT_SPREAD = 0.5
_LOG_NOISE = -3.0
_LEAST_YIELD_SPREAD = 0.2  # of a full yield: a plate of 0 to 3% is no sign that yields vary only so little


class _Input(NamedTuple):
    factor: Factor
    choice: int
    codes: np.ndarray  # for each of the choice's settings, the factor's level


def _factors_of(choice: Choice, known: Substructures) -> Iterator[tuple[str, str, list[Any]]]:
    """Each one's name and kind, and its level in every setting. Numbers that follow a column count as one factor."""
    numbers = [place for place, column in enumerate(choice.columns) if column.kind == "number"]
    is_described = bool(numbers) and len(choice.columns) > 1
    if is_described:
        levels = [(index, *(setting[place] for place in numbers)) for index, setting in enumerate(choice.settings)]
        yield choice.leader.name, "descriptors", levels
    for place, column in enumerate(choice.columns):
        if is_described and (place in numbers or (place == 0 and column.kind == "name")):
            continue
        rows = [[setting[place]] for setting in choice.settings]
        layout = Layout.of([column], rows)
        for (name, kind), column_levels in zip(layout.names_and_kinds(), layout.cut(rows, known), strict=True):
            yield name, kind, column_levels


class Encoding:
    """How alike any two experiments of a space are."""

    def __init__(self, space: Space, known: Substructures) -> None:
        self.known, self.inputs = known, list[_Input]()
        for index, choice in enumerate(space.choices):
            for name, kind, setting_levels in _factors_of(choice, known):
                levels, codes = coded(setting_levels)
                self.inputs.append(_Input(Factor(name, kind, levels), index, codes))

    def compare(self, first: Picks, second: Picks) -> tuple[Likeness, Codes, Codes]:
        """Only the levels that these experiments have are compared."""
        likeness, first_codes, second_codes = [], list[np.ndarray](), list[np.ndarray]()
        for factor, choice, codes in self.inputs:
            sides = []
            for picks, side_codes in ((first, first_codes), (second, second_codes)):
                used, places = np.unique(codes[picks[:, choice]], return_inverse=True)
                sides.append([factor.levels[code] for code in used])
                side_codes.append(places)
            likeness.append(factor.likeness(sides[0], self.known, sides[1]))
        return likeness, first_codes, second_codes

    def prior(self) -> Prior:
        centre = np.zeros((1, 1 + len(self.inputs), 4))
        spread = np.full(centre.shape, _LOGIT_SPREAD)
        centre[0, 0, :2], spread[0, 0] = (_LOG_VARIANCE, _LOG_NOISE), 1.0
        # With many factors, each must matter less, or no two experiments would be alike.
        indifference = _INDIFFERENCE ** (_USUAL_FACTORS / max(len(self.inputs), _USUAL_FACTORS))
        for logits, (factor, _, _) in zip(centre[0, 1:], self.inputs, strict=True):
            flat = indifference * _NUMBER_INDIFFERENCE if factor.kind == "number" else indifference
            shares = [flat, *((1 - flat) * share for share in _WAY_SHARES[factor.kind])]
            logits[: len(shares)] = np.log(shares)
        return Prior(centre, spread)


def _most_telling(gains: np.ndarray) -> np.ndarray:
    """Of too many rows, the best and a sample of the rest."""
    best_first = np.argsort(-gains, kind="stable")
    rest = np.random.default_rng(0).permutation(best_first[_MOST_ROWS // 3 :])
    return np.sort(np.concatenate([best_first[: _MOST_ROWS // 3], rest])[:_MOST_ROWS])


class Surrogate:
    """Of one objective. It works in gains: standardised outcomes, turned so that more is better."""

    def __init__(self, encoding: Encoding, picks: Picks, experiments: Experiments, is_lowered: bool) -> None:
        values, scale = experiments.values, float(experiments.values.std())
        if headings.hints_at(headings.PERCENTAGE, experiments.target):
            scale = max(scale, _LEAST_YIELD_SPREAD * whole_of(experiments.target, map(str, values)))
        self.encoding, self.experiments = encoding, experiments
        self.centre, self.scale = float(values.mean()), (-1 if is_lowered else 1) * (scale or 1.0)
        self.rows = _most_telling(self.gains_of(values))
        self.picks, gains = picks[self.rows], self.gains_of(values[self.rows])
        likeness, self.codes, _ = encoding.compare(self.picks, self.picks)
        self.parameters = gaussian_process.tuned(likeness, self.codes, gains, encoding.prior(), _TUNING_ROWS)
        self.posterior = Posterior(self.parameters, likeness, self.codes, gains)
        self.noise = gaussian_process.noise_variance(self.parameters)

    def gains_of(self, values: np.ndarray) -> np.ndarray:
        return (values - self.centre) / self.scale

    def values_of(self, gains: np.ndarray) -> np.ndarray:
        return self.centre + self.scale * gains

    def prior_covariance(self, first: Picks, second: Picks) -> np.ndarray:
        return gaussian_process.kernel(self.parameters, *self.encoding.compare(first, second))

    def expectations(self, picks: Picks) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the variance of each one's gain, without the noise of measuring it."""
        means, explained = [], []
        size = _KERNEL_ENTRIES // len(self.picks)
        for start in range(0, len(picks), size):
            covariance = self.prior_covariance(picks[start : start + size], self.picks)
            means.append(covariance @ self.posterior.weights)
            explained.append(np.einsum("ij,ij->i", covariance @ self.posterior.inverse, covariance))
        variances = gaussian_process.prior_variance(self.parameters) - np.concatenate(explained)
        return np.concatenate(means), variances.clip(0)

    def out_of_fold(self) -> np.ndarray:
        """For each measured row; NaN if there are too few to tell."""
        predicted = np.full(len(self.experiments.values), np.nan)
        if len(predicted) >= FEWEST_ROWS:
            folds = folds_of(codes_of(list(map(tuple, self.picks.tolist()))), FOLDS)
            predicted[self.rows] = self.values_of(self.posterior.out_of_fold(folds))
        return predicted.clip(*self.experiments.bounds)

    def cross_validation(self) -> dict[str, Any]:
        values, held_out = self.experiments.values[self.rows], dict[str, Any]()
        if len(values) < FEWEST_ROWS:
            return {"random": None, "held_out": held_out}
        factors = [factor for factor, _, _ in self.encoding.inputs]
        for index, folds in hidden_levels(factors, self.codes).items():
            held_out[factors[index].name] = errors_of(self.values_of(self.posterior.out_of_fold(folds)), values)
        return {"random": errors_of(self.out_of_fold()[self.rows], values), "held_out": held_out}


class Beliefs:
    """About a shortlist of experiments, as some of them are chosen and their results are awaited."""

    def __init__(self, surrogate: Surrogate, shortlist: Picks) -> None:
        self._surrogate = surrogate
        self._likeness, self._codes, _ = surrogate.encoding.compare(shortlist, shortlist)
        self._with_measured = surrogate.prior_covariance(shortlist, surrogate.picks)
        self._lessons = np.zeros((0, len(shortlist)))  # what each chosen experiment will tell of every other
        self.mean, self.variance = surrogate.expectations(shortlist)

    def take_as_run(self, index: int) -> None:
        """Whatever it gives, there will be less doubt about those like it."""
        surrogate, its_codes = self._surrogate, [codes[[index]] for codes in self._codes]
        covariance = gaussian_process.kernel(surrogate.parameters, self._likeness, self._codes, its_codes)[:, 0]
        covariance -= self._with_measured @ (surrogate.posterior.inverse @ self._with_measured[index])
        covariance -= self._lessons[:, index] @ self._lessons
        lesson = covariance / np.sqrt(self.variance[index] + surrogate.noise)
        self._lessons = np.vstack([self._lessons, lesson])
        self.variance = (self.variance - lesson**2).clip(0)
