"""What the network writes, and how likely it finds the molecules that other proposers gave."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dmmt.chem.standard import standard_parts
from dmmt.identify.pool import Pool
from dmmt.identify.proposal import Proposal
from dmmt.identify.proposers.base import Proposer
from dmmt.score.likelihood import spelling, token_log_probs
from dmmt.score.queries import Query
from dmmt.shards.sample import Sample
from dmmt.smiles.tokens import tokenize

_BEAMS_TO_BUILD_ON = 2  # of each view: even if they do not fit, they show what reaction the network expects


def main_view(pool: Pool) -> Query:
    """The query with each spectrum in its likeliest reading, and held to the formula if one is known."""
    spectra = {kind: views[0] for kind, evidence in pool.evidence.items() if (views := evidence.views())}
    sample = replace(pool.query.sample, spectra=spectra, formula=pool.formula)
    return replace(pool.query, sample=sample, formula=pool.formula)


def _other_views(pool: Pool) -> list[Query]:
    """Other readings; each spectrum alone, as they may not be of one compound; and none, for the usual product."""
    main = main_view(pool).sample
    sets = [main.spectra | {kind: view} for kind, evidence in pool.evidence.items() for view in evidence.views()[1:]]
    if len(main.spectra) > 1 or pool.formula:
        sets += [{kind: spectrum} for kind, spectrum in main.spectra.items()]
    return [Query(replace(main, spectra=spectra, formula="")) for spectra in (*sets, {})]


def _log_probabilities(pool: Pool, sample: Sample, proposals: Sequence[Proposal]) -> list[float]:
    """By one spelling each, averaged over an ensemble's members. Raises a UserError if it cannot take the sample."""
    if not proposals:
        return []
    models = pool.tools.predictor.models
    by_member = np.full((len(models), len(proposals)), -np.inf)
    for row, model in zip(by_member, models, strict=True):
        spellings = [spelling(model, sample, proposal.smiles) for proposal in proposals]
        known = [at for at, text in enumerate(spellings) if set(tokenize(text)) <= model.vocabulary.ids.keys()]
        row[known] = [tokens.sum() for tokens in token_log_probs(model, sample, [spellings[at] for at in known])]
    return (np.logaddexp.reduce(by_member, axis=0) - np.log(len(models))).tolist()


def score_with_network(pool: Pool, proposals: Sequence[Proposal]) -> None:
    for proposal, score in zip(proposals, _log_probabilities(pool, main_view(pool).sample, proposals), strict=True):
        proposal.log_probability = score


def score_blind(pool: Pool, proposals: Sequence[Proposal]) -> None:
    """With no spectra. Given them, the network will write what fits even if no known reaction makes it."""
    sample = replace(pool.query.sample, spectra={}, formula="")
    for proposal, score in zip(proposals, _log_probabilities(pool, sample, proposals), strict=True):
        proposal.blind_log_probability = score


class _Beams(Proposer):
    def _add(self, views: Sequence[Query]) -> list[dict[str, float]]:
        """For each view, its molecules with their log-probabilities."""
        found = []
        for prediction in self.pool.tools.predictor.predict(views) if self.pool.query.sample.reactants else []:
            scores: dict[str, float] = {}
            for beam in prediction.candidates:  # two may be tautomers
                smiles = standard_parts(beam.smiles)[0].smiles
                scores[smiles] = float(np.logaddexp(scores.get(smiles, -np.inf), beam.score))
            self.pool.stepping_stones += self.pool.add(scores, self.name)[:_BEAMS_TO_BUILD_ON]
            found.append(scores)
        return found


class NetworkBeams(_Beams):
    """From all that is known."""

    def propose(self) -> None:
        for scores in self._add([main_view(self.pool)]):
            for smiles in scores.keys() & self.pool.proposals.keys():
                self.pool.proposals[smiles].log_probability = scores[smiles]


class OtherViews(_Beams):
    """From parts of what is known."""

    def propose(self) -> None:
        self._add(_other_views(self.pool))
