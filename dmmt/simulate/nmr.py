"""1H NMR: a learned shift for each atom's protons, with its likely error; integrals from symmetry; J by rule."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from dmmt.simulate.earlier_nmr import EarlierNetwork, is_earlier
from dmmt.simulate.measured_shifts import UPPER, Listing, Shifts
from dmmt.simulate.multiplets import multiplet_of
from dmmt.simulate.network import Conditions, Graphs
from dmmt.simulate.proton_couplings import ProtonCouplings
from dmmt.simulate.shifts import CARBON, Nucleus, Sets, ShiftSimulator
from dmmt.simulate.structure import Structure
from dmmt.simulate.unlike import Unlike
from dmmt.spectra import nmr, solvents
from dmmt.spectra.multiplets import BROAD
from dmmt.spectra.spectrum import Spectrum

_Z_ONE_IN = 8  # of the molecules whose alkene's geometry is open, so that a network meets both
_EXCHANGEABLE_PENALTY = 0.3  # lists often leave out OH and NH, so a shift is sooner a C-H's
_UNLISTED_PROTON_SHARE = 0.15  # a typed list that lacks more of the C-H is likely of another compound


class Protons(NamedTuple):
    """A molecule's sets of equivalent protons."""

    shift_ppm: np.ndarray
    count: np.ndarray  # type: ignore[assignment]
    multiplet: np.ndarray  # indices into MULTIPLETS; "br s" marks those that are not on carbon
    coupling_hz: np.ndarray  # the largest J of that multiplet, or 0
    error_ppm: np.ndarray  # the likely absolute error of the shift
    atom: np.ndarray  # one that bears them
    on_methylene: np.ndarray
    atom_shift_ppm: np.ndarray  # [atoms]
    couplings_hz: list[tuple[float, ...]]  # of each set: the J to each nucleus that splits it, largest first
    # Where the SMILES leaves an alkene's geometry open, all the above is as for E. These are those sets' J for Z.
    couplings_if_z_hz: dict[int, tuple[float, ...]]
    solvent: str

    @property
    def on_carbon(self) -> np.ndarray:
        return self.multiplet != BROAD

    def as_z(self) -> "Protons":
        """With the splitting of Z wherever the geometry is open. Only a SMILES that says Z moves the shifts too."""
        couplings_hz, multiplet, coupling_hz = list(self.couplings_hz), self.multiplet.copy(), self.coupling_hz.copy()
        for number, if_z in self.couplings_if_z_hz.items():
            couplings_hz[number] = if_z
            multiplet[number], coupling_hz[number] = multiplet_of(if_z)
        return self._replace(multiplet=multiplet, coupling_hz=coupling_hz, couplings_hz=couplings_hz)

    def spectrum(self, origin: str) -> Spectrum:
        multiplets = self.multiplet.astype(np.uint8)
        return nmr.signals(self.shift_ppm, self.count, multiplets, self.coupling_hz, origin, solvent=self.solvent)


def _protons(structure: Structure, sets: Sets, solvent: str) -> Protons:
    graph, atoms, sides = structure.graph, sets.atom.tolist(), sets.side.tolist()
    on_methylene = [graph.hydrogens[atom] == 2 for atom in atoms]
    split = [atom for atom, side in zip(atoms, sides, strict=True) if side == UPPER and graph.hydrogens[atom] == 2]
    unlike = Unlike(structure)  # a set may be split because whole groups differ, and then there is no geminal coupling
    unlike_methylenes = {structure.symmetry[atom] for atom in split if unlike.protons_on(atom)}
    rules = ProtonCouplings(structure, unlike_methylenes, solvent)
    shapes, couplings_hz, couplings_if_z_hz = [], [], {}
    for number, (atom, side) in enumerate(zip(atoms, sides, strict=True)):
        on_carbon = graph.atoms[atom].element == "C"
        as_drawn, if_z = rules.of(atom, side) if on_carbon else ([], None)
        couplings_hz.append(tuple(sorted(as_drawn, reverse=True)))
        shapes.append(multiplet_of(couplings_hz[-1]) if on_carbon else (BROAD, 0.0))
        if if_z:
            couplings_if_z_hz[number] = tuple(sorted(if_z, reverse=True))
    multiplet, coupling_hz = np.array(shapes).reshape(-1, 2).T
    return Protons(
        sets.shift_ppm,
        sets.count.astype(float),
        multiplet.astype(int),
        coupling_hz,
        sets.error_ppm,
        sets.atom,
        np.array(on_methylene, bool),
        sets.atom_shift_ppm,
        couplings_hz,
        couplings_if_z_hz,
        solvent,
    )


class ProtonSimulator(ShiftSimulator):
    kind = "nmr"
    library_files = ("h1_assigned", "h1_unassigned", "h1_typed", "h1_predicted")
    epochs = 14
    nucleus = Nucleus(
        middle_ppm=4, spread_ppm=2, usual_error_ppm=0.15, blunder_ppm=1, resolved_ppm=0.12, range_ppm=(-3, 17)
    )

    @staticmethod
    def nuclei_of(elements: np.ndarray, hydrogens: np.ndarray) -> np.ndarray:
        return hydrogens

    def restore(self, weights: dict[str, Tensor]) -> None:
        if is_earlier(weights):
            self.network = EarlierNetwork(weights)
            self.checks_splits = False  # its spectra stay as they were
        else:
            super().restore(weights)

    def protons(self, graphs: Graphs, solvent_names: Sequence[str]) -> list[Protons]:
        """Where a solvent is "", the shifts lie between those in CDCl3 and in DMSO, as the molecule suggests."""
        return list(map(_protons, graphs.structures, self.sets(graphs, solvent_names), solvent_names))

    def simulate(self, graphs: Graphs, conditions: Sequence[Conditions], origin: str) -> list[Spectrum]:
        spectra, solvent_names = [], [solvent or solvents.DEFAULT for _, solvent in conditions]
        for structure, protons in zip(graphs.structures, self.protons(graphs, solvent_names), strict=True):
            # The choice is by a hash of the molecule, so that it is the same in any batch.
            is_z = protons.couplings_if_z_hz and sum(structure.graph.environments[2]) % _Z_ONE_IN == 0
            spectra.append((protons.as_z() if is_z else protons).spectrum(origin))
        return spectra

    def measured(self, record: dict[str, Any], structure: Structure, files: Path) -> Shifts | None:
        solvent = solvents.solvent_in(record.get("solvent") or "")
        if "shifts" in record:
            shifts = self.assigned(structure, {solvent: {entry["atom"]: entry["ppm"] for entry in record["shifts"]}})
            averaged = [entry["atom"] for entry in record["shifts"] if "mean_of" in entry]
            return shifts and shifts._replace(side=np.where(np.isin(shifts.atom, averaged), 0, shifts.side))
        if "h1_text" in record:
            return self._typed(structure, nmr.ProtonSpectrum.from_text(record["h1_text"]), solvent)
        ppm, is_complete = np.unique(record["ppm"]), record.get("listing", "partial") != "partial"
        shifts = self.listed(structure, ppm, solvent, every_nucleus=False)
        return shifts and _with_listing(shifts, structure, np.zeros(len(ppm)), is_complete)

    def _typed(self, structure: Structure, typed: nmr.ProtonSpectrum, solvent: str) -> Shifts | None:
        """Integrals make the matching far surer: each proton takes a place in a signal."""
        counts = np.maximum(typed.y.round().astype(int), 1)
        on_carbon = np.array(structure.graph.hydrogens)[structure.elements == CARBON].sum()
        if counts.sum() < (1 - _UNLISTED_PROTON_SHARE) * on_carbon:
            return None
        shifts = self.listed(structure, np.repeat(typed.x, counts), typed.solvent or solvent, every_nucleus=True)
        return shifts and _with_listing(shifts, structure, np.repeat(typed.details()[2], counts), is_complete=False)


def _with_listing(shifts: Shifts, structure: Structure, reach_ppm: np.ndarray, is_complete: bool) -> Shifts:
    on_carbon = structure.elements[shifts.atom] == CARBON
    penalty = np.where(on_carbon, 0, _EXCHANGEABLE_PENALTY)[:, None]
    return shifts._replace(listing=Listing(reach_ppm, penalty, on_carbon & is_complete))
