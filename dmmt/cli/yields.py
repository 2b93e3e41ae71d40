from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

from dmmt.cli.common import Assignments, Config, Json, aligned, show
from dmmt.cluster.signals import STOPPED
from dmmt.files.settings import gather_settings

app = Typer(no_args_is_help=True, rich_markup_mode=None, help="Predict yields, and choose the next experiments.")
Table = Annotated[Path, Argument(help="CSV, TSV, xlsx or an Open Reaction Database file.")]
Reactions = Annotated[Path, Argument(help="A file of reactions, in any dialect.")]
Target = Annotated[str, Option(help="The column to predict.")]
Sheet = Annotated[str | None, Option(help="Of a workbook.  [default: the first with those columns]")]
Use = Annotated[list[str] | None, Option(metavar="COLUMN", help="Use a column that would be left out; repeatable.")]
Ignore = Annotated[list[str] | None, Option(metavar="COLUMN", help="Leave a column out; repeatable.")]
Csv = Annotated[Path, Option(help="The CSV file to write.")]
Processes = Annotated[int | None, Option(help="Local ranks, for Yield-BERT.")]


def _account(result: dict[str, Any]) -> str:
    lines = [f"{result['table']}: {result['rows']:,} rows with '{result['target']}', {result['untried']:,} without"]
    lines += [f"  used {name}: {how}" for name, how in result["columns"].items()]
    lines += [f"  left out {name}: {why}" for name, why in result["ignored"].items()]
    lines += [f"  read '{text}' as {value:g}" for text, value in list(result["read_as"].items())[:10]]
    lines += [f"  skipped {problem}" for problem in result["problems"][:10]]
    lines += [f"  {result['skipped']:,} rows skipped in all"] * (result["skipped"] > 10)
    errors = {"at random": result["cross_validation"]["random"]}
    errors |= {f"with {name} held out": own for name, own in result["cross_validation"]["held_out"].items()}
    lines += [
        f"Cross-validated {how}: R2 {own['r2']:.3f}, mean error {own['mae']:.3g}" for how, own in errors.items() if own
    ]
    return "\n".join(lines)


@app.command()
def fit(
    table: Table,
    target: Target,
    out: Annotated[Path, Option(help="The folder for the model.")],
    method: Annotated[str, Option(help="auto, or bert for Yield-BERT.")] = "auto",
    sheet: Sheet = None,
    use: Use = None,
    ignore: Ignore = None,
    processes: Processes = None,
    config: Config = None,
    assignments: Assignments = None,
    as_json: Json = False,
) -> None:
    """Fit a model, and say which columns it used and how well it does."""
    from dmmt.yields import model

    settings = gather_settings(config, assignments or [])
    result = model.fit(table, target, out, method, sheet, use or (), ignore or (), processes, **settings)
    show(result, as_json, f"{_account(result)}\nSaved in {out}")


@app.command()
def predict(
    table: Table, model: Annotated[Path, Option(help="From fit.")], out: Csv, sheet: Sheet = None, as_json: Json = False
) -> None:
    """Add a prediction and a 90% interval to every row."""
    from dmmt.yields import model as library

    result = library.predict(table, model, out, sheet)
    summary = f"{result['rows']:,} rows written to {out}; {result['unseen']:,} have an unseen component"
    show(result, as_json, f"{summary}, and {result['failed']:,} failed")


@app.command()
def suggest(
    table: Table,
    target: Target,
    out: Csv,
    options: Annotated[Path | None, Option(help="A table of untried values, under the same headings.")] = None,
    fix: Annotated[list[str] | None, Option(metavar="COLUMN=VALUE", help="Hold a column; repeatable.")] = None,
    batch: Annotated[int, Option(help="How many experiments.")] = 10,
    minimise: Annotated[bool, Option("--minimise", help="Lower is better.")] = False,
    explore: Annotated[float, Option(help="0 is greedy; 1 or 2 favours a varied batch of uncertain ones.")] = 0.0,
    sheet: Sheet = None,
    use: Use = None,
    ignore: Ignore = None,
    as_json: Json = False,
) -> None:
    """Rank the untried combinations, and write the next experiments."""
    from dmmt.yields import suggestions

    fixed = gather_settings(None, fix or [])
    result = suggestions.suggest(
        table, target, out, options, fixed, batch, minimise, explore, sheet, use or (), ignore or ()
    )
    rows = [list(result["suggestions"][0]), *([str(cell) for cell in own.values()] for own in result["suggestions"])]
    show(result, as_json, f"{_account(result)}\n{aligned(rows)}\nOf {result['ranked']:,} untried; written to {out}")


@app.command()
def atlas(
    table: Table,
    out: Annotated[Path, Option(help="The HTML file to write.")],
    target: Annotated[str, Option("--colour", "--target", help="The column of yields or classes.")] = "yield",
    sheet: Sheet = None,
    as_json: Json = False,
) -> None:
    """Draw a map of the reactions, as one interactive page."""
    from dmmt.report.atlas import write_atlas
    from dmmt.yields.atlas import build_atlas

    write_atlas(found := build_atlas(table, target, sheet), out)
    show({"reactions": len(found.texts), "out": out}, as_json, f"{len(found.texts):,} reactions in {out}")


@app.command()
def benchmark(
    data: Annotated[Path, Argument(help="The folder of the paper's data sets.")],
    out: Annotated[Path, Option(help="The folder for benchmark.csv and its plots.")],
    only: Annotated[list[str] | None, Option(help="A benchmark's name; repeatable.  [default: all]")] = None,
    case: Annotated[list[str] | None, Option(help="Only this case, such as 5%; repeatable.")] = None,
    method: Annotated[list[str] | None, Option(help="auto, bert, one-hot or fingerprints; repeatable.")] = None,
    splits: Annotated[int | None, Option(min=1, help="Only the first so many of each case.")] = None,
    limit: Annotated[int | None, Option(min=100, help="Only so many patent reactions of each scale.")] = None,
    assignments: Assignments = None,
    as_json: Json = False,
) -> None:
    """Run the Yield-BERT paper's tables and figures. The same command again resumes."""
    from dmmt.report.plots import plot_yield_benchmark
    from dmmt.yields.benchmark import experiments

    settings = gather_settings(None, assignments or [])
    rows = experiments.benchmark(data, out, only or (), method or (), splits, limit, case or (), **settings)
    plot_yield_benchmark(rows, out / "benchmark.png")
    show({"results": rows}, as_json, aligned([list(experiments.HEADER), *(list(row.values()) for row in rows)]))


@app.command()
def pretrain(
    file: Reactions,
    out: Annotated[Path, Option(help="The folder for the run.")],
    classes: Annotated[str | None, Option(metavar="COLUMN", help="Learn these classes, not masked tokens.")] = None,
    processes: Processes = None,
    config: Config = None,
    assignments: Assignments = None,
    as_json: Json = False,
) -> None:
    """Train a BERT encoder on your own reactions. The same command again resumes."""
    from dmmt.yields.bert import reactions

    outcome = reactions.pretrain(file, out, classes, processes, **gather_settings(config, assignments or []))
    show(asdict(outcome), as_json, f"{outcome.state} at step {outcome.steps:,}; use it with --set encoder={out}")
    if outcome.state != "done":
        raise Exit(STOPPED)


@app.command()
def fingerprints(
    file: Reactions,
    out: Csv,
    encoder: Annotated[str, Option(help="The authors' pretrained or ft, or a folder.")] = "ft",
    as_json: Json = False,
) -> None:
    """Write each reaction's fingerprint from a BERT encoder."""
    from dmmt.yields.bert.reactions import write_fingerprints

    result = write_fingerprints(file, out, encoder)
    show(result, as_json, f"{result['rows']:,} rows written to {out}, {result['failed']:,} failed")
