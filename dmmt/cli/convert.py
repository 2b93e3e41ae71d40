from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dmmt.cli.common import Json, counts_summary, show
from dmmt.files.settings import require


def convert(
    sources: Annotated[list[Path], Argument(help="One of the authors' checkpoints, or folders of their CSV files.")],
    out: Annotated[Path, Option(help="The folder for the saved model or the shards.")],
    separator: Annotated[bool, Option(help="Whether the checkpoint was trained with '>' before the reagents.")] = True,
    as_json: Json = False,
) -> None:
    """Take over a checkpoint or the data that the deduction paper's authors released."""
    if all(source.is_dir() for source in sources):
        from dmmt.curate.authors import convert_csv_folders

        result = convert_csv_folders(sources, out)
        show(result, as_json, counts_summary(result, out))
        return
    from dmmt.files.saved import MODEL
    from dmmt.model.authors import read_authors_checkpoint

    require(len(sources) == 1, "give one checkpoint, or only folders of CSV files")
    require(not (out / MODEL).exists(), f"{out} holds a model already; give another --out")
    model = read_authors_checkpoint(sources[0], separator)
    model.save(out)
    inputs, parameters = model.network.config.inputs, sum(tensor.numel() for tensor in model.network.parameters())
    show(
        {"out": out, "inputs": inputs, "parameters": parameters}, as_json, f"{inputs}, {parameters:,} parameters: {out}"
    )
