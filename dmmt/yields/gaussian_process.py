"""A Gaussian process whose kernel multiplies, over the factors, a learned mix of their likenesses."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from dmmt.nn.adam import Adam

MAX_ROWS = 6000
_TUNING_ROWS, _TUNING_STEPS = 600, 45
_PRODUCTS = 2  # one starts smooth, the other rough
_PRIOR_SPREAD = 2.0

Likeness = Sequence[np.ndarray]  # for each factor: [ways, levels, training levels]
Codes = Sequence[np.ndarray]  # for each factor: every row's level


def _kernel(parameters: Tensor, likeness: Sequence[Tensor], rows: Codes, columns: Codes) -> Tensor:
    """`parameters` is [products, 1 + factors, 4]: the first row holds the log amplitude and noise."""
    total = torch.zeros(())
    for own in parameters:
        product = own[0, 0].exp()
        for logits, ways, first, second in zip(own[1:], likeness, rows, columns, strict=True):
            mix = logits[: len(ways) + 1].softmax(0)
            by_level = mix[0] + torch.tensordot(mix[1:], ways, 1)
            product = product * by_level.index_select(1, torch.from_numpy(second)).index_select(
                0, torch.from_numpy(first)
            )
        total = total + product
    return total


def kernel(parameters: np.ndarray, likeness: Likeness, rows: Codes, columns: Codes) -> Tensor:
    return _kernel(torch.from_numpy(parameters), list(map(torch.from_numpy, likeness)), rows, columns)


def _noise(parameters: Tensor) -> Tensor:
    return parameters[0, 0, 1].exp() + 2e-3


def tuned(likeness: Likeness, codes: Codes, values: np.ndarray) -> np.ndarray:
    """By marginal likelihood, on a sample of the rows."""
    chosen = np.random.default_rng(0).permutation(len(values))[:_TUNING_ROWS]
    used, own_codes = zip(*(np.unique(own[chosen], return_inverse=True) for own in codes), strict=True)
    ways = [torch.from_numpy(own[:, levels][:, :, levels].copy()) for own, levels in zip(likeness, used, strict=True)]
    start = torch.zeros(_PRODUCTS, 1 + len(codes), 4)
    start[:, 0, :2] = torch.tensor([[0.0, -2.5], [-1.5, 0.0]])
    start[:, 1:, 0] = torch.tensor([[1.5], [0.0]]) + max(np.log(len(codes) / 4), 0)
    parameters, y = start.clone().requires_grad_(), torch.from_numpy(values[chosen]).float()[:, None]
    optimiser = Adam([parameters], (0.8, 0.95))
    for _ in range(_TUNING_STEPS):
        covariance = _kernel(parameters, ways, own_codes, own_codes) + _noise(parameters) * torch.eye(len(y))
        with torch.no_grad():
            inverse = torch.cholesky_inverse(torch.linalg.cholesky(covariance.double())).float()
            slope = (inverse - (inverse @ y) @ (inverse @ y).T) / 2
        optimiser.descend((covariance * slope).sum() + ((parameters - start) / _PRIOR_SPREAD).square().sum() / 2, 0.25)
    return parameters.detach().numpy()


class Posterior:
    def __init__(self, parameters: np.ndarray, likeness: Likeness, codes: Codes, values: np.ndarray) -> None:
        covariance = kernel(parameters, likeness, codes, codes).double()
        covariance.diagonal().add_(_noise(torch.from_numpy(parameters)))
        self.inverse, self.values = torch.cholesky_inverse(torch.linalg.cholesky(covariance)).numpy(), values
        self.weights = self.inverse @ values

    def left_out(self, rows: np.ndarray) -> np.ndarray:
        """What it would predict for these rows had it seen none of them."""
        return self.values[rows] - np.linalg.solve(self.inverse[np.ix_(rows, rows)], self.weights[rows])
