"""Yields from a 1H spectrum that holds a known amount of an internal standard."""

from dataclasses import dataclass, replace

import numpy as np

from dmmt.chem.standard import standard_form
from dmmt.files.errors import UserError
from dmmt.identify.answer import Answer
from dmmt.identify.decomposition import Decomposer, protons_of
from dmmt.identify.evidence.nmr import ProtonEvidence
from dmmt.identify.evidence.proton_matching import Signals
from dmmt.identify.pool import Pool
from dmmt.score.queries import Query

_NEAR_PPM = 0.4
_FAINTEST_SHARE = 0.005  # of the whole integral; a nearer line that is fainter is an impurity's
_SAME_AMOUNT = 1.12  # the ratio up to which two of the standard's signals agree, and so are free of other protons
_NAMED = 0.5  # the probability from which a pure sample's leading structure gets a yield


@dataclass
class Referenced:
    """A sample whose internal standard has been found, and taken out of its 1H spectrum."""

    query: Query
    one_equivalent: float  # the integral of one proton of a product that is made in full yield
    shifts_ppm: list[float]  # of the signals that gave it


def _signals_in(pool: Pool) -> Signals:
    evidence = pool.evidence.get("nmr")
    if not isinstance(evidence, ProtonEvidence) or evidence.signals.has_no_count.any():
        raise UserError("an internal standard needs a 1H spectrum with an integral for every signal")
    return evidence.signals


def without_standard(query: Query, pool: Pool) -> Referenced:
    """Each of its sets of C-H protons takes the signal that suits it best. Overlap can only make one too large."""
    signals, standard = _signals_in(pool), query.internal_standard
    assert standard
    simulated = pool.simulated([standard.smiles], kinds=["nmr"])
    if not simulated or not protons_of(simulated[0]).on_carbon.any():
        raise UserError(f"{standard.smiles} cannot be an internal standard: none of its C-H protons can be simulated")
    sets = protons_of(simulated[0])
    on_carbon = sets.on_carbon
    is_sizeable = signals.integrals > _FAINTEST_SHARE * signals.integrals.sum()
    costs = np.where((signals.distances_ppm(sets) < _NEAR_PPM) & is_sizeable, signals.summed_costs(sets), np.inf)
    for ppm in sets.shift_ppm[on_carbon & np.isinf(costs).all(1)]:
        raise UserError(f"the 1H spectrum has no signal near {ppm:.2f} ppm for the internal standard {standard.smiles}")
    protons = np.bincount(costs[on_carbon].argmin(1), sets.count[on_carbon], len(signals.integrals))
    taken = np.flatnonzero(protons)
    amounts = signals.integrals[taken] / protons[taken]
    free = taken[amounts <= _SAME_AMOUNT * amounts.min()]
    amount = float(signals.integrals[free].sum() / protons[free].sum())
    left = signals.integrals - amount * protons
    left[free] = 0
    if not left.any():
        raise UserError("the 1H spectrum shows nothing but the internal standard")
    rest = replace(signals.with_integrals(left), are_proportions=True)
    shifts_ppm = signals.shift_ppm[free][::-1].tolist()
    query = replace(query, internal_standard=None, notes=(*query.notes, *pool.evidence["nmr"].notes))
    return Referenced(query.with_spectrum(rest), amount / standard.equivalents, shifts_ppm)


def add_nmr_yields(answer: Answer, pool: Pool, referenced: Referenced) -> None:
    """Of the mixture's parts, or of the one structure. For a starting material, it is what is left."""
    shares = {part.smiles: part.share for part in answer.mixture}
    shares = shares or {ranked.smiles: 1.0 for ranked in answer.candidates[:1] if ranked.probability >= _NAMED}
    if not shares:
        answer.notes.append("There is no NMR yield, since no structure is likely enough.")
        return
    decomposer = Decomposer(_signals_in(pool))
    forms = [standard_form(smiles, stereo=True).smiles for smiles in shares]
    ingredients = [decomposer.ingredient(molecule) for molecule in pool.simulated(forms, kinds=["nmr"])]
    moles = decomposer.in_ratio(ingredients, list(shares.values())).amounts.sum() / referenced.one_equivalent
    answer.nmr_yields = {smiles: float(share * moles) for smiles, share in shares.items()}
    signals = " and ".join(f"{ppm:.2f}" for ppm in referenced.shifts_ppm)
    answer.notes.append(f"The internal standard was measured at {signals} ppm: check that nothing else lies there.")
