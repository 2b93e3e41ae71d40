"""The few things that we ask of Slurm."""

import os
import re
import signal
import subprocess
from contextlib import AbstractContextManager, nullcontext, suppress

from dmmt.cluster.signals import STOPPED, handling_stop_signals
from dmmt.files.errors import UserError


def ask(*command: str) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    except (OSError, subprocess.SubprocessError) as error:
        raise UserError(f"{command[0]} failed: {str(getattr(error, 'stderr', None) or error).strip()}") from None


def own_job() -> str | None:
    if task := os.environ.get("SLURM_ARRAY_TASK_ID"):  # its plain id may also be the whole array's
        return f"{os.environ['SLURM_ARRAY_JOB_ID']}_{task}"
    return os.environ.get("SLURM_JOB_ID")


def queued_jobs() -> dict[str, tuple[str, str]]:
    """This user's unfinished jobs, each with its state and name. It needs no accounting database."""
    listing = ask("squeue", "--noheader", "--array", "--me", "--format=%i %T %j")
    return {job: (state, name) for job, state, name in (line.split(" ", 2) for line in listing.splitlines())}


def requeue_own_job(only_at_time_limit: bool = False) -> bool:
    """Put this batch job back in the queue, unless its owner cancelled it. Returns whether it did."""
    if not (job := own_job()):
        return False
    facts = dict(re.findall(r"(\w+)=(\S*)", ask("scontrol", "--oneliner", "show", "job", job)))
    wanted = facts.get("Reason") == "TimeLimit" or (facts.get("JobState") == "RUNNING" and not only_at_time_limit)
    if facts.get("BatchFlag", "0") == "0" or not wanted:
        return False
    ask("scontrol", "requeue", job)
    return True


def _requeue_and_exit(number: int) -> None:
    if number != signal.SIGINT:
        with suppress(UserError):  # another rank may have requeued the job a moment ago
            requeue_own_job(only_at_time_limit=number == signal.SIGTERM)
    os._exit(STOPPED)


def requeueing_on_signals() -> AbstractContextManager[None]:
    """Inside a Slurm job, for work that can be cut off anywhere and resumed. Training has its own handler."""
    return handling_stop_signals(_requeue_and_exit) if "SLURM_JOB_ID" in os.environ else nullcontext()
