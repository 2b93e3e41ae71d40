import errno
import shutil
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from dmmt.curate.recipe import Recipe
from dmmt.curate.sharding import shard
from dmmt.deduction.settings import resolve
from dmmt.deduction.training import train
from dmmt.files.errors import UserError
from dmmt.model.saved import load_model
from dmmt.shards.shard_set import ShardSet
from dmmt.train.records import read_status
from dmmt.train.schedule import Schedule
from tests.helpers import TINY, as_flags, assert_identical, losses, metrics

pytestmark = pytest.mark.usefixtures("cpu_only")


def test_it_learns_and_keeps_records(trained):
    lines = metrics(trained)
    assert [line["step"] for line in lines] == list(range(1, 201))
    assert lines[-1]["validation_loss"] < 0.35 * lines[0]["loss"]
    board = EventAccumulator(str(trained / "tensorboard")).Reload()
    assert [event.value for event in board.Scalars("loss")] == pytest.approx(losses(trained))
    assert load_model(trained).facts["step"] == load_model(trained / "last").facts["step"] == 200


def test_more_steps_go_on_from_before_the_decay(cli, shards, tmp_path):
    command = ["train", shards, *as_flags(TINY | {"checkpoint_steps": 1, "dropout": 0.1}), "--out"]
    cli(*command, tmp_path / "extended", "--steps", 10)
    assert cli(*command, tmp_path / "extended", "--steps", 10)["resumed_from"] == 10
    assert [path.name[-2:] for path in sorted((tmp_path / "extended/checkpoints").iterdir())] == ["07", "09", "10"]
    assert cli(*command, tmp_path / "extended", "--steps", 20)["resumed_from"] == 7
    cli(*command, tmp_path / "whole", "--steps", 20)
    assert_identical(tmp_path / "extended", tmp_path / "whole")
    assert "at step 20 already" in cli(*command, tmp_path / "whole", "--steps", 5, code=1)["error"]


def test_a_resume_says_what_differs(shards, corpus, tmp_path):
    train(shards, tmp_path / "run", **TINY, steps=2)
    with pytest.raises(UserError, match="seed was 0, is now 3"):
        train(shards, tmp_path / "run", **TINY, steps=4, seed=3)
    shard([corpus], tmp_path / "other", Recipe(limit=50))
    with pytest.raises(UserError, match="shards was"):
        train(tmp_path / "other", tmp_path / "run", **TINY, steps=4)


def test_a_loss_that_is_not_finite_stops_the_run(shards, tmp_path):
    with pytest.raises(UserError, match=r"(not finite|loss is nan).*last good checkpoint is .*step-"):
        train(shards, tmp_path, **TINY, steps=50, learning_rate=1e30, checkpoint_steps=1, data_workers=1)
    assert read_status(tmp_path)["state"] == "failed"


def test_a_full_disk_or_a_damaged_checkpoint_costs_only_the_latest_steps(shards, tmp_path, monkeypatch):
    settings, write = TINY | {"steps": 12, "checkpoint_steps": 3}, Path.write_bytes

    def filling(path, content):
        if "step-000000008" in str(path):
            write(path, content[:1000])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, content)

    with monkeypatch.context() as patch, pytest.raises(UserError, match=r"No space left.*step-000000006"):
        patch.setattr(Path, "write_bytes", filling)
        train(shards, tmp_path / "run", **settings)
    (tmp_path / "run/checkpoints/step-000000006/tensors.safetensors").write_bytes(b"damaged")
    assert train(shards, tmp_path / "run", **settings).resumed_from == 3
    train(shards, tmp_path / "whole", **settings)
    assert_identical(tmp_path / "run", tmp_path / "whole")


def test_early_stopping_keeps_the_best_model(shards, tmp_path):
    outcome = train(shards, tmp_path, **TINY, steps=400, train_share=0.02, validate_steps=5, patience=2)
    seen = [line["validation_loss"] for line in metrics(tmp_path) if "validation_loss" in line]
    assert outcome.steps < 400
    assert outcome.validation_loss == min(seen) == seen[-3]
    assert load_model(tmp_path).facts["step"] == outcome.steps - 10


def test_fine_tuning_starts_from_the_model(shards, trained, tmp_path):
    train(shards, tmp_path / "run", init=trained, steps=2, batch=16, train_share=0.1)
    assert losses(tmp_path / "run")[0] < 0.5 * losses(trained)[0]
    assert (load_model(tmp_path / "run").training_targets == load_model(trained).training_targets).all()
    with pytest.raises(UserError, match="width was 32, is now 64"):
        train(shards, tmp_path / "wider", init=trained, width=64)


def test_minutes_end_a_run_with_its_rate_decayed(shards, tmp_path):
    train(shards, tmp_path, **TINY, minutes=0.04)
    rates = [line["learning_rate"] for line in metrics(tmp_path)]
    assert metrics(tmp_path)[-1]["seconds"] >= 2.4 > metrics(tmp_path)[-2]["seconds"]
    assert rates[-1] < max(rates)
    with pytest.raises(UserError, match="minutes already"):
        train(shards, tmp_path, **TINY, minutes=0.01)


def test_bf16_follows_fp32(shards, tmp_path):
    for precision in ("fp32", "bf16"):
        train(shards, tmp_path / precision, **TINY | {"precision": precision}, steps=3)
    assert losses(tmp_path / "bf16") != losses(tmp_path / "fp32")
    assert losses(tmp_path / "bf16") == pytest.approx(losses(tmp_path / "fp32"), rel=0.03)


def test_the_papers_schedule(shards):
    config = resolve({"preset": "paper"}, ShardSet(shards)).train
    for step in (1, 1000, 37_500, 500_000):
        rate = config.learning_rate * Schedule(config, 1000).share_of_peak(step - 1, 0)
        assert rate == pytest.approx(256**-0.5 * min(step**-0.5, step * 37_500**-1.5))


def test_a_budget_cut_back_to_the_last_checkpoint_still_gives_a_model(shards, tmp_path):
    settings = TINY | {"schedule": "inverse_sqrt"}
    train(shards, tmp_path, **settings, steps=3)
    for name in ("best", "last"):
        shutil.rmtree(tmp_path / name)
    assert train(shards, tmp_path, **settings, steps=3).resumed_from == 3
    assert load_model(tmp_path).facts["step"] == 3
