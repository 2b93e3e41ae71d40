from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dmmt.cli.common import Json, show
from dmmt.files.settings import require


def spectrum(
    file_or_text: Annotated[
        str, Argument(help="An instrument file or folder (FILE#2 for its second spectrum), or peaks.")
    ],
    kind: Annotated[str | None, Option(help="ir, nmr or ms, for numbers that do not say which they are.")] = None,
    rt: Annotated[float | None, Option(metavar="MINUTES", help="The peak of a run.  [default: the largest]")] = None,
    plot: Annotated[Path | None, Option(help="Draw it into this PNG, SVG or PDF file.")] = None,
    as_json: Json = False,
) -> None:
    """Show what is read from a spectrum."""
    from dmmt.spectra.describe import as_lists, in_words
    from dmmt.spectra.kinds import KINDS
    from dmmt.spectra.readers import read_spectra

    require(kind is None or kind in KINDS, f"--kind is one of {', '.join(KINDS)}")
    found, *others = spectra = read_spectra(file_or_text, kind, minutes=rt)
    if plot:
        from dmmt.report.plots import plot_spectrum

        plot_spectrum(found, plot)
    titles = [own.title for own in spectra]
    listing = [f"This is #1 of {len(spectra)}:", *(f"  #{n} {title}" for n, title in enumerate(titles[:30], 1))]
    facts = {"solvent": found.solvent, "soft_ionisation": bool(found.soft_ionisation), "spectra": titles}
    show(
        {"kind": found.kind, **as_lists(found), **facts}, as_json, "\n".join([in_words(found), *listing * bool(others)])
    )
