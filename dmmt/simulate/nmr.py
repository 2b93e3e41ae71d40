"""1H NMR: a learned shift for each atom's protons; integrals from symmetry; first-order multiplets."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from dmmt.simulate.network import WIDTH, AtomEncoder, Graphs, Simulator, mlp
from dmmt.simulate.structure import Structure
from dmmt.smiles.graph import AROMATIC_BOND, Graph
from dmmt.spectra import nmr
from dmmt.spectra.spectrum import Spectrum

_COUPLING_HZ = {1: 7.0, 2: 14.0, AROMATIC_BOND: 8.0}  # across a C-C bond of each order
_MEMBERS = 2  # fitted apart and averaged
_GEMINAL_HZ = 13.0
_META_HZ = 2.0
_RESOLVED_PPM = 0.12  # the protons of a CH2 are listed apart from this difference on
_BY_SPLITTING = {splitting: nmr.MULTIPLET_INDEX[name] for name, splitting in nmr.MULTIPLETS.items() if name != "br s"}


class _Shifts(NamedTuple):
    ppm: np.ndarray
    slots: np.ndarray  # 2 * atom for its lower shift, + 1 for its higher: of each shift if assigned, else all there are
    assigned: bool
    complete: bool  # every C-H is among the shifts


def _multiplet(structure: Structure, index: int, geminal: bool) -> tuple[int, float]:
    graph, symmetry = structure.graph, structure.symmetry
    if graph.atoms[index].element != "C":
        return nmr.MULTIPLET_INDEX["br s"], 0.0
    partners: Counter[float] = Counter({_GEMINAL_HZ: 1} if geminal else {})

    def couple(other: int, hertz: float) -> None:
        if graph.hydrogens[other] and graph.atoms[other].element == "C" and symmetry[other] != symmetry[index]:
            partners[hertz] += graph.hydrogens[other]

    for neighbour, order in graph.bonds[index]:
        couple(neighbour, _COUPLING_HZ.get(order, 0.0))
        if order == AROMATIC_BOND:
            for beyond, further_order in graph.bonds[neighbour]:
                if further_order == AROMATIC_BOND:
                    couple(beyond, _META_HZ)
    couplings = sorted(partners, reverse=True)
    multiplet = _BY_SPLITTING.get(tuple(partners[hertz] for hertz in couplings), nmr.MULTIPLET_INDEX["m"])
    return multiplet, couplings[0] if couplings and multiplet else 0.0


def _spectrum(structure: Structure, shifts_ppm: list[list[float]], origin: str) -> Spectrum:
    hydrogens, rows = structure.graph.hydrogens, []
    atoms_in_class = Counter(structure.symmetry)
    for symmetry_class, index in {rank: index for index, rank in enumerate(structure.symmetry)}.items():
        protons, (low, high) = hydrogens[index] * atoms_in_class[symmetry_class], shifts_ppm[index]
        if protons and high - low > _RESOLVED_PPM:
            rows += [(ppm, protons / 2, *_multiplet(structure, index, geminal=True)) for ppm in (low, high)]
        elif protons:
            rows.append(((low + high) / 2, protons, *_multiplet(structure, index, geminal=False)))
    ppm, integrals, multiplets, coupling_hz = np.array(rows).reshape(-1, 4).T
    return nmr.signals(ppm, integrals, multiplets.astype(np.uint8), coupling_hz, origin)


def _slots(graph: Graph) -> np.ndarray:
    return np.array([2 * index + side for index, count in enumerate(graph.hydrogens) for side in (0, 1)[:count]], int)


class ProtonSimulator(Simulator):
    kind = "nmr"
    library_files = ("h1_assigned", "h1_unassigned")
    epochs = 20

    def __init__(self) -> None:
        super().__init__()
        self.members = nn.ModuleList(nn.Sequential(AtomEncoder(5), mlp(WIDTH, WIDTH, 2)) for _ in range(_MEMBERS))

    def forward(self, graphs: Graphs) -> Tensor:
        centre, spread = torch.stack([member(graphs) for member in self.members]).unbind(2)
        methylene = [
            count == 2 and atom.element == "C"
            for structure in graphs.structures
            for atom, count in zip(structure.graph.atoms, structure.graph.hydrogens, strict=True)
        ]
        half_gap = 0.2 * spread.abs() * torch.tensor(methylene)
        return 4 + 2 * centre[..., None] + torch.stack([-half_gap, half_gap], dim=2)  # [members, atoms, 2] ppm

    def simulate(self, graphs: Graphs, phases: Sequence[str], origin: str) -> list[Spectrum]:
        shifts_ppm = self(graphs).mean(0).tolist()
        return [
            _spectrum(structure, shifts_ppm[start:end], origin)
            for structure, start, end in zip(graphs.structures, graphs.starts, graphs.starts[1:], strict=False)
        ]

    def measured(self, record: dict[str, Any], structure: Structure, files: Path) -> _Shifts | None:
        hydrogens = structure.graph.hydrogens
        if "shifts" in record:
            pairs = [
                (extreme(entry["ppm"]), 2 * entry["atom"] + side)
                for entry in record["shifts"]
                for side, extreme in enumerate((min, max)[: hydrogens[entry["atom"]]])
            ]
            shifts = _Shifts(np.array([p for p, _ in pairs]), np.array([slot for _, slot in pairs]), True, False)
        else:
            complete = record.get("listing", "partial") != "partial"
            shifts = _Shifts(np.unique(record["ppm"]), _slots(structure.graph), False, complete)
        usable = 0 < len(shifts.ppm) <= len(shifts.slots) and shifts.ppm.min() > -3 and shifts.ppm.max() < 17
        return shifts if usable else None

    def _errors(self, predicted: Tensor, graphs: Graphs, measured: list[_Shifts]) -> tuple[Tensor, Tensor, Tensor]:
        """Absolute errors in ppm, with whether each is of an assigned shift and of a proton on carbon."""
        from scipy.optimize import linear_sum_assignment

        predicted = predicted.flatten()
        values = predicted.detach().numpy()
        on_carbon = (graphs.features[:, 0] // 2 == 2).repeat_interleave(2)
        slots, ppm, assigned = [], [], []
        for shifts, start in zip(measured, graphs.starts, strict=False):
            own, targets = shifts.slots + 2 * start, shifts.ppm
            if not shifts.assigned:
                # Each listed shift takes a proton of its own; in a complete list, the other C-H take their nearest.
                distance = np.abs(values[own, None] - targets)
                matched, columns = linear_sum_assignment(distance**1.5 + 0.3 * ~on_carbon.numpy()[own, None])
                nearest = distance.argmin(1)
                nearest[matched] = columns
                used = on_carbon.numpy()[own] & shifts.complete
                used[matched] = True
                own, targets = own[used], targets[nearest[used]]
            slots.append(own)
            ppm.append(targets)
            assigned += [shifts.assigned] * len(own)
        chosen = torch.from_numpy(np.concatenate(slots))
        errors = (predicted[chosen] - torch.from_numpy(np.concatenate(ppm)).float()).abs()
        return errors, torch.tensor(assigned), on_carbon[chosen]

    def loss(self, graphs: Graphs, measured: list[_Shifts]) -> Tensor:
        each = [self._errors(predicted, graphs, measured) for predicted in self(graphs)]
        return torch.stack([(errors * torch.where(assigned, 2.5, 1.0)).mean() for errors, assigned, _ in each]).mean()

    def figures(self, graphs: Graphs, measured: list[_Shifts]) -> dict[str, Tensor]:
        errors, assigned, on_carbon = self._errors(self(graphs).mean(0), graphs, measured)
        return {"mean_error_ppm": errors[assigned], "mean_error_on_carbon_ppm": errors[assigned & on_carbon]}
