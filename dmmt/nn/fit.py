"""A plain training loop, for models that fit in minutes in one process."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from torch import Tensor, nn

from dmmt.files.progress import progress
from dmmt.nn.muon import MuonAdam

T = TypeVar("T")


def fit(
    model: nn.Module, examples: Sequence[T], loss: Callable[[list[T]], Tensor], epochs: int, title: str, batch: int = 64
) -> None:
    """Muon for the linear layers and AdamW for the rest, warmed up and then decayed to zero."""
    optimiser = MuonAdam(model, adam_rate=3e-3, muon_rate=0.01, weight_decay=0.05)
    batches = -(-len(examples) // batch)
    random = np.random.default_rng(0)
    model.train()
    with progress(title, epochs) as update:
        for epoch in range(epochs):
            summed = 0.0
            for chosen in np.array_split(random.permutation(len(examples)), batches):
                value = loss([examples[index] for index in chosen])
                model.zero_grad()
                value.backward()
                nn.utils.clip_grad_norm_(model.parameters(), 1.0)
                step = optimiser.step_number + 1
                optimiser.schedule(step, min(step / 50, 1 - (step - 1) / (epochs * batches)))
                optimiser.step()
                summed += value.item()
            update(epoch + 1, f"loss {summed / batches:.4f}")
    model.eval()
