from dataclasses import asdict, astuple
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dmmt.cli.common import Json, aligned, show
from dmmt.files.settings import field_names
from dmmt.studies.catalogue import STUDIES, run_study
from dmmt.studies.table import Finding


def study(
    name: Annotated[str, Argument(help=f"One of {', '.join(STUDIES)}.")],
    shards: Annotated[Path, Argument(help="A shard folder.")],
    out: Annotated[Path, Option(help="The folder for the table.")],
    model: Annotated[
        list[Path] | None, Option(help="A model, a run or a sweep; repeatable.  [default: builtin]")
    ] = None,
    limit: Annotated[int | None, Option(help="Use only this many samples.")] = None,
    spectra: Annotated[Path | None, Option(help="In place of the shards': a table, or the authors' pickle.")] = None,
    inputs: Annotated[str, Option(help="Give the models only these, as in r,ms,ir,nmr.  [default: all]")] = "",
    as_json: Json = False,
) -> None:
    """Run one of the paper's experiments, and write its table."""
    result = run_study(name, shards, out, model or (), limit, spectra, inputs)
    table = aligned([list(field_names(Finding)), *(list(astuple(finding)) for finding in result.findings)])
    sources = [f"spectra: {' and '.join(result.spectra)}"] * bool(result.spectra)
    show(
        asdict(result) | {"table": out / f"{name}.csv"},
        as_json,
        "\n".join([result.title, table, *result.notes, *sources]),
    )


def report(
    folder: Annotated[Path, Argument(help="A sweep, an ensemble, or any folder of runs and studies.")],
    plots: Annotated[Path | None, Option(help="Also write each plot as a PNG file in this folder.")] = None,
    as_json: Json = False,
) -> None:
    """Draw a folder's training curves and studies on one self-contained page, report.html."""
    from dmmt.report.curves import runs_in
    from dmmt.report.studies import write_report

    page, names = write_report(folder, plots)
    runs = list(runs_in(folder))
    show(
        {"report": page, "studies": names, "runs": runs},
        as_json,
        f"{len(runs)} runs and {len(names)} studies in {page}",
    )
