import json
import pickle

import pytest

from dmmt.files.errors import UserError
from dmmt.score.queries import query_from
from dmmt.spectra.readers import read_spectrum
from tests.helpers import SHARED, needs_data, read_csv
from tests.identify.examples import (
    ACID,
    ACID_MS,
    ACID_NMR,
    AZIDE_AND_ALKYNE,
    ESTER,
    ESTER_C13,
    ESTER_MS,
    ESTER_NMR,
    REACTANTS,
    TRIAZOLE,
    TRIAZOLE_NMR,
    listed,
    typed,
)
from tests.spectra.made_up import ETHYL_BENZOATE, proton_trace, write_andi, write_columns

TRIETHYLAMINE_NMR = "2.53 (q, J = 7.2 Hz, 6H), 1.03 (t, J = 7.2 Hz, 9H)"


@pytest.mark.parametrize(
    ("given", "smiles", "role"),
    [
        ({"nmr": ESTER_NMR}, ESTER, "product"),
        ({"nmr": ACID_NMR}, ACID, "starting material"),
        ({"c13": ESTER_C13}, ESTER, "product"),
        ({"ms": typed(ESTER_MS)}, ESTER, "product"),
        ({"ms": "151 [M+H]+"}, ESTER, "product"),
        ({"ms": "121 [M-H]-"}, ACID, "starting material"),
        ({"nmr": ESTER_NMR, "candidates": "C(=O)(OCC)c1ccccc1"}, ESTER, "candidate"),
        ({"nmr": TRIETHYLAMINE_NMR, "reagents": "CCN(CC)CC"}, "CCN(CC)CC", "reagent"),
        ({"nmr": ESTER_NMR, "reactants": ACID}, ESTER, "product"),
        ({"nmr": ESTER_NMR, "formula": "C9H10O2"}, ESTER, "product"),
        ({"nmr": ESTER_NMR, "reactants": "", "candidates": [ESTER]}, ESTER, "candidate"),
        ({"nmr": read_spectrum(ESTER_NMR), "reactants": [ACID, "CCO"]}, ESTER, "product"),
    ],
)
def test_the_spectra_decide(ask, given, smiles, role):
    best = ask(**{"reactants": REACTANTS} | given).candidates[0]
    assert (best.smiles, best.role) == (smiles, role)
    # With its OH exchanged, the acid's list is nearly that of its chloride or its anhydride.
    assert best.probability > (0.4 if given == {"nmr": ACID_NMR} else 0.5) and best.evidence_for


def test_an_azide_and_an_alkyne_give_the_triazole(ask):
    best = ask(AZIDE_AND_ALKYNE, nmr=TRIAZOLE_NMR, ms="236.1 [M+H]+").candidates[0]
    assert best.smiles == TRIAZOLE and best.probability > 0.5


def test_a_wrong_candidate_is_argued_against(ask):
    answer = ask(REACTANTS, nmr=ESTER_NMR, candidates="COC(=O)c1ccccc1")
    (guess,) = (ranked for ranked in answer.candidates if ranked.role == "candidate")
    assert guess.probability < 0.01 and "not explained" in " ".join(guess.evidence_against)


def test_a_candidate_of_another_formula_is_listed_and_ruled_out(ask):
    guess = ask(REACTANTS, nmr=ESTER_NMR, formula="C9H10O2", candidates="COC(=O)c1ccccc1").candidates[-1]
    assert guess.probability == 0 and "its formula is C8H8O2, and not C9H10O2" in guess.evidence_against


def test_a_stranger_is_none_of_these(ask):
    strange = "9.4 (s, 1H), 6.1 (dd, 5H), 5.4 (t, 7H), 3.1 (sept, 4H), 0.4 (d, 11H)"
    assert ask(REACTANTS, nmr=strange).none_probability > 0.8


def test_spectra_of_two_compounds_contradict(ask):
    assert "contradict" in " ".join(ask(REACTANTS, nmr=ESTER_NMR, ms=typed(ACID_MS)).notes)
    assert not ask(REACTANTS, nmr=ESTER_NMR, ms=typed(ESTER_MS)).notes


def test_a_metal_complex_is_outside_what_is_known(ask):
    assert "compounds of Fe" in " ".join(ask("O=C(O)c1ccccc1[Fe].CCO", nmr=ESTER_NMR).notes)


def test_the_drawing_changes_no_probability_and_is_shown_as_given(ask):
    nmr = "3.94 (3H, s), 4.25 (3H, s), 7.65-7.72 (2H, m), 7.92 (1H, s), 8.47 (1H, d, J = 1.2 Hz)"
    drawings = "COC(=O)c1ccc2cn[nH]c2c1", "COC(=O)c1ccc2c[nH]nc2c1"
    first, second = ask([drawings[0], "CI"], nmr=nmr), ask(["IC", drawings[1]], nmr=nmr)
    assert [ranked.probability for ranked in first.candidates] == [ranked.probability for ranked in second.candidates]
    assert (set(listed(first)) - set(listed(second)), set(listed(second)) - set(listed(first))) == tuple(
        {drawn} for drawn in drawings
    )


def test_a_pure_sample_that_the_network_explains_is_not_searched_further(identifier):
    shortlist = identifier.shortlist(query_from({"reactants": REACTANTS, "nmr": ESTER_NMR}))
    origins = {origin for proposal in shortlist.pool.proposals.values() for origin in proposal.origins}
    assert shortlist.is_settled and origins.isdisjoint({"recombination", "edits", "repair"})


def test_an_answer_is_plain_data_with_one_form(ask, cli, tmp_path):
    answer = ask(REACTANTS, nmr=ESTER_NMR, c13=ESTER_C13, illustrated=True)
    plain = json.loads(json.dumps(answer.to_dict()))
    assert b"torch" not in pickle.dumps(answer) and b"numpy" not in pickle.dumps(answer)
    best, (protons, carbons) = plain["candidates"][0], plain["candidates"][0]["panels"]
    assert (best["formula"], best["exact_mass"]) == ("C9H10O2", pytest.approx(150.0681, abs=1e-4))
    assert dict(zip(protons["measured"]["x"], protons["measured"]["atoms"], strict=True))[8.05] == [6, 10]
    assert dict(zip(carbons["measured"]["x"], carbons["measured"]["atoms"], strict=True))[166.6] == [3]
    assert ESTER in str(answer).splitlines()[1] and "<img" in answer._repr_html_()
    printed = cli("identify", "--reactants", REACTANTS, "--nmr", ESTER_NMR, "--c13", ESTER_C13)
    assert printed.keys() == plain.keys() and printed["candidates"][0]["evidence_for"] == best["evidence_for"]
    assert printed["candidates"][0]["probability"] == pytest.approx(best["probability"], abs=1e-3)
    assert answer[0].prediction.candidates[0].probability == best["probability"]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"nmr": read_spectrum(ESTER_C13)}, "given as 1H NMR"),
        ({"raman": "1"}, "not an option"),
        ({"ir": 3}, "the data"),
    ],
)
def test_mistakes_in_python_are_named(ask, given, cause):
    with pytest.raises(UserError, match=cause):
        ask(REACTANTS, **given)


def test_a_trace_of_a_mixture_names_both_with_their_ratio(ask, tmp_path):
    alcohol, acetate = [(7.35, 5), (4.68, 2), (1.8, 1)], [(7.35, 5), (5.11, 2), (2.10, 3)]
    signals = [(shift, share * count, 0) for part, share in ((alcohol, 0.35), (acetate, 0.65)) for shift, count in part]
    answer = ask("OCc1ccccc1.CC(=O)Cl", nmr=write_columns(tmp_path / "crude.csv", *proton_trace(signals)))
    shares = {component.smiles: component.share for component in answer.mixture}
    assert shares == pytest.approx({"CC(=O)OCc1ccccc1": 0.65, "OCc1ccccc1": 0.35}, abs=0.05)
    assert listed(answer)[:2] == list(shares) and answer.conversion == pytest.approx(0.65, abs=0.05)


def test_each_peak_of_a_run_is_answered(cli, tmp_path):
    scaled = {mz: 3 * height for mz, height in ESTER_MS.items()}
    run = write_andi(tmp_path / "run.cdf", {2.0: scaled, 4.0: ACID_MS})
    peaks = cli("identify", "--reactants", REACTANTS, "--ms", run)["peaks"]
    assert [(peak["title"], peak["candidates"][0]["smiles"]) for peak in peaks] == [
        ("2.00 min", ESTER),
        ("4.00 min", ACID),
    ]
    assert cli("identify", "--reactants", REACTANTS, "--ms", run, "--rt", 4)["candidates"][0]["smiles"] == ACID


def test_the_report_stands_alone_in_a_browser(cli, browser, tmp_path):
    trace = write_columns(tmp_path / "h.csv", *proton_trace(ETHYL_BENZOATE))
    library = tmp_path / "m.msp"
    records = (
        f"Name: <script>alert({n})</script>\n" + "\n".join(f"{mz} {y}" for mz, y in peaks.items())
        for n, peaks in enumerate((ESTER_MS, ACID_MS))
    )
    library.write_text("\n\n".join(records))
    spectra = ["--nmr", trace, "--c13", ESTER_C13, "--ms", library]
    result = cli("identify", "--reactants", REACTANTS, *spectra, "--report", tmp_path / "r.html")
    page = browser(tmp_path / "r.html")
    assert result["candidates"][0]["smiles"] == page.find_element("css selector", "article code").text == ESTER
    assert page.find_element("css selector", "h2").text == "<script>alert(0)</script>"
    assert len(page.find_elements("css selector", "script")) == 1  # our own
    assert "h.csv, m.msp" in page.find_element("id", "record").text
    assert page.find_element("css selector", "details[open] .spectrum svg line").rect["height"] > 0
    shown = page.find_element("css selector", "details[open]").text
    assert "13C NMR, ppm" in shown
    assert "13C NMR (CDCl3) δ 166.6, 132.8, 130.5, 129.5, 128.3, 60.9, 14.3." in shown


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--reactants", "C1CC"], "not a valid SMILES"),
        (["--reactants", ACID, "--ir", ESTER_NMR], "given as IR"),
        (["--reactants", ACID, "--candidate", "C[Sn](C)(C)C"], "Sn"),
        (["--nmr", ESTER_NMR], "give the reactants, or a candidate"),
        (["--reactants", ACID, "--solvent", "tea"], "not one of"),
    ],
)
def test_mistakes_are_named(cli, words, cause):
    assert cause in cli("identify", *words, code=1)["error"]


def test_verify_in_bulk_and_never_on_our_own_simulations(cli, shards, tmp_path):
    rows = [f'{REACTANTS},{ESTER},"{ESTER_NMR}",', f"{REACTANTS},{ACID},,123 [M+H]+", f"{REACTANTS},{ACID},nowhere.dx,"]
    (tmp_path / "t.csv").write_text("\n".join(["reactants,target,nmr,ms", *rows]))
    result = cli("score", tmp_path / "t.csv", "--verify", "--out", tmp_path / "o.csv")
    written = read_csv(tmp_path / "o.csv")
    assert (result["top1"], result["spectra"]) == (pytest.approx(2 / 3), ["measured"])
    assert [row["role_1"] for row in written] == ["product", "starting material", ""] and "line 4" in written[2][
        "error"
    ]
    assert (
        "agree with itself"
        in cli("score", shards, "--verify", "--limit", 3, "--out", tmp_path / "s.csv", code=1)["error"]
    )


@needs_data
@pytest.mark.parametrize(
    ("folder", "reactants", "product"),
    [("tert-butyl_bromide", "CC(C)(C)O.Br", "CC(C)(C)Br"), ("propylamine", "CCC#N", "CCCN")],
)
def test_instrument_files_of_one_compound(ask, folder, reactants, product):
    files = {
        kind: SHARED / "data/spectra/teaching" / folder / f"{name}.jdx"
        for kind, name in (("ir", "ir"), ("nmr", "h1"), ("ms", "ms"))
    }
    best = ask(reactants, **files).candidates[0]
    assert best.smiles == product and best.probability > 0.5


BIARYL = "COc1ccc(-c2ccc(C(C)=O)cc2)cc1"
SUZUKI = "CC(=O)c1ccc(Br)cc1.COc1ccc(B(O)O)cc1"
BIARYL_NMR = "1H NMR (CDCl3) δ 8.01 (d, J = 8.4 Hz, 2H), 7.64 (d, J = 8.4 Hz, 2H), 7.58 (d, J = 8.8 Hz, 2H), "
BIARYL_NMR += "7.00 (d, J = 8.8 Hz, 2H), 3.86 (s, 3H), 2.63 (s, 3H)"


def test_solvents_in_a_typed_list_are_named_and_left_out(ask):
    solvents = "7.26 (s, 1H), 4.12 (q, J = 7.1 Hz, 1H), 2.05 (s, 1H), 1.56 (s, 2H), 1.26 (t, J = 7.1 Hz, 2H)"
    answer = ask(SUZUKI, nmr=f"{BIARYL_NMR}, {solvents}")
    assert answer.candidates[0].smiles == BIARYL and answer.candidates[0].probability > 0.8
    assert answer.notes == ["Left out of the 1H spectrum: water, the solvent, ethyl acetate."]
    assert listed(ask("CC(=O)O.CCO", nmr="4.12 (q, 2H), 2.05 (s, 3H), 1.26 (t, 3H)"))[0] == "CCOC(C)=O"


def test_rotamers_are_not_a_conversion(ask):
    nmr = "4.32 (dd, J = 8.6, 3.4 Hz, 0.4H), 4.22 (dd, J = 8.5, 4.2 Hz, 0.6H), 3.72 (s, 3H), 3.60-3.34 (m, 2H), "
    nmr += "2.28-2.13 (m, 1H), 2.02-1.81 (m, 3H), 1.46 (s, 3.6H), 1.41 (s, 5.4H)"
    answer = ask("CC(C)(C)OC(=O)N1CCCC1C(=O)O.CI", nmr=nmr)
    assert listed(answer)[0] == "COC(=O)C1CCCN1C(=O)OC(C)(C)C" and not answer.mixture
    assert "rotamers or stereoisomers, 60:40" in " ".join(answer.notes)


def test_a_wrong_mass_makes_no_mixture(ask):
    answer = ask(SUZUKI, nmr=BIARYL_NMR, ms="301.1 [M+H]+")
    assert not answer.mixture and "is absent" in " ".join(
        answer.candidates[listed(answer).index(BIARYL)].evidence_against
    )


def test_neither_nitrogen_of_an_indazole_is_taken_for_granted(ask):
    answer = ask("COC(=O)c1ccc2cn[nH]c2c1.CI", ms="191.1 [M+H]+")
    assert set(listed(answer)[:2]) == {"COC(=O)c1ccc2cnn(C)c2c1", "COC(=O)c1ccc2cn(C)nc2c1"}
    assert answer.candidates[1].probability > 0.1


def test_a_z_alkene_does_not_confirm_an_e_candidate(ask):
    nmr = "7.60-7.56 (m, 2H), 7.38-7.30 (m, 3H), 6.95 (d, J = 12.6 Hz, 1H), 5.95 (d, J = 12.6 Hz, 1H), 3.70 (s, 3H)"
    found, *_, guess = ask(candidates="COC(=O)/C=C/c1ccccc1", nmr=nmr, only=["isomers"]).candidates
    assert (found.smiles, found.geometry, found.role) == ("COC(=O)C=Cc1ccccc1", "Z", "product")
    assert (guess.smiles, guess.probability, guess.role) == ("COC(=O)/C=C/c1ccccc1", 0, "candidate")
    assert ask(candidates="COC(=O)/C=C\\c1ccccc1", nmr=nmr, only=[]).candidates[0].role == "candidate"


def test_assignments_number_the_atoms_of_the_users_drawing(ask):
    nmr = "12.9 (br s, 1H), 7.36 (dd, J = 9.1, 6.9 Hz, 1H), 6.41 (d, J = 9.1 Hz, 1H), "
    nmr += "6.06 (d, J = 6.9 Hz, 1H), 2.36 (s, 3H)"
    best = ask(candidates="Cc1cccc(O)n1", nmr=nmr, only=[], illustrated=True).candidates[0]
    assert best.smiles == "Cc1cccc(O)n1"  # it is weighed as the pyridone
    assert {row.found_ppm: row.atoms for row in best.assignments} == {
        12.9: [7],
        7.36: [3],
        6.41: [4],
        6.06: [2],
        2.36: [0],
    }


def test_the_users_word_alone_does_not_exclude_an_isomer(ask):
    nmr = "7.30-7.10 (m, 4H), 4.13 (q, J = 7.1 Hz, 2H), 2.93 (t, J = 7.7 Hz, 2H), 2.61 (t, J = 7.7 Hz, 2H), "
    nmr += "1.24 (t, J = 7.1 Hz, 3H)"
    answer = ask(candidates="CCOC(=O)CCc1cccc(Cl)c1", nmr=nmr)
    assert answer.candidates[0].probability == pytest.approx(0.85)
    assert ask(candidates=ESTER, nmr=ESTER_NMR).candidates[0].probability > 0.9  # it has no such isomer
