"""Linear layers in 8-bit integers, for inference on x86 processors without native bf16."""

import torch
from torch import Tensor, nn

from dmmt.nn.transformer import DecoderLayer, EncoderLayer

_WEIGHT_STEPS = 63  # AVX2 adds pairs of products in 16 bits, which a full byte times a full byte would overflow
_ROW_MULTIPLE = 16  # oneDNN generates code for each shape that it meets


class Int8Linear(nn.Module):
    """Each output channel and each input row has a scale of its own, so a row does not depend on its batch."""

    def __init__(self, linear: nn.Linear, after_relu: bool) -> None:
        super().__init__()
        weight, self.bias = linear.weight.detach(), linear.bias.detach()
        self.scales = weight.abs().amax(1).clamp(min=1e-12) / _WEIGHT_STEPS
        self.zeros = torch.zeros(len(weight), dtype=torch.int64)
        self.packed = torch.ops.onednn.qlinear_prepack((weight / self.scales[:, None]).round().to(torch.int8), None)
        self.zero_point = 0 if after_relu else 128
        self.rounding = torch.tensor(self.zero_point + 0.5)

    def forward(self, x: Tensor) -> Tensor:
        rows = x.flatten(0, -2)
        largest = (rows.abs() if self.zero_point else rows).amax(1, keepdim=True)
        step = largest.clamp_(min=1e-12).div_(255 - self.zero_point)
        levels = torch.empty(-(-len(rows) // _ROW_MULTIPLE) * _ROW_MULTIPLE, rows.size(1), dtype=torch.uint8)
        levels[: len(rows)] = torch.addcmul(self.rounding, rows, step.reciprocal()).to(torch.int16)  # the faster route
        y = torch.ops.onednn.qlinear_pointwise(
            levels,
            1.0,
            self.zero_point,
            self.packed,
            self.scales,
            self.zeros,
            None,
            1.0,
            0,
            torch.float32,
            "none",
            [],
            "",
        )[: len(rows)]
        return torch.addcmul(self.bias, y, step, out=y).view(*x.shape[:-1], -1)


def quantise_layers(model: nn.Module) -> None:
    """In place. Embeddings and output heads, which are cheap and sensitive, stay in fp32."""
    for layer in list(model.modules()):
        if isinstance(layer, EncoderLayer | DecoderLayer):
            for name, child in list(layer.named_children()):
                if isinstance(child, nn.Linear):
                    setattr(layer, name, Int8Linear(child, after_relu=name == "contract"))
