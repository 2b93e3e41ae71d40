"""What the spectra say of a molecule's size, which can be checked before it is simulated or even built."""

import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from functools import cache

import numpy as np

from dmmt.smiles.graph import NOMINAL_MASS, Graph

# The columns of a molecule's totals, each of which is a sum over its atoms.
ON_CARBON, EXCHANGEABLE, MASS, FORMULA = range(4)


@cache
def _element_code(element: str) -> int:
    """Large and unrelated numbers, so that their sum over a molecule's atoms stands for its formula."""
    return zlib.crc32(element.encode())


def hydrogen_totals(on_carbon: bool) -> np.ndarray:
    return np.array([on_carbon, not on_carbon, NOMINAL_MASS["H"], _element_code("H")], float)


def atom_totals(graph: Graph) -> np.ndarray:
    """[atoms, 4]: what each atom adds to the totals, with its hydrogens."""
    rows = []
    for atom, hydrogens in zip(graph.atoms, graph.hydrogens, strict=True):
        on_carbon = hydrogens if atom.element == "C" else 0
        code = _element_code(atom.element) + hydrogens * _element_code("H")
        rows.append((on_carbon, hydrogens - on_carbon, atom.mass + hydrogens, code))
    return np.array(rows, float)


@dataclass(frozen=True)
class Constraints:
    """The checks take totals of any shape [..., 4]. What is not known allows everything."""

    protons: int = 0  # in the 1H spectrum
    spare_protons: int = 0  # of those, how many may be of water or an acid
    masses: tuple[int, ...] = ()  # likely nominal masses
    heaviest_ion: int = 0  # of an EI spectrum, whose molecular ion may not have survived
    formula: Mapping[str, int] | None = None

    @staticmethod
    def joined(parts: Iterable["Constraints"]) -> "Constraints":
        """Where two say the same kind of thing, the first is believed."""
        known: dict = {}
        for part in parts:
            stated = {field.name: getattr(part, field.name) for field in fields(part)}
            known = {name: value for name, value in stated.items() if value} | known
        return Constraints(**known)

    def miscount(self, totals: np.ndarray) -> np.ndarray:
        """By how many protons the spectrum is off, given that OH and NH protons need not show."""
        if self.formula or not self.protons:
            return np.zeros(totals.shape[:-1])
        beyond_carbon = self.protons - totals[..., ON_CARBON]
        unexplained = beyond_carbon - totals[..., EXCHANGEABLE] - self.spare_protons
        return np.maximum(np.maximum(-beyond_carbon, unexplained), 0)

    def has_formula(self, totals: np.ndarray) -> np.ndarray:
        if not self.formula:
            return np.ones(totals.shape[:-1], bool)
        return totals[..., FORMULA] == sum(_element_code(element) * count for element, count in self.formula.items())

    def has_mass(self, totals: np.ndarray) -> np.ndarray:
        if self.formula or not self.masses:
            return np.ones(totals.shape[:-1], bool)
        return np.isin(totals[..., MASS], self.masses)

    def may_hide_ion(self, totals: np.ndarray) -> np.ndarray:
        """Heavier than an EI spectrum's heaviest ion, when nothing else tells the size."""
        is_only_guide = self.masses == (self.heaviest_ion,) and not (self.protons or self.formula)
        return is_only_guide & (totals[..., MASS] > self.heaviest_ion)

    def allow(self, totals: np.ndarray) -> np.ndarray:
        """A mass may be misread, so it rules a molecule out only where there is no proton count to go by."""
        allowed = self.has_formula(totals) & (self.miscount(totals) == 0)
        return allowed if self.protons else allowed & self.has_mass(totals)
