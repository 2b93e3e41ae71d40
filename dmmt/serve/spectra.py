"""Spectra from dropped files and folders, and how the page shows what was read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from werkzeug.datastructures import FileStorage

from dmmt.files.errors import UserError
from dmmt.files.settings import require
from dmmt.identify.evidence.plotting import panel_of, series_of, trace_beside
from dmmt.serve.uploads import unpacked, without_folder
from dmmt.spectra.published import signals_in_words
from dmmt.spectra.readers import read_spectra
from dmmt.spectra.readers.folders import is_experiment
from dmmt.spectra.resonance import NmrSpectrum
from dmmt.spectra.spectrum import Spectrum

_MOST_SPECTRA = 60  # of one request: each is plotted
_SAME_SIGNAL_PPM = 0.011  # people quote two decimals
_TRACE_REACH_PPM = 0.1


class Dropped(NamedTuple):
    """One spectrum of a file, or why the file has none."""

    file: str
    name: str  # the file's, with `#2` for its second spectrum
    spectrum: Spectrum | None
    error: str = ""


def _found_in(path: Path, folder: Path, kinds: Mapping[str, str]) -> Iterator[Dropped]:
    if path.is_dir() and not is_experiment(path):  # each thing in it is shown, so that none is lost
        yield from _found_under(path, folder, kinds)
        return
    name = path.relative_to(folder).as_posix()
    try:
        spectra = read_spectra(path, kinds.get(name) or None)
    except UserError as error:
        yield Dropped(name, name, None, without_folder(str(error), folder))
        return
    for number, spectrum in enumerate(spectra, 1):
        yield Dropped(name, f"{name}#{number}" if len(spectra) > 1 else name, spectrum)


def _found_under(parent: Path, folder: Path, kinds: Mapping[str, str]) -> Iterator[Dropped]:
    for path in sorted(parent.iterdir()):
        if not path.name.startswith("."):
            yield from _found_in(path, folder, kinds)


def read_uploads(uploads: Sequence[FileStorage], kinds: Mapping[str, str]) -> list[Dropped]:
    """`kinds` gives the technique of a file whose numbers do not say."""
    with unpacked(uploads, "files") as folder:
        found = list(_found_under(folder, folder, kinds))
        require(
            len(found) <= _MOST_SPECTRA, f"these hold {len(found)} spectra; up to {_MOST_SPECTRA} are taken at once"
        )
    return found


def without_signals(spectrum: Spectrum, shifts_ppm: Sequence[float]) -> Spectrum:
    """An NMR spectrum's list of signals, less the one nearest to each of these shifts."""
    require(signals_in_words(spectrum), f"{spectrum.name} has no signals to strike out")
    found = spectrum.cleaned()
    assert isinstance(found, NmrSpectrum)  # no other technique has signals in words
    is_kept = np.ones(len(found.x), bool)
    for shift_ppm in shifts_ppm:
        gaps_ppm = np.where(is_kept, np.abs(found.x - shift_ppm), np.inf)
        require(gaps_ppm.min() <= _SAME_SIGNAL_PPM, f"the {spectrum.name} has no signal at {shift_ppm:g} ppm")
        is_kept[gaps_ppm.argmin()] = False
    require(is_kept.any(), f"every signal of the {spectrum.name} is struck out")
    return found.with_only(np.flatnonzero(is_kept))


def as_read(spectrum: Spectrum) -> dict[str, Any]:
    """What the page shows of a spectrum before any answer."""
    found = spectrum.cleaned()
    has_signals = found is not spectrum and len(found.x) > 0
    trace = trace_beside(spectrum, found, _TRACE_REACH_PPM) if has_signals else None
    measured = series_of(found if has_signals else spectrum)
    return {
        "kind": spectrum.kind,
        "column": spectrum.column,
        "title": ", ".join(filter(None, [spectrum.name, getattr(found, "solvent", ""), spectrum.title])),
        "words": found.in_words(),
        "signals": [{"shift_ppm": round(ppm, 4), "words": words} for ppm, words in signals_in_words(spectrum)],
        "panel": asdict(panel_of(spectrum, measured, measured, trace)) | {"simulated": None},
    }
