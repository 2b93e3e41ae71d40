"""What a chemist asks, as one call."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from dmmt.decode.options import DecodeOptions
from dmmt.files.settings import require
from dmmt.identify.answer import Answer
from dmmt.identify.identifier import Identifier
from dmmt.score.queries import Query, query_from
from dmmt.spectra.chromatography import MAX_PEAKS
from dmmt.spectra.readers import read_spectra, read_spectrum
from dmmt.spectra.solvents import solvent_named
from dmmt.spectra.spectrum import Spectrum
from dmmt.spectra.techniques import COLUMNS
from dmmt.spectra.typed.paragraph import paragraphs_among, text_of

Molecules = str | Path | Sequence[str | Path]


def _listed(molecules: Molecules) -> str:
    return "\n".join(map(str, [molecules] if isinstance(molecules, str | Path) else molecules)).strip()


def _is_given(source: Any) -> bool:
    return bool(source.strip()) if isinstance(source, str) else source is not None


def _leader(answer: Answer) -> list[str]:
    return [ranked.smiles for ranked in answer.candidates[:1]]


def _with_peak(query: Query, peak: Spectrum) -> Query:
    return replace(query, sample=replace(query.sample, id=peak.title)).with_spectrum(peak)


def _answer_run(identifier: Identifier, query: Query, peaks: list[Spectrum], illustrated: bool) -> list[Answer]:
    """One for each peak of a GC or LC run. The first is for the largest peak that is explained."""
    bare = replace(query, sample=replace(query.sample, spectra={}), internal_standard=None)
    answers = [identifier.answer(_with_peak(bare, peak), illustrated) for peak in peaks]
    main = next((index for index, answer in enumerate(answers) if answer.none_probability <= 0.5), 0)
    if query.sample.spectra:
        # The IR and NMR are of the whole sample, so they belong with one peak at most: the one that they bear out.
        whole = identifier.answer(query, illustrated)
        agreeing = [index for index, answer in enumerate(answers) if _leader(answer) == _leader(whole)]
        if not agreeing:
            return [replace(whole, title="the whole sample"), *answers]
        main = agreeing[0]
        answers[main] = identifier.answer(_with_peak(query, peaks[main]), illustrated)
    return [answers.pop(main), *answers]


def answer_with_peaks(identifier: Identifier, query: Query, peaks: list[Spectrum], illustrated: bool) -> Answer:
    """`peaks` are the mass spectra of a GC or LC run, or just one, or none."""
    if len(peaks) > 1:
        answers = _answer_run(identifier, query, peaks, illustrated)
        return replace(answers[0], peaks=answers)
    return identifier.answer(query.with_spectrum(peaks[0]) if peaks else query, illustrated)


def identify(
    reactants: Molecules = "",
    reagents: Molecules = "",
    *,
    candidates: Molecules = (),
    text: str | Path = "",
    formula: str = "",
    solvent: str = "",
    internal_standard: str = "",
    rt: float | None = None,
    top: int = 5,
    illustrated: bool = False,
    models: Sequence[Path | str] = (),
    simulators: Path | str | None = None,
    calibration: Path | str | None = None,
    identifier: Identifier | None = None,
    **spectra: Any,
) -> Answer:
    """What the reaction made. The spectra, `nmr`, `c13`, `ir` and `ms`, are whatever `read_spectrum` takes.

    Molecules are SMILES, names or structure files, in one text or in a list. Reactants may be left out where there
    are candidates. `text` is an experimental paragraph, of which every spectrum is used. An
    `internal_standard` comes with its amount, as in `CH2Br2 (1 equiv)`, and gives NMR yields.
    An `identifier`, loaded once for many calls, takes the place of `top`, `models`, `simulators` and `calibration`.
    """
    unknown = spectra.keys() - set(COLUMNS)
    require(not unknown, f"'{min(unknown, default='')}' is not an option; the spectra are {', '.join(COLUMNS)}")
    cells = {"reactants": _listed(reactants), "reagents": _listed(reagents), "candidates": _listed(candidates)}
    query = query_from(cells | {"formula": formula.strip(), "internal_standard": internal_standard.strip()})
    require(not query.error, query.error)
    sources, solvent = {column: given for column, given in spectra.items() if _is_given(given)}, solvent_named(solvent)
    require(rt is None or "ms" in sources, "--rt picks a peak of the run given with --ms")
    peaks = read_spectra(sources.pop("ms"), "ms", minutes=rt) if "ms" in sources else []
    require(len(peaks) <= MAX_PEAKS, f"the MS file holds {len(peaks)} spectra; pick one by its number, as in 'FILE#2'")
    for column, source in sources.items():
        query = query.with_spectrum(read_spectrum(source, column).in_solvent(solvent))
    query = query.with_paragraphs([*text_of(text), *paragraphs_among(spectra.values())], solvent, given=peaks)
    identifier = identifier or Identifier(
        models, DecodeOptions(beam=top), simulators=simulators, calibration=calibration
    )
    return answer_with_peaks(identifier, query, peaks, illustrated)
