import csv
import json
import os
import struct
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from dmmt.model.config import PRESETS, ModelConfig
from dmmt.model.network import Network
from dmmt.model.saved import SavedModel
from dmmt.smiles.tokens import END, Vocabulary

ROOT = Path(__file__).parents[1]
SHARED = Path(os.environ.get("DMMT_SHARED", ROOT.parent / "shared"))
# In CI such a test runs all the same, and so fails.
needs_data = pytest.mark.skipif(
    not (SHARED / "data").exists() and not os.environ.get("CI"), reason=f"no real data in {SHARED}"
)
DMMT = [sys.executable, "-m", "dmmt"]
MPI_ON_LOOPBACK = {"UCX_TLS": "self,sm", "FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo"}
LAYERS = {
    "width": 32,
    "heads": 2,
    "feedforward": 48,
    "decoder_feedforward": 48,
    "encoder_layers": 1,
    "decoder_layers": 1,
    "spectrum_encoder_layers": 1,
    "spectrum_decoder_layers": 1,
    "spectrum_feedforward": 32,
}
TINY = LAYERS | {"preset": "small", "batch": 8, "warmup_steps": 5, "validation_samples": 16, "precision": "fp32"}


def needs(condition, what):
    """CI must have everything; elsewhere a missing tool skips its tests."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def as_flags(settings):
    return [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]


def start(*command, **options):
    return subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def finish(process, code=0):
    try:
        output, errors = process.communicate(timeout=120)
    finally:
        process.kill()
    assert process.returncode == code, errors
    return output, errors


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return value


def metrics(run):
    path = run / "metrics.jsonl"
    lines = path.read_text().splitlines(keepends=True) if path.exists() else []
    return [json.loads(line) for line in lines if line.endswith("\n")]


def losses(run):
    return [line["loss"] for line in metrics(run)]


def final_state(run):
    return load_file(max((run / "checkpoints").glob("step-*")) / "tensors.safetensors")


def assert_identical(run, other):
    ours, theirs = final_state(run), final_state(other)
    assert ours.keys() == theirs.keys()
    assert all(torch.equal(ours[name], theirs[name]) for name in ours)
    assert losses(run) == losses(other)


def read_csv(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def random_model(preset="small", seed=0, **settings):
    """Untrained, but with lively logits and an end token that comes soon."""
    torch.manual_seed(seed)
    config = ModelConfig(**PRESETS[preset] | LAYERS | {"decoder_layers": 2, "max_target_tokens": 14} | settings)
    network = Network(config, Vocabulary()).eval()
    with torch.no_grad():
        for parameter in network.parameters():
            parameter += 0.15 * torch.randn_like(parameter)
        for head in [network.deduction_head] if network.deduction_head else [b.head for b in network.branch_list]:
            head.bias[[1, 2, 3, 6, 8, 10, END]] += 3
    return SavedModel(network, Vocabulary(), None)


class Trap:
    """Makes a folder if it is ever unpickled in full."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def packed(arguments):
    return b"".join(struct.pack("d" if isinstance(value, float) else "q", value) for value in arguments)
