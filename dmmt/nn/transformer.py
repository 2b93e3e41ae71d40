"""Transformer layers. A decoder layer attends through a context: a whole sequence, or a cache (cache.py)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional

_CACHED_TOKENS = 1024  # at inference, a CPU encodes so many at a time, and their activations stay in its cache


@dataclass(frozen=True)
class Shape:
    width: int
    heads: int
    feedforward: int
    pre_norm: bool
    dropout: float


class Memory(NamedTuple):
    states: Tensor  # [batch, length, width]
    present: Tensor | None  # [batch, length], False at padding; None if there is none


def sinusoids(positions: Tensor, width: int) -> Tensor:
    angles = positions[..., None] * 1e4 ** (-torch.arange(0, width, 2, device=positions.device) / width)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(-2)


def split_heads(projected: Tensor, parts: int, heads: int) -> Tensor:
    """[batch, length, parts * width] to [parts, batch, heads, length, head width]."""
    return projected.unflatten(-1, (parts, heads, -1)).permute(2, 0, 3, 1, 4)


def _unfused_attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, is_causal: bool) -> Tensor:
    scores = (query * query.size(-1) ** -0.5) @ key.mT
    if (allowed := torch.ones(scores.shape[-2:], dtype=torch.bool).tril() if is_causal else mask) is not None:
        scores = scores + torch.where(allowed, 0.0, -1e9).to(scores.dtype)
    return scores.softmax(-1) @ value


def attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None = None, causal: bool = False) -> Tensor:
    # On a CPU, the fused kernel's backward pass in bf16 takes as long as the rest of the network.
    is_slow = query.requires_grad and query.dtype == torch.bfloat16 and query.is_cpu
    attention = _unfused_attention if is_slow else functional.scaled_dot_product_attention
    return attention(query, key, value, mask, is_causal=causal).transpose(1, 2).flatten(2)


def padding_mask(present: Tensor | None) -> Tensor | None:
    return None if present is None else present[:, None, None]


class Context(Protocol):
    def to_self(self, query_key_value: Tensor) -> Tensor: ...

    def to_memory(self, query: Tensor) -> Tensor: ...


class WholeSequence:
    def __init__(self, layer: "DecoderLayer", memory: Memory) -> None:
        self.heads, self.mask = layer.shape.heads, padding_mask(memory.present)
        self.key, self.value = layer.keys_and_values(memory)

    def to_self(self, query_key_value: Tensor) -> Tensor:
        query, key, value = split_heads(query_key_value, 3, self.heads)
        return attend(query, key, value, causal=True)

    def to_memory(self, query: Tensor) -> Tensor:
        return attend(split_heads(query, 1, self.heads).squeeze(0), self.key, self.value, self.mask)


class _Layer(nn.Module):
    def __init__(self, shape: Shape, sublayers: int) -> None:
        super().__init__()
        self.shape = shape
        self.query_key_value = nn.Linear(shape.width, 3 * shape.width)
        self.self_out = self._output(shape.width)
        self.expand = nn.Linear(shape.width, shape.feedforward)
        self.contract = self._output(shape.feedforward)
        self.norms = nn.ModuleList(nn.LayerNorm(shape.width, eps=1e-6) for _ in range(sublayers))

    def _output(self, inputs: int) -> nn.Linear:
        linear = nn.Linear(inputs, self.shape.width)
        if self.shape.pre_norm:  # the layer starts as nearly the identity
            linear.weight.data *= 0.1
            nn.init.zeros_(linear.bias)
        return linear

    def _dropout(self, x: Tensor) -> Tensor:
        return functional.dropout(x, self.shape.dropout) if self.training and self.shape.dropout else x

    def _residual(self, index: int, x: Tensor, sublayer: Callable[[Tensor], Tensor]) -> Tensor:
        if self.shape.pre_norm:
            return x + self._dropout(sublayer(self.norms[index](x)))
        return self.norms[index](x + self._dropout(sublayer(x)))

    def _feedforward(self, x: Tensor) -> Tensor:
        hidden = self.expand(x.flatten(0, -2))  # on a view, the in-place ReLU would cost a copy in the backward pass
        return self.contract(self._dropout(hidden.relu_())).view(x.shape)


class EncoderLayer(_Layer):
    def __init__(self, shape: Shape) -> None:
        super().__init__(shape, sublayers=2)

    def forward(self, x: Tensor, mask: Tensor | None) -> Tensor:
        def attention(x: Tensor) -> Tensor:
            query, key, value = split_heads(self.query_key_value(x), 3, self.shape.heads)
            return self.self_out(attend(query, key, value, mask))

        return self._residual(1, self._residual(0, x, attention), self._feedforward)


class DecoderLayer(_Layer):
    def __init__(self, shape: Shape) -> None:
        super().__init__(shape, sublayers=3)
        self.query = nn.Linear(shape.width, shape.width)
        self.key_value = nn.Linear(shape.width, 2 * shape.width)
        self.memory_out = self._output(shape.width)

    def keys_and_values(self, memory: Memory) -> Tensor:
        return split_heads(self.key_value(memory.states), 2, self.shape.heads)

    def forward(self, x: Tensor, context: Context) -> Tensor:
        x = self._residual(0, x, lambda x: self.self_out(context.to_self(self.query_key_value(x))))
        x = self._residual(1, x, lambda x: self.memory_out(context.to_memory(self.query(x))))
        return self._residual(2, x, self._feedforward)


def _final_norm(shape: Shape) -> nn.Module:
    return nn.LayerNorm(shape.width, eps=1e-6) if shape.pre_norm else nn.Identity()


class Encoder(nn.Module):
    def __init__(self, shape: Shape, depth: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(EncoderLayer(shape) for _ in range(depth))
        self.norm = _final_norm(shape)

    def _encode(self, x: Tensor, mask: Tensor | None) -> Tensor:
        for layer in self.layers:
            x = layer(x, mask)
        return self.norm(x)

    def forward(self, embedded: Memory) -> Memory:
        x, present = embedded
        if x.is_cuda or torch.is_grad_enabled():
            return Memory(self._encode(x, padding_mask(present)), present)
        rows = max(1, _CACHED_TOKENS // x.size(1))
        if present is None:
            return Memory(torch.cat([self._encode(part, None) for part in x.split(rows)]), None)
        states = torch.zeros_like(x)
        for part, own, encoded in zip(x.split(rows), present.split(rows), states.split(rows), strict=True):
            used = own.any(0)  # columns that are padding in all of these rows are left out
            encoded[:, used] = self._encode(part[:, used], padding_mask(own[:, used])).to(x.dtype)
        return Memory(states, present)


class Decoder(nn.Module):
    def __init__(self, shape: Shape, depth: int) -> None:
        super().__init__()
        self.stack = [DecoderLayer(shape) for _ in range(depth)]
        self.layers = nn.ModuleList(self.stack)
        self.norm = _final_norm(shape)

    def forward(self, x: Tensor, contexts: list[Context]) -> Tensor:
        for layer, context in zip(self.stack, contexts, strict=True):
            x = layer(x, context)
        return self.norm(x)
