"""A spectrum in physical units, and what every technique provides."""

import re
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from dmmt.files.errors import UserError
from dmmt.spectra.recording import Recording

MEASURED = "measured"
PAPER_ORIGIN = "paper"  # the simulators of the paper's authors
_PEAKS_IN_WORDS = 10


class Totals(NamedTuple):
    """What a spectrum says of the whole molecule, with 0 for unknown."""

    mass: int = 0  # nominal, of the neutral molecule
    protons: int = 0
    aromatic_protons: int = 0


class Storage(NamedTuple):
    """How shards keep a technique's spectra."""

    levels: int  # intensities are rounded to this many steps of the tallest
    trace_step: float | None = None  # a finer trace is averaged; with None, only its signals are kept
    position_step: float = 2.0**-10  # of peaks; a power of two leaves trailing zero bits, which compress away
    facts: tuple[str, ...] = ()  # fields with one value for the whole spectrum
    peak_fields: tuple[tuple[str, str], ...] = ()  # fields with a value for each peak, and their number types


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Each technique is a subclass, with a row in `table.TABLE`."""

    x: np.ndarray  # ascending, in `unit`
    y: np.ndarray
    _: KW_ONLY
    is_trace: bool = False  # a sampled curve, not a list of peaks
    range: tuple[float, float] = (-np.inf, np.inf)  # it says nothing outside this
    origin: str = MEASURED  # or the simulator's name
    title: str = ""  # which of a file's spectra this is

    kind: ClassVar[str]  # its key in samples, shards, JSON and a network's inputs
    column: ClassVar[str]  # the flag or column by which users give it
    name: ClassVar[str]  # for people
    unit: ClassVar[str]
    decimals: ClassVar[int] = 0  # with which people quote a position
    descending_axis: ClassVar[bool] = True  # as it is usually drawn
    possible_axis: ClassVar[tuple[float, float]]  # an axis that goes beyond this is in another unit
    usual_axis: ClassVar[tuple[float, float]]  # and so is one that does not touch this
    data_types: ClassVar[str]  # a pattern for what formats call it
    heading_words: ClassVar[str]  # a pattern for what people write above its columns
    storage: ClassVar[Storage]
    token_features: ClassVar[int]
    first_token_features: ClassVar[int]  # the leading ones, which a model without `signal_details` reads
    max_tokens: ClassVar[int]

    def __init_subclass__(cls) -> None:
        if "token_features" in vars(cls) and "first_token_features" not in vars(cls):
            cls.first_token_features = cls.token_features

    # Recognising and reading

    @classmethod
    def place_in(cls, text: str) -> int | None:
        """Where typed text first shows that it holds such a spectrum, if it does."""
        return None

    @classmethod
    def from_text(cls, text: str) -> Self:
        raise UserError(f"{cls.name} is read from files only")

    @classmethod
    def is_named_by(cls, recording: Recording) -> bool:
        if recording.data_type:
            return bool(re.search(cls.data_types, recording.data_type, re.IGNORECASE))
        return bool(re.search(cls.heading_words, recording.heading, re.IGNORECASE))

    @classmethod
    def has_axis_like(cls, recording: Recording) -> bool:
        """Whether the numbers look like this technique's, for a file that does not say."""
        return False

    @classmethod
    def from_recording(cls, recording: Recording) -> Self:
        return cls.from_points(*recording.points(), is_trace=recording.is_trace, title=recording.title)

    @classmethod
    def from_points(cls, x: np.ndarray, y: np.ndarray, **fields: Any) -> Self:
        """Sorted, and refused if they cannot be in this technique's unit."""
        low, high = float(x.min()), float(x.max())
        is_possible = cls.possible_axis[0] <= low and high <= cls.possible_axis[1]
        if not is_possible or high < cls.usual_axis[0] or low > cls.usual_axis[1]:
            raise UserError(f"an axis from {low:g} to {high:g} is not that of {cls.name}, in {cls.unit}")
        if y.max() <= 0:
            raise UserError("the spectrum has no positive intensity")
        order = np.argsort(x, kind="stable")
        fields.setdefault("range", (low, high))
        return cls(x[order], y[order], **fields)

    def in_solvent(self, solvent: str) -> Self:
        """With the solvent that the user named, if that matters to this technique."""
        return self

    def check_as_evidence(self) -> None:
        """Refuses a spectrum that can be looked at, but would mislead."""

    def cleaned(self) -> Self:
        """As a chemist would report it: for NMR, a trace becomes its signals."""
        return self

    # For networks

    def tokens(self) -> np.ndarray:
        """float32 [up to max_tokens, token_features]."""
        raise NotImplementedError

    def varied(self, random: np.random.Generator) -> Self:
        """As another instrument or another chemist might have given it."""
        return self

    def totals(self) -> Totals:
        return Totals()

    # For shards

    def intensity_step(self) -> float:
        return float(self.y.max(initial=0)) / self.storage.levels

    # For people

    def peaks_in_words(self) -> list[str]:
        """The strongest, with their heights in percent."""
        tops = _summits(self.y) if self.is_trace else np.arange(len(self.x))
        strongest = tops[np.argsort(-self.y[tops])[:_PEAKS_IN_WORDS]]
        percent = 100 * normalised(self.y)
        return [f"{self.x[top]:.{self.decimals}f} ({percent[top]:.0f})" for top in sorted(strongest, reverse=True)]

    def in_words(self) -> str:
        return f"{self.name}, {self.unit}: {', '.join(self.peaks_in_words())}"

    def points_as_lists(self) -> dict[str, list[float]]:
        return {"x": self.x.astype(float).round(5).tolist(), "y": self.y.astype(float).round(6).tolist()}

    def facts(self) -> dict[str, Any]:
        """What the technique adds to `to_dict`."""
        return {}

    def to_dict(self) -> dict[str, Any]:
        """What `dmmt spectrum --json` prints."""
        return {"kind": self.column, **self.points_as_lists(), "solvent": "", "soft_ionisation": False} | self.facts()


def _summits(y: np.ndarray) -> np.ndarray:
    """The points that are the tallest within half a percent of the axis."""
    reach = len(y) // 200 + 1
    tops = np.flatnonzero((y >= np.roll(y, 1)) & (y > np.roll(y, -1)) & (y > 0.01 * y.max()))
    return np.array([top for top in tops if y[top] == y[max(top - reach, 0) : top + reach].max()], int)


def seed_from(random: np.random.Generator) -> int:
    """For compiled code, to which handing the generator itself takes longer than the work."""
    return int(random.random() * 2**32)


def normalised(y: np.ndarray) -> np.ndarray:
    return np.maximum(y, 0) / max(float(y.max(initial=0)), 1e-30)


def resampled(spectrum: Spectrum, grid: np.ndarray) -> np.ndarray:
    """A trace on an even grid, 0 outside its range. A finer trace is averaged, so that narrow lines keep their area."""
    x, y, step = spectrum.x.astype(np.float64), spectrum.y, grid[1] - grid[0]
    if (x[-1] - x[0]) / max(len(x) - 1, 1) > 0.75 * step:
        return np.interp(grid, x, y, left=0, right=0)
    area = np.concatenate([[0], np.cumsum(np.diff(x) * (y[1:] + y[:-1]) / 2)])
    return np.diff(np.interp(np.append(grid, grid[-1] + step) - step / 2, x, area)) / step
