"""Muon (momentum, orthogonalised) for weight matrices, and AdamW for the rest, as one optimiser."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

_MOMENTUM = 0.95
_ADAM_BETAS = (0.9, 0.98)
_ADAM_EPSILON = 1e-9


def orthogonalised(update: Tensor, steps: int = 5) -> Tensor:
    """Newton-Schulz towards the nearest semi-orthogonal matrix. fp32 on CPU, where bf16 may be emulated."""
    rows, columns = update.shape
    x = (update.T if rows > columns else update).to(torch.bfloat16 if update.is_cuda else torch.float32)
    x = x / (x.norm() + 1e-7)
    for _ in range(steps):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.7750, alpha=2.0315), x, beta=3.4445)
    return (x.T * (rows / columns) ** 0.5 if rows > columns else x).to(update.dtype)


class MuonAdam(torch.optim.Optimizer):
    """Call `schedule` before each step: it is the optimiser's only clock, so its state is just tensors."""

    def __init__(self, model: nn.Module, adam_rate: float, muon_rate: float, weight_decay: float) -> None:
        """With a `muon_rate` of 0 it is plain AdamW. Linear layers named `*head*` are always left to AdamW."""
        linears = [m for name, m in model.named_modules() if isinstance(m, nn.Linear) and "head" not in name]
        matrices = {linear.weight: None for linear in linears if muon_rate}
        others = [parameter for parameter in model.parameters() if parameter not in matrices]
        groups: list[dict[str, Any]] = [
            {"params": list(matrices), "muon": True, "peak": muon_rate},
            {"params": others, "muon": False, "peak": adam_rate},
        ]
        super().__init__([g for g in groups if g["params"]], {"lr": 0.0, "weight_decay": weight_decay})
        self.step_number = 0

    def schedule(self, step_number: int, share_of_peak: float) -> None:
        self.step_number = step_number
        for group in self.param_groups:
            group["lr"] = group["peak"] * share_of_peak

    def moments(self, parameter: Tensor, muon: bool) -> dict[str, Tensor]:
        state = self.state[parameter]
        if not state:
            state.update({name: torch.zeros_like(parameter) for name in ("mean", "square")[: 1 if muon else 2]})
        return state

    def orthogonalise(self, parameter: Tensor, update: Tensor) -> Tensor:
        return orthogonalised(update)

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            parameters = [parameter for parameter in group["params"] if parameter.grad is not None]
            states = [self.moments(parameter, group["muon"]) for parameter in parameters]
            if group["muon"]:
                for parameter, state in zip(parameters, states, strict=True):
                    state["mean"].lerp_(parameter.grad, 1 - _MOMENTUM)
                    update = self.orthogonalise(parameter, parameter.grad.lerp(state["mean"], _MOMENTUM))
                    parameter.mul_(1 - group["lr"] * group["weight_decay"]).add_(update, alpha=-group["lr"])
            elif parameters:
                adamw(
                    parameters,
                    [parameter.grad for parameter in parameters],
                    [state["mean"] for state in states],
                    [state["square"] for state in states],
                    [],
                    [torch.full((), self.step_number - 1.0, device=parameter.device) for parameter in parameters],
                    fused=True,
                    amsgrad=False,
                    beta1=_ADAM_BETAS[0],
                    beta2=_ADAM_BETAS[1],
                    lr=group["lr"],
                    weight_decay=group["weight_decay"],
                    eps=_ADAM_EPSILON,
                    maximize=False,
                )
