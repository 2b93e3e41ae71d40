"""On real Slurm daemons: two nodes on loopback."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from dmmt.shards.shard_set import ShardSet
from tests.helpers import MPI_ON_LOOPBACK, ROOT, TINY, as_flags, assert_identical, metrics, needs, read_csv, wait_for
from tests.manual.lab import tiny_sweep
from tests.manual.pages import PAGES, blocks_in, briefly, is_of_the_cluster
from tests.ranks import free_port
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
        for path in [*(running.home / "shards").iterdir(), running.home / "shards"]:
            path.chmod(0o555)  # as a group's shared data is
        running.environment["PYTHONPATH"] = str(running.home / "code")
        running.run("dmmt", "init-slurm", "--partition", "debug")
        yield running


@pytest.fixture(autouse=True)
def empty_queue(cluster):
    """So that one test's failure does not fail the next."""
    yield
    cluster.run("scancel", "--me")
    cluster.wait_until_idle(60)


def advanced(run):
    earlier = len(metrics(run))
    wait_for(lambda: len(metrics(run)) > earlier + 2)


def find_rank(cluster, job, rank):
    """Our own daemons started it, so it is ours to signal; it is found by its cluster, job and rank."""
    wanted = {"SLURM_CONF": cluster.environment["SLURM_CONF"], "SLURM_PROCID": str(rank)}
    wanted["SLURM_STEP_NUM_TASKS"] = "2"  # which dmmt-srun, in the batch script, lacks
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
    assert len(read_csv(out / "learning.csv")) == 2 * 4  # top-1, top-5, and top-1 of real and null reactions
    if (cluster.home / "ensemble/seed=0").exists():  # the same training, broken at other moments
        assert_identical(out / "train_share=1.0", cluster.home / "ensemble/seed=0")


def test_two_jobs_on_one_node_save_and_only_the_time_limit_requeues(cluster):
    def submit(name, *options):
        command = " ".join([f"srun dmmt train shards --out {name}", *as_flags(SETTINGS | {"steps": 99999})])
        return cluster.run("sbatch", "--parsable", "--nodelist=n1", "--ntasks=2", *options, "--wrap", command).strip()

    limited, other = submit("limited", "--time=10", "--requeue"), submit("other")
    for name in ("limited", "other"):
        advanced(cluster.home / name)
    cluster.run("scancel", other)
    cluster.run("scontrol", "update", f"job={limited}", "EndTime=now")  # a limit cannot be less than a minute
    wait_for(lambda: "Restarts=1" in cluster.run("scontrol", "show", "job", limited))
    cluster.run("scancel", limited)
    cluster.wait_until_idle(60)
    assert "DUE TO TIME LIMIT" in (cluster.home / f"slurm-{limited}.out").read_text()
    assert "JobState=CANCELLED" in cluster.run("scontrol", "show", "job", other)  # and it is not requeued
    for run in (cluster.home / "limited", cluster.home / "other"):
        assert (run / f"checkpoints/step-{len(metrics(run)):09d}").exists()


def test_status_knows_a_waiting_job_and_a_mistake_is_tried_once(cluster):
    def jobs():
        return json.loads(cluster.run("dmmt", "status", "typo", "--json"))["jobs"]

    script = ["slurm/train_ensemble.sh", "shards", "typo", "--stepz", "5"]
    job = cluster.run("sbatch", "--parsable", "--hold", "--array=3", *script).strip()
    assert [(run["name"], run["state"], run["cause"]) for run in jobs()] == [("seed=3", "queued", "JobHeldUser")]
    cluster.run("scontrol", "release", job)
    cluster.wait_until_idle(60)
    assert [(run["state"], "--stepz" in run["cause"]) for run in jobs()] == [("failed", True)]
    assert (cluster.home / f"slurm-{job}_3.out").read_text().count("No such option") <= 2  # once by each rank


def test_a_dry_run_asks_sbatch(cluster, cli, shards, tmp_path, monkeypatch):
    for name in ("PATH", "LD_LIBRARY_PATH", "SLURM_CONF"):
        monkeypatch.setenv(name, cluster.environment[name])

    def dry_run(options, code):
        (tmp_path / "sweep.toml").write_text(f"[slurm]\n{options}")
        return cli(
            "sweep", tmp_path / "sweep.toml", "--shards", shards, "--out", tmp_path / "o", "--dry-run", code=code
        )

    assert "invalid partition specified: gpuu" in dry_run("partition = 'gpuu'", code=1)["problems"][-1]
    assert "--cpus-per-gpu=2\n" in dry_run("gpus = 3", code=0)["sbatch"]  # all that these nodes have for each
    assert not cluster.run("squeue", "--noheader")


@pytest.mark.parametrize(
    ("site", "options", "ranks"),
    [
        ("SBATCH_GPUS_PER_NODE=2", "--mincpus=1", ["n1 2 0,1"] * 2 + ["n2 2 0,1"] * 2),
        ("", "--gres=gpu:1", ["n1 4 0", "n2 4 0"]),
        ("", "--gpus=3", ["n1 2 0,1"] * 2 + ["n2 2 0"]),
        ("", "--gpus-per-node=2 --mincpus=1", ["n1 1 0,1"] * 2 + ["n2 1 0,1"] * 2),
    ],
)
def test_the_ensemble_script_starts_a_rank_on_each_gpu(site, options, ranks, cluster):
    """The cluster's GPUs exist only for the scheduler, so a stand-in for dmmt reports how it was started."""
    (cluster.home / "probe").mkdir(exist_ok=True)
    report = 'echo "rank $SLURMD_NODENAME $SLURM_CPUS_PER_TASK $CUDA_VISIBLE_DEVICES"; sleep 1'
    stop = 'rm -f "$DMMT_RETRY_PERMIT"; exit 75'  # as dmmt stops: srun's code may be that of a rank it killed
    (cluster.home / "probe/dmmt").write_text(f"#!/bin/sh\n{report}; {stop}")
    (cluster.home / "probe/dmmt").chmod(0o755)
    submit = f"sbatch --parsable --array=0 {options} slurm/train_ensemble.sh shards ."
    shipped = "code/dmmt/sweep/templates/slurm/site.env"  # unlike the one from init-slurm, it leaves PATH alone
    job = cluster.run("bash", "-c", f"export {site} PATH=$PWD/probe:$PATH; source {shipped}; {submit}").strip()
    cluster.wait_until_idle(60)
    log = (cluster.home / f"slurm-{job}_0.out").read_text()
    assert sorted(line.removeprefix("rank ") for line in log.splitlines() if line.startswith("rank ")) == ranks, log
    assert "GPUs will wait for data" in log


def test_the_check_script(cluster):
    job = cluster.run("sbatch", "--parsable", "slurm/check.sh", "--seconds", 0.5, "--json").strip()
    cluster.wait_until_idle(400)
    log = (cluster.home / f"slurm-{job}.out").read_text()
    assert "ExitCode=0:0" in cluster.run("scontrol", "show", "job", job), log
    (result,) = [json.loads(line) for line in log.splitlines() if line.startswith("{")]
    details = [check["detail"] for check in result["checks"] if check["passed"]]
    assert len(details) == 5 and "1 on n1 (CPU), 1 on n2 (CPU)" in details[0] and "on 2 ranks" in details[3]
    assert not list(cluster.home.glob("dmmt-check-*"))


def test_the_scripts_for_sharding_and_scoring(cluster, corpus, shards, trained):
    shutil.copy(corpus, cluster.home)
    shutil.copytree(trained / "best", cluster.home / "model")
    submit = ["sbatch", "--wait", "--nodes=2", "--ntasks=2", "--ntasks-per-node=1", "--mem-per-cpu=1G"]
    cluster.run(*submit, "slurm/shard.sh", corpus.name, "--out", "again", "--set", "max_nulls_per_target=1")
    assert ShardSet(cluster.home / "again").fingerprint == ShardSet(shards).fingerprint
    cluster.run(*submit, "slurm/score.sh", "again", "--model", "model", "--out", "bulk.csv", "--limit", 20)
    assert len(read_csv(cluster.home / "bulk.csv")) == 20


ON_THIS_CLUSTER = {
    "--partition gpu": "--partition debug",
    "'$EDITOR'": "test -f",
    "sbatch ": "sbatch --nodes=2 --ntasks=2 --ntasks-per-node=1 --mem-per-cpu=1G ",
    "slurm/train_ensemble.sh": "--array=0 slurm/train_ensemble.sh",
    "mpiexec": "mpiexec.gforker",
    "torchrun": "torchrun --nnodes=1 --master-addr=127.0.0.1 --master-port=PORT",
}


def test_the_manuals_commands_for_a_cluster(cluster, corpus):
    """The pages share a folder, so a command that an earlier one gave is not run again. Sweeps get tiny files."""
    lab, done = cluster.home / "manual", set()
    cluster.run("mkdir", lab)
    shutil.copy(corpus, lab / "reactions.txt")
    environment = " ".join(f"{name}={value}" for name, value in MPI_ON_LOOPBACK.items())
    for page in ("docs/tutorials/cluster.md", *PAGES):
        for block in (block for block in blocks_in(page) if is_of_the_cluster(page, block)):
            if block.file_name:
                (lab / block.file_name).write_text(block.text)
            for words in block.commands:
                if (line := shlex.join(briefly(words))) in done:
                    continue
                done.add(line)
                if words[1] == "sweep" and "--dry-run" not in words:
                    (lab / words[2]).write_text(tiny_sweep())
                for theirs, ours in ON_THIS_CLUSTER.items():
                    line = line.replace(theirs, ours.replace("PORT", str(free_port())))
                start = f"cd {lab}; rm -rf run; export {environment}; [ ! -f slurm/site.env ] || source slurm/site.env"
                printed = cluster.run("bash", "-c", f"{start}; {line}")
                cluster.wait_until_idle(400)
                for job in re.findall(r"Submitted batch job (\d+)", printed):
                    logs = [path.read_text() for path in lab.glob(f"slurm-{job}*.out")]
                    assert "ExitCode=0:0" in cluster.run("scontrol", "show", "job", job), logs
    assert len(read_csv(lab / "scores.csv")) == 1
    assert all(read_csv(lab / "runs" / name / "results.csv") for name in ("ensemble", "rates", "curve"))
