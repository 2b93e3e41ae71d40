"""Evidence from electrospray and other soft ionisation: the molecule's adducts and their isotope patterns."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from dmmt.identify.answer import Panel, Point
from dmmt.identify.constraints import Constraints
from dmmt.identify.evidence.base import Batch, Evidence, Features, Fit
from dmmt.identify.evidence.plotting import lines, panel_of, series_of
from dmmt.simulate.ms import molecular_isotopes
from dmmt.simulate.simulators import Simulators
from dmmt.simulate.soft_ms import exact_mass
from dmmt.simulate.structure import Structure
from dmmt.smiles.graph import Graph
from dmmt.spectra.adducts import ADDUCTS, HALOGEN_ISOTOPE_GAP
from dmmt.spectra.ms import nominal
from dmmt.spectra.soft_ms import SoftMassSpectrum

_UNIT_TOLERANCE_MZ = 0.6
_ACCURATE_TOLERANCE, _ACCURATE_FLOOR_MZ = 20e-6, 0.001
_CARBON_ISOTOPE_GAP = 1.003
_STRONGEST_PEAKS, _COMMON_ADDUCT = 3, 0.3  # of a file's spectrum: which peaks and adducts suggest a mass
# How often a molecule with the right group loses it, beside [M+H]+; and how often one without it does.
_FRAGMENT_SHARES = {"M-H": 1.0, "M+H-H2O": 0.1, "M+H-NH3": 0.05, "M+H-tBu": 0.4, "M+H-Boc": 0.4}
_UNLIKELY_SHARE = 0.002
# Log likelihoods, beside the usual ion as the tallest peak.
_NO_ION, _PRESENT = -9.0, -6.0
_OTHER_ISOTOPE, _MISNAMED, _OFF_BY_ONE = np.log(1 / 3), np.log(0.03), np.log(0.005)
_CLEAR_HALOGEN_SHARE = 0.3  # of M+2 beside M, from which people quote either
_ISOTOPE_SLACK, _ISOTOPE_COST, _OTHER_PATTERN = 0.1, 6, 0.3


class Ion(NamedTuple):
    adduct: str
    mz: float
    log_likelihood: float
    isotope_error: float = 0  # up to 1


@dataclass
class SoftMassFit(Fit):
    ion: Ion


class _Molecule(NamedTuple):
    """All that its ions depend on."""

    mass: float
    is_cation: bool
    leaving_groups: frozenset[str]  # the adducts among `_FRAGMENT_SHARES` that it can give


def _leaving_groups(graph: Graph) -> Iterator[str]:
    elements = [atom.element for atom in graph.atoms]
    for atom, around in enumerate(graph.bonds):
        if elements[atom] != "C" and graph.hydrogens[atom]:
            yield "M-H"
        if elements[atom] == "O" and graph.hydrogens[atom]:
            yield "M+H-H2O"
        elif elements[atom] == "N" and graph.hydrogens[atom] == 2:
            yield "M+H-NH3"
        elif len(around) == 4 and sum([graph.hydrogens[other] == 3 for other, _ in around]) == 3:
            yield "M+H-tBu"
            if any(elements[other] == "O" for other, _ in around):
                yield "M+H-Boc"


class SoftMassEvidence(Evidence[SoftMassFit]):
    precedence = 1
    prior: ClassVar[Features] = {"given": 2.5, "ion": 0.7, "accurate": 1.0}
    tells_isomers = False

    def __init__(self, spectrum: SoftMassSpectrum, simulators: Simulators) -> None:
        super().__init__(spectrum, simulators)
        self._mz = np.array([spectrum.precursor_mz]) if spectrum.precursor_mz else spectrum.x.astype(float)
        self._heights = np.ones(1) if spectrum.precursor_mz else spectrum.y / spectrum.y.max()
        self._tolerance_mz = (
            _ACCURATE_TOLERANCE * self._mz + _ACCURATE_FLOOR_MZ if self.spectrum.is_accurate else _UNIT_TOLERANCE_MZ
        )
        signs = {"+": (1,), "-": (-1,), "?": (1, -1)}[spectrum.polarity]
        self._adducts = [name for name, adduct in ADDUCTS.items() if np.sign(adduct.charge) in signs]
        self._fits: dict[_Molecule, SoftMassFit] = {}

    def constraints(self) -> Constraints:
        if self.spectrum.adducts:
            ions = list(zip(self._mz, self.spectrum.adducts, strict=True))
        else:
            strongest = self._mz[np.argsort(-self._heights)[:_STRONGEST_PEAKS]]
            ions = [(mz, name) for mz in strongest for name in self._adducts if ADDUCTS[name].usual >= _COMMON_ADDUCT]
        return Constraints(masses=tuple(int(nominal(ADDUCTS[name].neutral_mass(mz))) for mz, name in ions))

    def _is_at(self, mz: float) -> np.ndarray:
        return np.abs(self._mz - mz) <= self._tolerance_mz

    def _typed_ion(self, name: str, mz: float, share: float, pattern: np.ndarray) -> Ion:
        """People misname ions, and quote the tallest isotope of a bromide or a dichloride."""
        is_named_so = (np.array(self.spectrum.adducts) == name) | ((name, share) == ("M", 1))  # a cation's, by any name
        naming = np.where(is_named_so, 0 if share > _UNLIKELY_SHARE else np.log(share), _MISNAMED + np.log(share))
        options = [(mz, naming)]
        if pattern[2] > _CLEAR_HALOGEN_SHARE * pattern[0]:
            options.append((mz + HALOGEN_ISOTOPE_GAP, naming + _OTHER_ISOTOPE))
        ions = [Ion(name, at, float(odds[self._is_at(at)].max(initial=_NO_ION))) for at, odds in options]
        if not self.spectrum.is_accurate and (is_named_so & (self._is_at(mz - 1) | self._is_at(mz + 1))).any():
            ions.append(Ion(name, mz, _OFF_BY_ONE))
        return max(ions, key=lambda ion: ion.log_likelihood)

    def _height_at(self, mz: float) -> float:
        return float(self._heights[self._is_at(mz)].max(initial=0))

    def _isotope_error(self, mz: float, pattern: np.ndarray) -> float:
        """A tall peak just below it means that it is itself an isotope peak."""
        steps = (-1, _CARBON_ISOTOPE_GAP, HALOGEN_ISOTOPE_GAP)
        below, first, second = (self._height_at(mz + step) / self._height_at(mz) for step in steps)
        expected_first, expected_second = pattern[1:3] / pattern[0]
        halogens = 2 * abs(second - expected_second) / (1 + expected_second)
        return float(min(max(below - 0.5, 0) + abs(first - expected_first) / 2 + halogens, 1))

    def _ion_in_file(self, name: str, mz: float, share: float, pattern: np.ndarray) -> Ion:
        if not (height := self._height_at(mz)):
            return Ion(name, mz, _NO_ION)
        adduct = ADDUCTS[name]
        has_plain_pattern = len(self._mz) > 2 and abs(adduct.charge) == adduct.molecules == 1
        error = self._isotope_error(mz, pattern) if has_plain_pattern else 0
        odds = np.log(share * height) - _ISOTOPE_COST * max(error - _ISOTOPE_SLACK, 0)
        return Ion(name, mz, max(float(odds), _NO_ION), error)

    def _fit(self, structure: Structure, molecule: _Molecule) -> SoftMassFit:
        pattern, judged = molecular_isotopes(structure), self._typed_ion if self.spectrum.adducts else self._ion_in_file
        if molecule.is_cation:  # it flies as it is, whatever the list calls it
            shares = {"M": 1.0}
        else:  # with no ion found, the first is the one spoken of
            shares = {name: ADDUCTS[name].usual for name in (*self.spectrum.adducts, *self._adducts)}
            for name in shares.keys() & _FRAGMENT_SHARES.keys():
                shares[name] = _FRAGMENT_SHARES[name] if name in molecule.leaving_groups else _UNLIKELY_SHARE
        ions = [judged(name, ADDUCTS[name].mz(molecule.mass), share, pattern) for name, share in shares.items()]
        ion = max(ions, key=lambda ion: ion.log_likelihood)
        is_accurate = self.spectrum.is_accurate and ion.log_likelihood > _NO_ION
        features = {"given": 1.0, "ion": ion.log_likelihood, "accurate": float(is_accurate)}
        return SoftMassFit(ion, features=features, is_complete=ion.log_likelihood > _OFF_BY_ONE)

    def fit(self, batch: Batch) -> list[SoftMassFit]:
        """Most isomers share one fit."""
        fits = []
        for structure in batch.structures:
            graph = structure.graph
            is_cation = sum([atom.charge for atom in graph.atoms]) > 0
            molecule = _Molecule(round(exact_mass(graph), 6), is_cation, frozenset(_leaving_groups(graph)))
            if molecule not in self._fits:
                self._fits[molecule] = self._fit(structure, molecule)
            fits.append(self._fits[molecule])
        return fits

    def points(self, fit: SoftMassFit) -> Iterator[Point]:
        ion, has_other_pattern = fit.ion, fit.ion.isotope_error > _OTHER_PATTERN
        where = f"[{ion.adduct}] at m/z {ion.mz:.4f}"
        if ion.log_likelihood == _OFF_BY_ONE:
            yield Point(False, f"{where} is one unit from the mass given")
        elif ion.log_likelihood > _PRESENT or has_other_pattern:
            is_misnamed = self.spectrum.adducts and ion.adduct not in self.spectrum.adducts
            yield Point(True, f"{where} is present" + (", though under another name" if is_misnamed else ""))
        else:
            yield Point(False, f"{where} is absent")
        if has_other_pattern:
            yield Point(False, "that ion's isotope pattern is of another formula")

    def panel(self, fit: SoftMassFit) -> Panel:
        expected = lines(np.array([fit.ion.mz]), np.ones(1), labels=[fit.ion.adduct])
        return panel_of(self.spectrum, series_of(self.spectrum), expected)
