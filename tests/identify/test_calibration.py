import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from dmmt.files.tables import write_table
from dmmt.identify import identify
from dmmt.identify.calibration import Calibration, load_calibration
from dmmt.identify.fitting import fit_calibration, outcome
from dmmt.identify.solved import Entry, SolvedCase, identity
from dmmt.identify.weighing import contrast_of, prior_weights, probabilities
from dmmt.model.saved import BUILT_IN_FOLDER
from tests.helpers import SHARED, needs_data
from tests.identify.examples import REACTANTS, listed
from tools.builtin import cases


def test_a_fit_recovers_the_weights_that_made_the_cases():
    random, made = np.random.default_rng(0), []
    for key in range(1500):
        ions = random.uniform(-4, 0, 3)
        chances, none = probabilities(1 + 1.5 * ions)
        right = random.choice(4, p=[*chances, none])
        entries = [
            Entry({"soft_ms": {"given": 1, "ion": ion}}, None, "candidate", at == right) for at, ion in enumerate(ions)
        ]
        made.append(SolvedCase(key, ["soft_ms"], entries))
    weights = fit_calibration(made).weights
    assert (weights["soft_ms"]["given"], weights["soft_ms"]["ion"]) == pytest.approx((1, 1.5), abs=0.2)
    assert weights[contrast_of("soft_ms")]["ion"] == pytest.approx(0, abs=0.25)
    told = {"soft_ms": {}, contrast_of("soft_ms"): {}}
    assert weights | told == prior_weights() | told  # no case said anything of the rest


def test_a_misfit_that_all_rivals_share_counts_for_less_than_one_that_they_do_not():
    random, made = np.random.default_rng(0), []
    for key in range(400):
        shared = random.uniform(-6, 0)
        ions = {True: shared, False: shared - 0.5}
        entries = [Entry({"soft_ms": {"given": 1, "ion": ions[right]}}, None, "candidate", right) for right in ions]
        made.append(SolvedCase(key, ["soft_ms"], entries if key % 5 else entries[1:]))
    weights = fit_calibration(made).weights
    assert abs(weights["soft_ms"]["ion"]) < 0.3 and weights[contrast_of("soft_ms")]["ion"] > 3
    assert outcome(weights, made[1]).right_probability > 0.8


def test_a_calibration_that_lacks_a_technique_takes_its_prior(tmp_path):
    replace(Calibration(), weights={"soft_ms": {"ion": 9.0}}).save(tmp_path / "c.json")
    weights = load_calibration(tmp_path / "c.json").weights
    assert weights["soft_ms"]["ion"] == 9 and weights["c13"] == prior_weights()["c13"]


def test_a_lab_refits_the_calibration_and_it_stays_with_the_model(cli, tmp_path):
    """In this lab an ester's mass is always that of some isomer, so a matching mass should count for less."""
    model = shutil.copytree(BUILT_IN_FOLDER, tmp_path / "model")
    alkyls = ["C" * length for length in range(1, 13)]
    rows = [
        [
            f"O=C(O)c1ccccc1.{alkyl}O",
            f"O=C(O)c1ccc({alkyl})cc1" if len(alkyl) > 1 else "O=COCc1ccccc1",
            f"{123 + 14 * len(alkyl)} [M+H]+",
        ]
        for alkyl in alkyls
    ]
    write_table(tmp_path / "solved.csv", ["reactants", "target", "ms"], [*rows, ["C1CC", "CCO", "47 [M+H]+"]])
    before = identify(REACTANTS, ms="151 [M+H]+", models=[model])
    result = cli("calibrate", tmp_path / "solved.csv", "--model", model, "--processes", 1)
    assert result["cases"] == 12 and len(result["skipped"]) == 1 and "row 13" in result["skipped"][0]
    assert result["after"]["log_loss"] < result["before"]["log_loss"]
    after = identify(REACTANTS, ms="151 [M+H]+", models=[model])
    assert after.candidates[0].probability < before.candidates[0].probability - 0.2
    assert not any("calibrated" in note for note in after.notes)
    asked = cli("identify", "--reactants", REACTANTS, "--ms", "151 [M+H]+", "--calibration", model / "calibration.json")
    assert asked["none_probability"] == pytest.approx(after.none_probability, abs=1e-3)


def test_calibrate_writes_over_nothing_else(cli, tmp_path):
    write_table(table := tmp_path / "solved.csv", ["reactants", "target"], [["CCO", "CC=O"]])
    (tmp_path / "mine.json").write_text(json.dumps({"mine": 1}))
    assert "give --out" in cli("calibrate", table, code=1)["error"]
    assert "mine.json" in cli("calibrate", table, "--out", tmp_path / "mine.json", code=1)["error"]
    assert "no spectrum" in cli("calibrate", table, "--out", tmp_path / "new.json", code=1)["error"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mine.json", "solved.csv"]


@needs_data
def test_the_built_in_model_on_measured_lists(identifier):
    typed = [record for record in cases.typed_records(SHARED / "data", "calibration") if not record.with_carbons.error]
    for is_from_journal, count, floor in ((False, 24, 20), (True, 12, 8)):
        queries = [record.with_carbons for record in typed if record.is_from_journal == is_from_journal][:count]
        right = [identity(listed(identifier.answer(query))[0]) == identity(query.sample.target) for query in queries]
        assert sum(right) >= floor
