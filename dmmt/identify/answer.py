"""An answer: plain data, and the one source of the text, the JSON and the page."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from html import escape
from typing import Any, NamedTuple

from dmmt.chem.drawing import molecule_image
from dmmt.score.prediction import Candidate, Prediction

_MOST_OBJECTIONS = 9  # printed for the best candidate; the others get their first


class Point(NamedTuple):
    """One piece of evidence in words."""

    supports: bool
    text: str


@dataclass
class Series:
    """Lines of a spectrum, or a curve."""

    x: list[float]
    y: list[float]  # about 1 at the tallest
    is_curve: bool = False
    labels: list[str] = field(default_factory=list)  # for each line, if any
    atoms: list[list[int]] = field(default_factory=list)  # for each line: atoms of the candidate's SMILES, from 0


@dataclass
class Panel:
    """A measured spectrum beside a candidate's simulated one."""

    title: str
    unit: str
    descending: bool  # the way that its axis is drawn
    measured: Series
    simulated: Series
    trace: Series | None = None  # what the measured lines were picked from
    as_published: str = ""  # the measured NMR signals, as a line for a paper


@dataclass
class Assignment:
    """Equivalent nuclei, and the signal that they give."""

    spectrum: str
    found_ppm: float | None  # None if they have no signal
    expected_ppm: float | None  # None for a signal that nothing explains
    count: int
    multiplet: str
    atoms: list[int]  # of the candidate's SMILES, from 0


@dataclass
class RankedStructure:
    smiles: str  # as the user drew it, if it is theirs
    probability: float
    role: str  # "product", "starting material", "reagent" or "candidate", which is the user's
    formula: str
    exact_mass: float
    evidence_for: list[str]
    evidence_against: list[str]
    proposed_by: list[str]
    score: float  # the network's log-probability
    geometry: str = ""  # "E" or "Z", where couplings settle that of its alkene
    # Only an illustrated answer has these.
    assignments: list[Assignment] = field(default_factory=list)
    panels: list[Panel] = field(default_factory=list)
    decided_by: dict[str, list[int]] = field(default_factory=dict)  # for a spectrum, the atoms that it decided


@dataclass
class Component:
    smiles: str
    share: float  # by moles
    role: str


def percent(probability: float) -> str:
    """The calibration cannot vouch for finer than this."""
    if probability > 0.99:
        return ">99%"
    return "<1%" if probability < 0.01 else f"{probability:.0%}"


@dataclass
class Answer:
    title: str
    candidates: list[RankedStructure]  # best first
    none_probability: float  # that the sample is none of the candidates
    mixture: list[Component]  # empty for a pure sample
    notes: list[str]
    given: dict[str, str]  # the user's molecules, each with its role
    conversion: float | None = None  # of a mixture: products, as a share of them and their starting material
    unexplained: float | None = None  # of a mixture: the share of the 1H integral that is left
    nmr_yields: dict[str, float] = field(default_factory=dict)  # by SMILES, against an internal standard; 1 is 100%
    peaks: list["Answer"] = field(default_factory=list)  # of a GC or LC run with several; the first is this answer

    def __iter__(self) -> Iterator["Answer"]:
        """The answer for each peak of a run, or just this one."""
        return iter(self.peaks or [self])

    def __getitem__(self, index: int) -> "Answer":
        return (self.peaks or [self])[index]

    def __len__(self) -> int:
        return len(self.peaks or [self])

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        plain = asdict(self)
        for answer in (plain, *plain["peaks"]):
            if not answer["peaks"]:
                del answer["peaks"]
        return plain

    @property
    def prediction(self) -> Prediction:
        """As a row of `dmmt score`."""
        candidates = [
            Candidate(
                ranked.smiles,
                ranked.score,
                [],
                ranked.role,
                ranked.probability,
                ranked.evidence_for,
                ranked.evidence_against,
            )
            for ranked in self.candidates
        ]
        shares = {component.smiles: component.share for component in self.mixture}
        notes = [*self.yields_in_words, *self.notes]
        return Prediction(self.title, candidates, "", self.none_probability, shares, notes)

    @property
    def remarks(self) -> list[str]:
        """The mixture and the yields in words, and the notes."""
        parts = " and ".join(f"{component.share:.0%} {component.smiles}" for component in self.mixture)
        conversion = "" if self.conversion is None else f", a conversion of {self.conversion:.0%}"
        mixture = [f"A mixture, by moles: {parts}{conversion}"] if parts else []
        return [*mixture, *self.yields_in_words, *self.notes]

    @property
    def yields_in_words(self) -> list[str]:
        return [
            f"{smiles}: {amount:.0%} is left" if smiles in self._precursors else f"{smiles}: {amount:.0%} NMR yield"
            for smiles, amount in self.nmr_yields.items()
        ]

    @property
    def _precursors(self) -> set[str]:
        return {ranked.smiles for ranked in self.candidates if ranked.role in ("starting material", "reagent")}

    def _points(self, ranked: RankedStructure) -> list[str]:
        """All the evidence on the best candidate and on a mixture's parts; the first objection to the others."""
        objections = [f"- {text}" for text in ranked.evidence_against]
        if ranked is self.candidates[0] or any(component.smiles == ranked.smiles for component in self.mixture):
            return [f"+ {text}" for text in ranked.evidence_for] + objections[:_MOST_OBJECTIONS]
        return objections[:1]

    def _text(self) -> str:
        lines = [f"== {self.title} =="] if self.title else []
        lines.append(f"{'':>2}  chance  {'role':<17}  structure")
        for rank, ranked in enumerate(self.candidates, 1):
            lines.append(f"{rank:>2}  {percent(ranked.probability):>6}  {ranked.role:<17}  {ranked.smiles}")
            lines += [f"{'':>31}{point}" for point in self._points(ranked)]
        lines.append(f"{'':>2}  {percent(self.none_probability):>6}  none of these")
        return "\n".join(lines + self.remarks)

    def __str__(self) -> str:
        return "\n\n".join(answer._text() for answer in self)

    def _html(self) -> str:
        rows = []
        for ranked in self.candidates:
            words = "<br>".join(map(escape, [f"{ranked.role}: {ranked.smiles}", *self._points(ranked)]))
            image = f'<img src="{molecule_image(ranked.smiles, size=(220, 130))}" alt="">'
            rows.append(f"<tr><th>{escape(percent(ranked.probability))}</th><td>{image}</td><td>{words}</td></tr>")
        rows.append(f"<tr><th>{escape(percent(self.none_probability))}</th><td>none of these</td></tr>")
        remarks = "".join(f"<p>{escape(remark)}</p>" for remark in self.remarks)
        return f"<table><caption>{escape(self.title)}</caption>{''.join(rows)}</table>{remarks}"

    def _repr_html_(self) -> str:
        """How a notebook draws it."""
        return "".join(answer._html() for answer in self)
