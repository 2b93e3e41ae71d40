"""Real DeepSpeed ranks, in processes of their own."""

import json
import os
import shutil
import signal
import sys
from pathlib import Path

import psutil
import pytest
import torch

from dmmt.cluster.launch import launch
from dmmt.deduction.training import train
from dmmt.shards.shard_set import ShardSet
from dmmt.train.records import read_status
from tests import ranks
from tests.helpers import (
    DMMT,
    MPI_ON_LOOPBACK,
    ROOT,
    TINY,
    as_flags,
    assert_identical,
    final_state,
    finish,
    losses,
    metrics,
    needs,
    start,
    wait_for,
)
from tools.kill_check import survive_kills

pytestmark = pytest.mark.usefixtures("cpu_only")
BIN = Path(sys.executable).parent
SETTINGS = TINY | {"batch": 7, "steps": 8}
# A thread of gloo's that outlives the job aborts the process at exit, but only now and then.
WITH_NO_THREAD_LEFT = """
import pathlib
from dmmt.cli.main import main
try:
    main()
finally:
    names = [path.read_text() for path in pathlib.Path("/proc/self/task").glob("*/comm")]
    assert not any("gloo" in name for name in names), names
"""


def assert_close(run, reference):
    assert losses(run) == pytest.approx(losses(reference), rel=1e-4)
    ours, theirs = final_state(run), final_state(reference)
    # Adam turns the rounding noise in a gradient that should be zero, such as a key bias's, into full steps.
    # Now and then, one entry of a large embedding is like that too.
    for name in (name for name in ours if not name.endswith("key_value.bias")):
        assert (~torch.isclose(ours[name], theirs[name], atol=2e-4)).sum() <= ours[name].numel() // 100_000, name


def test_two_ranks_match_one_at_every_stage_and_resume_across_world_sizes(shards, tmp_path):
    cases = {
        f"{optimiser}-{zero}": SETTINGS | {"optimiser": optimiser, "zero": zero, "micro_batch": 2 + 2 * (zero % 2)}
        for optimiser in ("muon", "adam")
        for zero in range(4)
    }
    runs = [(tmp_path / f"{name}-two", settings) for name, settings in cases.items()]
    for optimiser in ("muon", "adam"):
        train(shards, tmp_path / optimiser, **SETTINGS, optimiser=optimiser, zero=0)
    for name, settings in cases.items():
        train(shards, tmp_path / f"{name}-grown", **settings | {"zero": 3 - settings["zero"], "steps": 7})
        runs += [(tmp_path / f"{name}-grown", settings), (tmp_path / f"{name}-shrunk", settings | {"steps": 7})]
    launch(ranks.train_each, shards, runs, folder=tmp_path, processes=2)
    for name, settings in cases.items():
        assert train(shards, tmp_path / f"{name}-shrunk", **settings).resumed_from == 5
        for history in ("two", "grown", "shrunk"):
            assert_close(tmp_path / f"{name}-{history}", tmp_path / settings["optimiser"])


@pytest.mark.parametrize("launcher", ["mpiexec", "torchrun"])
def test_launchers_start_the_same_training_with_no_compiler(launcher, shards, tmp_path):
    needs(launcher != "mpiexec" or (BIN / "mpiexec.gforker").exists(), "mpich")
    port = ranks.free_port()
    prefix = {
        "mpiexec": [BIN / "mpiexec.gforker", "-n", 2, sys.executable, "-c", WITH_NO_THREAD_LEFT],
        "torchrun": [
            BIN / "torchrun",
            "--nnodes=1",
            "--nproc-per-node=2",
            "--master-addr=127.0.0.1",
            f"--master-port={port}",
            "-m",
            "dmmt",
        ],
    }[launcher]
    environment = os.environ | MPI_ON_LOOPBACK | {"PATH": str(BIN), "CC": "/absent", "CXX": "/absent"}
    output, _ = finish(
        start(*prefix, "train", shards, "--out", tmp_path / "run", *as_flags(SETTINGS), "--json", env=environment)
    )
    assert json.loads(output)["ranks"] == 2
    train(shards, tmp_path / "one", **SETTINGS)
    assert_close(tmp_path / "run", tmp_path / "one")


def test_two_hosts_with_their_own_names_and_addresses_train_as_one(shards, tmp_path):
    isolated = ["unshare", "--map-root-user", "--net", "--uts", "--mount"]
    needs(shutil.which("unshare") and not start(*isolated, "ip", "link").wait(), "network namespaces and iproute2")
    command = [*DMMT, "train", shards, "--out", tmp_path / "run", *as_flags(SETTINGS), "--json"]
    output, _ = finish(start(*isolated, "bash", ROOT / "tests/cluster/two_hosts.sh", tmp_path, *command))
    assert json.loads(output)["ranks"] == 2
    train(shards, tmp_path / "one", **SETTINGS)
    assert_close(tmp_path / "run", tmp_path / "one")
    for name in ("gradient_norm", "validation_loss"):
        assert metrics(tmp_path / "run")[-1][name] == pytest.approx(metrics(tmp_path / "one")[-1][name], rel=1e-3)


def test_mpi_spreads_sharding_and_scoring(corpus, shards, trained, tmp_path):
    needs((BIN / "mpiexec.gforker").exists(), "mpich")
    command = [BIN / "mpiexec.gforker", "-n", 2, sys.executable, ranks.__file__, corpus, trained, tmp_path]
    finish(start(*command, env=os.environ | MPI_ON_LOOPBACK))
    assert ShardSet(tmp_path / "shards").fingerprint == ShardSet(shards).fingerprint
    assert json.loads((tmp_path / "scores.summary.json").read_text())["rows"] == 530


def test_signals_dead_ranks_and_second_writers(cli, shards, tmp_path):
    settings = TINY | {"steps": 120, "checkpoint_steps": 10, "dropout": 0.1, "zero": 2}
    arguments = ["train", shards, *as_flags(settings), "--out"]

    def running(*more):
        earlier, process = len(metrics(run)), start(*DMMT, *arguments, run, "--processes", 2, *more)
        wait_for(lambda: process.poll() is not None or len(metrics(run)) > earlier + 1)
        return process, sorted(psutil.Process(process.pid).children(), key=lambda child: child.pid)

    run = tmp_path / "run"
    process, children = running()
    children[1].send_signal(signal.SIGUSR1)  # one rank is told, and all save
    finish(process, code=75)
    assert max((run / "checkpoints").iterdir()).name == f"step-{len(metrics(run)):09d}"

    process, children = running()
    children[1].kill()
    assert "rank 1 was killed by SIGKILL" in finish(process, code=1)[1]

    process, children = running("--set", "rank_timeout_seconds=15")
    children[1].suspend()
    assert "another live process" in cli(*arguments, run, code=1)["error"]
    assert "rank 1 hung for 15 s" in finish(process, code=1)[1]
    assert read_status(run)["state"] == "failed"
    assert "rank 1 hung" in read_status(run)["cause"]

    shutil.rmtree(run / "tensorboard")
    launch(ranks.train_each, shards, [(run, settings), (tmp_path / "whole", settings)], folder=tmp_path, processes=2)
    assert_identical(run, tmp_path / "whole")


def test_kills_at_random_moments(shards, tmp_path):
    assert survive_kills(shards, tmp_path, kills=3, processes=1)["identical"]


def test_an_mpi_that_sees_another_world_is_an_error(shards, tmp_path):
    environment = os.environ | MPI_ON_LOOPBACK | {"OMPI_COMM_WORLD_SIZE": "2", "OMPI_COMM_WORLD_RANK": "1"}
    _, errors = finish(start(*DMMT, "train", shards, "--out", tmp_path / "run", env=environment), code=1)
    assert "mpiexec started 2, but MPI sees 1" in errors
    assert not (tmp_path / "run").exists()
