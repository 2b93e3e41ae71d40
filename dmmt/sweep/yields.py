"""A sweep whose runs fit Yield-BERT to a table, and are compared on their validation rows."""

import json
from pathlib import Path
from typing import Any

from dmmt.cluster.environment import placement
from dmmt.files.atomic import write_json
from dmmt.files.settings import require
from dmmt.files.tables import write_table
from dmmt.sweep.definition import Job

FIGURES = "validation.json"
_OF_THE_TABLE = ("target", "sheet", "rows")
_RUN_BYTES = 400_000_000  # the authors' encoder, with its checkpoints


def disk_bytes(job: Job) -> int:
    from dmmt.yields.bert.training import resolve

    require("target" in job.settings, "a sweep over yields needs `target` among its settings")
    require(
        resolve({k: v for k, v in job.settings.items() if k not in _OF_THE_TABLE})[0].validation_share,
        "it needs validation rows",
    )
    return _RUN_BYTES


def perform(job: Job, table: Path, run: Path) -> None:
    from dmmt.yields.model import fit

    result = fit(table, out=run, method="bert", **job.settings)
    if placement().rank == 0:
        write_json(run / FIGURES, {"settings": job.settings, "figures": result["cross_validation"]["random"]})


def gather(out: Path) -> dict[str, Any]:
    runs = {path.parent.name: json.loads(path.read_text()) for path in sorted(out.glob(f"*/{FIGURES}"))}
    names = dict.fromkeys(name for run in runs.values() for name in run["settings"])
    axes = [name for name in names if len({str(run["settings"].get(name)) for run in runs.values()}) > 1]
    records = [
        {"run": name} | {axis: run["settings"].get(axis) for axis in axes} | run["figures"]
        for name, run in runs.items()
    ]
    write_table(out / "results.csv", list(records[0]), (list(record.values()) for record in records))
    return {"summary": records, "files": [out / "results.csv"]}
