import shutil

import numpy as np
import pytest

from data_shards.demo_corpus import demo_reactions
from dmmt.yields import model
from dmmt.yields.atlas import laid_out, spanning_tree
from dmmt.yields.estimates import errors_of
from dmmt.yields.neighbours import nearest
from tests.helpers import SHARED, needs_data, read_csv, wait_for
from tests.yields.screens import HEADER, screen, true_yield, write

ROWS = screen()


def column(rows, name):
    return np.array([float(row[name]) for row in rows])


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("yields")
    return model.fit(write(folder / "train.csv", ROWS[:110]), "yield", folder / "first"), shutil.move(
        folder / "first", folder / "moved"
    )


def test_predictions_are_accurate_and_their_intervals_cover(cli, fitted, tmp_path):
    assert fitted[0]["cross_validation"]["random"]["r2"] > 0.9 and set(fitted[0]["cross_validation"]["held_out"]) == {
        "halide",
        "ligand",
    }
    cli("yields", "predict", write(tmp_path / "t.csv", ROWS[110:]), "--model", fitted[1], "--out", tmp_path / "p.csv")
    rows = read_csv(tmp_path / "p.csv")
    truth = column(rows, "yield")
    assert errors_of(column(rows, "prediction"), truth)["r2"] > 0.93
    assert 0.8 < ((column(rows, "low") <= truth) & (truth <= column(rows, "high"))).mean() < 0.99


def test_every_row_is_kept_and_new_components_are_flagged(cli, fitted, tmp_path):
    known = ["=cmd()", "CP(C)C", "Brc1ccc(C)cc1", "toluene", 80, "", ""]
    rows = [known, [*known[:4], "hot", "", ""], [*known[:2], "Ic1ccccc1", *known[3:]]]
    cli("yields", "predict", write(tmp_path / "t.csv", rows), "--model", fitted[1], "--out", tmp_path / "p.csv")
    seen, bad, new = read_csv(tmp_path / "p.csv")
    assert (seen["entry"], seen["unseen"], new["unseen"]) == ("'=cmd()", "", "halide=Ic1ccccc1")
    assert "line 3" in bad["error"] and not bad["prediction"]
    assert float(new["high"]) - float(new["low"]) > float(seen["high"]) - float(seen["low"])


def test_a_model_of_another_kind_is_refused(cli, fitted, trained, tmp_path):
    table = write(tmp_path / "t.csv", ROWS[:20])
    assert (
        "holds a yield model" in cli("score", table, "--model", fitted[1], "--out", tmp_path / "o.csv", code=1)["error"]
    )
    for words in (
        ["predict", table, "--model", trained / "best", "--out", tmp_path / "o.csv"],
        ["fit", table, "--target", "yield", "--out", trained / "best"],
    ):
        assert "holds a deduction model" in cli("yields", *words, code=1)["error"]


def test_suggestions_are_untried_and_good(cli, tmp_path):
    table, tried = write(tmp_path / "t.csv", ROWS[:70]), {tuple(map(str, row[1:5])) for row in ROWS[:70]}

    def suggested(*words):
        cli("yields", "suggest", table, "--target", "yield", "--out", tmp_path / "s.csv", "--batch", 5, *words)
        return [tuple(row[name] for name in HEADER[1:5]) for row in read_csv(tmp_path / "s.csv")]

    best = suggested()
    assert not tried & set(best) and np.mean([true_yield(*own) for own in best]) > 55
    assert all(own[2] == "DMF" and true_yield(*own) < 10 for own in suggested("--minimise", "--fix", "Solvent=DMF"))
    options = write(tmp_path / "o.csv", [["dioxane"], ["MeCN"]], ["solvent"])
    assert {own[2] for own in suggested("--options", options, "--explore", 3)} & {"dioxane", "MeCN"}


def test_a_diverse_table_gets_the_library_model(monkeypatch, tmp_path):
    monkeypatch.setattr(model, "default_method", lambda experiments: "library")
    rows = [[text, 20 + 40 * ("Br" in text) + 25 * ("F" in text)] for text in demo_reactions(1500)]
    model.fit(write(tmp_path / "t.csv", rows[:1200], ["rxn", "y"]), "y", tmp_path / "m")
    assert (
        model.predict(
            write(tmp_path / "n.csv", [*rows[1200:], ["C1C>>C", 0]], ["rxn", "y"]), tmp_path / "m", tmp_path / "p.csv"
        )["failed"]
        == 1
    )
    written = read_csv(tmp_path / "p.csv")[:-1]
    assert errors_of(column(written, "prediction"), column(written, "y"))["r2"] > 0.8


def test_neighbours_are_nearly_exact_and_the_tree_spans():
    random = np.random.default_rng(0)
    vectors = (
        random.normal(size=(30, 16))[random.integers(30, size=6000)] + 0.2 * random.normal(size=(6000, 16))
    ).astype("f4")
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    assert (
        nearest(vectors, 3)[0][:, 0] == (vectors @ vectors.T - 2 * np.eye(6000, dtype="f4")).argmax(1)
    ).mean() > 0.98
    points, parents = laid_out(spanning_tree(vectors))
    assert (parents == np.arange(6000)).sum() == 1 and parents.min() >= 0 and len(np.unique(points, axis=0)) == 6000


@pytest.mark.parametrize("colour", ["yield", "class"])
def test_the_atlas_works_in_a_browser(cli, browser, colour, tmp_path):
    from selenium.webdriver import ActionChains

    rows = [[text, len(text) % 97, f"<b>{len(text) % 3}</b>"] for text in demo_reactions(300)]
    cli(
        "yields",
        "atlas",
        write(tmp_path / "t.csv", rows, ["rxn", "yield", "class"]),
        "--colour",
        colour,
        "--out",
        tmp_path / "a.html",
    )
    page = browser(tmp_path / "a.html")
    wait_for(lambda: page.find_element("id", "count").text == "300 of 300 reactions", 20)
    ActionChains(page).move_to_element(page.find_element("id", "map")).click().perform()
    assert page.find_element("id", "text").text in [row[0] for row in rows]
    assert ("<b>1</b>" in page.find_element("id", "legend").text) == (colour == "class")
    page.find_element("id", "search").send_keys("Br")
    wait_for(lambda: page.find_element("id", "count").text.startswith(f"{sum('Br' in row[0] for row in rows)} of"), 20)


@needs_data
def test_the_benchmark_on_the_papers_splits(cli, tmp_path):
    words = [
        "--only",
        "low-data",
        "--only",
        "discovery",
        "--case",
        "5%",
        "--splits",
        1,
        "--method",
        "auto",
        "--method",
        "one-hot",
    ]
    results = cli("yields", "benchmark", SHARED / "data/yields", "--out", tmp_path, *words)["results"]
    found = {(own["method"], own["measure"]): own["mean"] for own in results}
    assert found["auto", "r2"] > found["one-hot", "r2"] > 0.3
    assert found["auto", "ideal top 10"] > found["auto", "top 10"] > 2 * found["auto", "random choice"]
