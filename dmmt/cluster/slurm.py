"""The few things that we ask of Slurm."""

import os
import re
import subprocess

from dmmt.files.errors import UserError


def ask(*command: str) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    except (OSError, subprocess.SubprocessError) as error:
        raise UserError(f"{command[0]} failed: {str(getattr(error, 'stderr', None) or error).strip()}") from None


def requeue_own_job() -> bool:
    """Put this batch job back in the queue, unless its owner cancelled it. Returns whether it did."""
    if not (job := os.environ.get("SLURM_JOB_ID")):
        return False
    # The last task of an array shares its id with the whole array.
    if task := os.environ.get("SLURM_ARRAY_TASK_ID"):
        job = f"{os.environ['SLURM_ARRAY_JOB_ID']}_{task}"
    facts = dict(re.findall(r"(\w+)=(\S*)", ask("scontrol", "--oneliner", "show", "job", job)))
    wanted = facts.get("JobState") == "RUNNING" or facts.get("Reason") == "TimeLimit"
    if facts.get("BatchFlag", "0") == "0" or not wanted:
        return False
    ask("scontrol", "requeue", job)
    return True
