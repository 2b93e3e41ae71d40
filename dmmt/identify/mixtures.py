"""Whether two molecules explain a 1H spectrum better than one."""

from dataclasses import dataclass, replace

import numpy as np

from dmmt.identify.evidence.base import Features, weighted_sum
from dmmt.identify.evidence.nmr import ProtonEvidence
from dmmt.identify.ingredients import Expectation
from dmmt.identify.pool import Pool
from dmmt.identify.proposal import Proposal
from dmmt.identify.search import Shortlist, search
from dmmt.identify.weighing import log_odds, prior_weights, probabilities
from dmmt.score.queries import Query
from dmmt.spectra.nmr import ProtonSpectrum

_SOURCES = ("chemistry", "novelty", "nmr")
_LEAST_SHARE = 0.04  # of the whole integral, for each component
_MOST_IN_SIGNAL = 40  # protons, as of a long chain; more means that the pair is only a trace of the sample
_LEAST_LOG_ODDS, _MOST_LOG_ODDS = -6.0, 12.0  # beyond these, a better or a worse fit says no more of a mixture
_USUAL_REST_LOG_ODDS, _WORTH_A_SEARCH = 8.0, -2.0
_USUAL_GAIN_NATS, _MOST_GAIN = 10.0, 3.0


@dataclass
class Mixture:
    known: Proposal  # fitted to its own part of the spectrum
    known_pool: Pool
    share: float  # of the known component, by moles
    rest: Shortlist
    features: Features
    unexplained: float  # as a share of the whole integral, with the likeliest second component


def _by_protons_alone(shortlist: Shortlist) -> list[float]:
    """Each finalist's log odds. That another spectrum disagrees is no reason to split this one."""
    features = map(shortlist.features, shortlist.finalists)
    return [log_odds(prior_weights(), {source: sources.get(source, {}) for source in _SOURCES}) for sources in features]


def _overall_log_odds(shortlist: Shortlist) -> float:
    """That the answer is on it."""
    total = np.logaddexp.reduce(_by_protons_alone(shortlist), initial=-np.inf)
    return float(np.clip(total, _LEAST_LOG_ODDS, _MOST_LOG_ODDS))


def _best_explains_protons(shortlist: Shortlist) -> bool:
    odds = _by_protons_alone(shortlist)
    return bool(odds) and shortlist.finalists[int(np.argmax(odds))].fits["nmr"].is_complete


def _proton_fit(proposal: Proposal) -> float:
    return weighted_sum(ProtonEvidence.prior, proposal.fits["nmr"].features)


def _second_components(finalists: list[Proposal], known: Proposal) -> list[Proposal]:
    """Empty if the known component explains the other signals best too: the rest are then only its look-alikes."""
    others = [finalist for finalist in finalists if finalist.smiles != known.smiles]
    if not others:
        return []
    leader = finalists[0]
    is_known_again = leader.smiles == known.smiles and _proton_fit(leader) >= _proton_fit(others[0])
    return [] if is_known_again else others


def pool_for_part(pool: Pool, part: ProtonSpectrum) -> Pool:
    """The other spectra, and the formula, cannot be shared out between the components."""
    sample = replace(pool.query.sample, spectra={part.kind: part}, formula="")
    settings = replace(pool.settings, stages=min(pool.settings.stages, pool.settings.mixture_stages))
    return Pool(Query(sample, candidates=pool.query.candidates), pool.tools, settings)


def _rest_protons(expectation: Expectation) -> np.ndarray:
    """In each signal. The pair's second molecule may only be like the true one, so what is left over counts too."""
    decomposer, pair = expectation.decomposer, expectation.pair
    left = decomposer.left_by(pair)
    left[decomposer.signals.has_doubt & (left > 0)] = 0  # that surplus may be the solvent's
    return np.maximum(pair.protons[1] + (left / pair.amounts[1]).round(), 0)


def find_mixture(single: Shortlist, expectation: Expectation) -> Mixture | None:
    """The likeliest, even if it is unlikely. The second component is searched for afresh, in its own signals."""
    pool, pair, decomposer = single.pool, expectation.pair, expectation.decomposer
    signals = decomposer.signals
    rest_protons = _rest_protons(expectation)
    if pair.integrals.sum(1).min() < _LEAST_SHARE * signals.integrals.sum():
        return None
    if not 0 < rest_protons.max() <= _MOST_IN_SIGNAL:
        return None
    known, partner = (ingredient.proposal for ingredient in pair.ingredients)
    known_pool = pool_for_part(pool, signals.with_integrals(pair.protons[0]))
    (part,) = known_pool.add([known.smiles], known.origins[0])
    part.log_probability = known.log_probability
    features: Features = {
        "bias": 1,
        "known": float(np.clip(_proton_fit(part), 2 * _LEAST_LOG_ODDS, _MOST_LOG_ODDS)),
        "gain": float(np.clip((expectation.single.cost - pair.cost) / _USUAL_GAIN_NATS, -_MOST_GAIN, _MOST_GAIN)),
        "left_over": decomposer.unexplained_share(pair),
        "single": _overall_log_odds(single),
        "single_explains": _best_explains_protons(single),
        "fractional": min(signals.readings[0].misfit, 1),
        "unlisted": known.smiles not in pool.roles,
        "counted": signals.is_counted,
    }
    if weighted_sum(prior_weights()["mixture"], features | {"rest": _USUAL_REST_LOG_ODDS}) < _WORTH_A_SEARCH:
        return None
    rest_pool = pool_for_part(pool, signals.with_integrals(rest_protons))
    rest_pool.add([partner.smiles], partner.origins[0])
    rest = search(rest_pool)
    rest.finalists = _second_components(rest.finalists, known)
    if not rest.finalists:
        return None
    chances, _ = probabilities(rest.prior_log_odds())
    rest_is_listed = chances @ [finalist.smiles in pool.roles for finalist in rest.finalists]
    features |= {"rest": _overall_log_odds(rest), "unlisted": features["unlisted"] * (1 - rest_is_listed)}
    named = decomposer.fitted([pair.ingredients[0], decomposer.ingredient(rest.finalists[0])], [pair.amounts] * 2)
    share = float(pair.amounts[0] / pair.amounts.sum())
    return Mixture(part, known_pool, share, rest, features, decomposer.unexplained_share(named))
