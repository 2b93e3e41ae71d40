from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dmmt.cli.common import Json, show


def init_slurm(
    folder: Annotated[Path, Argument(help="Where to put slurm/ and launch/.")] = Path(),
    account: Annotated[str | None, Option(help="Your Slurm account.")] = None,
    partition: Annotated[str | None, Option(help="Your Slurm partition.")] = None,
    as_json: Json = False,
) -> None:
    """Write the site file, the sbatch scripts and the sweep files. Files that exist are kept."""
    from dmmt.sweep.site import write_templates

    result = write_templates(folder, account, partition)
    show(result, as_json, "\n".join(f"{what} {path}" for what, paths in result.items() for path in paths))
