"""From features to probabilities. Each source of evidence gives log odds against "none of these", and they add up."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import numpy as np
from scipy.special import softmax

from dmmt.identify import novelty
from dmmt.identify.evidence import EVIDENCE
from dmmt.identify.evidence.base import Features, weighted_sum

Weights = Mapping[str, Features]
"""By source: `chemistry`, `novelty`, `mixture`, and each kind of spectrum; and the `contrast_of` each but `mixture`."""

MOST_SURPRISE = 60.0  # in nats; beyond this the network's opinion says no more

_CHEMISTRY_PRIOR = {
    "bias": 1.0,
    "surprise": -0.06,  # minus the network's log-probability
    "first_surprise": -1.6,  # the same on a log scale, as the first few nats tell most
    "surprise_beside_protons": 0.2,  # the network has read the spectra too, and they must not count twice
    "surprise_beside_carbons": 0.2,
    # The two surprises from the precursors alone. The search does not wait for them, so only a calibration uses them.
    "blind_surprise": 0.0,
    "first_blind_surprise": 0.0,
    "protons_and_carbons": 0.0,  # nor are two spectra of one molecule independent
    "formula": 3.0,  # a known formula leaves fewer molecules to be "none of these"
    "starting_material": 2.0,  # it needs no precedent
    "reagent": -0.5,
    "users": 2.0,  # the user's candidate
    "users_surprise": -0.5,
    "unaided": -2.0,  # there are no reactants, so the network has no opinion
    "unaided_users": 1.5,
}
_MIXTURE_PRIOR = {
    "bias": -3.0,
    "known": 0.3,  # how well the known component fits its part of the spectrum
    "gain": 1.5,  # by how much the best pair of molecules fits better than the best one alone
    "left_over": -4.0,  # the share of the integral that the pair does not explain
    "rest": 0.25,  # the log odds that the other part is explained too
    "single": -0.3,  # the log odds that one molecule explains everything
    "single_explains": -2.0,  # the best single molecule leaves no signal over
    "fractional": 2.0,  # how far the integrals are from whole protons
    "unlisted": -2.3,  # neither component is one of the user's molecules
    "counted": -3.0,  # the user typed whole numbers of protons
}


def contrast_of(source: str) -> str:
    return f"{source}, beside its rivals"


def prior_weights() -> dict[str, Features]:
    """What every calibration starts from. The search goes by these too, so that no calibration changes its course."""
    of_spectra = {kind: evidence.prior for kind, evidence in EVIDENCE.items()}
    of_molecules = {"chemistry": _CHEMISTRY_PRIOR, "novelty": novelty.PRIOR, **of_spectra}
    contrasts = {contrast_of(source): dict.fromkeys(weights, 0.0) for source, weights in of_molecules.items()}
    return {"mixture": _MIXTURE_PRIOR, **of_molecules, **contrasts}


def _surprise(log_probability: float) -> float:
    return min(max(-log_probability, 0), MOST_SURPRISE)


def blind_features(log_probability: float) -> Features:
    """How little the network expects a product before it has seen any spectrum."""
    surprise = _surprise(log_probability)
    return {"blind_surprise": surprise, "first_blind_surprise": math.log1p(surprise)}


def chemistry_features(log_probability: float | None, role: str, inputs: Collection[str]) -> Features:
    """What the network and the user think of a molecule. `inputs` are the kinds of spectrum given, and `formula`."""
    features: Features = {
        "bias": 1,
        "protons_and_carbons": "nmr" in inputs and "c13" in inputs,
        "formula": "formula" in inputs,
        "starting_material": role == "starting material",
        "reagent": role == "reagent",
    }
    if log_probability is None:
        return features | {"unaided": 1, "unaided_users": role == "candidate"}
    surprise = _surprise(log_probability)
    if role == "candidate":
        return features | {"users": 1, "users_surprise": math.log1p(surprise)}
    features |= {"surprise": surprise, "first_surprise": math.log1p(surprise)}
    for name, kind in (("surprise_beside_protons", "nmr"), ("surprise_beside_carbons", "c13")):
        if kind in inputs:
            features[name] = math.log1p(surprise)
    return features


def log_odds(weights: Weights, features: Mapping[str, Features]) -> float:
    return sum([weighted_sum(weights[source], values) for source, values in features.items()])


def probabilities(odds: Sequence[float] | np.ndarray) -> tuple[np.ndarray, float]:
    """From each candidate's log odds: its probability, and that of none of them."""
    total = np.logaddexp.reduce(np.asarray(odds, float), initial=0.0)
    return np.exp(np.asarray(odds, float) - total), float(np.exp(-total))


def with_contrasts(rivals: Sequence[Mapping[str, Features]]) -> list[dict[str, Features]]:
    """Each candidate's features, and also how they differ from those of the likely candidates.

    Rivals share most of their atoms, and so most of a simulator's errors. A misfit therefore says little against a
    molecule when they all have it, and much when that molecule alone does. The two get weights of their own.
    """
    prior = prior_weights()
    chances = softmax([log_odds(prior, rival) for rival in rivals]).tolist() if rivals else []
    usual: dict[str, Features] = defaultdict(lambda: defaultdict(float))
    for chance, rival in zip(chances, rivals, strict=True):
        for source, features in rival.items():
            for name, value in features.items():
                usual[source][name] += chance * value

    def contrast(rival: Mapping[str, Features], source: str) -> Features:
        return {name: rival.get(source, {}).get(name, 0) - mean for name, mean in usual[source].items()}

    return [{**rival, **{contrast_of(source): contrast(rival, source) for source in usual}} for rival in rivals]
