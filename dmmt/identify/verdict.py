"""Rank the hypotheses for one set of spectra, by the network and the evidence together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dmmt.chem.molecules import molecule_key
from dmmt.files.errors import UserError
from dmmt.identify.calibration import Features
from dmmt.identify.measurements import Hypothesis, Measurements
from dmmt.identify.protons import MeasuredProtons, Reading
from dmmt.identify.search import Search
from dmmt.score.likelihood import spelling, token_log_probs
from dmmt.score.prediction import Predictor
from dmmt.score.queries import Query
from dmmt.smiles.graph import graph_of
from dmmt.smiles.tokens import tokenize

_READINGS = 2
_BEAMS_KEPT, _VARIATIONS_KEPT = 16, 32
_LOWEST_LOG_PROBABILITY = -60.0


@dataclass
class Verdict:
    query: Query  # as the network saw it
    measured: Measurements
    ranked: list[Hypothesis]
    beams: list[str]  # the network's own ranking
    proposed: list[str]
    network_error: str = ""

    @property
    def log_odds(self) -> np.ndarray:
        return np.array([sum(hypothesis.scores.values()) for hypothesis in self.ranked])


def prior_features(log_probability: float, role: str, has_nmr: bool) -> Features:
    """What the network and the user think of a molecule."""
    surprise, users = -max(log_probability, _LOWEST_LOG_PROBABILITY), role == "candidate"
    return {
        "bias": 1.0,
        "surprise": surprise * (not users),
        "first_surprise": float(np.log1p(surprise)) * (not users),
        "surprise_beside_nmr": float(np.log1p(surprise)) * (has_nmr and not users),
        "starting_material": role == "starting material",
        "reagent": role == "reagent",
        "users": users,
        "users_surprise": float(np.log1p(surprise)) * users,
    }


def _log_probabilities(predictor: Predictor, query: Query, hypotheses: Sequence[Hypothesis]) -> np.ndarray:
    """Of one spelling each, averaged over the members."""
    totals = np.full((len(predictor.models), len(hypotheses)), -np.inf)
    for own, model in zip(totals, predictor.models, strict=True):
        spellings = [spelling(model, query.sample, hypothesis.smiles) for hypothesis in hypotheses]
        known = [at for at, text in enumerate(spellings) if set(tokenize(text)) <= model.vocabulary.ids.keys()]
        own[known] = [part.sum() for part in token_log_probs(model, query.sample, [spellings[at] for at in known])]
    return np.logaddexp.reduce(totals, axis=0) - np.log(len(totals))


def _likeliest_readings(query: Query, measured: MeasuredProtons) -> list[Reading]:
    """Of equally good readings of the integrals, those with about the reactants' number of protons."""
    counts = [sum(graph_of(smiles).hydrogens) for smiles in query.sample.reactants.split(".")[:2]]

    def oddness(reading: Reading) -> float:
        ratios = (reading.protons.sum() + 2) / (np.array([*counts, sum(counts)]) + 2)
        return reading.misfit + 2 * np.abs(np.log(ratios)).min()

    return sorted(measured.readings, key=oddness)[:_READINGS]


def _views(query: Query, measured: Measurements, readings: list[Reading]) -> list[Query]:
    """What the network is shown. Each spectrum also goes alone, in case they are not of one compound."""
    others = {
        own.spectrum.kind: own.spectrum for own in (measured.bands, measured.masses) if own and not own.is_partial
    }
    sets = [others | {"nmr": measured.protons.as_read(own)} for own in readings if measured.protons] or [others]
    sets += [{kind: spectrum} for kind, spectrum in sets[0].items()] if len(sets[0]) > 1 else []
    return [replace(query, sample=replace(query.sample, spectra=spectra)) for spectra in sets]


def _one_tautomer_each(hypotheses: list[Hypothesis], roles: dict[str, str]) -> list[Hypothesis]:
    """In the user's spelling if there is one, with the odds of the best."""
    by_key: dict[tuple[int, int], Hypothesis] = {}
    for own in hypotheses:
        graph = own.structure.graph
        best = by_key.setdefault((molecule_key(own.smiles), graph.mass), own)
        if own.smiles in roles and best.smiles not in roles:
            by_key[molecule_key(own.smiles), graph.mass] = replace(own, scores=best.scores)
    return list(by_key.values())


def judge(predictor: Predictor, query: Query, measured: Measurements, also: Sequence[str] = ()) -> Verdict:
    """`also` are weighed like the rest, but play no part in the search."""
    readings = _likeliest_readings(query, measured.protons) if measured.protons else []
    views, search, calibration = _views(query, measured, readings), Search(query, measured), measured.calibration
    predictions = Predictor.predict(predictor, views)
    beams = list(dict.fromkeys(candidate.smiles for own in predictions for candidate in own.candidates))
    search.add([*query.roles, *beams])
    reading, leaders = next(iter(readings), None), search.best(1)
    if measured.protons and leaders and leaders[0].match and leaders[0].scores["nmr"] > 0:
        reading = leaders[0].match.reading  # a candidate that fits settles the scale of the integrals
        views[0] = views[0].with_spectrum(measured.protons.as_read(reading))
    search.vary(beams, reading and reading.protons)
    chosen = [*query.roles, *beams[:_BEAMS_KEPT], *(own.smiles for own in search.best(_VARIATIONS_KEPT))]
    proposed = [smiles for smiles in chosen if search.fits_formula(smiles)]
    finalists = search.add([*proposed, *also])
    by_beams = {candidate.smiles: candidate.score for candidate in predictions[0].candidates}
    try:
        forced, error = _log_probabilities(predictor, views[0], finalists), ""
    except UserError as refusal:
        forced, error = np.full(len(finalists), -np.log(len(finalists) + 1)), str(refusal)
    for own, log_probability in zip(finalists, forced, strict=True):
        own.log_probability = max(float(log_probability), by_beams.get(own.smiles, _LOWEST_LOG_PROBABILITY))
        own.features["prior"] |= prior_features(
            own.log_probability, query.roles.get(own.smiles, ""), bool(measured.protons)
        )
        own.scores["prior"] = calibration.score("prior", own.features["prior"])
    for source in measured.partial:
        best = max((own.scores[source] for own in finalists), default=0)
        for own in finalists:
            own.scores[source] = (own.scores[source] - best) / 2
    ranked = sorted(finalists, key=lambda own: -sum(own.scores.values()))
    return Verdict(views[0], measured, _one_tautomer_each(ranked, query.roles), list(by_beams), proposed, error)
