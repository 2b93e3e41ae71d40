"""Gather the scored runs in a folder into tables and the learning-curve plot."""

from collections import defaultdict
from itertools import product
from pathlib import Path
from statistics import mean, stdev
from typing import Any

from dmmt.files.atomic import sole_writer
from dmmt.files.outputs import check_made_by_dmmt, table_with
from dmmt.files.saved import read_record
from dmmt.files.settings import require
from dmmt.files.tables import write_table
from dmmt.score.summary import PREDICTIONS, read_summary, spectrum_sources, summary_path
from dmmt.sweep import yields
from dmmt.sweep.scores import current_summary
from dmmt.train.records import SETTINGS

_GROUPED = [(group, top) for group in ("real", "null") for top in ("top1", "top5")]
_MEASURES = ["top1", "top5", *(f"{group}_{top}" for group, top in _GROUPED)]
_CURVE = "learning_curve.png"
_PATIENCE_SECONDS = 300  # many jobs of a sweep may be in line
_FOLLOW_FROM_OTHERS = ("training_samples", "shards")


def _run(folder: Path) -> dict[str, Any] | None:
    if not (summary := current_summary(folder)):
        return None
    measures = {top: summary[top] for top in ("top1", "top5")} | {f"{g}_{top}": summary[g][top] for g, top in _GROUPED}
    spectra = "+".join(spectrum_sources(summary))
    settings = read_record(folder / SETTINGS)  # an ensemble has none
    facts = {"model_step": summary.get("model_step"), "rows": summary["rows"], "spectra": spectra}
    return {"run": folder.name, "settings": settings, **facts, **measures}


def _spread(runs: list[dict[str, Any]], measure: str) -> list[float | None]:
    values = [run[measure] for run in runs if run[measure] is not None]
    return [mean(values) if values else None, stdev(values) if len(values) > 1 else None]


def check_gathering(out: Path, draws_curve: bool = False) -> None:
    of_runs = table_with("run", "spectra", "real_top1", "null_top5")
    check_made_by_dmmt(out, {"results.csv": of_runs + b"|" + table_with("run", "r2", "mae")})
    check_made_by_dmmt(out, {"summary.csv": table_with("of", "runs", "top1_mean")})
    if draws_curve and (out / _CURVE).exists():  # it is ours if the summary beside it has the shares that it shows
        check_made_by_dmmt(out, {"summary.csv": table_with("of", "train_share", "top1_mean")}, [_CURVE])


def _learning_curves(records: list[dict[str, Any]], axes: list[str]) -> dict[str, list[tuple[float, float, float]]]:
    """One for each recipe that was run on several shares, named by the settings that tell it from the others."""
    recipe_axes = [name for name in axes if name not in ("seed", "train_share")]
    by_recipe = defaultdict(list)
    for record in (record for record in records if record["of"] == "seeds"):
        by_recipe[tuple(f"{name}={record[name]}" for name in recipe_axes)].append(record)
    drawn = {recipe: runs for recipe, runs in by_recipe.items() if len(runs) > 1}
    curves = defaultdict(list)
    for recipe, runs in drawn.items():
        label = ", ".join(setting for setting in recipe if not all(setting in other for other in drawn))
        for record, group in product(runs, ("real", "null")):
            if (top1 := record[f"{group}_top1_mean"]) is not None:
                point = record["training_samples"], top1, record[f"{group}_top1_std"] or 0
                curves[f"{label} ({group}, {record['spectra']} spectra)".strip()].append(point)
    return {label: points for label, points in curves.items() if len(points) > 1}


def _plot(records: list[dict[str, Any]], axes: list[str], path: Path) -> None:
    from dmmt.report.plots import plot_learning_curves

    plot_learning_curves(_learning_curves(records, axes), path)


def gather(out: Path) -> dict[str, Any]:
    """Write results.csv (a row a run), summary.csv (the spread over seeds) and, if shares vary, learning_curve.png.

    Runs that have trained since they were scored are left out, and listed under `stale`.
    """
    fits_yields = any(out.glob(f"*/{yields.FIGURES}"))
    scored = [folder for folder in sorted(out.glob("*/")) if summary_path(folder / PREDICTIONS).exists()]
    require(fits_yields or scored, f"no run in {out} has a {PREDICTIONS} yet")
    check_gathering(out)
    # Of two jobs that end together, the one that writes last must not be the one that looked first.
    with sole_writer(out / ".gathering", _PATIENCE_SECONDS):
        return yields.gather(out) if fits_yields else _gather_runs(out)


def _gather_runs(out: Path) -> dict[str, Any]:
    found = {folder: _run(folder) for folder in sorted(out.glob("*/")) if read_summary(folder / PREDICTIONS)}
    runs, stale = [run for run in found.values() if run], [folder.name for folder, run in found.items() if not run]
    require(runs, f"the runs in {out} have trained since they were scored; score them again when they are done")
    trained = [run for run in runs if run["settings"]]
    names = [name for name in (trained[0]["settings"] if trained else ()) if name not in _FOLLOW_FROM_OTHERS]
    axes = [name for name in names if len({str(run["settings"].get(name)) for run in trained}) > 1]
    check_gathering(out, draws_curve="train_share" in axes)
    shown, columns = [*axes, "training_samples"], ["rows", "spectra", *_MEASURES, "model_step"]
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

    records = [dict(zip(header, row, strict=True)) for row in summary]
    files = [out / "results.csv", out / "summary.csv"]
    if "train_share" in axes:
        files.append(out / _CURVE)
        _plot(records, axes, out / _CURVE)
    return {"summary": records, "files": files, "stale": stale}
