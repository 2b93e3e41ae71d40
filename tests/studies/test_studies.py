import json

import pytest

from dmmt.curate.recipe import Recipe
from dmmt.curate.sharding import shard
from dmmt.shards.shard_set import ShardSet
from dmmt.smiles.splits import split_of
from dmmt.studies.catalogue import STUDIES
from dmmt.studies.table import share
from dmmt.sweep.definition import Sweep
from dmmt.sweep.running import run_sweep
from tests.helpers import TINY, read_csv

AS_IN_THE_PAPER = ["--inputs", "r,ms,ir,nmr"]


def values(result, measure="top-1"):
    return {finding["condition"]: finding["value"] for finding in result["findings"] if finding["measure"] == measure}


@pytest.fixture
def study(cli, shards, tmp_path):
    return lambda name, *words, limit=30: cli("study", name, shards, "--out", tmp_path, "--limit", limit, *words)


def test_wilson_interval_and_spread_over_seeds():
    (finding,) = share("m", "c", "top-1", [[True] * 70 + [False] * 30, [True] * 90 + [False] * 10])
    assert (finding.value, finding.low, finding.high, finding.seed_std) == pytest.approx(
        (0.8, 0.7112, 0.8666, 0.1414), abs=1e-4
    )


def test_a_study_agrees_with_score(cli, study, shards, trained, tmp_path):
    scored = cli("score", shards, "--model", trained, "--limit", 30, "--out", tmp_path / "s.csv")
    assert values(study("inputs", "--model", trained))["all"] == pytest.approx(scored["top1"], abs=1e-4)
    assert {row["spectra"] for row in read_csv(tmp_path / "inputs.csv")} == {"simulated"}


def test_a_model_is_given_only_the_inputs_that_are_named(study):
    missing = values(study("missing", "--inputs", "r,nmr"))
    assert list(missing) == ["r+nmr", "r", "one missing at random"]
    assert values(study("inputs", "--inputs", "r"))["all"] == missing["r"] < missing["r+nmr"]


def test_the_built_in_model_needs_its_inputs_and_stands_noise(study):
    assert values(study("zeroing", *AS_IN_THE_PAPER), "top-1 lost")["r zeroed"] > 0.4
    missing = values(found := study("missing", *AS_IN_THE_PAPER))
    real, null = (values(found, f"top-1, {outcome}")["r"] for outcome in ("real", "null"))
    assert min(real, null) < missing["r"] < max(real, null)
    with_all = next(iter(missing))
    spectra = with_all.split("+")[1:]
    assert {"ms", "ir", "nmr"} <= set(spectra) and missing[with_all] > missing["r"] + 0.1
    noise = values(study("noise", *AS_IN_THE_PAPER, limit=15))
    assert len(noise) == 3 + 2 * len(spectra) and noise["10% on ir"] == pytest.approx(noise["no noise"], abs=0.15)
    assert 0 < values(study("contradiction", *AS_IN_THE_PAPER), "top-5")["the contradicting molecule"] <= 1
    deciding = values(study("decisiveness", *AS_IN_THE_PAPER, limit=10), "products")
    assert deciding["r"] > 0.7 and sum(
        value for name, value in deciding.items() if name.endswith(" decide")
    ) == pytest.approx(1, abs=1e-3)


def test_external_sets_are_shards_that_score_takes(cli, study, tmp_path):
    result = study("multi", limit=100)
    scored = cli("score", tmp_path / "sets/multi", "--out", tmp_path / "s.csv")
    assert scored["rows"] >= 40 and scored["top1"] == pytest.approx(values(result)["all"], abs=0.08)


def test_own_spectra_replace_the_shards(cli, study, shards, samples, tmp_path):
    (tmp_path / "own.csv").write_text(f"smiles,ms\n{samples[0].target},43:100 58:27\n")
    result = study("real", "--spectra", tmp_path / "own.csv")
    assert "measured" in result["spectra"] and set(values(result)) == {"test, measured", "test, the shards' spectra"}
    assert "give --spectra" in cli("study", "real", shards, "--out", tmp_path, code=1)["error"]


def test_a_sweep_runs_its_studies_and_the_report_shows_them(cli, browser, shards, tmp_path):
    variants = {"fixed": {"inputs": ["r", "ms"]}, "linear": {"coupling": "linear", "train_share": [0.5, 1.0]}}
    linear = {"runs": "*linear*"}
    studies = {
        "counts": {},
        "baselines": {},
        "inputs": {},
        "errors": {},
        "learning": linear,
        "decisiveness": linear,
        "recipe": {},
    }
    sweep = Sweep(settings=TINY | {"steps": 6}, variants=variants, studies=studies, score={"limit": 6})
    assert not run_sweep(sweep, shards, tmp_path, "local")["failed"]
    assert not run_sweep(sweep, shards, tmp_path, "local")["started"]
    assert not (tmp_path / ".predictions").exists()  # the runs' own scores served
    assert "oracle of both baselines" in {row["model"] for row in read_csv(tmp_path / "inputs.csv")}
    assert cli("report", tmp_path)["studies"] == [name for name in STUDIES if name in studies]
    page = browser(tmp_path / "report.html")
    assert len(page.find_elements("css selector", "section")) == len(studies) + 1  # and the runs' curves
    assert json.loads((tmp_path / "counts.study.json").read_text())["findings"][0]["paper"] == 249_006


def test_extra_targets_stay_in_the_train_split(tmp_path):
    rows = [
        f"Oc1ccc({group})cc1O.CCOS(=O)(=O)c1ccccc1>CCN(CC)CC.C1CCOC1.CC#N>CCOc1ccc({group})cc1O"
        for group in ("C", "F", "Cl", "Br", "CC")
    ]
    (tmp_path / "r.txt").write_text("\n".join(rows))
    shard([tmp_path / "r.txt"], tmp_path / "s", Recipe(reagent_targets=True, side_product_share=1))
    extras = [
        sample
        for split in ("train", "valid", "test")
        for sample in ShardSet(tmp_path / "s").samples(split)
        if ":side" in sample.id or ":reagent" in sample.id
    ]
    assert {sample.is_null for sample in extras} == {True, False} and {
        split_of(sample.target_key) for sample in extras
    } == {"train"}
