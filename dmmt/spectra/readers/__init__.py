"""Read a spectrum from a file or from typed peaks."""

import os
import re
from pathlib import Path

from dmmt.files.errors import UserError
from dmmt.files.text import read_lines
from dmmt.spectra.kinds import KINDS
from dmmt.spectra.readers.jcamp import read_jcamp
from dmmt.spectra.readers.typed import read_peak_pairs, read_proton_list
from dmmt.spectra.spectrum import Spectrum

MAX_TYPED_CHARACTERS = 20_000


def read_spectrum_file(path: Path, kind: str | None = None) -> Spectrum:
    try:
        # Titles and comments come in any encoding; the data are ASCII.
        spectrum = read_jcamp(read_lines(path, errors="replace"))
    except UserError as error:
        raise UserError(str(error) if str(path) in str(error) else f"{path}: {error}", "spectrum") from None
    if kind and spectrum.kind != kind:
        raise UserError(f"{path} is {KINDS[spectrum.kind].title}, given as {KINDS[kind].title}", "spectrum")
    return spectrum


def read_spectrum(file_or_text: str, kind: str | None = None, folder: Path = Path()) -> Spectrum:
    """A path, relative to `folder`, or typed peaks. Typed peaks of no stated kind are taken for a 1H list."""
    if len(file_or_text) > MAX_TYPED_CHARACTERS:
        raise UserError(f"typed peaks are limited to {MAX_TYPED_CHARACTERS:,} characters", "spectrum")
    path = folder / file_or_text.replace("\\", "/")
    if os.path.isfile(path) or re.search(r"\.[A-Za-z]{2,5}$", file_or_text):
        return read_spectrum_file(path, kind)
    try:
        return read_proton_list(file_or_text) if kind in (None, "nmr") else read_peak_pairs(file_or_text, str(kind))
    except UserError as error:
        raise UserError(f"'{file_or_text[:40]}': {error}", "spectrum") from None
