"""From a reaction and its measured spectra to an answer: propose, gather the evidence, weigh."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import torch

from dmmt.decode.options import DecodeOptions
from dmmt.files.errors import UserError
from dmmt.files.settings import require
from dmmt.identify.answer import Answer
from dmmt.identify.calibration import BUILT_IN_CALIBRATION, FILE_NAME, Calibration, load_calibration
from dmmt.identify.crude import find_crude
from dmmt.identify.ingredients import expectation_of
from dmmt.identify.mixtures import find_mixture
from dmmt.identify.nmr_yield import Referenced, add_nmr_yields, without_standard
from dmmt.identify.pool import Pool, Tools
from dmmt.identify.ranking import answer_from
from dmmt.identify.search import Shortlist, search
from dmmt.identify.settings import SearchSettings
from dmmt.model.saved import BUILT_IN, describe_model
from dmmt.score.prediction import Prediction, Predictor
from dmmt.score.queries import Query
from dmmt.score.standard import in_standard_form
from dmmt.simulate.simulators import ORIGIN_PREFIX, Simulators
from dmmt.simulate.structure import structure_of


class Identifier:
    """Loads the network, the simulators and the calibration once."""

    verifies: ClassVar[bool] = True

    def __init__(
        self,
        models: Sequence[Path | str] = (),
        options: DecodeOptions = DecodeOptions(),
        device: torch.device | None = None,
        simulators: Path | str | None = None,
        calibration: Calibration | Path | str | None = None,
        settings: SearchSettings = SearchSettings(),
    ) -> None:
        """`options.beam` is how many candidates an answer lists. By default, the calibration is the first model's."""
        paths = [Path(model) for model in models] or [BUILT_IN]
        precision = "fp32" if options.precision == "auto" else options.precision  # the same answer on every machine
        decoding = replace(options, precision=precision, beam=settings.beams, margin=settings.beam_margin)  # type: ignore[arg-type]
        predictor = Predictor(paths, decoding, device or torch.device("cpu"))  # for one sample, a GPU is no faster
        self.tools = Tools(predictor, Simulators(Path(simulators) if simulators else None))
        self.top, self.settings = options.beam, settings
        folders, descriptions = zip(*map(describe_model, paths), strict=True)
        self.checksums = [description["sha256"] for description in descriptions]
        self.checksums += self.tools.simulators.origins.values()
        is_built_in = paths == [BUILT_IN] and not simulators and not calibration
        if not isinstance(calibration, Calibration):
            beside_model = folders[0] / FILE_NAME
            calibration = load_calibration(
                Path(calibration or (beside_model if beside_model.exists() else BUILT_IN_CALIBRATION))
            )
        self.calibration = calibration
        self.is_calibrated = is_built_in or calibration.fitted_for == self.checksums

    def has_seen(self, key: int) -> bool | None:
        """Whether the network was trained on this molecule; None if that is not known."""
        return self.tools.predictor.has_seen(key)

    def _pool(self, query: Query) -> Pool:
        require(not query.error, query.error)
        require(query.sample.reactants or query.candidates, "give the reactants, or a candidate to check")
        query = in_standard_form(query)  # so that the answer does not depend on the tautomer or the salt drawn
        for smiles in query.candidates:
            structure_of(smiles)  # refuses, by name, one that cannot be checked
        return Pool(query, self.tools, self.settings)

    def shortlist(self, query: Query) -> Shortlist:
        """The finalists for the sample as one molecule, each with its evidence."""
        return search(self._pool(query))

    def weigh(self, query: Query, single: Shortlist, illustrated: bool = False) -> Answer:
        """The query's shortlist, against the likeliest mixture and "none of these"."""
        expectation = expectation_of(single)
        mixture = (find_crude(single, expectation) or find_mixture(single, expectation)) if expectation else None
        answer = answer_from(query, single, mixture, self.calibration, self.top, illustrated)
        answer.notes += query.notes
        if not self.is_calibrated:
            answer.notes.append("The probabilities were calibrated for other weights; `dmmt calibrate` refits them.")
        return answer

    def referenced(self, query: Query) -> Referenced:
        """The sample without the signals of its internal standard, which are no evidence for any product."""
        return without_standard(query, self._pool(query))

    def answer(self, query: Query, illustrated: bool = False) -> Answer:
        """An `illustrated` answer also has what a page plots."""
        if not query.internal_standard:
            return self.weigh(query, self.shortlist(query), illustrated)
        referenced = self.referenced(query)
        single = self.shortlist(referenced.query)
        answer = self.weigh(referenced.query, single, illustrated)
        add_nmr_yields(answer, single.pool, referenced)
        return answer

    def _prediction(self, query: Query) -> Prediction:
        try:
            answer = self.answer(query)
        except UserError as error:
            return Prediction(query.sample.id, error=str(error))
        # A table has no room for the user's molecules beyond its columns.
        answer.none_probability += sum(ranked.probability for ranked in answer.candidates[self.top :])
        return replace(answer, candidates=answer.candidates[: self.top]).prediction

    def predict(self, queries: Sequence[Query]) -> list[Prediction]:
        """For `dmmt score --verify`. A query that cannot be answered gets an error, and the rest go on."""
        for query in queries:
            refuse_simulated(query)
        return list(map(self._prediction, queries))


def refuse_simulated(query: Query) -> None:
    is_simulated = any(spectrum.origin.startswith(ORIGIN_PREFIX) for spectrum in query.sample.spectra.values())
    require(not is_simulated, "this takes measured spectra: our simulator would only agree with itself")
