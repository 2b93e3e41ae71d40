"""Files written by released versions must open, whole, in every later one. Add to tests/stored; never rewrite it."""

import shutil
from pathlib import Path

import pytest

from dmmt.deduction.training import train
from dmmt.shards.shard_set import ShardSet
from tests.helpers import as_flags, losses, read_csv

STORED = Path(__file__).parent / "stored/format-1"
SECOND = STORED.with_name("format-2")


@pytest.mark.parametrize(("folder", "added_kinds"), [(STORED, set()), (SECOND, {"c13", "soft_ms"})])
def test_shards(folder, added_kinds):
    shards = ShardSet(folder / "shards")
    for split, counts in shards.manifest["counts"].items():
        samples = list(shards.samples(split))
        assert len(samples) == counts["real"] + counts["null"] > 0
        assert all(sample.spectra.keys() == {"ir", "nmr", "ms"} | added_kinds for sample in samples)


@pytest.mark.parametrize("model", [STORED / "run", SECOND / "model"])
def test_a_model_gives_the_answers_that_it_gave(cli, model, tmp_path):
    cli("score", model.with_name("shards"), "--model", model, "--out", tmp_path / "now.csv", "--precision", "fp32")
    for now, then in zip(read_csv(tmp_path / "now.csv"), read_csv(model.with_name("scores.csv")), strict=True):
        assert (now["id"], now["smiles_1"]) == (then["id"], then["smiles_1"])
        assert float(now["score_1"]) == pytest.approx(float(then["score_1"]), abs=0.01)


def test_a_checkpoint_resumes(tmp_path):
    shutil.copytree(STORED / "run", tmp_path / "run")
    sizes = {"width": 8, "heads": 2, "encoder_layers": 1, "decoder_layers": 1}
    outcome = train(STORED / "shards", tmp_path / "run", preset="small", **sizes, batch=8, decay_share=0, steps=152)
    assert outcome.resumed_from == 150
    assert outcome.loss < 0.7 * losses(tmp_path / "run")[0]


@pytest.mark.parametrize(
    ("release", "kind"), [(STORED, "screen"), (STORED, "library"), (STORED, "bert"), (SECOND, "screen")]
)
def test_a_yield_model_gives_the_answers_that_it_gave(cli, release, kind, tmp_path):
    folder = release / "yields"
    cli("yields", "predict", STORED / "yields/table.csv", "--model", folder / kind, "--out", tmp_path / "now.csv")
    for now, then in zip(read_csv(tmp_path / "now.csv"), read_csv(folder / f"{kind}.csv"), strict=True):
        assert [float(now[name]) for name in ("prediction", "low")] == pytest.approx(
            [float(then[name]) for name in ("prediction", "low")], abs=1
        )


def test_an_encoder_opens_and_its_run_resumes(cli, tmp_path):
    shutil.copytree(STORED / "yields/encoder", tmp_path / "run")
    settings = {"width": 8, "heads": 2, "layers": 1, "feedforward": 8, "decay_share": 0, "steps": 6}
    assert (
        cli(
            "yields",
            "fingerprints",
            STORED / "yields/table.csv",
            "--encoder",
            tmp_path / "run",
            "--out",
            tmp_path / "f.csv",
        )["failed"]
        == 0
    )
    assert (
        cli("yields", "pretrain", STORED / "yields/table.csv", "--out", tmp_path / "run", *as_flags(settings))[
            "resumed_from"
        ]
        == 4
    )


def test_a_study_is_reported(cli, tmp_path):
    shutil.copy(STORED / "counts.study.json", tmp_path)
    assert cli("report", tmp_path)["studies"] == ["counts"]
