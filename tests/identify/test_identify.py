import numpy as np
import pytest

from dmmt.identify.identifier import Identifier
from dmmt.score.queries import query_from
from tests.helpers import SHARED, needs_data, read_csv
from tests.spectra.made_up import ETHYL_BENZOATE, proton_trace, write_andi, write_columns

ACID, ESTER = "O=C(O)c1ccccc1", "CCOC(=O)c1ccccc1"
REACTANTS = f"{ACID}.CCO"
ESTER_NMR = "1H NMR (400 MHz, CDCl3) δ 8.05 (d, J = 7.7 Hz, 2H), 7.55 (t, J = 7.4 Hz, 1H), 7.43 (t, J = 7.6 Hz, 2H), "
ESTER_NMR += "4.38 (q, J = 7.1 Hz, 2H), 1.39 (t, J = 7.1 Hz, 3H)"
ACID_NMR = "8.13 (d, J = 7.5 Hz, 2H), 7.62 (t, J = 7.4 Hz, 1H), 7.48 (t, J = 7.7 Hz, 2H)"  # its OH has exchanged
ESTER_MS = {150: 22, 151: 2, 122: 30, 123: 3, 106: 9, 105: 100, 78: 5, 77: 48, 76: 4, 51: 19, 50: 7, 45: 3}
ACID_MS = {122: 85, 123: 7, 106: 8, 105: 100, 94: 3, 78: 8, 77: 70, 76: 6, 74: 6, 51: 30, 50: 17, 39: 5}


def typed(peaks):
    return " ".join(f"{mz}:{height}" for mz, height in peaks.items())


@pytest.fixture(scope="module")
def ask():
    identifier = Identifier()

    def ask(**cells):
        prediction = identifier.answer(query_from({"reactants": REACTANTS} | cells)).prediction
        assert sum(own.probability for own in prediction.candidates) + prediction.none_probability == pytest.approx(1)
        return prediction

    return ask


@pytest.mark.parametrize(
    ("cells", "smiles", "role"),
    [
        ({"nmr": ESTER_NMR}, ESTER, "product"),
        ({"nmr": ACID_NMR}, ACID, "starting material"),
        ({"ms": typed(ESTER_MS)}, ESTER, "product"),
        ({"ms": "151 [M+H]+"}, ESTER, "product"),
        ({"ms": "121 [M-H]-"}, ACID, "starting material"),
        ({"nmr": ESTER_NMR, "candidates": "C(=O)(OCC)c1ccccc1"}, ESTER, "candidate"),
        (
            {"nmr": "2.53 (q, J = 7.2 Hz, 6H), 1.03 (t, J = 7.2 Hz, 9H)", "reagents": "CCN(CC)CC"},
            "CCN(CC)CC",
            "reagent",
        ),
        ({"nmr": ESTER_NMR, "reactants": ACID}, ESTER, "product"),
        ({"nmr": ESTER_NMR, "formula": "C9H10O2"}, ESTER, "product"),
    ],
)
def test_the_spectra_decide(ask, cells, smiles, role):
    best = ask(**cells).candidates[0]
    assert (best.smiles, best.role) == (smiles, role)
    assert best.probability > 0.5 and best.evidence_for


def test_a_wrong_candidate_is_argued_against(ask):
    guess = next(own for own in ask(nmr=ESTER_NMR, candidates="COC(=O)c1ccccc1").candidates if own.role == "candidate")
    assert guess.probability < 0.01 and "not explained" in " ".join(guess.evidence_against)


def test_a_stranger_is_none_of_these(ask):
    strange = "9.4 (s, 1H), 6.1 (dd, 5H), 5.4 (t, 7H), 3.1 (sept, 4H), 0.4 (d, 11H)"
    assert ask(nmr=strange).none_probability > 0.8


def test_spectra_of_two_compounds_contradict(ask):
    assert "contradict" in " ".join(ask(nmr=ESTER_NMR, ms=typed(ACID_MS)).notes)
    assert not ask(nmr=ESTER_NMR, ms=typed(ESTER_MS)).notes


def test_a_metal_complex_is_outside_what_is_known(ask):
    assert "compounds of Fe" in " ".join(ask(reactants="O=C(O)c1ccccc1[Fe].CCO", nmr=ESTER_NMR).notes)


def test_a_trace_of_a_mixture_names_both_with_their_ratio(ask, tmp_path):
    alcohol = [(7.35, 5, 0), (4.68, 2, 0), (1.8, 1, 0)]
    acetate = [(7.35, 5, 0), (5.11, 2, 0), (2.10, 3, 0)]
    signals = [(shift, 0.35 * count, 0) for shift, count, _ in alcohol] + [
        (shift, 0.65 * count, 0) for shift, count, _ in acetate
    ]
    trace = write_columns(tmp_path / "crude.csv", *proton_trace(signals))
    prediction = ask(reactants="OCc1ccccc1.CC(=O)Cl", nmr=str(trace))
    assert prediction.mixture == pytest.approx({"CC(=O)OCc1ccccc1": 0.65, "OCc1ccccc1": 0.35}, abs=0.05)
    assert [own.smiles for own in prediction.candidates[:2]] == list(prediction.mixture)


def test_each_peak_of_a_run_is_answered(cli, tmp_path):
    scaled = {mz: 3 * height for mz, height in ESTER_MS.items()}
    run = write_andi(tmp_path / "run.cdf", {2.0: scaled, 4.0: ACID_MS})
    peaks = cli("identify", "--reactants", REACTANTS, "--ms", run)["peaks"]
    assert [(own["title"], own["candidates"][0]["smiles"]) for own in peaks] == [
        ("2.00 min", ESTER),
        ("4.00 min", ACID),
    ]
    assert cli("identify", "--reactants", REACTANTS, "--ms", run, "--rt", 4)["candidates"][0]["smiles"] == ACID


def test_the_report_stands_alone_in_a_browser(cli, browser, tmp_path):
    trace = write_columns(tmp_path / "h.csv", *proton_trace(ETHYL_BENZOATE))
    library = tmp_path / "m.msp"
    records = (
        f"Name: <script>alert({n})</script>\n" + "\n".join(f"{mz} {y}" for mz, y in own.items())
        for n, own in enumerate((ESTER_MS, ACID_MS))
    )
    library.write_text("\n\n".join(records))
    result = cli("identify", "--reactants", REACTANTS, "--nmr", trace, "--ms", library, "--report", tmp_path / "r.html")
    page = browser(tmp_path / "r.html")
    assert result["candidates"][0]["smiles"] == page.find_element("css selector", "article code").text == ESTER
    assert page.find_element("css selector", "h2").text == "<script>alert(0)</script>"
    assert not page.find_elements("css selector", "script")
    assert page.find_element("css selector", "details[open] img").is_displayed()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--reactants", "C1CC"], "not a valid SMILES"),
        (["--reactants", ACID, "--ir", ESTER_NMR], "given as IR"),
        (["--reactants", ACID, "--candidate", "C[Sn](C)(C)C"], "Sn"),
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
        kind: str(SHARED / "data/spectra/teaching" / folder / f"{name}.jdx")
        for kind, name in (("ir", "ir"), ("nmr", "h1"), ("ms", "ms"))
    }
    best = ask(reactants=reactants, **files).candidates[0]
    assert best.smiles == product and np.isfinite(best.score)
