"""Where each job of a sweep, or each run in a folder, stands. It asks squeue and the files, never sacct."""

import re
import shutil
from collections import deque
from dataclasses import dataclass
from pathlib import Path

from dmmt.cluster.slurm import queued_jobs
from dmmt.files.atomic import has_writer
from dmmt.files.settings import require
from dmmt.files.text import read_lines
from dmmt.score.summary import PREDICTIONS, read_summary
from dmmt.sweep.definition import Job
from dmmt.sweep.ledger import Ledger
from dmmt.sweep.submission import LOGS, job_name
from dmmt.sweep.work import is_done
from dmmt.train.records import read_status

ACTIVE = ("queued", "running")
_TROUBLE = re.compile(r"^dmmt: |error|Error|CANCELLED|Killed|[Oo]ut [Oo]f [Mm]emory")
_LOG_TAIL_LINES = 200


@dataclass(frozen=True)
class JobState:
    name: str
    state: str  # "not started", "queued", "running", "stopped", "failed" or "done"
    slurm_id: str | None
    step: int | None
    loss: float | None
    seconds_left: float | None
    top1: float | None
    cause: str | None


def _cause_in_logs(out: Path, slurm_id: str | None) -> str:
    logs = sorted((out / LOGS).glob(f"{slurm_id}_*log.out"), reverse=True) if slurm_id else []
    lines = [line.strip() for log in logs for line in deque(read_lines(log, errors="replace"), _LOG_TAIL_LINES)]
    trouble = [line for line in lines if _TROUBLE.search(line)]
    ours = [line for line in trouble if line.startswith("dmmt: ")]
    return (ours or trouble or ["it was cancelled or killed, and left no message"])[-1]


def _state(out: Path, run: Path, job: Job | None, slurm_id: str | None, in_queue: str | None) -> JobState:
    status = read_status(run)
    state, cause = status.get("state", "not started"), status.get("cause")
    if is_done(job, out) if job else state == "done" and not in_queue:
        state = "done"
    elif in_queue or has_writer(run) or has_writer(run / f".{PREDICTIONS}.parts"):
        state = "queued" if in_queue == "PENDING" else "running"
    elif state == "running" or (state == "not started" and slurm_id):
        state, cause = "failed", _cause_in_logs(out, slurm_id)
    elif state == "done":
        state = "stopped"  # trained, but not scored with the sweep's present settings
    return JobState(
        name=run.name,
        state=state,
        slurm_id=slurm_id,
        step=status.get("step"),
        loss=status.get("loss"),
        seconds_left=status.get("seconds_left") if state in ACTIVE else None,
        top1=read_summary(run / PREDICTIONS).get("top1"),
        cause=cause if state == "failed" else None,
    )


def job_states(out: Path, ledger: Ledger | None = None) -> list[JobState]:
    ledger = ledger or Ledger.read(out)
    if ledger.jobs:
        runs: dict[Path, Job | None] = {out / job.name: job for job in ledger.jobs}
    else:
        runs = {path.parent: None for path in sorted([*out.glob("status.json"), *out.glob("*/status.json")])}
    require(runs, f"{out} holds no sweep and no training run")
    ids = {run: ledger.slurm_ids.get(run.name) if job else read_status(run).get("job") for run, job in runs.items()}
    queue = queued_jobs() if any(ids.values()) and shutil.which("squeue") else {}
    in_queue = {id_: state for id_, (state, name) in queue.items() if not ledger.jobs or name == job_name(out)}
    return [_state(out, run, job, ids[run], in_queue.get(ids[run] or "")) for run, job in runs.items()]
