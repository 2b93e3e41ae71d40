"""What did I make? From a form to an answer. No text in a form is ever taken for a path."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import ConfigDict, Field, FiniteFloat

from dmmt.files.settings import require
from dmmt.identify import Answer, Identifier
from dmmt.identify.request import answer_with_peaks
from dmmt.report.identification import verdict
from dmmt.score.queries import Query, query_from
from dmmt.serve.forms import FieldError, Form, beside
from dmmt.serve.spectra import Dropped, as_read, without_signals
from dmmt.spectra.chromatography import MAX_PEAKS
from dmmt.spectra.solvents import solvent_named
from dmmt.spectra.spectrum import Spectrum
from dmmt.spectra.techniques import COLUMNS
from dmmt.spectra.typed.paragraph import text_of

EXAMPLE: dict[str, Any] = {  # a Suzuki coupling, with spectra that are model-written from their usual values
    "reactants": "CC(=O)c1ccc(Br)cc1, COc1ccc(B(O)O)cc1",
    "reagents": "Pd(PPh3)4, K2CO3, dioxane/H2O",
    "text": "1H NMR (400 MHz, CDCl3) δ 8.01 (d, J = 8.4 Hz, 2H), 7.64 (d, J = 8.4 Hz, 2H), 7.58 (d, J = 8.8 Hz, 2H), "
    "7.00 (d, J = 8.8 Hz, 2H), 3.86 (s, 3H), 2.63 (s, 3H). 13C NMR (101 MHz, CDCl3) δ 197.7, 159.9, 145.4, 135.3, "
    "132.2, 128.9, 128.4, 126.6, 114.4, 55.4, 26.6. LCMS (ES+) m/z 227.1 [M+H]+.",
}
TEXT_FIELDS = ("reactants", "reagents", "candidates", "formula", "solvent", "internal_standard", "text", *COLUMNS)
_RUNNERS_UP = 2  # in a row of a table


class Question(Form):
    """Its further fields are typed spectra, under the names of `COLUMNS`."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, str] = Field(init=False)

    reactants: str | list[str] = ""
    reagents: str | list[str] = ""
    candidates: str | list[str] = ""
    formula: str = ""
    solvent: str = ""
    internal_standard: str = ""
    text: str = ""
    kinds: dict[str, str] = Field(default_factory=dict)  # the technique of a file that does not say
    unused: list[str] = Field(default_factory=list)  # dropped spectra, by name
    struck: dict[str, list[FiniteFloat]] = Field(
        default_factory=dict
    )  # for a technique, the shifts of signals to leave out

    def cells(self) -> dict[str, str]:
        for field in self.__pydantic_extra__.keys() - set(COLUMNS):
            raise FieldError(field, f"'{field[:40]}' is not a field; the spectra are {', '.join(COLUMNS)}")
        given = self.model_dump(include=set(TEXT_FIELDS)).items()
        return {field: (text if isinstance(text, str) else "\n".join(text)).strip() for field, text in given}


def _typed(cells: dict[str, str]) -> Query:
    """All but the paragraph, which comes after the files since they have the first claim."""
    cells = {field: text for field, text in cells.items() if field != "text"}
    query = query_from(cells, folder=None)
    for field, text in cells.items() if query.error else ():
        if error := query_from({field: text}, folder=None).error:
            raise FieldError(field, error)
    require(not query.error, query.error)
    return query


def _with_files(query: Query, dropped: Sequence[Dropped], solvent: str) -> tuple[Query, list[Spectrum]]:
    """And the peaks of a GC or LC run, which are answered one by one."""
    peaks = []
    for one in dropped:
        require(not one.error, one.error)
        assert one.spectrum
        is_of_a_run = sum(other.file == one.file and _is_mass(other) for other in dropped) > 1
        if is_of_a_run and _is_mass(one):
            peaks.append(one.spectrum)
            continue
        is_first = one.spectrum.kind not in query.sample.spectra
        require(is_first, f"{one.name} is a second {one.spectrum.name} spectrum; use only one")
        query = query.with_spectrum(one.spectrum.in_solvent(solvent))
    require(len(peaks) <= MAX_PEAKS, f"there are {len(peaks)} mass spectra; use up to {MAX_PEAKS}")
    return query, peaks


def _is_mass(dropped: Dropped) -> bool:
    return dropped.spectrum is not None and dropped.spectrum.column == "ms"


def _without_struck(query: Query, struck: dict[str, list[float]]) -> Query:
    for kind, shifts_ppm in struck.items():
        if shifts_ppm:
            require(kind in query.sample.spectra, f"there is no '{kind[:20]}' spectrum to strike signals from")
            spectrum = without_signals(query.sample.spectra[kind], shifts_ppm)
            note = f"Struck out of the {spectrum.name}: {', '.join(f'{ppm:.2f}' for ppm in shifts_ppm)} ppm."
            query = replace(query.with_spectrum(spectrum), notes=(*query.notes, note))
    return query


def in_use(question: Question, dropped: Sequence[Dropped]) -> list[Dropped]:
    return [one for one in dropped if one.name not in question.unused]


def answer_to(
    question: Question, dropped: Sequence[Dropped], identifier: Identifier, illustrated: bool = True
) -> Answer:
    cells = question.cells()
    query, solvent = _typed(cells), solvent_named(question.solvent)
    with beside("files"):
        query, peaks = _with_files(query, in_use(question, dropped), solvent)
    with beside("text"):
        query = query.with_paragraphs(text_of(question.text, folder=None), solvent, given=peaks)
        query = _without_struck(query, question.struck)
    with beside("candidates" if query.candidates else "reactants"):
        return answer_with_peaks(identifier, query, peaks, illustrated)


def reading_of(question: Question, dropped: Sequence[Dropped]) -> dict[str, Any]:
    """Every spectrum of the question as it is read, or why it cannot be."""
    cells = question.cells()
    query = _typed({field: cells.get(field, "") for field in ("solvent", *COLUMNS)})
    solvent = solvent_named(question.solvent)
    from_files = [one.spectrum for one in in_use(question, dropped) if one.spectrum]
    with beside("text"):
        query = query.with_paragraphs(text_of(question.text, folder=None), solvent, given=from_files)
    files = [
        {"name": one.name, "file": one.file, "error": one.error}
        | (as_read(one.spectrum.in_solvent(solvent)) if one.spectrum else {})
        for one in dropped
    ]
    return {"typed": list(map(as_read, query.spectra)), "files": files, "notes": query.notes}


def as_row(answer: Answer) -> dict[str, Any]:
    """For a table of many reactions."""
    row: dict[str, Any] = {"verdict": verdict(answer)}
    for rank, ranked in enumerate(answer.candidates[: 1 + _RUNNERS_UP], 1):
        row |= {f"smiles_{rank}": ranked.smiles, f"probability_{rank}": round(ranked.probability, 4)}
    return row | {"none_probability": round(answer.none_probability, 4), "notes": " ".join(answer.remarks)}
