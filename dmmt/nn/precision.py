"""Which number format a device computes in."""

import torch


def has_native_bf16(device: torch.device) -> bool:
    """Where bf16 is emulated it is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()


def has_int8(device: torch.device) -> bool:
    return device.type == "cpu" and torch.backends.cpu.get_cpu_capability().startswith("AVX")


def resolve_precision(precision: str, device: torch.device) -> str:
    return precision if precision != "auto" else "bf16" if has_native_bf16(device) else "fp32"
