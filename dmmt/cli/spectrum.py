from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dmmt.cli.common import Json, show
from dmmt.files.settings import require


def spectrum(
    file_or_text: Annotated[str, Argument(help="A JCAMP-DX file, or typed peaks.")],
    kind: Annotated[str | None, Option(help="ir, nmr or ms; typed peaks are taken for 1H NMR without it.")] = None,
    plot: Annotated[Path | None, Option(help="Draw it into this PNG, SVG or PDF file.")] = None,
    as_json: Json = False,
) -> None:
    """Show what is read from a spectrum."""
    from dmmt.spectra.describe import as_lists, in_words
    from dmmt.spectra.kinds import KINDS
    from dmmt.spectra.readers import read_spectrum

    require(kind is None or kind in KINDS, f"--kind is one of {', '.join(KINDS)}")
    found = read_spectrum(file_or_text, kind)
    if plot:
        from dmmt.report.plots import plot_spectrum

        plot_spectrum(found, plot)
    show({"kind": found.kind, **as_lists(found)}, as_json, in_words(found))
