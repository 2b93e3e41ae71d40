"""The network's opinion of a product before it has seen any spectrum."""

from dataclasses import replace

import pytest

from dmmt.identify.weighing import contrast_of
from dmmt.score.queries import query_from
from tests.identify.examples import ACID, ESTER, ESTER_C13, ESTER_NMR, REACTANTS

METHYL_ESTER = "COC(=O)c1ccccc1"


def finalists(identifier, **cells):
    shortlist = identifier.shortlist(query_from(cells))
    return shortlist, {finalist.smiles: finalist for finalist in shortlist.finalists}


def test_it_follows_the_reactants_and_not_the_spectra(identifier):
    def ester(reactants, **spectra):
        return finalists(identifier, reactants=reactants, **spectra)[1][ESTER]

    by_protons, by_carbons = ester(REACTANTS, nmr=ESTER_NMR), ester(REACTANTS, c13=ESTER_C13)
    assert by_protons.blind_log_probability == pytest.approx(by_carbons.blind_log_probability, abs=1e-3)
    assert ester(f"{ACID}.CO", nmr=ESTER_NMR).blind_log_probability < by_protons.blind_log_probability - 2


def test_it_counts_against_an_unexpected_product_but_not_against_the_users_molecules(identifier):
    shortlist, _ = finalists(identifier, reactants=f"{ACID}.CO", candidates=METHYL_ESTER, nmr=ESTER_NMR)
    weights = identifier.calibration.weights
    unweighed = {"blind_surprise": 0, "first_blind_surprise": 0}
    without = weights | {source: weights[source] | unweighed for source in ("chemistry", contrast_of("chemistry"))}
    smiles = [finalist.smiles for finalist in shortlist.finalists]
    losses = {
        molecule: before - after
        for molecule, before, after in zip(
            smiles, shortlist.log_odds(without), shortlist.log_odds(weights), strict=True
        )
    }
    assert losses[ACID] == pytest.approx(losses[METHYL_ESTER])
    assert losses[ESTER] > losses[ACID] + 0.5


def test_a_spent_reagent_is_not_held_to_it(identifier):
    reagents, oxide = "c1ccc(P(c2ccccc2)c2ccccc2)cc1", "O=P(c1ccccc1)(c1ccccc1)c1ccccc1"
    pool = finalists(identifier, reactants=REACTANTS, reagents=reagents, nmr="7.70-7.40 (m, 15H)")[0].pool
    assert replace(pool.proposals[oxide], blind_log_probability=-40).credited_blind_log_probability == -5


def test_an_azoles_other_isomer_is_credited_from_the_usual_ones(identifier):
    cells = {
        "reactants": "c1ccc2[nH]ncc2c1.CI",
        "nmr": "7.98 (s, 1H), 7.72 (d, 1H), 7.4 (m, 2H), 7.14 (m, 1H), 4.07 (s, 3H)",
    }
    rival = next(finalist for finalist in finalists(identifier, **cells)[1].values() if finalist.usual_isomer)
    usual = replace(rival.usual_isomer, blind_log_probability=-7)
    assert replace(rival, usual_isomer=usual, blind_log_probability=-40).credited_blind_log_probability == -8
