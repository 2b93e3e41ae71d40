"""What every kind of evidence provides."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from dmmt.identify.answer import Assignment, Panel, Point
from dmmt.identify.constraints import Constraints
from dmmt.simulate.network import Conditions, Graphs
from dmmt.simulate.simulators import Simulators
from dmmt.simulate.structure import Structure
from dmmt.spectra.spectrum import Spectrum

Features = dict[str, float]


def weighted_sum(weights: Features, features: Features) -> float:
    return float(sum([weights[name] * value for name, value in features.items()]))


def unlikeness(correlation: float) -> float:
    """On a log scale, as 0.99 is much better than 0.9. No simulator gets beyond about 0.98, so that sets a floor."""
    return math.log(1.02 - correlation)


def shift_surprise(distance_ppm: np.ndarray, error_ppm: np.ndarray, usual_error_ppm: float) -> np.ndarray:
    """In nats, by Student's t with three degrees of freedom: a simulator is now and then far off.

    The second term makes a vague prediction pay for the room that it takes.
    """
    return 2 * np.log1p((distance_ppm / error_ppm) ** 2 / 3) + np.log(error_ppm / usual_error_ppm)


def equivalent_atoms(structure: Structure, atoms: Iterable[int]) -> list[int]:
    """These, and all that symmetry makes the same as one of them."""
    classes = {structure.symmetry[atom] for atom in atoms}
    return [atom for atom, symmetry_class in enumerate(structure.symmetry) if symmetry_class in classes]


@dataclass
class Batch:
    """Molecules that are simulated together."""

    smiles: Sequence[str]
    structures: Sequence[Structure]

    @cached_property
    def graphs(self) -> Graphs:
        return Graphs(self.structures)


@dataclass(kw_only=True)
class Fit:
    """How one molecule fits one spectrum. Each technique adds what it needs to explain and to plot that."""

    features: Features
    is_complete: bool = True  # no signal is missing or left over
    geometry: str = ""  # "E" or "Z", where couplings settle that of its alkene
    atom_shift_ppm: np.ndarray | None = None  # NMR: each atom's simulated shift
    atom_misfit: np.ndarray | None = None  # NMR: how badly each atom fits, in nats


class ShiftScale(NamedTuple):
    """Blurs shifts into a profile. Profiles add up, so a molecule's can be guessed from those of its pieces."""

    element: str  # of the nucleus
    grid_ppm: np.ndarray
    blurs_ppm: tuple[float, ...]  # a sharp one for detail, and a broad one so that a near miss beats a far one
    moved_ppm: tuple[float, float]  # how far a new bond moves the atom that it is made to, and that atom's neighbours
    # By the order of a bond that opens: its carbons' usual shift afterwards, and the spread of that.
    opened_ppm: Mapping[int, tuple[float, float]] = {}
    exchange_ppm: float = 0  # how uncertain the shift of an OH or NH is

    @property
    def points(self) -> int:
        return len(self.grid_ppm) * len(self.blurs_ppm)

    def profiles(self, shift_ppm: np.ndarray, doubt_ppm: np.ndarray | float = 0) -> np.ndarray:
        """[shifts, points], of one nucleus each. Without doubt, each blur's part has a length of 1/2."""
        step_ppm, parts = self.grid_ppm[1] - self.grid_ppm[0], []
        for blur_ppm in self.blurs_ppm:
            width_ppm = np.hypot(blur_ppm, doubt_ppm + np.zeros(len(shift_ppm)))[:, None]
            height = np.sqrt(step_ppm * blur_ppm / np.sqrt(np.pi)) / width_ppm / 2
            parts.append(height * np.exp(-0.5 * ((self.grid_ppm - shift_ppm[:, None]) / width_ppm) ** 2))
        return np.hstack(parts).astype(np.float32)


FitType = TypeVar("FitType", bound=Fit)


class Evidence(ABC, Generic[FitType]):
    """One measured spectrum, as a test of molecules."""

    prior: ClassVar[Features]
    """For each feature, its weight in log odds before any calibration. The search goes by these."""
    scale: ClassVar[ShiftScale | None] = None
    """For NMR, whose `profile` leads recombination."""
    tells_isomers: ClassVar[bool] = True
    precedence: ClassVar[int] = 9
    """An answer gives the evidence in this order. Where two suggest a mass, the first is believed."""

    def __init__(self, spectrum: Any, simulators: Simulators) -> None:
        self.spectrum, self.simulators = spectrum, simulators
        self.is_partial = False  # only a few typed peaks, which can rank candidates but not rule out all of them
        self.notes: list[str] = []

    def simulate(self, batch: Batch, conditions: Conditions) -> list[Spectrum]:
        kind = self.spectrum.kind
        return self.simulators.networks[kind].simulate(batch.graphs, [conditions] * len(batch.smiles), "simulated")

    @abstractmethod
    def fit(self, batch: Batch) -> list[FitType]: ...

    @abstractmethod
    def points(self, fit: FitType) -> Iterator[Point]:
        """What speaks for the molecule and against it, in words."""

    @abstractmethod
    def panel(self, fit: FitType) -> Panel:
        """What to plot."""

    def assignments(self, fit: FitType) -> Iterable[Assignment]:
        """For NMR: which atoms give which signal."""
        return ()

    def constraints(self) -> Constraints:
        return Constraints()

    def views(self) -> list[Any]:
        """The spectrum as the network should see it: the likeliest reading first."""
        return [] if self.is_partial else [self.spectrum]

    def profile(self) -> np.ndarray:
        """The measured shifts on `scale`."""
        return np.zeros(0, np.float32)

    def expect(self, reactants: list[str]) -> None:
        """The reactants, largest first, may suggest how the spectrum is to be read."""

    def learn_from(self, leader: FitType) -> None:
        """A well-fitting candidate may settle that."""
