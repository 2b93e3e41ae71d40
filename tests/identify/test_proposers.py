"""Each proposer, with a case that it alone solves here. The others are switched off, so no network can hide a fault."""

from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dmmt.chem.molecules import canonical, formula_of
from dmmt.identify.pool import Pool, standard_forms, totals_of
from dmmt.identify.proposers import PROPOSERS
from dmmt.identify.proposers.formula import with_formula
from dmmt.identify.proposers.isomers import moved_along_chains
from dmmt.identify.proposers.pieces import Cutter, hydrogen_piece
from dmmt.identify.proposers.repair import repaired
from dmmt.identify.proposers.silent_groups import with_other_silent_groups
from dmmt.identify.search import search
from dmmt.identify.settings import SearchSettings
from dmmt.score.queries import query_from
from dmmt.smiles.grammar import parse_formula
from tests.identify.examples import (
    ACID,
    AZIDE_AND_ALKYNE,
    ESTER,
    ESTER_MS,
    ESTER_NMR,
    REACTANTS,
    TRIAZOLE,
    TRIAZOLE_NMR,
    listed,
    typed,
)

MOLECULES = [ESTER, "Cc1ccc2[nH]ccc2c1", "O=C1CCC(Br)C(=O)N1", "CC(=O)Oc1ccc(OC(C)=O)cc1", "C#CC[Si](C)(C)C", "CC1CO1"]
CASES = {
    "network": ("network", ESTER, {"reactants": REACTANTS, "nmr": ESTER_NMR}),
    "other views": ("other views", ESTER, {"reactants": REACTANTS, "nmr": ESTER_NMR}),
    "a cycloaddition": ("transformations", TRIAZOLE, {"reactants": AZIDE_AND_ALKYNE, "nmr": TRIAZOLE_NMR}),
    "two steps in one pot": (
        "transformations",
        "O=C(c1ccccc1)N1CCNCC1",
        {
            "reactants": "O=C(Cl)c1ccccc1.CC(C)(C)OC(=O)N1CCNCC1",
            "reagents": "Cl",
            "nmr": "7.45-7.35 (m, 5H), 3.75 (br s, 2H), 3.40 (br s, 2H), 3.00-2.75 (m, 4H), 1.80 (br s, 1H)",
        },
    ),
    "an oxidation": (
        "edits",
        "CS(=O)c1ccc(Br)cc1",
        {"reactants": "CSc1ccc(Br)cc1", "nmr": "7.67 (d, J = 8.5 Hz, 2H), 7.52 (d, J = 8.5 Hz, 2H), 2.72 (s, 3H)"},
    ),
    "a spent reagent": (
        "by-products",
        "O=P(c1ccccc1)(c1ccccc1)c1ccccc1",
        {
            "reactants": REACTANTS,
            "reagents": "c1ccc(P(c2ccccc2)c2ccccc2)cc1",
            "ms": "279.1 [M+H]+",
            "nmr": "7.70-7.64 (m, 6H), 7.57-7.52 (m, 3H), 7.49-7.43 (m, 6H)",
        },
    ),
    "an unlisted alcohol": ("recombination", ESTER, {"reactants": ACID, "nmr": ESTER_NMR}),
    "a reactant used twice": (
        "recombination",
        "COc1ccc(-c2ccc(OC)cc2)cc1",
        {
            "reactants": "COc1ccc(B(O)O)cc1",
            "nmr": "7.48 (d, J = 8.8 Hz, 4H), 6.96 (d, J = 8.8 Hz, 4H), 3.84 (s, 6H)",
            "c13": "158.7, 133.5, 127.7, 114.2, 55.3",
        },
    ),
    "two halves joined by a double bond": (
        "recombination",
        "c1ccc(N=Nc2ccccc2)cc1",
        {"reactants": "O=Nc1ccccc1", "c13": "152.7, 131.0, 129.1, 122.8", "formula": "C12H10N2"},
    ),
    "every acidic site silylated": (
        "recombination",
        "C[Si](C)(C)C#CCO[Si](C)(C)C",
        {"reactants": "C#CCO", "nmr": "4.28 (s, 2H), 0.17 (s, 9H), 0.15 (s, 9H)", "formula": "C9H20OSi2"},
    ),
    "a ring that only a textbook pattern gives": (
        "transformations",
        "O=c1onc(-c2ccccc2)o1",
        {"reactants": "O=C(NO)c1ccccc1", "c13": "163.5, 153.8, 133.8, 129.4, 126.6, 120.1"},
    ),
    "another halogen": (
        "silent groups",
        "ICCCc1ccccc1",
        {
            "reactants": "OCCCc1ccccc1",
            "candidates": "ClCCCc1ccccc1",
            "c13": "140.4, 128.6, 128.5, 126.2, 36.2, 34.9, 6.4",
        },
    ),
    "the other end of an allyl group": (
        "isomers",
        "COCC=Cc1ccccc1",
        {
            "reactants": "ClC(C=C)c1ccccc1",
            "candidates": "COC(C=C)c1ccccc1",
            "c13": "136.7, 132.4, 128.5, 127.6, 126.5, 125.9, 73.1, 58.0",
        },
    ),
    "two groups across a double bond": (
        "recombination",
        "COC(CBr)c1ccccc1",
        {"reactants": "C=Cc1ccccc1", "c13": "139.0, 128.7, 128.5, 126.7, 83.4, 57.2, 36.3", "formula": "C9H11BrO"},
    ),
    "a group replaced at unlike sites": (
        "recombination",
        "CC(Cl)CCCl",
        {
            "reactants": "CC(O)CCO",
            "nmr": "4.26 (m, 1H), 3.78-3.62 (m, 2H), 2.15-2.05 (m, 2H), 1.56 (d, J = 6.6 Hz, 3H)",
            "formula": "C4H8Cl2",
        },
    ),
    "a carbonyl group between two nucleophiles": (
        "edits",
        "O=C1NC(Cc2ccccc2)CO1",
        {"reactants": "NC(CO)Cc1ccccc1", "c13": "159.6, 135.9, 129.0, 128.9, 127.2, 69.5, 53.7, 41.3"},
    ),
    "a carbene added": (
        "edits",
        "FC1(F)CC1c1ccccc1",
        {"reactants": "C=Cc1ccccc1", "c13": "133.7, 128.5, 128.0, 127.1, 112.6, 27.2, 17.0", "formula": "C9H8F2"},
    ),
    "a ring closed onto an alkene": (
        "repair",
        "CC1Cc2ccccc2O1",
        {
            "reactants": "",
            "candidates": "C=CCc1ccccc1O",
            "nmr": "7.15 (d, J = 7.3 Hz, 1H), 7.10 (t, J = 7.7 Hz, 1H), 6.82 (t, J = 7.4 Hz, 1H), "
            "6.75 (d, J = 8.0 Hz, 1H), 4.95-4.87 (m, 1H), 3.30 (dd, J = 15.4, 8.8 Hz, 1H), "
            "2.81 (dd, J = 15.4, 7.7 Hz, 1H), 1.46 (d, J = 6.2 Hz, 3H)",
            "c13": "159.5, 128.0, 127.0, 125.0, 120.2, 109.3, 79.5, 37.1, 21.8",
        },
    ),
    "the other end of an ambident anion": (
        "isomers",
        "c1ccc(COc2ccccn2)cc1",
        {
            "reactants": "O=c1cccc[nH]1.BrCc1ccccc1",
            "candidates": "O=c1ccccn1Cc1ccccc1",
            "c13": "163.6, 146.8, 138.6, 137.4, 128.4, 127.9, 127.8, 116.9, 111.3, 67.5",
        },
    ),
    "two groups added the other way round": (
        "isomers",
        "COC(CBr)c1ccccc1",
        {
            "reactants": "C=Cc1ccccc1",
            "candidates": "COCC(Br)c1ccccc1",
            "c13": "139.0, 128.7, 128.5, 126.7, 83.4, 57.2, 36.3",
        },
    ),
    "another place on a ring": (
        "isomers",
        "COc1ccc(C(C)=O)cc1",
        {
            "reactants": "",
            "candidates": "COc1cccc(C(C)=O)c1",
            "nmr": "7.94 (d, J = 8.9 Hz, 2H), 6.93 (d, J = 8.9 Hz, 2H), 3.87 (s, 3H), 2.56 (s, 3H)",
        },
    ),
}


@pytest.mark.parametrize(("proposer", "product", "asked"), CASES.values(), ids=CASES)
def test_a_proposer_finds_what_is_missed_without_it(ask, proposer, product, asked):
    best = ask(only=[proposer], **asked).candidates[0]
    assert (best.smiles, best.proposed_by) == (product, [proposer])
    assert product not in listed(ask(only=[], **asked))


def test_a_radical_is_proposed_only_beside_another(identifier):
    def added(reactants):
        return Pool(query_from({"reactants": reactants}), identifier.tools, identifier.settings).add([radical], "edits")

    radical = "CC1(C)CC(O)CC(C)(C)N1[O]"
    assert not added("CC1(C)CC(=O)CC(C)(C)N1") and added("CC1(C)CC(=O)CC(C)(C)N1[O]")


@pytest.mark.parametrize(
    ("drawn", "new_bond", "rival"),
    [
        ("CC(c1ccccc1)CCC#N", [1, 2], "N#CCCCCc1ccccc1"),
        ("CC(=O)C(C)C(=O)OC", [3, 4], "COC(=O)C=C(C)OC"),
        ("C[Si](C)(C)CC(C)O", [1, 4], "CC(C)O[Si](C)(C)C"),
    ],
)
def test_a_new_group_is_tried_further_along_its_chain(drawn, new_bond, rival):
    assert rival in standard_forms(moved_along_chains(drawn, new_bond), ())
    assert not list(moved_along_chains(drawn, []))


@pytest.mark.parametrize(
    ("leader", "nmr", "rival"),
    [
        ("C[SiH](C)c1ccccc1", "7.6 (m, 2H), 7.4 (m, 3H), 0.40 (s, 6H)", "C[Si](C)(O)c1ccccc1"),
        (
            "Cc1ccc(N=Nc2ccc(C)cc2)cc1",
            "8.1 (m, 4H), 7.3 (m, 4H), 2.42 (s, 6H)",
            "Cc1ccc(N=[N+]([O-])c2ccc(C)cc2)cc1",
        ),
    ],
)
def test_an_oxidation_level_that_1h_hardly_shows_is_always_tried(identifier, leader, nmr, rival):
    query = query_from({"candidates": leader, "nmr": nmr})
    only_isomers = SearchSettings(without=frozenset(PROPOSERS) - {"isomers"})
    assert rival in search(Pool(query, identifier.tools, only_isomers)).pool.proposals


def test_only_groups_without_protons_are_exchanged_and_only_where_asked():
    def made(near):
        return set(standard_forms(with_other_silent_groups("FC(F)(F)CCc1ccc(Br)cc1", near), ()))

    assert {"N#CCCc1ccc(Br)cc1", "FC(F)(F)C(Cl)Cc1ccc(Br)cc1"} <= made([4])
    assert all("Cc1ccc(Br)cc1" in smiles or "Brc1ccc(C" in smiles for smiles in made([4]))
    assert not made([])


@pytest.mark.parametrize("wrong", ["CCc1ccccc1", "CC[Se]c1ccccc1"])
def test_repair_tries_sulfur(wrong):
    assert "CCSc1ccccc1" in standard_forms(repaired(wrong, [1, 2]), ())


@pytest.mark.parametrize(
    ("spectra", "tried"),
    [
        ({"ms": typed(ESTER_MS)}, [ESTER, "CCCOC(=O)c1ccccc1"]),
        ({"ms": typed(ESTER_MS), "nmr": ESTER_NMR}, [ESTER]),
        ({"ms": "151.1 [M+H]+"}, [ESTER]),
    ],
)
def test_a_heavier_molecule_is_tried_last_where_its_ion_may_not_have_survived(identifier, spectra, tried):
    pool = Pool(query_from({"reactants": REACTANTS, **spectra}), identifier.tools, identifier.settings)
    assert list(pool.fitting(["CCCOC(=O)c1ccccc1", ACID, ESTER])) == tried


def test_every_proposer_has_a_case():
    assert {proposer for proposer, _, _ in CASES.values()} | {"formula"} == PROPOSERS.keys()


def test_with_a_formula_the_list_is_never_empty(ask):
    asked = {"nmr": ESTER_NMR, "formula": "C14H9F3N4S2"}
    assert {ranked.formula for ranked in ask(REACTANTS, only=["formula"], **asked).candidates} == {"C14H9F3N4S2"}
    assert not ask(REACTANTS, only=[], **asked).candidates


@settings(max_examples=12)
@given(st.sampled_from(MOLECULES), st.sampled_from(MOLECULES))
def test_what_is_built_for_a_formula_has_it(start, other):
    formula, chance = parse_formula(formula_of(other)), Random(0)
    built = [smiles for _ in range(4) for smiles in with_formula(start, formula, chance)]
    assert set(map(formula_of, built)) == {formula_of(other)}


@pytest.mark.parametrize("smiles", MOLECULES)
def test_pieces_add_up_to_what_is_built_from_them(identifier, smiles):
    pool = Pool(query_from({"reactants": smiles}), identifier.tools, identifier.settings)
    cutter = Cutter(pool.add([smiles], "user")[0], {}, 0, identifier.settings)
    pieces = [piece for _, piece in (*cutter.pieces(), *cutter.opened())]
    groups = [piece for piece in pieces if len(piece.sites) == 1]
    for scaffold in pieces:
        for group in (group for group in groups[:4] if group.sites[0].order == scaffold.sites[0].order == 1):
            built = canonical(scaffold.joined_to(*[group] * len(scaffold.sites))).smiles
            assert totals_of(built).tolist() == (scaffold.totals + len(scaffold.sites) * group.totals).tolist()
    halves = [
        (first, second)
        for first in groups
        for second in groups
        if first.cut and first.cut == second.cut and first is not second
    ]
    assert {canonical(first.joined_to(second)).smiles for first, second in halves} == {smiles}
    whole = [piece for piece in groups if not piece.cut and piece.sites[0].order == 1]
    assert {canonical(piece.joined_to(hydrogen_piece(0))).smiles for piece in whole} == {smiles}
