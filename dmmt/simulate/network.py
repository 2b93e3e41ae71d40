"""The message-passing network that each simulator builds its physics on."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from dmmt.simulate.structure import BOND_KINDS, FEATURE_SIZES, Structure
from dmmt.spectra.spectrum import Spectrum

WIDTH = 128


class Graphs:
    """Several structures as one graph."""

    def __init__(self, structures: Sequence[Structure]) -> None:
        self.structures = structures
        sizes = [len(structure.features) for structure in structures]
        self.starts = np.cumsum([0, *sizes])
        self.features = torch.from_numpy(np.concatenate([structure.features for structure in structures]))
        edges = np.concatenate([structure.edges for structure in structures])
        edges[:, :2] += np.repeat(self.starts[:-1], [len(structure.edges) for structure in structures])[:, None]
        self.senders, self.receivers, self.bond_kinds = torch.from_numpy(edges.T.copy())
        self.molecule = torch.from_numpy(np.repeat(np.arange(len(sizes)), sizes))

    def __len__(self) -> int:
        return len(self.structures)

    def summed(self, per_atom: Tensor) -> Tensor:
        return per_atom.new_zeros(len(self), per_atom.size(1)).index_add_(0, self.molecule, per_atom)


def mlp(inputs: int, hidden: int, outputs: int, dropout: float = 0.0) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.SiLU(), nn.Dropout(dropout), nn.Linear(hidden, outputs))


class _Round(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.bond_gate = nn.Embedding(BOND_KINDS, WIDTH)
        self.update = mlp(2 * WIDTH, WIDTH, WIDTH)
        nn.init.normal_(self.bond_gate.weight, 0.7, 0.5)

    def forward(self, atoms: Tensor, graphs: Graphs) -> Tensor:
        own = self.norm(atoms)
        messages = own.index_select(0, graphs.senders) * self.bond_gate(graphs.bond_kinds)
        around = torch.zeros_like(own).index_add_(0, graphs.receivers, messages)
        return atoms + self.update(torch.cat([own, around], dim=1))


class AtomEncoder(nn.Module):
    def __init__(self, rounds: int) -> None:
        super().__init__()
        self.embed = nn.EmbeddingBag(sum(FEATURE_SIZES), WIDTH, mode="mean")
        self.rounds = nn.ModuleList(_Round() for _ in range(rounds))
        self.norm = nn.LayerNorm(WIDTH)

    def forward(self, graphs: Graphs) -> Tensor:
        atoms = self.embed(graphs.features)
        for round_ in self.rounds:
            atoms = round_(atoms, graphs)
        return self.norm(atoms)  # [atoms, WIDTH]


class Conditions(NamedTuple):
    phase: str = "gas"  # of the IR spectrum
    solvent: str = ""  # of the NMR spectrum; CDCl3 if unknown


class Example(NamedTuple):
    structure: Structure
    measured: Any  # in the form that its simulator's loss takes


class Simulator(nn.Module, ABC):
    kind: ClassVar[str]
    library_files: ClassVar[tuple[str, ...]]
    epochs: ClassVar[int]

    def upgraded(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        """Weights from an earlier release, in today's shapes."""
        return weights

    @abstractmethod
    def simulate(self, graphs: Graphs, conditions: Sequence[Conditions], origin: str) -> list[Spectrum]: ...

    @abstractmethod
    def measured(self, record: dict[str, Any], structure: Structure, files: Path) -> Any:
        """What a library record says was measured, or None if this simulator cannot learn from it."""

    @abstractmethod
    def loss(self, graphs: Graphs, measured: list[Any]) -> Tensor: ...

    @abstractmethod
    def figures(self, graphs: Graphs, measured: list[Any]) -> dict[str, Tensor]:
        """The values whose means are reported as this simulator's accuracy."""
