"""Everything that a beam step reads and writes, as tensors with a leading axis of rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import lru_cache

import torch
from torch import Tensor

from dmmt.smiles.grammar import TRANSITIONS, Role, ring_label, roles
from dmmt.smiles.graph import atom_of
from dmmt.smiles.tokens import START, Vocabulary

POOL_PER_BEAM = 2  # finished hypotheses kept, so that merging spellings still leaves a beam's worth
MODE, DEPTH, OPEN_RINGS, ATOM_RINGS = range(4)  # the columns of `syntax`
Formula = Mapping[str, int]


@dataclass(frozen=True)
class Rules:
    """The same for every row of a batch. The kernel takes these fields in this order."""

    transitions: Tensor  # [mode, role]: the next mode, or FORBIDDEN
    role: Tensor  # [vocabulary]
    ring_bit: Tensor  # [vocabulary]
    element: Tensor  # [vocabulary]: its column of `atoms_left`; 0 for tokens that are not counted
    margin: float  # a beam this far below the row's best log-probability is dropped


@dataclass
class BeamState:
    """The kernel takes these fields in this order. Integers are int64 and scores fp32, all contiguous."""

    step: Tensor  # [rows]
    max_steps: Tensor  # [rows]
    has_formula: Tensor  # [rows]
    tokens: Tensor  # [rows, beams]: the last written
    parents: Tensor  # [rows, beams]: the beam that each came from
    scores: Tensor  # [rows, beams], best first; -inf for a dead beam
    member_scores: Tensor  # [rows, beams, members]
    syntax: Tensor  # [rows, beams, 4]; ATOM_RINGS are the labels used at the current atom
    atoms_left: Tensor  # [rows, beams, elements]
    history: Tensor  # [rows, steps, beams, 2]: token and parent
    finished_scores: Tensor  # [rows, pool], best first
    finished_members: Tensor  # [rows, pool, members]
    finished_at: Tensor  # [rows, pool]: step * beams + beam, of the beam that wrote the end token

    def tensors(self) -> list[Tensor]:
        return [getattr(self, field.name) for field in fields(self)]

    def select(self, rows: Tensor) -> "BeamState":
        return BeamState(*(tensor[rows] for tensor in self.tensors()))


@lru_cache(maxsize=32)
def _token_tables(vocabulary: Vocabulary, elements: tuple[str, ...]) -> Tensor:
    """Columns: 0 is not counted, then the formulas' elements, then one for every other."""
    columns = {"H": 0} | {element: index for index, element in enumerate(elements, 1)}
    table = [
        (
            role,
            1 << (ring_label(token) or 0) if role == Role.RING else 0,
            columns.get(atom.element, len(elements) + 1) if (atom := atom_of(token)) else 0,
        )
        for token, role in zip(vocabulary.tokens, roles(vocabulary), strict=True)
    ]
    return torch.tensor(table, dtype=torch.int64).T.contiguous()


def begin(
    vocabulary: Vocabulary,
    max_steps: Sequence[int],
    formulas: Sequence[Formula | None],
    beams: int,
    members: int,
    margin: float,
    device: torch.device,
) -> tuple[Rules, BeamState]:
    rows, pool = len(max_steps), POOL_PER_BEAM * beams
    elements = tuple(sorted({element for formula in formulas for element in formula or ()} - {"H"}))
    budgets = [[0, *((formula or {}).get(element, 0) for element in elements), 0] for formula in formulas]
    role, ring_bit, element = _token_tables(vocabulary, elements).to(device)

    def whole(*shape: int, value: int = 0) -> Tensor:
        return torch.full((rows, *shape), value, dtype=torch.int64, device=device)

    def real(*shape: int, value: float = -torch.inf) -> Tensor:
        return torch.full((rows, *shape), value, dtype=torch.float32, device=device)

    state = BeamState(
        step=whole(),
        max_steps=torch.tensor(max_steps, device=device),
        has_formula=torch.tensor([int(bool(formula)) for formula in formulas], device=device),
        tokens=whole(beams, value=START),
        parents=whole(beams),
        scores=real(beams),
        member_scores=real(beams, members, value=0),
        syntax=whole(beams, 4),
        atoms_left=torch.tensor(budgets, device=device)[:, None].repeat(1, beams, 1),
        history=whole(max(max_steps), beams, 2),
        finished_scores=real(pool),
        finished_members=real(pool, members, value=0),
        finished_at=whole(pool),
    )
    state.scores[:, 0] = 0
    return Rules(torch.tensor(TRANSITIONS, device=device), role, ring_bit, element, margin), state
