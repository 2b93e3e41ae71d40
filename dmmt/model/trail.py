"""What follows from the tokens written so far, with no weights: where they match the reactants, and what they weigh."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from dmmt.model.codec import Batch
from dmmt.model.config import REACTANTS
from dmmt.smiles.grammar import Role, role_of
from dmmt.smiles.graph import VALENCES, atom_of
from dmmt.smiles.tokens import END, PAD, START, Vocabulary
from dmmt.spectra.ms import MASS_PERIODS

_LONGEST_RUN = 12
_DEPTHS = 6
_RINGS = 5
POINTER_FEATURES = 4
_PROTONS_LEFT = range(-4, 13)  # told apart one by one


def summary_features(counts_protons: bool) -> int:
    return 2 * len(MASS_PERIODS) + 2 + _DEPTHS + _RINGS + counts_protons * (len(_PROTONS_LEFT) + 1)


class Trail(NamedTuple):
    """All are [batch, n, ...], where n counts beams in decoding and positions in training."""

    run: Tensor  # [source]: how many of the last tokens match those just before each source token
    focus: Tensor  # [source]: a guess at the source token that comes next
    covered: Tensor  # [source]: how surely each has been copied
    tally: Tensor  # [3 + rings]: mass and hydrogens written, branch depth, uses of each ring label

    def pointer_features(self) -> Tensor:
        edge = (_shifted(self.covered) - self.covered).clamp(min=0)  # where copying broke off
        return torch.stack([self.focus, edge, self.covered, self.run.log1p()], dim=2)  # [batch, n, 4, source]


def _shifted(x: Tensor) -> Tensor:
    return functional.pad(x[..., :-1], (1, 0))


def _hydrogen_step(token: str) -> int:
    """An atom comes saturated with hydrogen, and each bond takes two. Hypervalent atoms come out a little short."""
    if atom := atom_of(token):
        in_pi_bond = atom.aromatic and atom.element in ("C", "N") and not atom.hydrogens
        return VALENCES.get(atom.element, (4,))[0] + atom.charge - in_pi_bond - 2
    return {"<": 2, "=": -2, "#": -4}.get(token, -1 if role_of(token) == Role.RING else 0)


def _increments(token: str) -> list[int]:
    atom, hydrogens = atom_of(token), _hydrogen_step(token)
    rings = [token == str(ring + 1) for ring in range(_RINGS)]
    return [hydrogens + (atom.mass if atom else 0), hydrogens, (token == "(") - (token == ")"), *rings]


class Tracker(nn.Module):
    likeness: Tensor
    copied_as: Tensor
    increments: Tensor
    frequencies: Tensor

    def __init__(self, vocabulary: Vocabulary, counts_protons: bool) -> None:
        super().__init__()
        self.counts_protons = counts_protons
        ids, tokens = vocabulary.ids, vocabulary.tokens
        copied_as = [END if token in (".", ">", "<") else index for index, token in enumerate(tokens)]
        # Rings are renumbered in the product, so any label matches any other.
        likeness = [ids["1"] if role_of(token) == Role.RING else copied_as[index] for index, token in enumerate(tokens)]
        tables = {"copied_as": copied_as, "likeness": likeness, "increments": list(map(_increments, tokens))}
        for name, table in tables.items():  # integers, so that casting the network leaves them exact
            self.register_buffer(name, torch.tensor(table, dtype=torch.int64), persistent=False)
        self.register_buffer("frequencies", torch.tensor(2e9 * torch.pi / MASS_PERIODS).long(), persistent=False)

    def source(self, batch: Batch) -> Tensor:
        return batch.get(REACTANTS, torch.full_like(batch["totals"][:, :1], START, dtype=torch.int64))

    def blank(self, source: Tensor, count: int) -> Trail:
        sizes = [source.size(1)] * 3 + [self.increments.size(1)]
        return Trail(*(torch.zeros(len(source), count, size, device=source.device) for size in sizes))

    def advance(self, trail: Trail, source: Tensor, tokens: Tensor) -> Trail:
        """After one more token [batch, n]."""
        matches = self.likeness[source][:, None] == self.likeness[tokens][:, :, None]
        run = _shifted((trail.run + 1).clamp(max=_LONGEST_RUN) * matches)
        evidence = 1.5 * run + 2 * run.sign() - 2 * _shifted(trail.covered)
        focus = evidence.masked_fill((source == PAD)[:, None], -torch.inf).softmax(-1)
        covered = (trail.covered + functional.pad(focus[..., 1:], (0, 1))).clamp(max=1)
        return Trail(run, focus, covered, trail.tally + self.increments[tokens])

    def follow(self, source: Tensor, tokens: Tensor) -> Trail:
        """After each token of whole sequences [batch, length]."""
        trails = [self.blank(source, 1)]
        for column in tokens.split(1, dim=1):
            trails.append(self.advance(trails[-1], source, column))
        return Trail(*(torch.cat(parts, dim=1) for parts in zip(*trails[1:], strict=True)))

    def summary(self, trail: Trail, totals: Tensor) -> Tensor:
        """The mass and the protons still to be written, where the spectra tell them; the open branches and rings."""
        known, left = (totals > 0)[:, None], totals[:, None, :2] - trail.tally[..., :2]
        angles = left[..., :1] * (self.frequencies * 1e-9)
        parts = [
            torch.cat([angles.sin(), angles.cos(), (left[..., :1] / 100).clamp(-1, 3)], dim=-1) * known[..., :1],
            2 * (trail.tally[..., 2:3].clamp(max=_DEPTHS - 1) == torch.arange(_DEPTHS, device=totals.device)),
            2 * (trail.tally[..., 3:] % 2),
            trail.run.amax(-1, keepdim=True) / 4,
        ]
        if self.counts_protons:
            counts = torch.arange(_PROTONS_LEFT.start, _PROTONS_LEFT.stop, device=totals.device)
            protons = [2 * (left[..., 1:] == counts), (left[..., 1:] / 8).clamp(-2, 4)]
            parts.append(torch.cat(protons, dim=-1) * known[..., 1:2])
        return torch.cat(parts, dim=-1)
