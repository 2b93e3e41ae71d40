"""On real Slurm daemons: two nodes on loopback."""

import json
import os
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from dmmt.shards.shard_set import ShardSet
from tests.helpers import ROOT, TINY, as_flags, assert_identical, metrics, needs, read_csv, wait_for
from tools.local_slurm import local_cluster

SEEDS = int(os.environ.get("DMMT_TEST_SEEDS", 2))  # the script's own five take too long for every run
SETTINGS = TINY | {"steps": 100, "checkpoint_steps": 10, "max_target_tokens": 48}


def unprivileged_user_can_run_python():
    try:
        return (
            os.geteuid()
            or not subprocess.run([sys.executable, "-c", "import typer"], user="nobody", cwd="/").returncode
        )
    except PermissionError:
        return False


@pytest.fixture(scope="module")
def cluster(shards):
    needs(shutil.which("apt-get") and shutil.which("dpkg"), "Debian's packages")
    needs(unprivileged_user_can_run_python(), "a Python that users other than root can run")
    with local_cluster() as running:
        shutil.copytree(ROOT / "dmmt", running.home / "code/dmmt")  # its user may not be able to read the checkout
        shutil.copytree(shards, running.home / "shards")
        running.environment["PYTHONPATH"] = str(running.home / "code")
        running.run("dmmt", "init-slurm", "--partition", "debug")
        yield running


def advanced(run):
    earlier = len(metrics(run))
    wait_for(lambda: len(metrics(run)) > earlier + 2)


def find_rank(cluster, job, rank):
    """Our own daemons started it, so it is ours to signal; it is found by its cluster, job and rank."""
    wanted = {"SLURM_CONF": cluster.environment["SLURM_CONF"], "SLURM_PROCID": str(rank)}
    wanted |= dict(zip(("SLURM_ARRAY_JOB_ID", "SLURM_ARRAY_TASK_ID"), job.split("_"), strict=True))
    (victim,) = [
        process
        for process in psutil.process_iter(["environ", "exe"])
        if wanted.items() <= (process.info["environ"] or {}).items() and "python" in process.info["exe"]
    ]
    return victim


def test_the_ensemble_script_survives_a_requeue_and_a_killed_rank(cluster):
    out, script = cluster.home / "ensemble", ["slurm/train_ensemble.sh", "shards", "ensemble", *as_flags(SETTINGS)]
    job = cluster.run("sbatch", "--parsable", f"--array=0-{SEEDS - 1}", *script).strip()
    advanced(out / "seed=0")
    # Not by scancel, which fails on an array's task while several of its siblings wait.
    find_rank(cluster, f"{job}_0", rank=1).send_signal(signal.SIGUSR1)
    wait_for(lambda: "Restarts=1" in cluster.run("scontrol", "show", "job", f"{job}_0"))
    advanced(out / "seed=1")
    find_rank(cluster, f"{job}_1", rank=1).kill()
    cluster.wait_until_idle(200 * SEEDS)
    logs = "".join(path.read_text() for path in cluster.home.glob(f"slurm-{job}_*.out"))
    assert "on a signal; requeued" in logs and "Killed" in logs and "2 x cpu" in logs, logs
    assert {row["of"]: int(row["runs"]) for row in read_csv(out / "summary.csv")} == {"seeds": SEEDS, "ensemble": 1}
    assert f"member_{SEEDS}_choice" in read_csv(out / "ensemble/scores.csv")[0]
    assert {job["state"] for job in json.loads(cluster.run("dmmt", "status", out, "--json"))["jobs"]} == {"done"}


def test_a_learning_curve_survives_them_too(cluster):
    settings = "\n".join(f"{key} = {json.dumps(value)}" for key, value in SETTINGS.items())
    resources = "[slurm]\nnodes = 2\ncpus_per_task = 4\n[score]\nlimit = 10\n[studies]\nlearning = {}"
    (cluster.home / "curve.toml").write_text(f"[settings]\n{settings}\n[axes]\ntrain_share = [0.5, 1.0]\n{resources}")
    out, command = (
        cluster.home / "curve",
        ["dmmt", "sweep", "curve.toml", "--shards", "shards", "--out", "curve", "--json"],
    )
    ids = json.loads(cluster.run("srun", "--ntasks=1", *command))["slurm_ids"]  # from inside an allocation
    advanced(out / "train_share=0.5")
    cluster.run("scancel", "--signal=TERM", ids["train_share=0.5"])
    wait_for(lambda: "Restarts=1" in cluster.run("scontrol", "show", "job", ids["train_share=0.5"]))
    advanced(out / "train_share=1.0")
    find_rank(cluster, ids["train_share=1.0"], rank=0).kill()
    assert json.loads(cluster.run(*command))["started"] == []
    cluster.wait_until_idle(400)
    assert {job["state"] for job in json.loads(cluster.run("dmmt", "status", out, "--json"))["jobs"]} == {"done"}
    assert len(read_csv(out / "results.csv")) == 2 and (out / "learning_curve.png").exists()
    assert len(read_csv(out / "learning.csv")) == 4
    if (cluster.home / "ensemble/seed=0").exists():  # the same training, broken at other moments
        assert_identical(out / "train_share=1.0", cluster.home / "ensemble/seed=0")


def test_a_cancelled_job_saves_and_stays_cancelled(cluster):
    command = " ".join(["srun dmmt train shards --out cancelled --steps 99999", *as_flags(SETTINGS)])
    job = cluster.run("sbatch", "--parsable", "--requeue", "--wrap", command).strip()
    advanced(cluster.home / "cancelled")
    cluster.run("scancel", job)
    cluster.wait_until_idle(60)
    assert "JobState=CANCELLED" in cluster.run("scontrol", "show", "job", job)
    steps = len(metrics(cluster.home / "cancelled"))
    assert (cluster.home / f"cancelled/checkpoints/step-{steps:09d}").exists()


def test_with_gpus_the_ensemble_script_starts_a_rank_on_each(cluster):
    """The cluster's GPUs exist only for the scheduler, so a stand-in for dmmt reports how it was started."""
    (cluster.home / "probe").mkdir()
    (cluster.home / "probe/dmmt").write_text(
        '#!/bin/sh\necho "$1 $SLURMD_NODENAME $SLURM_CPUS_PER_TASK $CUDA_VISIBLE_DEVICES"'
    )
    (cluster.home / "probe/dmmt").chmod(0o755)
    (cluster.home / "gpu.env").write_text(
        f"export SBATCH_GPUS_PER_NODE=2 SBATCH_CPUS_PER_GPU=2 PATH={cluster.home}/probe:$PATH"
    )
    submit = "DMMT_SITE=gpu.env sbatch --wait --array=0 --output=probe.out slurm/train_ensemble.sh shards ."
    cluster.run("bash", "-c", f"source gpu.env; {submit}")
    started = sorted(line for line in (cluster.home / "probe.out").read_text().splitlines() if line.startswith("train"))
    assert started == ["train n1 2 0,1"] * 2 + ["train n2 2 0,1"] * 2


def test_the_scripts_for_sharding_and_scoring(cluster, corpus, shards, trained):
    shutil.copy(corpus, cluster.home)
    shutil.copytree(trained / "best", cluster.home / "model")
    submit = ["sbatch", "--wait", "--nodes=2", "--ntasks=2", "--ntasks-per-node=1", "--mem-per-cpu=1G"]
    cluster.run(*submit, "slurm/shard.sh", corpus.name, "--out", "again", "--set", "max_nulls_per_target=1")
    assert ShardSet(cluster.home / "again").fingerprint == ShardSet(shards).fingerprint
    cluster.run(*submit, "slurm/score.sh", "again", "--model", "model", "--out", "bulk.csv", "--limit", 20)
    assert len(read_csv(cluster.home / "bulk.csv")) == 20
