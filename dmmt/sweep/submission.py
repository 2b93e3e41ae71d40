"""Job arrays through submitit."""

import hashlib
import os
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import submitit
from submitit.slurm.slurm import _make_sbatch_string

from dmmt.cluster.signals import STOPPED
from dmmt.files.errors import UserError
from dmmt.files.settings import require
from dmmt.sweep.definition import Job
from dmmt.sweep.site import sbatch_options
from dmmt.sweep.work import perform_on_node

LOGS = "logs"
_SAVE_SECONDS = 120
# Training and scoring resume, so a step that loses a rank is tried again.
_RETRYING_SRUN = (
    'srun() { local code; for _ in 1 2 3; do command srun "$@" && return || code=$?;'
    f" if ((code == {STOPPED})); then break; fi; done; return $code; }}"
)


def job_name(out: Path) -> str:
    """Tells this sweep's jobs from others, should Slurm ever reuse an id."""
    return f"dmmt-{hashlib.sha256(str(out.resolve()).encode()).hexdigest()[:8]}"


def parameters(out: Path, site: Path | None, asked: dict[str, Any]) -> dict[str, Any]:
    """submitit's parameters. Nothing is requested that the site file and the sweep leave out."""
    options: dict[str, Any] = sbatch_options(site) | {key.replace("-", "_"): value for key, value in asked.items()}
    for key, value in options.items():
        require(re.fullmatch(r"\w+", key) and str(value).isprintable(), f"{key!r} = {value!r} is not an sbatch option")
    gpus = str(options.get("gpus_per_node", 0)).rpartition(":")[2]
    require(gpus.isdigit(), "gpus_per_node is a number, or TYPE:NUMBER")
    if not int(gpus):
        options.pop("gpus_per_node", None)
    cpus = [f"--cpus-per-task={options['cpus_per_task']}"] if "cpus_per_task" in options else []
    if cpus or not int(gpus):
        options.pop("cpus_per_gpu", None)  # sbatch refuses it then
    own = {"nodes": 1, "ntasks_per_node": max(1, int(gpus)), "array_parallelism": 256}
    for key in own:
        require(str(options.get(key, 1)).isdigit(), f"{key} must be a whole number")
        own[key] = int(options.pop(key, own[key]))
    return own | {
        "time": None,
        "wckey": None,
        "signal_delay_s": _SAVE_SECONDS,
        "stderr_to_stdout": True,
        "setup": [*([f"source {shlex.quote(str(site))}"] if site else []), _RETRYING_SRUN],
        "srun_args": ["--kill-on-bad-exit=1", "--open-mode=append", *cpus],
        "additional_parameters": {"requeue": True}
        | {key: value for key, value in options.items() if value is not False}
        | {"job_name": job_name(out)},
        "job_name": None,
    }


def sbatch_text(out: Path, settings: dict[str, Any], count: int) -> str:
    command = f"{shlex.quote(sys.executable)} -u -m submitit.core._submit {shlex.quote(str(out / LOGS))}"
    return _make_sbatch_string(command, out / LOGS, map_count=count if count > 1 else None, **settings)


def submit(
    jobs: Sequence[Job], shards: Path, out: Path, settings: dict[str, Any], after: Sequence[str] = ()
) -> list[str]:
    """One array, which starts once the jobs `after` have ended. Returns Slurm's id for each job."""
    executor = submitit.SlurmExecutor(out / LOGS)
    executor.update_parameters(**settings, dependency=f"afterany:{':'.join(after)}" if after else None)
    configuration = {name: os.environ[name] for name in ("SLURM_CONF", "SLURM_CONF_SERVER") if name in os.environ}
    with submitit.helpers.clean_env():  # or a job submitted from inside an allocation inherits its shape
        os.environ.update(configuration)
        try:
            submitted = executor.map_array(perform_on_node, jobs, [shards] * len(jobs), [out] * len(jobs))
        except submitit.core.utils.FailedJobError as error:
            raise UserError(f"sbatch refused the sweep: {str(error).strip()}") from None
    return [job.job_id for job in submitted]
