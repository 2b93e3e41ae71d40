"""Propose, then verify: from reactants and measured spectra to ranked, explained candidates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from dmmt.decode.options import DecodeOptions
from dmmt.files.errors import UserError
from dmmt.files.settings import require
from dmmt.identify.calibration import Calibration, Features, built_in_calibration, probabilities
from dmmt.identify.explanation import contradiction, evidence, unfamiliar
from dmmt.identify.measurements import Hypothesis, Measurements
from dmmt.identify.mixtures import Separation, separations
from dmmt.identify.verdict import Verdict, judge
from dmmt.model.saved import BUILT_IN, SavedModel
from dmmt.score.prediction import Candidate, Prediction, Predictor
from dmmt.score.queries import Query
from dmmt.simulate.simulators import ORIGIN_PREFIX, Simulators
from dmmt.simulate.structure import structure_of

_SEARCH = {"beam": 24, "margin": 12.0}
_KNOWN_PRODUCTS, _LISTED_MERIT = 3, 4.0
_WORTH_A_TRY = -2.0  # log odds of a mixture, were its other component found


@dataclass
class Mixture:
    separation: Separation
    rest: Verdict
    features: Features

    @property
    def shares(self) -> dict[str, float]:
        """By moles."""
        known, share = self.separation.known, self.separation.share
        return dict(sorted({known.smiles: share, self.rest.ranked[0].smiles: 1 - share}.items(), key=lambda s: -s[1]))


@dataclass
class Answer:
    prediction: Prediction
    shown: list[tuple[Hypothesis, Measurements]]  # for each candidate: what it was weighed against
    verdict: Verdict
    model: SavedModel
    mixture: Mixture | None = None  # the likeliest, even if it is unlikely


def _total(log_odds: np.ndarray) -> float:
    return float(np.clip(np.logaddexp.reduce(log_odds, initial=-np.inf), -15, 15))


class Identifier(Predictor):
    """Loads the network and the simulators once."""

    verifies = True

    def __init__(
        self,
        models: Sequence[Path] = (),
        options: DecodeOptions = DecodeOptions(),
        device: torch.device | None = None,
        simulators: Path | None = None,
        calibration: Calibration | None = None,
    ) -> None:
        precision = "fp32" if options.precision == "auto" else options.precision  # as calibrated
        super().__init__(models, replace(options, precision=precision, **_SEARCH), device)  # type: ignore[arg-type]
        self.shown, self.simulators = options.beam, Simulators(simulators)
        self.calibration = calibration or built_in_calibration()
        self.is_calibrated = list(models) in ([], [BUILT_IN]) and simulators is None

    def _mixture(self, query: Query, verdict: Verdict) -> Mixture | None:
        """One component must be known: a precursor, the user's candidate or a leading product."""
        if not (protons := verdict.measured.protons):
            return None
        knowns = [own for rank, own in enumerate(verdict.ranked) if own.smiles in query.roles or rank < _KNOWN_PRODUCTS]
        knowns = [own for own in knowns if own.protons and own.protons.count.sum() >= 3]
        if not (options := separations(knowns, protons, self.calibration)):
            return None
        separation = max(options, key=lambda own: own.merit + _LISTED_MERIT * (own.known.smiles in query.roles))
        features = {"bias": 1.0, "known": min(separation.score, 15), "rest_misfit": separation.rest_misfit / 4}
        features |= {"single": _total(verdict.log_odds), "fractional": min(protons.readings[0].misfit, 1)}
        features |= {"unlisted": separation.known.smiles not in query.roles, "counted": protons.counted}
        if self.calibration.score("mixture", features | {"rest": 8}) < _WORTH_A_TRY:
            return None
        alone = Query(replace(query.sample, spectra={"nmr": separation.rest}), candidates=query.candidates)
        rest = judge(self, alone, Measurements(alone, self.simulators, self.calibration))
        rest.ranked = [own for own in rest.ranked if own.smiles != separation.known.smiles]
        if not rest.ranked:
            return None
        is_listed = [own.smiles in query.roles for own in rest.ranked]
        features["unlisted"] *= 1 - probabilities(rest.log_odds)[0] @ is_listed  # either may be the listed component
        return Mixture(separation, rest, features | {"rest": _total(rest.log_odds)})

    def _chances(
        self, verdict: Verdict, mixture: Mixture | None
    ) -> tuple[list[tuple[float, Hypothesis, Measurements]], float, float]:
        """The chance that a molecule drawn from the sample is each candidate; that it is none; that there are two."""
        single, none = probabilities(verdict.log_odds)
        mixed = probabilities(np.array([self.calibration.score("mixture", mixture.features)]))[0][0] if mixture else 0
        rows = [
            ((1 - mixed) * chance, own, verdict.measured) for chance, own in zip(single, verdict.ranked, strict=True)
        ]
        none *= 1 - mixed
        if mixture:
            known, (others, unknown) = mixture.separation.known, probabilities(mixture.rest.log_odds)
            part = Query(replace(verdict.query.sample, spectra={"nmr": mixture.separation.own}))
            measured, share = Measurements(part, self.simulators, self.calibration), mixture.shares[known.smiles]
            rows.append(
                (
                    mixed * share,
                    replace(measured.weigh([known.smiles])[0], log_probability=known.log_probability),
                    measured,
                )
            )
            rest = zip(others, mixture.rest.ranked, strict=True)
            rows += [(mixed * (1 - share) * chance, own, mixture.rest.measured) for chance, own in rest]
            none += mixed * (1 - share) * unknown
        merged: dict[str, tuple[float, Hypothesis, Measurements]] = {}
        for chance, own, measured in sorted(rows, key=lambda row: -row[0]):
            before = merged.get(own.smiles, (0, own, measured))
            merged[own.smiles] = (before[0] + float(chance), *before[1:])
        return sorted(merged.values(), key=lambda row: -row[0]), float(none), float(mixed)

    def _notes(self, verdict: Verdict, none: float, is_mixture: bool) -> list[str]:
        measured, notes = verdict.measured, list(unfamiliar(verdict))
        if not is_mixture:
            notes += filter(None, [contradiction(verdict)])
            notes += ["No candidate fits the spectra well."] * (none > 0.5)
        if measured.removed:
            notes.append(f"Left out of the 1H spectrum: {', '.join(measured.removed)}.")
        if not (measured.protons or measured.bands or measured.masses):
            notes.append("A mass cannot tell isomers apart." if measured.ions else "With no spectrum, this is a guess.")
        return notes + ["The probabilities were calibrated for the built-in weights."] * (not self.is_calibrated)

    def answer(self, query: Query) -> Answer:
        require(not query.error, query.error)
        for smiles in query.candidates:
            structure_of(smiles)  # refuses, by name, one that cannot be checked
        verdict = judge(self, query, Measurements(query, self.simulators, self.calibration))
        mixture = self._mixture(query, verdict)
        rows, none, mixed = self._chances(verdict, mixture)
        shares = mixture.shares if mixture and mixed > 0.5 else {}
        roles = query.roles
        asked = {smiles for smiles, role in roles.items() if role != "reagent"} | set(shares)
        rows = [row for rank, row in enumerate(rows) if rank < self.shown or row[1].smiles in asked]
        candidates = [
            Candidate(
                own.smiles, own.log_probability, [], roles.get(own.smiles, "product"), chance, *evidence(own, measured)
            )
            for chance, own, measured in rows
        ]
        notes = self._notes(verdict, none, bool(shares))
        # What is not listed is "none of these" too.
        unlisted = max(1 - sum(chance for chance, _, _ in rows), 0.0)
        prediction = Prediction(query.sample.id, candidates, "", unlisted, shares, notes)
        return Answer(prediction, [row[1:] for row in rows], verdict, self.models[0], mixture)

    def predict(self, queries: Sequence[Query]) -> list[Prediction]:
        predictions = []
        for query in queries:
            simulated = any(spectrum.origin.startswith(ORIGIN_PREFIX) for spectrum in query.spectra)
            require(not simulated, "--verify takes measured spectra: our simulator would only agree with itself")
            try:
                prediction = self.answer(query).prediction
                assert prediction.none_probability is not None
                prediction.none_probability += sum(own.probability or 0 for own in prediction.candidates[self.shown :])
                predictions.append(replace(prediction, candidates=prediction.candidates[: self.shown]))
            except UserError as error:
                predictions.append(Prediction(query.sample.id, error=str(error)))
        return predictions
