"""AdamW for fits that take seconds. torch's optimiser classes import its compiler, which takes longer than they do."""

import torch
from torch import Tensor
from torch.optim.adamw import adamw


class Adam:
    def __init__(self, parameters: list[Tensor], betas: tuple[float, float], weight_decay: float = 0) -> None:
        self.parameters, self.betas, self.weight_decay = parameters, betas, weight_decay
        self.means, self.squares = ([torch.zeros_like(own) for own in parameters] for _ in range(2))
        self.steps = [torch.zeros(()) for _ in parameters]

    def descend(self, loss: Tensor, rate: float) -> None:
        gradients = [own.contiguous() for own in torch.autograd.grad(loss, self.parameters)]
        with torch.no_grad():
            adamw(
                self.parameters, gradients, self.means, self.squares, [], self.steps, fused=True, amsgrad=False,
                beta1=self.betas[0], beta2=self.betas[1], lr=rate, weight_decay=self.weight_decay, eps=1e-8,
                maximize=False,
            )  # fmt: skip
