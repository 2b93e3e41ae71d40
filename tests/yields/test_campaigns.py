from collections import Counter
from contextlib import suppress
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dmmt.files.errors import UserError
from dmmt.yields import Campaign
from dmmt.yields.sheet import Sheet
from tests.helpers import read_csv
from tests.yields.screens import HALIDES, HEADER, LIGANDS, SOLVENTS, screen, true_yield, write

ROWS, FACTORS = screen(), HEADER[1:5]
UNTRIED = [[*row[:5], "", ""] for row in ROWS]
DESCRIPTORS = {"L1": (1.2, 30.5), "L2": (2.4, 41.0), "L3": (3.1, 35.2), "L4": (1.9, 47.3)}


def batch(rows, size=5, header=HEADER, target="yield", seed=0, explore=None, **space):
    return Campaign(Sheet.of(header, rows), target, **space).suggest(size, explore, seed)["suggestions"]


def conditions(lines):
    return [tuple(line[name] for name in FACTORS) for line in lines]


def test_greedy_suggestions_are_untried_and_good(cli, tmp_path):
    table, tried = write(tmp_path / "t.csv", ROWS[:70]), {tuple(map(str, row[1:5])) for row in ROWS[:70]}

    def suggested(*words):
        cli("yields", "suggest", table, "--target", "yield", "--out", tmp_path / "s.csv", "--batch", 5, *words)
        return conditions(read_csv(tmp_path / "s.csv"))

    best = suggested("--explore", 0)
    assert not tried & set(best) and np.mean([true_yield(*chosen) for chosen in best]) > 55
    worst = suggested("--minimise", "--fix", "Solvent=DMF")
    assert all(chosen[2] == "DMF" and true_yield(*chosen) < 10 for chosen in worst)
    options = write(tmp_path / "o.csv", [["dioxane"], ["MeCN"]], ["solvent"])
    assert {chosen[2] for chosen in suggested("--options", options, "--explore", 3)} & {"dioxane", "MeCN"}
    rules = ["--range", "temperature=70:130:15", "--constraint", "temperature<=105", "--forbid", "solvent=toluene"]
    assert {chosen[2:] for chosen in suggested(*rules)} <= set(product(["THF", "DMF"], ["70", "85", "100"]))


def test_a_campaign_from_nothing_finds_the_best_of_216():
    for seed in range(4):  # by chance, 20 experiments would hold one of the best two in one start of six
        rows = []
        for _ in range(4):
            rows += [["", *chosen, "", true_yield(*chosen)] for chosen in conditions(batch(rows + UNTRIED, seed=seed))]
        assert max(row[-1] for row in rows) > 85 and len({tuple(row) for row in rows}) == 20


def test_the_default_leaves_a_plateau_that_greed_stays_on():
    known = [["A", celsius, 60 + celsius % 3] for celsius in range(20, 100, 10)] + [["B", 20, 30], ["C", 20, 20]]
    table = {"rows": [*known, ["D", 25, ""]], "header": ["ligand", "temperature", "yield"], "size": 3}
    ranges = {"temperature": (20, 90, 5)}
    assert {line["ligand"] for line in batch(**table, ranges=ranges, explore=1e-6)} == {"A"}
    assert "D" in {line["ligand"] for line in batch(**table, ranges=ranges)}


def test_changes_that_each_helped_alone_are_tried_together():
    header = ["ligand", "base", "solvent", "additive", "yield"]
    rows = [["A", "A", "A", "A", 20]]
    for factor, (value, outcome) in product(range(4), [("B", 35), ("C", 10)]):
        rows.append([*(value if place == factor else "A" for place in range(4)), outcome])
    (line,) = batch(rows, size=1, header=header, explore=1e-6)
    assert [line[name] for name in header[:4]] == ["B"] * 4
    assert line["prediction"] > 40  # above anything that was measured


@pytest.mark.parametrize("zeros", [0, 12])
def test_with_nothing_to_learn_from_the_design_is_balanced(zeros):
    failed = [["", *chosen, "", 0] for chosen in conditions(batch(UNTRIED, 12))][:zeros]
    lines = batch(failed + UNTRIED, 12, seed=1)
    for name, levels in (("ligand", LIGANDS), ("halide", HALIDES), ("solvent", SOLVENTS)):
        assert Counter(line[name] for line in lines) == dict.fromkeys(levels, 12 // len(levels))
    assert not {tuple(row[1:5]) for row in failed} & set(conditions(lines)) and lines[0]["prediction"] == ""
    assert lines != batch(failed + UNTRIED, 12, seed=2)


def test_lists_side_by_side_and_ranges_make_a_space():
    rows = [["XPhos", "THF", "", ""], ["SPhos", "DMF", "", ""], ["dppf", "", "", ""], ["PPh3", "", "", ""]]
    lines = batch(rows, 8, ["ligand", "solvent", "Time (min)", "yield"], ranges={"time (min)": "10:2 h"})
    assert Counter(line["solvent"] for line in lines) == {"THF": 4, "DMF": 4}
    minutes = sorted(float(line["Time (min)"]) for line in lines)
    assert minutes[0] <= 20 and minutes[-1] >= 110 and 0 < np.diff(minutes).min() <= np.diff(minutes).max() <= 30


@pytest.mark.parametrize("rows", [[], [["XPhos", "", ""], ["SPhos", "", ""]]])
def test_the_options_may_hold_what_the_table_lacks(rows):
    options = Sheet.of(["ligand", "solvent"], [["XPhos", "THF"], ["SPhos", "DMF"]])
    lines = batch(rows, 9, ["ligand", "solvent", "yield"], options=options)
    assert {(line["ligand"], line["solvent"]) for line in lines} == set(product(["XPhos", "SPhos"], ["THF", "DMF"]))


def test_a_space_too_large_to_list_is_sampled():
    names = [f"time {number}" for number in range(8)]
    points = np.random.default_rng(0).integers(0, 11, (30, 8))
    rows = [[*point, 100 - 5 * abs(point[0] - 7) - 5 * abs(point[1] - 2)] for point in points]
    lines = batch(rows, 3, [*names, "yield"], ranges=dict.fromkeys(names, "0:10:1"))
    assert np.mean([abs(int(line["time 0"]) - 7) + abs(int(line["time 1"]) - 2) for line in lines]) < 2.5


def test_only_listed_rows_on_request():
    lines = batch(ROWS[:30] + UNTRIED[25:36], 20, listed=True)
    assert set(conditions(lines)) == {tuple(map(str, row[1:5])) for row in ROWS[30:36]}


@pytest.mark.parametrize("cells", [["running", ""], ["", "In progress"]])
def test_running_rows_count_as_chosen(cells):
    done, header = [[*row, "done"] for row in ROWS[:25]], [*HEADER, "Status"]
    whole = conditions(batch(done, 6, header))
    running = [["", *chosen, "", *cells] for chosen in whole[:3]]
    assert conditions(batch(done + running, 3, header)) == whole[3:]


def test_constraints_bar_just_what_they_name():
    rules = {"constraints": ["Temperature <= 60 °C"], "forbid": ["solvent=dmf & ligand=P(C)(C)C"]}
    allowed = {tuple(map(str, row[1:5])) for row in ROWS if row[4] <= 60 and (row[1], row[3]) != ("CP(C)C", "DMF")}
    assert set(conditions(batch(UNTRIED, 300, **rules))) == allowed


@pytest.mark.parametrize(
    ("space", "cause"),
    [
        ({"forbid": ["solvent=tolune"]}, "'tolune' is not a value"),
        ({"constraints": ["solvent<THF"]}, "holds no numbers"),
        ({"constraints": ["pressure<5"]}, "should compare one of"),
        ({"constraints": ["temperature>500"]}, "leave no value"),
        ({"ranges": {"solvent": "1:2"}}, "has no range"),
        ({"ranges": {"temperature": "90:20"}}, "lower number"),
        ({"listed": True}, "list rows without an outcome"),
        ({"target": ["yield", "conversion"], "minimise": True}, "mark each one"),
    ],
)
def test_a_mistake_in_the_space_is_named(space, cause):
    with pytest.raises(UserError, match=cause):
        batch(ROWS[:20], **space)


@given(st.lists(st.sampled_from(["temperature", "solvent", "THF", *"<=>!&:.- 0e9", "1e308", "nan"]), max_size=7))
def test_any_rule_or_range_gives_a_batch_or_a_message(parts):
    text = "".join(parts)
    for space in ({"constraints": [f"temperature{text}"]}, {"forbid": [text]}, {"ranges": {"temperature": text}}):
        with suppress(UserError):
            assert len(batch(UNTRIED[:6], 1, **space)) == 1


def described(count):
    cases = list(product(DESCRIPTORS, SOLVENTS, (40, 80, 120)))
    chosen = [cases[place] for place in np.random.default_rng(0).permutation(len(cases))[:count]]
    return [
        [name, *DESCRIPTORS[name], *others, 2 * DESCRIPTORS[name][1] * SOLVENTS[others[0]]] for name, *others in chosen
    ]


def test_descriptors_move_with_their_name_and_speak_for_a_new_one():
    header = ["Ligand", "x1", "x2", "solvent", "temperature", "yield"]
    lines = batch(described(20), 99, header)
    assert len(lines) == 16
    assert all((float(line["x1"]), float(line["x2"])) == DESCRIPTORS[line["Ligand"]] for line in lines)
    options = Sheet.of(header[:3], [["like L1", 1.3, 31], ["like L4", 2.0, 46.5]])
    lines = batch(described(20), 99, header, options=options, fixed={"solvent": "toluene", "temperature": 80})
    predicted = {(line["Ligand"], line["x2"]): line["prediction"] for line in lines}
    assert predicted["like L4", "46.5"] > predicted["like L1", "31"] + 10
    assert len(batch(described(20), 999, header, vary=["x1"])) == 4 * 36 - 20
    with pytest.raises(UserError, match="'x1' needs its 'Ligand'"):
        batch(described(20), 5, header, options=Sheet.of(["x1"], [[7]]))


def test_a_name_beside_a_smiles_is_written_with_it():
    names = dict(zip(LIGANDS, ["PMe3", "PPh3", "PCy3", "no ligand"], strict=True))
    lines = batch([[*row, names[row[1]]] for row in ROWS[:30]], 20, [*HEADER, "Name"], forbid=["name=PPh3"])
    assert all(line["Name"] == names[line["ligand"]] != "PPh3" for line in lines)


def test_a_mistyped_smiles_is_not_suggested():
    rows = [*ROWS[:20], [21, "CP(C)C", "Brc1ccc(cc1", "THF", 25, "", 99]]
    assert "Brc1ccc(cc1" not in {line["halide"] for line in batch(rows, 300)}


def test_several_objectives_are_traded_off(cli, tmp_path):
    def cost(ligand, halide, solvent, celsius):
        return 10 * LIGANDS[ligand] + float(celsius) / 20 + 20 * (solvent == "DMF")

    rows = [[*row[:5], cost(*row[1:5]), row[6]] for row in ROWS[:60]]
    table = write(tmp_path / "t.csv", rows, [*HEADER[:5], "cost", "yield"])
    words = ["yields", "suggest", table, "--out", tmp_path / "s.csv", "--batch", 6, "--target", "yield", "--target"]
    result = cli(*words, "cost")
    assert result["objectives"] == {"yield": "raised", "cost": "lowered"}
    chosen = conditions(result["suggestions"])
    assert all(solvent != "DMF" for _, _, solvent, _ in chosen) and len({cost(*cells) for cells in chosen}) >= 4
    assert max(true_yield(*cells) for cells in chosen) > 70
    pairs = {(row[6], row[5]) for row in rows}
    front = {(y, c) for y, c in pairs if not any(other >= y and price <= c for other, price in pairs - {(y, c)})}
    assert {(line["yield"], line["cost"]) for line in result["trade_off"]} == front
    assert "DMF" in {line["solvent"] for line in cli(*words, "cost:max")["suggestions"]}
    assert "one --target" in cli("yields", "fit", table, "--out", tmp_path / "m", *words[-3:], "cost", code=1)["error"]
