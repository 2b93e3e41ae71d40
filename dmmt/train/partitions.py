"""Where each parameter lies in ZeRO's flat partitions. Checkpoints by name and Muon under ZeRO both rest on this."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn

from dmmt.nn.muon import MuonAdam, orthogonalise_


@dataclass(frozen=True)
class Fragment:
    """This rank's part of one parameter, which may be empty."""

    name: str
    shape: torch.Size
    flat: Tensor  # the tensor that the optimiser updates on this rank
    muon: bool
    within_flat: slice
    within_parameter: slice

    @property
    def size(self) -> int:
        return self.within_flat.stop - self.within_flat.start

    def of(self, like_flat: Tensor) -> Tensor:
        return like_flat.detach().view(-1)[self.within_flat]


def _assembled(parts: list[tuple[Fragment, Tensor]]) -> list[Tensor]:
    """Whole tensors from every rank's parts, in one exchange."""
    sizes = [fragment.shape.numel() for fragment, _ in parts]
    buffer = parts[0][1].new_zeros(sum(sizes))
    for whole, (fragment, part) in zip(buffer.split(sizes), parts, strict=True):
        whole[fragment.within_parameter] = part
    dist.all_reduce(buffer)
    return [whole.view(fragment.shape) for whole, (fragment, _) in zip(buffer.split(sizes), parts, strict=True)]


class PartitionedOptimiser(MuonAdam):
    """Make it before DeepSpeed wraps the model, and call `locate` after."""

    def __init__(self, model: nn.Module, adam_rate: float, muon_rate: float, weight_decay: float) -> None:
        super().__init__(model, adam_rate, muon_rate, weight_decay)
        group_of = {p: index for index, group in enumerate(self.param_groups) for p in group["params"]}
        self._parameters = [(name, p, p.shape, group_of[p]) for name, p in model.named_parameters()]

    def locate(self, zero: Any, stage: int) -> None:
        self.partitioned, self.fragments = stage > 0, []
        for name, parameter, shape, group in self._parameters:
            flat: Tensor = parameter
            offset, start, size = 0, 0, shape.numel()
            if stage == 3:
                part, offset, share = zero.grad_position[zero.get_param_id(parameter)]
                flat, start = zero.fp32_partitioned_groups_flat[part], min(dist.get_rank() * share, size)
                size = min(share, size - start)
            elif stage:
                flat, mapping, size = zero.single_partition_of_fp32_groups[group], parameter._hp_mapping, 0  # type: ignore[attr-defined]
                if mapping:
                    offset, size = mapping.hp_fragment_address.start, mapping.hp_fragment_address.numel
                    start = mapping.lp_fragment_address.start
            places = slice(offset, offset + size), slice(start, start + size)
            self.fragments.append(Fragment(name, shape, flat, self.param_groups[group]["muon"], *places))
        cut = torch.tensor([0 < fragment.size < fragment.shape.numel() for fragment in self.fragments]).int()
        dist.all_reduce(cut)
        self.is_cut = {fragment.name: bool(count) for fragment, count in zip(self.fragments, cut, strict=True)}

    def orthogonalise_(self, parameters: list[Tensor], updates: list[Tensor]) -> None:
        """A matrix that lies on one rank is that rank's work alone; those that are cut are put together first."""
        update_of = dict(zip(parameters, updates, strict=True))
        parts = [(one, one.of(update_of[one.flat])) for one in self.fragments if one.flat in update_of]
        own = [part.view(one.shape) for one, part in parts if one.size == one.shape.numel()]
        cut = [(one, part) for one, part in parts if self.is_cut[one.name]]
        shared = [
            (*pair, whole) for pair, whole in zip(cut, _assembled(cut) if cut else (), strict=True) if pair[0].size
        ]
        orthogonalise_(own + [whole for _, _, whole in shared])
        for one, part, whole in shared:
            part.copy_(whole.flatten()[one.within_parameter])

    def whole(self, key: str) -> dict[str, Tensor]:
        """The `weight`, `mean` or `square` of each parameter that has one, on the CPU. All ranks must call it."""
        parts = [
            (fragment, fragment.of(held[key]))
            for fragment in self.fragments
            if key in (held := {"weight": fragment.flat, **self.moments(fragment.flat, fragment.muon)})
        ]
        wholes = _assembled(parts) if self.partitioned else [part.view(fragment.shape) for fragment, part in parts]
        return {fragment.name: whole.to("cpu", copy=True) for (fragment, _), whole in zip(parts, wholes, strict=True)}

    def restore(self, tensors: Mapping[str, Tensor]) -> None:
        """Take this rank's part of whole moments, named `<key>/<parameter>`, whoever saved them."""
        for fragment in self.fragments:
            for key, moment in self.moments(fragment.flat, fragment.muon).items():
                fragment.of(moment).copy_(tensors[f"{key}/{fragment.name}"].flatten()[fragment.within_parameter])
