"""Gather the scored runs in a folder into tables and the learning-curve plot."""

import json
from collections import defaultdict
from pathlib import Path
from statistics import mean, stdev
from typing import Any

from dmmt.files.settings import require
from dmmt.files.tables import write_table
from dmmt.score.summary import PREDICTIONS, read_summary, spectrum_sources
from dmmt.sweep import yields

_GROUPED = [(group, top) for group in ("real", "null") for top in ("top1", "top5")]
_MEASURES = ["top1", "top5", *(f"{group}_{top}" for group, top in _GROUPED)]
_FOLLOW_FROM_OTHERS = ("training_samples", "shards")


def _run(folder: Path) -> dict[str, Any] | None:
    if not (summary := read_summary(folder / PREDICTIONS)):
        return None
    path = folder / "settings.json"  # an ensemble has none
    measures = {top: summary[top] for top in ("top1", "top5")} | {f"{g}_{top}": summary[g][top] for g, top in _GROUPED}
    spectra = "+".join(spectrum_sources(summary))
    settings = json.loads(path.read_text()) if path.exists() else {}
    return {"run": folder.name, "settings": settings, "rows": summary["rows"], "spectra": spectra, **measures}


def _spread(runs: list[dict[str, Any]], measure: str) -> list[float | None]:
    values = [run[measure] for run in runs if run[measure] is not None]
    return [mean(values) if values else None, stdev(values) if len(values) > 1 else None]


def gather(out: Path) -> dict[str, Any]:
    """Write results.csv (a row a run), summary.csv (the spread over seeds) and, if shares vary, learning_curve.png."""
    if any(out.glob(f"*/{yields.FIGURES}")):
        return yields.gather(out)
    runs = [run for folder in sorted(out.glob("*/")) if (run := _run(folder))]
    require(runs, f"no run in {out} has a {PREDICTIONS} yet")
    trained = [run for run in runs if run["settings"]]
    names = [name for name in (trained[0]["settings"] if trained else ()) if name not in _FOLLOW_FROM_OTHERS]
    axes = [name for name in names if len({str(run["settings"].get(name)) for run in trained}) > 1]
    shown, columns = [*axes, "training_samples"], ["rows", "spectra", *_MEASURES]
    table = [[run["run"], *map(run["settings"].get, shown), *map(run.get, columns)] for run in runs]
    write_table(out / "results.csv", ["run", *shown, *columns], table)

    keys, groups = [name for name in shown if name != "seed"], defaultdict(list)
    for run in runs:
        groups["seeds" if run["settings"] else run["run"], *map(run["settings"].get, keys)].append(run)
    header = [
        "of",
        *keys,
        "runs",
        "spectra",
        *(f"{measure}_{what}" for measure in _MEASURES for what in ("mean", "std")),
    ]
    summary = [
        [*key, len(group), group[0]["spectra"], *(value for measure in _MEASURES for value in _spread(group, measure))]
        for key, group in groups.items()
    ]
    write_table(out / "summary.csv", header, summary)

    records, files = (
        [dict(zip(header, row, strict=True)) for row in summary],
        [out / "results.csv", out / "summary.csv"],
    )
    if "train_share" in axes:
        from dmmt.report.plots import plot_learning_curves

        curves = defaultdict(list)
        for record in (record for record in records if record["of"] == "seeds"):
            label = ", ".join(f"{name}={record[name]}" for name in axes if name not in ("seed", "train_share"))[:80]
            point = record["training_samples"], record["top1_mean"], record["top1_std"] or 0
            curves[f"{label} ({record['spectra']} spectra)".strip()].append(point)
        files.append(out / "learning_curve.png")
        plot_learning_curves({label: own for label, own in curves.items() if len(own) > 1}, files[-1])
    return {"summary": records, "files": files}
