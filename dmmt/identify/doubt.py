"""A structure is confirmed only as far as the spectra exclude its isomers."""

import numpy as np
from scipy.special import expit

from dmmt.identify.constraints import FORMULA
from dmmt.identify.search import Shortlist
from dmmt.identify.weighing import Weights, contrast_of, log_odds, with_contrasts

_MOST_ON_TRUST = 0.85  # which leaves the isomer enough to be named in a note


def with_doubt_for_isomers(chances: np.ndarray, shortlist: Shortlist, weights: Weights) -> np.ndarray:
    """With no reactants, nothing but the user's word favours their candidate over an isomer that fits as well."""
    pool, finalists = shortlist.pool, shortlist.finalists
    if pool.query.sample.reactants or chances.max(initial=0) <= _MOST_ON_TRUST:
        return chances
    leader = int(chances.argmax())
    formula = finalists[leader].totals[FORMULA]
    isomers = [at for at, rival in enumerate(finalists) if at != leader and rival.totals[FORMULA] == formula]
    if not isomers:
        return chances
    sources = [*pool.evidence, *map(contrast_of, pool.evidence)]
    features = with_contrasts(list(map(shortlist.features, finalists)))
    by_spectra = [log_odds(weights, {source: rival[source] for source in sources}) for rival in features]
    closest = max(isomers, key=by_spectra.__getitem__)
    most = max(_MOST_ON_TRUST, float(expit(by_spectra[leader] - by_spectra[closest])))
    excess, doubted = max(chances[leader] - most, 0), chances.copy()
    doubted[leader] -= excess
    doubted[closest] += excess
    return doubted
