"""What a chemist asks, as one call."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from dmmt.decode.options import DecodeOptions
from dmmt.files.settings import require
from dmmt.identify.identifier import Answer, Identifier
from dmmt.score.queries import query_from
from dmmt.spectra.chromatography import MAX_PEAKS
from dmmt.spectra.readers import read_spectra


def _leader(answer: Answer) -> list[str]:
    return [own.smiles for own in answer.prediction.candidates[:1]]


def identify(
    reactants: str,
    reagents: str = "",
    *,
    ir: str = "",
    nmr: str = "",
    ms: str = "",
    rt: float | None = None,
    solvent: str = "",
    candidates: Sequence[str] = (),
    formula: str = "",
    top: int = 5,
    models: Sequence[Path] = (),
    simulators: Path | None = None,
) -> list[Answer]:
    """Spectra are paths or typed peaks. There is one answer, or one for each peak of a run, likeliest first."""
    require(rt is None or ms, "--rt picks a peak of the run given with --ms")
    require(not any(" " in text.strip() for text in candidates), "a candidate is one SMILES, without spaces")
    cells = {"reactants": reactants, "reagents": reagents, "ir": ir, "nmr": nmr, "solvent": solvent, "formula": formula}
    query = query_from({name: text.strip() for name, text in cells.items()} | {"candidates": " ".join(candidates)})
    require(not query.error, query.error)
    require(query.sample.reactants, "give the reactants as SMILES, joined by dots")
    peaks = read_spectra(ms, "ms", minutes=rt) if ms else []
    require(len(peaks) <= MAX_PEAKS, f"{ms} holds {len(peaks)} spectra; pick one by its number, as in '{ms}#2'")
    identifier = Identifier(models, DecodeOptions(beam=top), simulators=simulators)
    if len(peaks) < 2:
        return [identifier.answer(query.with_spectrum(peaks[0]) if peaks else query)]
    # The IR and NMR are of the whole sample, so they belong with one peak at most: the one whose answer they bear out.
    bare = replace(query.sample, spectra={})
    each = [replace(query, sample=replace(bare, id=peak.title)).with_spectrum(peak) for peak in peaks]
    answers = [identifier.answer(own) for own in each]
    main = min(range(len(peaks)), key=lambda index: (answers[index].prediction.none_probability or 0) > 0.5)
    if query.spectra:
        whole = identifier.answer(query)
        agreeing = [index for index, own in enumerate(answers) if _leader(own) == _leader(whole)]
        if agreeing:
            main = agreeing[0]
            joined = replace(query.sample, id=peaks[main].title)
            answers[main] = identifier.answer(replace(query, sample=joined).with_spectrum(peaks[main]))
        else:
            whole.prediction.id = "the whole sample"
            return [whole, *answers]
    return [answers.pop(main), *answers]
