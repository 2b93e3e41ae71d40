"""The deduction network: input embeddings, transformers, a coupling and an output head."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from dmmt.model.codec import Batch
from dmmt.model.config import ModelConfig
from dmmt.model.embeddings import PAPER_TABLE_ROWS, TokenEmbedding, input_embedding
from dmmt.model.trail import POINTER_FEATURES, Tracker, summary_features
from dmmt.nn.transformer import Context, Decoder, DecoderLayer, Encoder, Memory, WholeSequence
from dmmt.smiles.tokens import PAD, Vocabulary

_JOINT = "joint"


class Source(NamedTuple):
    """What the copy head needs of the reactants."""

    states: Tensor  # [batch, source, width]
    tokens: Tensor  # [batch, source]: what copying each one writes


class Hints(NamedTuple):
    summary: Tensor  # [batch, n, features]
    pointer: Tensor  # [batch, n, features, source]


class Layout(NamedTuple):
    """Between [batch, n, ...] and the rows that layers compute on. Beam search leaves out its dead beams."""

    pack: Callable[[Tensor], Tensor] = lambda x: x
    unpack: Callable[[Tensor], Tensor] = lambda x: x


class Branch(nn.Module):
    def __init__(self, name: str, config: ModelConfig, vocabulary_size: int) -> None:
        super().__init__()
        encoder, decoder = config.stacks(name)
        self.input_names = config.input_names if name == _JOINT else [name]
        self.encoder = Encoder(*encoder)
        self.decoder = Decoder(*decoder)
        self.head = nn.Linear(config.width, vocabulary_size)


class CopyHead(nn.Module):
    """One softmax over the vocabulary and the source's positions."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = nn.Linear(width, width + POINTER_FEATURES)
        self.project.bias.data[width:] = torch.tensor([3.0, 1.0, -1.0, 1.0])  # at first, follow the trail

    def forward(self, logits: Tensor, hidden: Tensor, source: Source, hints: Hints, layout: Layout) -> Tensor:
        query, trust = layout.unpack(self.project(hidden)).split([hidden.size(-1), POINTER_FEATURES], dim=-1)
        pointers = (query @ source.states.mT).float() * hidden.size(-1) ** -0.5
        pointers = pointers + (trust.float()[..., None] * hints.pointer).sum(2)
        tokens = source.tokens[:, None].expand_as(pointers)
        pointers = layout.pack(pointers.masked_fill(tokens == PAD, -torch.inf))
        chosen, copied = (
            torch.cat([logits.float(), pointers], -1).softmax(-1).split([logits.size(-1), tokens.size(-1)], -1)
        )
        return (chosen.scatter_add(-1, layout.pack(tokens), copied) + 1e-30).log()


class Network(nn.Module):
    def __init__(self, config: ModelConfig, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.config, size, width = config, len(vocabulary), config.width
        compact = config.encoding == "compact"
        self.inputs = nn.ModuleDict({name: input_embedding(name, config, size) for name in config.input_names})
        self.target = TokenEmbedding(size if compact else PAPER_TABLE_ROWS, width)
        names = [_JOINT] if config.coupling == "joint" else config.input_names
        self.branch_list = [Branch(name, config, size) for name in names]
        self.branches = nn.ModuleDict(dict(zip(names, self.branch_list, strict=True)))
        linear = config.coupling == "linear" and len(names) > 1
        self.deduction_head = nn.Linear(len(names) * size, size) if linear else None
        self.tracker = Tracker(vocabulary, config.counts_protons) if compact else None
        self.summary = nn.Linear(summary_features(config.counts_protons), width) if compact else None
        self.glance = nn.Linear(2 * width, width) if config.copies else None
        self.copy = CopyHead(width) if config.copies else None
        if self.deduction_head and compact and config.deduce_from == "logits":  # start as a plain sum
            self.deduction_head.weight.data = torch.eye(size).repeat(1, len(names)) / len(names) ** 0.5

    def encode(self, batch: Batch) -> tuple[list[Memory], Source | None]:
        memories = []
        for branch in self.branch_list:
            memories.append(branch.encoder(_joined([self.inputs[name](batch) for name in branch.input_names])))
        if not (self.copy and self.tracker):
            return memories, None
        tokens = self.tracker.copied_as[self.tracker.source(batch)]
        return memories, Source(memories[0].states[:, : tokens.size(1)], tokens)  # the reactants always come first

    def contexts(self, memories: list[Memory], make: Callable[[DecoderLayer, Memory], Context]) -> list[list[Context]]:
        branches = zip(self.branch_list, memories, strict=True)
        return [[make(layer, memory) for layer in branch.decoder.stack] for branch, memory in branches]

    def decode(
        self,
        embedded: Tensor,
        contexts: list[list[Context]],
        source: Source | None,
        hints: Hints | None,
        layout: Layout = Layout(),
        silenced: int | None = None,
    ) -> Tensor:
        """The logits of the token after each embedded one. A `silenced` branch has no vote."""
        if self.summary and hints:
            embedded = embedded + self.summary(layout.pack(hints.summary).to(embedded.dtype))
        starts = [embedded] * len(contexts)
        if self.glance and source and hints:  # a look at where the source goes on, and at where it was left
            weights = hints.pointer[:, :, :2].flatten(1, 2).to(source.states.dtype)
            starts[0] = embedded + self.glance(layout.pack((weights @ source.states).unflatten(1, (-1, 2)).flatten(2)))
        hidden = [branch.decoder(x, own) for branch, x, own in zip(self.branch_list, starts, contexts, strict=True)]
        logits = self._couple(
            [branch.head(own) for branch, own in zip(self.branch_list, hidden, strict=True)], silenced
        )
        if not self.copy or silenced == 0:  # copying is the reactant branch's
            return logits
        heard = [states for index, states in enumerate(hidden) if index != silenced]
        return self.copy(logits, sum(heard[1:], heard[0]), source, hints, layout)

    def _couple(self, logits: list[Tensor], silenced: int | None) -> Tensor:
        if len(logits) == 1:
            return logits[0]
        probabilities = self.config.deduce_from == "probabilities"
        votes = [branch.softmax(-1) for branch in logits] if probabilities else logits
        votes = [torch.zeros_like(vote) if index == silenced else vote for index, vote in enumerate(votes)]
        if self.deduction_head:
            return self.deduction_head(torch.cat(votes, dim=-1))
        total = sum(votes[1:], votes[0])
        return (total + 1e-30).log() if probabilities else total

    def forward(self, batch: Batch, tokens: Tensor, silenced: int | None = None) -> Tensor:
        """[batch, length, vocabulary]: the logits after each of `tokens`. A batch of one row serves them all."""
        memories, source = self.encode(batch)

        def shared(tensor: Tensor) -> Tensor:
            return tensor.expand(len(tokens), *tensor.shape[1:])

        memories = [Memory(shared(states), None if mask is None else shared(mask)) for states, mask in memories]
        source, hints = source and Source(*map(shared, source)), None
        if self.tracker:
            trail = self.tracker.follow(shared(self.tracker.source(batch)), tokens)
            hints = Hints(self.tracker.summary(trail, shared(batch["totals"])), trail.pointer_features())
        return self.decode(
            self.target(tokens), self.contexts(memories, WholeSequence), source, hints, silenced=silenced
        )

    def summed_loss(self, batch: Batch) -> Tensor:
        target = batch["target"]
        logits = self(batch, target[:, :-1]).flatten(0, 1).float()
        return functional.cross_entropy(logits, target[:, 1:].flatten(), ignore_index=PAD, reduction="sum")


def _joined(parts: list[Memory]) -> Memory:
    if len(parts) == 1:
        return parts[0]
    masks = [torch.ones_like(x[..., 0], dtype=torch.bool) if present is None else present for x, present in parts]
    return Memory(torch.cat([part.states for part in parts], dim=1), torch.cat(masks, dim=1))
