"""Kill a run with SIGKILL at random moments, resume it each time, and compare it with an unbroken run, bit for bit."""

import json
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import typer

_STEPS_PER_KILL = 8
# A small network that saves at every step spends much of its time saving, so many kills land in the middle of a save.
_SETTINGS = "preset=small width=32 heads=2 encoder_layers=1 decoder_layers=1 dropout=0.1 batch=8 warmup_steps=5"
_SETTINGS += " checkpoint_steps=1 validate_steps=5 validation_samples=8 patience=0"


def _last_checkpoint(run: Path) -> Path | None:
    return max((run / "checkpoints").glob("step-*"), default=None)


def _losses(run: Path) -> list[float]:
    return [json.loads(line)["loss"] for line in (run / "metrics.jsonl").read_text().splitlines()]


def survive_kills(shards: Path, folder: Path, kills: int, processes: int, seed: int = 0) -> dict[str, Any]:
    flags = [word for setting in _SETTINGS.split() for word in ("--set", setting)]
    command = [sys.executable, "-m", "dmmt", "train", str(shards), *flags, "--processes", str(processes), "--out"]
    steps = ["--steps", str(_STEPS_PER_KILL * (kills + 2))]
    broken, whole, chance, mid_save = folder / "broken", folder / "whole", random.Random(seed), 0
    for _ in range(kills):
        earlier = _last_checkpoint(broken)
        process = subprocess.Popen(
            [*command, broken, *steps], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )
        while _last_checkpoint(broken) == earlier and process.poll() is None:
            time.sleep(0.005)
        time.sleep(chance.uniform(0, 0.15))
        if process.poll() is not None:
            raise RuntimeError(f"the run ended before it was killed:\n{process.communicate()[1]}")
        for victim in [*psutil.Process(process.pid).children(), process]:
            with suppress(psutil.NoSuchProcess):
                victim.kill()
        process.communicate()
        mid_save += any(broken.rglob(".*.draft"))
    for run in (broken, whole):
        subprocess.run([*command, run, *steps], check=True, capture_output=True)
    ours, theirs = ((Path(str(_last_checkpoint(run))) / "tensors.safetensors").read_bytes() for run in (broken, whole))
    return {"kills": kills, "in_mid_save": mid_save, "identical": ours == theirs and _losses(broken) == _losses(whole)}


def main(shards: Path, kills: int = 30, processes: int = 2) -> None:
    with tempfile.TemporaryDirectory() as folder:
        result = survive_kills(shards, Path(folder), kills, processes)
    print(json.dumps(result))
    sys.exit(not result["identical"])


if __name__ == "__main__":
    typer.run(main)
