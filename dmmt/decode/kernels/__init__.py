"""The fused beam step: compiled by NVRTC at first use, cached, and checked against the torch step when loaded."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import torch
from torch import Tensor

from dmmt.decode.agreement import disagreement
from dmmt.decode.beam_step import BeamStep
from dmmt.decode.state import BeamState, Rules
from dmmt.files.atomic import atomic_path
from dmmt.files.errors import UserError
from dmmt.smiles.tokens import END

SOURCE = Path(__file__).with_name("beam_step.cu")
THREADS = 256  # as in the source
_FORMATS = {torch.float32: 0, torch.float16: 1, torch.bfloat16: 2}
_WAY_OUT = "Use the torch step instead, with `--beam-step torch`"

Launch = Callable[[int, list[int | float]], None]
"""Runs the kernel on so many blocks. Every argument is 64 bits wide: an address or integer, or a double."""


def compiled(architecture: str) -> bytes:
    from cuda.core import Program, ProgramOptions

    source = SOURCE.read_text()
    name = hashlib.sha256(f"{source}{torch.version.cuda}".encode()).hexdigest()[:16]
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    path = home / "dmmt" / f"beam_step-{architecture}-{name}.cubin"
    if path.exists():
        return path.read_bytes()
    cubin = bytes(Program(source, "c++", ProgramOptions(arch=architecture, std="c++17")).compile("cubin").code)
    with suppress(OSError), atomic_path(path) as draft:  # with a read-only home, compile each time
        draft.write_bytes(cubin)
    return cubin


def fused_step(launch: Launch) -> BeamStep:
    def step(logits: Tensor, rules: Rules, state: BeamState) -> None:
        members, rows, beams, size = logits.shape
        logits = logits.contiguous()
        scratch = [state.scores.new_empty(rows, members, beams), state.scores.new_empty(rows, beams, size)]
        tensors = [rules.transitions, rules.role, rules.ring_bit, rules.element, *state.tensors(), *scratch]
        sizes = [state.atoms_left.size(2), state.history.size(1), state.finished_scores.size(1)]
        addresses = [tensor.data_ptr() for tensor in tensors]
        arguments = [logits.data_ptr(), _FORMATS[logits.dtype], *addresses, members, rows, beams, size, *sizes, END]
        launch(rows, [*arguments, float(rules.margin)])

    return step


def _cuda_launch(device: torch.device) -> Launch:
    from cuda.core import Device, LaunchConfig, ObjectCode, Stream, launch

    Device(device.index).set_current()  # the primary context, which torch uses too
    architecture = "sm_{}{}".format(*torch.cuda.get_device_capability(device))
    kernel = ObjectCode.from_cubin(compiled(architecture)).get_kernel("beam_step")

    def run(blocks: int, arguments: list[int | float]) -> None:
        # On torch's current stream, so that it is ordered with the network and captured with it.
        stream = Stream.from_handle(torch.cuda.current_stream(device).cuda_stream)
        launch(stream, LaunchConfig(grid=blocks, block=THREADS), kernel, *arguments)

    return run


def checked(step: BeamStep, device: torch.device) -> BeamStep:
    for dtype, members, beams in ((torch.float32, 1, 5), (torch.bfloat16, 3, 5), (torch.float16, 2, 32)):
        if problem := disagreement(step, device, dtype, members, beams):
            raise UserError(f"the fused beam step disagrees with the torch step ({problem}). {_WAY_OUT}")
    return step


@cache
def cuda_step(device: torch.device) -> BeamStep:
    try:
        launch = _cuda_launch(device)
    except Exception as error:  # whatever the driver or NVRTC raise, the way out is the same
        raise UserError(f"the fused beam step cannot be loaded ({error}). {_WAY_OUT}") from error
    return checked(fused_step(launch), device)
