"""Fit the weights of the evidence on measured cases outside the test split."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from dmmt.chem.molecules import molecule_key
from dmmt.identify.calibration import Calibration, Features, probabilities
from dmmt.identify.identifier import Identifier
from dmmt.identify.measurements import Measurements
from dmmt.identify.protons import COUPLING_CLASSES, SIMULATED_SHAPES, coupling_class, simulated_shape
from dmmt.identify.verdict import judge, prior_features
from dmmt.score.queries import Query
from dmmt.spectra.nmr import MULTIPLETS
from tools.builtin.accuracy import summarised
from tools.builtin.cases import Case

_PULL = 0.7  # towards the weights that there were
_FOLDS = 4
_SMOOTHING = 6.0
_EVIDENCE = ("nmr", "ir", "ms", "soft_ms")


@dataclass
class Entry:
    """One candidate of one case."""

    features: dict[str, Features]
    log_probability: float
    role: str
    is_right: bool
    was_proposed: bool  # the right one is weighed even if it was not


def _log_ratios(counts: np.ndarray) -> list[list[float]]:
    overall = (counts.sum(0) + 1) / (counts.sum() + counts.shape[1])
    given = (counts + _SMOOTHING * overall) / (counts.sum(1, keepdims=True) + _SMOOTHING)
    return np.log(given / overall).round(2).tolist()


def fit_splittings(identifier: Identifier, queries: Iterable[Query]) -> Calibration:
    """How people report each simulated multiplet and coupling, by the right answers' assignments."""
    shapes, couplings = np.zeros((SIMULATED_SHAPES, len(MULTIPLETS))), np.zeros((COUPLING_CLASSES, COUPLING_CLASSES))
    for query in queries:
        measured = Measurements(query, identifier.simulators, identifier.calibration)
        for own in measured.weigh([query.sample.target]):
            assert own.match and own.protons and measured.protons
            sets, signals = np.nonzero(own.match.assigned)
            share = own.match.assigned[sets, signals] / own.protons.count[sets]
            np.add.at(shapes, (simulated_shape(own.protons)[sets], measured.protons.shapes[signals]), share)
            np.add.at(
                couplings, (coupling_class(own.protons.coupling_hz)[sets], measured.protons.couplings[signals]), share
            )
    couplings[0], couplings[:, 0] = 0, 0  # an unreported J says nothing that the multiplet does not
    ratios = np.pad(_log_ratios(couplings[1:, 1:]), ((1, 0), (1, 0))).tolist()
    return replace(identifier.calibration, multiplets=_log_ratios(shapes), couplings=ratios)


def entries_of(identifier: Identifier, query: Query) -> list[Entry]:
    measured, sample = Measurements(query, identifier.simulators, identifier.calibration), query.sample
    verdict = judge(identifier, query, measured, also=[sample.target])
    proposed = sample.target_key in map(molecule_key, verdict.proposed)
    return [
        Entry(own.features, own.log_probability, query.roles.get(own.smiles, ""), right, proposed or not right)
        for own in verdict.ranked
        for right in [molecule_key(own.smiles) == sample.target_key]
    ]


def _as_candidate(entry: Entry) -> Entry:
    prior = prior_features(entry.log_probability, "candidate", "nmr" in entry.features)
    return replace(entry, features=entry.features | {"prior": prior}, was_proposed=True)


def _variants(entries: list[Entry], chance: random.Random) -> list[tuple[float, list[Entry]]]:
    """With weights: as it is; with the right product as the user's candidate; with a wrong one that looks likely."""
    products = sorted((own for own in entries if not own.role), key=lambda own: -own.log_probability)
    right, wrong = [own for own in products if own.is_right], [own for own in products if not own.is_right]
    variants = [(0.6, entries)]
    for weight, guesses in ((0.25, right), (0.15, wrong[:6])):
        if guesses:
            guess = chance.choice(guesses)
            variants.append((weight, [_as_candidate(own) if own is guess else own for own in entries]))
    return [(weight, [own for own in variant if own.was_proposed]) for weight, variant in variants]


def _fit_choices(
    rows: np.ndarray, case: np.ndarray, right: np.ndarray, weights: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """A conditional logit, in which each case also has the choice "none" at log odds 0."""

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        odds = np.exp(np.minimum(rows @ values, 200))
        totals, hits = 1 + np.bincount(case, odds, len(weights)), np.bincount(case, odds * right, len(weights))
        hits = np.where(np.bincount(case, right, len(weights)) > 0, hits + 1e-300, 1)
        slope = (weights[case] * odds * (1 / totals[case] - right / hits[case])) @ rows
        pull = values - start
        return weights @ np.log(totals / hits) + _PULL * pull @ pull / 2, slope + _PULL * pull

    return minimize(loss, start, jac=True, method="L-BFGS-B").x


def fit_weights(calibration: Calibration, cases: Sequence[list[Entry]]) -> Calibration:
    chance, sources = random.Random(0), ("prior", *_EVIDENCE)
    names = [(source, name) for source in sources for name in calibration.weights[source]]
    weights, variants = zip(*(variant for entries in cases for variant in _variants(entries, chance)), strict=True)
    flat = [(number, own) for number, entries in enumerate(variants) for own in entries]
    rows = np.array([[own.features.get(source, {}).get(name, 0) for source, name in names] for _, own in flat], float)
    case, right = np.array([number for number, _ in flat]), np.array([own.is_right for _, own in flat], float)
    start = np.array([calibration.weights[source][name] for source, name in names], float)
    fitted = dict(zip(names, _fit_choices(rows, case, right, np.array(weights), start).round(3).tolist(), strict=True))
    by_source = {source: {name: fitted[source, name] for name in calibration.weights[source]} for source in sources}
    calibration = replace(calibration, weights=calibration.weights | by_source)
    limits = {}
    for source in _EVIDENCE:
        right_ones = [
            own.features[source] for entries in cases for own in entries if own.is_right and source in own.features
        ]
        scores = [calibration.score(source, features) for features in right_ones]
        limits[source] = dict(zip(("poor", "good"), np.quantile(scores, [0.04, 0.25]).round(2).tolist(), strict=True))
    return replace(calibration, true_scores=limits)


def fit_mixtures(calibration: Calibration, examples: Sequence[tuple[Features, bool]]) -> Calibration:
    """Each example is a separation's features, and whether its known part really is one of two components."""
    names = list(calibration.weights["mixture"])
    rows = np.array([[features[name] for name in names] for features, _ in examples], float)
    right, start = (
        np.array([is_right for _, is_right in examples], float),
        np.array(list(calibration.weights["mixture"].values()), float),
    )
    fitted = _fit_choices(rows, np.arange(len(rows)), right, np.ones(len(rows)), start)
    return replace(
        calibration, weights=calibration.weights | {"mixture": dict(zip(names, fitted.round(3).tolist(), strict=True))}
    )


def mixture_example(identifier: Identifier, case: Case) -> tuple[Features, bool] | None:
    if not (mixture := identifier.answer(case.query).mixture):
        return None
    components = {case.query.sample.target_key, molecule_key(case.second)} if case.second else set()
    return mixture.features, molecule_key(mixture.separation.known.smiles) in components


def cross_validated(
    calibration: Calibration, cases: Sequence[Case], entries: Sequence[list[Entry]]
) -> dict[str, dict[str, list[float]]]:
    """On the calibration cases, each with weights fitted to the other folds' molecules."""
    folds, outcomes = [case.query.sample.target_key % _FOLDS for case in cases], []
    fitted = [
        fit_weights(calibration, [own for own, at in zip(entries, folds, strict=True) if at != fold])
        for fold in range(_FOLDS)
    ]
    for own, fold in zip(entries, folds, strict=True):
        own = [entry for entry in own if entry.was_proposed]
        odds = np.array(
            [sum(fitted[fold].score(source, values) for source, values in entry.features.items()) for entry in own]
        )
        hits = [own[index].is_right for index in np.argsort(-odds)]
        is_sure = probabilities(odds)[0].max(initial=0) >= 0.9
        outcomes.append(
            {"top-1": any(hits[:1]), "top-5": any(hits[:5])} | ({"right when sure": hits[0]} if is_sure else {})
        )
    return summarised(cases, outcomes)  # type: ignore[arg-type]
