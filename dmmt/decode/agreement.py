"""Compare an implementation of the beam step with the torch step, on seeded logits that are full of ties."""

import torch
from torch import Tensor

from dmmt.decode.beam_step import BeamStep, beam_step
from dmmt.decode.state import BeamState, begin
from dmmt.smiles.tokens import END, Vocabulary

_FAVOURED = ("C", "c", "O", "N", "(", ")", "=", "1", "2", ".")
_TOLERANCE = 1e-4


def _differing_rows(found: Tensor, expected: Tensor, where: Tensor | None = None) -> Tensor:
    same = torch.isclose(found, expected, _TOLERANCE, _TOLERANCE) if found.is_floating_point() else found == expected
    same = same if where is None else same.reshape(*where.shape, -1).all(-1) | ~where
    return ~same.reshape(len(same), -1).all(1)


def disagreement(
    step: BeamStep,
    device: torch.device,
    dtype: torch.dtype,
    members: int,
    beams: int,
    vocabulary: Vocabulary = Vocabulary(),
    rows: int = 6,
    steps: int = 10,
    margin: float = 9.0,
    seed: int = 0,
) -> str:
    """What differs, or nothing. Both start each step from the same state."""
    random = torch.Generator().manual_seed(seed)
    formulas = [{"C": 3, "O": 1} if row % 3 == 1 else None for row in range(rows)]
    rules, expected = begin(
        vocabulary, [steps - row % 2 for row in range(rows)], formulas, beams, members, margin, device
    )
    favoured, swaps = [END, *(vocabulary.ids[token] for token in _FAVOURED)], 0
    for number in range(steps):
        levels = torch.randint(0, 4, (members, rows, beams, len(vocabulary)), generator=random).float()
        levels[..., favoured] += 4
        logits = (levels * (1 + torch.rand(members, rows, beams, 1, generator=random)) - 3).to(device, dtype)
        found = BeamState(*(tensor.clone() for tensor in expected.tensors()))
        beam_step(logits, rules, expected)
        step(logits, rules, found)
        for name in ("step", "scores", "finished_scores"):
            if _differing_rows(getattr(found, name), getattr(expected, name)).any():
                return f"{name} at step {number}, {dtype}"
        live, ended = expected.scores > -torch.inf, expected.finished_scores > -torch.inf
        masks = dict.fromkeys(("tokens", "parents", "history", "syntax", "atoms_left"))
        masks |= {"member_scores": live, "finished_at": ended, "finished_members": ended}
        differing = {
            name: _differing_rows(getattr(found, name), getattr(expected, name), masks[name]) for name in masks
        }
        # Rounding may swap two candidates whose scores all but agree: that can happen once, and a fault would recur.
        swaps += int(torch.stack(list(differing.values())).any(0).sum())
        if swaps > 1:
            return f"{', '.join(name for name, rows_ in differing.items() if rows_.any())} at step {number}, {dtype}"
    return ""
