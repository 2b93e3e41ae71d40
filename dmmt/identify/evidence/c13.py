"""Evidence from a 13C spectrum: one line for each distinct carbon, allowing for lines that overlap, hide or split."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.optimize import linear_sum_assignment

from dmmt.files.errors import UserError
from dmmt.identify.answer import Assignment, Panel, Point
from dmmt.identify.evidence.base import Batch, Evidence, Features, Fit, ShiftScale, equivalent_atoms, shift_surprise
from dmmt.identify.evidence.plotting import lines, panel_of, trace_beside
from dmmt.simulate.c13 import Carbons, CarbonSimulator
from dmmt.simulate.simulators import Simulators
from dmmt.simulate.structure import Structure
from dmmt.spectra.c13 import UNLABELLED, CarbonSpectrum
from dmmt.spectra.multiplets import MULTIPLET_NAMES

_SCALE = ShiftScale(
    "C", np.arange(-6.0, 226, 2.5), blurs_ppm=(2.5, 8.0), moved_ppm=(14.0, 4.0), opened_ppm={2: (52, 20), 3: (135, 18)}
)
_LEAST_ERROR_PPM, _USUAL_ERROR_PPM = 0.5, 1.5
_SPECTROMETER_MHZ = 100  # for the width of a multiplet whose lines are listed one by one
_LARGE_COUPLING_HZ = 100  # over one bond to fluorine
_REPORTED_COUPLING_HZ = 10  # a smaller one is often not remarked on
# In nats: what it costs a carbon to have no line of its own, and a line to have no carbon of its own.
_OVERLAP_COST, _MISSING_COST, _WEAK_MISSING_COST, _FAINT_MISSING_COST = 1.5, 6.0, 3.5, 1.5
_SPLIT_COST, _DOUBLED_COST, _UNEXPLAINED_COST = 0.5, 3.5, 6.0
_WRONG_LABEL_COST, _WRONG_COUPLING_COST = 3.0, 1.5
_FAR_OFF_ERRORS, _FAR_OFF_PPM = 3, 5.0  # a shift is remarked on if it is off by more than both
_GOOD_MEAN_ERROR_PPM = 2.0
_MOST_REMARKS = 3  # of each sort
_TRACE_REACH_PPM = 0.5
_NO_LINE = -1
_DEPT_LABELS = ("C", "CH", "CH2", "CH3")


@dataclass
class CarbonFit(Fit):
    structure: Structure
    carbons: Carbons
    line_of: np.ndarray  # [distinct carbons]: its line, which it may share, or _NO_LINE
    unexplained: np.ndarray  # the lines that no carbon gives


class CarbonEvidence(Evidence[CarbonFit]):
    precedence = 4
    prior: ClassVar[Features] = {
        "given": 2.5,
        "size": 1.0,  # more lines, all explained, say more
        "shift": -0.05,
        "mean_shift": -3.5,
        "worst_shift": -0.6,
        "overlapped": -0.4,  # carbons that share a line
        "missing": -1.2,  # carbons with no line, though they bear hydrogen
        "weak_missing": -0.6,  # and others, whose lines are weak
        "faint_missing": -0.1,  # and those on fluorine or boron, which papers often say were not seen
        "split": -0.1,  # further lines of a carbon that is coupled, or of two that need not be equivalent
        "doubled": -0.7,  # further lines of any other, as of a rotamer
        "unexplained": -1.2,
        "one_to_one": 1.0,
        "wrong_labels": -1.0,
        "wrong_couplings": -0.5,
    }
    scale = _SCALE

    def __init__(self, spectrum: CarbonSpectrum, simulators: Simulators) -> None:
        self.as_given = spectrum
        super().__init__(spectrum.cleaned(), simulators)
        if not len(self.spectrum.x):
            raise UserError("the 13C spectrum has no lines but those of the solvent", "spectrum")
        self._states_couplings = bool(self.spectrum.coupling_hz.any())

    def profile(self) -> np.ndarray:
        return _SCALE.profiles(self.spectrum.x).sum(0)

    def _wrong_labels(self, carbons: Carbons) -> np.ndarray:
        """[carbons, lines]: where a DEPT label gives another number of hydrogens."""
        labels = self.spectrum.hydrogens
        return (labels != UNLABELLED) & (labels != carbons.hydrogens[:, None])

    def _wrong_couplings(self, carbons: Carbons) -> np.ndarray:
        """[carbons, lines]: where a C-F or C-P coupling is there on one side alone. Some lists give none at all."""
        found_hz, expected_hz = self.spectrum.coupling_hz, carbons.coupling_hz[:, None]
        unexpected = (found_hz > _REPORTED_COUPLING_HZ) & (expected_hz == 0)
        is_large_on_one_side = (found_hz > _LARGE_COUPLING_HZ) != (expected_hz > _LARGE_COUPLING_HZ)
        return (unexpected | is_large_on_one_side) & self._states_couplings

    def _shift_costs(self, carbons: Carbons) -> np.ndarray:
        """[carbons, lines]. Where a list gives no couplings, a line may be the outer one of a multiplet."""
        distances_ppm = np.abs(carbons.shift_ppm[:, None] - self.spectrum.x)
        if not self._states_couplings:
            distances_ppm = np.maximum(distances_ppm - carbons.coupling_hz[:, None] / _SPECTROMETER_MHZ, 0)
        return shift_surprise(distances_ppm, carbons.error_ppm[:, None] + _LEAST_ERROR_PPM, _USUAL_ERROR_PPM)

    @staticmethod
    def _are_faint(structure: Structure, carbons: Carbons) -> np.ndarray:
        """Fluorine splits a carbon's line into many, and boron broadens it away."""
        graph = structure.graph
        on_boron = [
            other
            for atom, around in zip(graph.atoms, graph.bonds, strict=True)
            if atom.element == "B"
            for other, _ in around
        ]
        return np.isin(carbons.atom, equivalent_atoms(structure, on_boron)) | (carbons.coupling_hz > _LARGE_COUPLING_HZ)

    def _fit(self, structure: Structure, carbons: Carbons) -> CarbonFit:
        shift_costs, wrong_labels = self._shift_costs(carbons), self._wrong_labels(carbons)
        wrong_couplings = self._wrong_couplings(carbons)
        costs = shift_costs + _WRONG_LABEL_COST * wrong_labels + _WRONG_COUPLING_COST * wrong_couplings
        # A carbon without a line of its own shares one, or is missing.
        is_faint = self._are_faint(structure, carbons)
        is_weak = (carbons.hydrogens == 0) & ~is_faint
        missing_costs = np.select([is_faint, is_weak], [_FAINT_MISSING_COST, _WEAK_MISSING_COST], _MISSING_COST)
        sharing_costs = costs.min(1) + np.where(self.spectrum.carbons[costs.argmin(1)] > 1, 0, _OVERLAP_COST)
        # A line without a carbon of its own is a further line of one, or is unexplained.
        may_split = (carbons.coupling_hz > 0) | (carbons.count > 1)
        further_costs = costs + np.where(may_split, _SPLIT_COST, _DOUBLED_COST)[:, None]
        nearest_costs = further_costs.min(0, initial=np.inf)
        savings = (
            np.minimum(missing_costs, sharing_costs)[:, None] + np.minimum(nearest_costs, _UNEXPLAINED_COST) - costs
        )
        rows, columns = linear_sum_assignment(np.maximum(savings, 0), maximize=True)
        rows, columns = rows[savings[rows, columns] > 0], columns[savings[rows, columns] > 0]

        line_of = np.where(sharing_costs < missing_costs, costs.argmin(1), _NO_LINE)
        line_of[rows] = columns
        is_missing, placed = line_of == _NO_LINE, np.flatnonzero(line_of != _NO_LINE)
        spare = np.flatnonzero(np.bincount(line_of[placed], minlength=len(self.spectrum.x)) == 0)
        unexplained, further = (
            spare[nearest_costs[spare] >= _UNEXPLAINED_COST],
            spare[nearest_costs[spare] < _UNEXPLAINED_COST],
        )
        owners = further_costs[:, further].argmin(0) if len(further) else further
        cells = np.concatenate([placed, owners]), np.concatenate([line_of[placed], further])
        carbons_on_line = np.bincount(line_of[placed], minlength=len(self.spectrum.x))
        overlapped = np.maximum(carbons_on_line - np.maximum(self.spectrum.carbons, 1), 0).sum()
        features = {
            "given": 1,
            "size": np.log(len(self.spectrum.x)),
            "shift": shift_costs[cells].sum(),
            "mean_shift": shift_costs[cells].sum() / max(len(cells[0]), 1),
            "worst_shift": shift_costs[cells].max(initial=0),
            "overlapped": overlapped,
            "missing": (is_missing & ~is_weak & ~is_faint).sum(),
            "weak_missing": (is_missing & is_weak).sum(),
            "faint_missing": (is_missing & is_faint).sum(),
            "split": may_split[owners].sum(),
            "doubled": (~may_split[owners]).sum(),
            "unexplained": len(unexplained),
            "one_to_one": not (overlapped or is_missing.any() or len(spare)),
            "wrong_labels": wrong_labels[cells].sum(),
            "wrong_couplings": wrong_couplings[cells].sum(),
        }
        misfits = np.where(is_missing, missing_costs, costs[np.arange(len(costs)), line_of])
        return CarbonFit(
            structure,
            carbons,
            line_of,
            unexplained,
            features={name: float(value) for name, value in features.items()},
            is_complete=not (features["missing"] or len(unexplained)),
            atom_shift_ppm=carbons.atom_shift_ppm,
            atom_misfit=np.bincount(carbons.atom, misfits, len(structure.symmetry)),
        )

    def fit(self, batch: Batch) -> list[CarbonFit]:
        simulator = self.simulators.networks["c13"]
        assert isinstance(simulator, CarbonSimulator)
        simulated = simulator.carbons(batch.graphs, [self.spectrum.solvent] * len(batch.smiles))
        return list(map(self._fit, batch.structures, simulated))

    def points(self, fit: CarbonFit) -> Iterator[Point]:
        carbons, found_ppm = fit.carbons, self.spectrum.x
        missing, placed = np.flatnonzero(fit.line_of == _NO_LINE), np.flatnonzero(fit.line_of != _NO_LINE)
        if not (len(missing) or len(fit.unexplained)):
            overlaps = f", {fit.features['overlapped']:g} by overlap" if fit.features["overlapped"] else ""
            yield Point(True, f"all {len(placed)} distinct carbons have a line{overlaps}")
        for row in missing[:_MOST_REMARKS]:
            label = _DEPT_LABELS[min(carbons.hydrogens[row], 3)]
            yield Point(False, f"no line for the {label} expected near {carbons.shift_ppm[row]:.0f} ppm")
        for column in fit.unexplained[:_MOST_REMARKS]:
            yield Point(False, f"the line at {found_ppm[column]:.1f} ppm is not explained")
        if fit.features["doubled"]:
            yield Point(False, f"{fit.features['doubled']:g} more lines than it has carbons to give them")
        errors_ppm = np.abs(carbons.shift_ppm - found_ppm[fit.line_of])[placed]
        for row in placed[errors_ppm > np.maximum(_FAR_OFF_ERRORS * carbons.error_ppm[placed], _FAR_OFF_PPM)][
            :_MOST_REMARKS
        ]:
            yield Point(False, f"expected {carbons.shift_ppm[row]:.1f} ppm, found {found_ppm[fit.line_of[row]]:.1f}")
        for row in placed[self._wrong_labels(carbons)[placed, fit.line_of[placed]]][:_MOST_REMARKS]:
            label, column = _DEPT_LABELS[min(carbons.hydrogens[row], 3)], fit.line_of[row]
            found = _DEPT_LABELS[self.spectrum.hydrogens[column]]
            yield Point(False, f"the line at {found_ppm[column]:.1f} ppm is labelled {found}, but would be its {label}")
        for row in placed[self._wrong_couplings(carbons)[placed, fit.line_of[placed]]][:_MOST_REMARKS]:
            yield Point(
                False, f"the splitting at {found_ppm[fit.line_of[row]]:.1f} ppm is not what its F or P would give"
            )
        if len(placed):
            mean_ppm = float(errors_ppm.mean())
            yield Point(mean_ppm < _GOOD_MEAN_ERROR_PPM, f"shifts are off by {mean_ppm:.1f} ppm on average")

    def assignments(self, fit: CarbonFit) -> Iterator[Assignment]:
        carbons, name = fit.carbons, self.spectrum.name
        found_ppm = [round(shift_ppm, 1) for shift_ppm in self.spectrum.x.tolist()]
        shapes = [MULTIPLET_NAMES[multiplet] for multiplet in self.spectrum.multiplets]
        for row in np.argsort(-carbons.shift_ppm):
            line, atoms = fit.line_of[row], equivalent_atoms(fit.structure, [carbons.atom[row]])
            shift_ppm, shape = (None, "") if line == _NO_LINE else (found_ppm[line], shapes[line])
            yield Assignment(
                name, shift_ppm, round(float(carbons.shift_ppm[row]), 1), int(carbons.count[row]), shape, atoms
            )
        yield from (Assignment(name, found_ppm[line], None, 1, shapes[line], []) for line in fit.unexplained)

    def panel(self, fit: CarbonFit) -> Panel:
        carbons, shift_ppm = fit.carbons, self.spectrum.x
        found = [equivalent_atoms(fit.structure, carbons.atom[fit.line_of == line]) for line in range(len(shift_ppm))]
        atoms = [equivalent_atoms(fit.structure, [atom]) for atom in carbons.atom]
        measured = lines(shift_ppm, np.ones(len(shift_ppm)), atoms=found)
        simulated = lines(carbons.shift_ppm, np.ones(len(atoms)), atoms=atoms)
        return panel_of(
            self.spectrum, measured, simulated, trace_beside(self.as_given, self.spectrum, _TRACE_REACH_PPM)
        )
