"""Train a deduction model on a shard set."""

from functools import partial
from pathlib import Path
from typing import Any

from dmmt.cluster.launch import launch
from dmmt.cluster.world import World
from dmmt.deduction.settings import Settings, resolve
from dmmt.deduction.task import DeductionTask
from dmmt.files.progress import note
from dmmt.shards.shard_set import ShardSet
from dmmt.train.loop import Outcome, run_training


def _task(world: World, shards: Path, settings: Settings) -> DeductionTask:
    task = DeductionTask(ShardSet(shards), settings)
    if world.leads:
        total = sum(task.shards.manifest["counts"]["train"].values())
        left_out = " (left out: tokens or lengths past the model's, nulls or shares that are not asked for)"
        note(
            f"{settings.preset} on {settings.model.inputs}: {len(task):,} of {total:,} training samples"
            f"{left_out if len(task) < total else ''}, {world.size} x {world.device.type}, ZeRO {settings.train.zero}"
        )
    return task


def _train_on_rank(world: World, shards: Path, settings: Settings, out: Path) -> Outcome:
    return run_training(world, partial(_task, world, shards, settings), settings.train, out)


def train(shards: Path, out: Path, processes: int | None = None, **settings: Any) -> Outcome:
    """Start or resume a run. Settings: `preset`, `init` and the fields of ModelConfig, DataConfig and TrainConfig."""
    resolved = resolve(settings, ShardSet(shards), out)
    timeout = resolved.train.rank_timeout_seconds
    return launch(_train_on_rank, shards, resolved, out, folder=out, processes=processes, timeout_seconds=timeout)
