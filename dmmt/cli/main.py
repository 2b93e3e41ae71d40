"""The `dmmt` command. Commands import their library when called, so that `--help` loads no torch."""

import json
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from dmmt import __version__
from dmmt.cli import (
    calibrate,
    convert,
    export,
    identify,
    score,
    serve,
    shard,
    simulate,
    slurm,
    spectrum,
    study,
    sweep,
    train,
    yields,
)
from dmmt.cli.checks import CheckedCommand
from dmmt.cli.garbage import spare_collection_at_exit
from dmmt.cluster.slurm import requeueing_on_signals
from dmmt.cluster.steps import forgoing_retry_on_mistakes
from dmmt.files.errors import UserError
from dmmt.files.progress import note

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    identify.identify,
    serve.serve,
    calibrate.calibrate,
    shard.shard,
    train.train,
    score.score,
    export.export,
    convert.convert,
    simulate.simulate,
    simulate.fit_simulators,
    spectrum.spectrum,
    sweep.sweep,
    sweep.status,
    sweep.gather,
    study.study,
    study.report,
    slurm.init_slurm,
    slurm.check,
):
    app.command()(command)
app.add_typer(yields.app, name="yields")
for registered in (*app.registered_commands, *yields.app.registered_commands):
    registered.cls = train.TrainCommand if registered.callback is train.train else CheckedCommand


def _print_version(asked: bool) -> None:
    if asked:
        print(f"dmmt {__version__}")
        raise typer.Exit


@app.callback()
def _options(version: Annotated[bool, typer.Option("--version", callback=_print_version)] = False) -> None:
    """Deduce what a reaction made from its reactants and its NMR, IR and mass spectra, and predict yields."""


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    spare_collection_at_exit()
    try:
        with forgoing_retry_on_mistakes(), requeueing_on_signals():
            app(arguments, prog_name="dmmt")
    except (UserError, OSError) as error:
        note(f"dmmt: {error}")
        if "--json" in arguments:
            print(json.dumps({"error": str(error)}))
        sys.exit(1)
