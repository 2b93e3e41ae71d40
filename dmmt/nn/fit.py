"""A plain training loop, for models that fit in minutes in one process."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from dmmt.files.progress import progress
from dmmt.nn.muon import Muon

T = TypeVar("T")


def fit(
    model: nn.Module, examples: Sequence[T], loss: Callable[[list[T]], Tensor], epochs: int, title: str, batch: int = 64
) -> None:
    """Muon for the linear layers and AdamW for the rest, warmed up and then decayed to zero."""
    matrices = {module.weight: None for module in model.modules() if isinstance(module, nn.Linear)}
    others = [parameter for parameter in model.parameters() if parameter not in matrices]
    optimisers = [Muon(matrices, lr=0.01, weight_decay=0.05), torch.optim.AdamW(others, lr=3e-3, fused=True)]
    batches = -(-len(examples) // batch)
    total = epochs * batches
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: min((step + 1) / 50, 1 - step / total))
        for optimiser in optimisers
    ]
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
                for optimiser, schedule in zip(optimisers, schedules, strict=True):
                    optimiser.step()
                    schedule.step()
                summed += value.item()
            update(epoch + 1, f"loss {summed / batches:.4f}")
    model.eval()
