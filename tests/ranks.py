"""What the ranks of the multi-process tests run."""

import socket
import sys
from functools import partial
from pathlib import Path

from dmmt.curate.recipe import Recipe
from dmmt.curate.sharding import shard
from dmmt.deduction.settings import resolve
from dmmt.deduction.task import DeductionTask
from dmmt.score.bulk import score
from dmmt.shards.shard_set import ShardSet
from dmmt.train.loop import run_training


def train_each(world, shards, runs):
    """Several runs for the price of one start-up."""
    for out, given in runs:
        settings = resolve(given, ShardSet(shards))
        run_training(world, partial(DeductionTask, ShardSet(shards), settings), settings.train, out)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


if __name__ == "__main__":
    corpus, model, out = map(Path, sys.argv[1:])
    shard([corpus], out / "shards", Recipe(max_nulls_per_target=1))
    score(out / "shards", out / "scores.csv", [model], split="train", limit=530)
