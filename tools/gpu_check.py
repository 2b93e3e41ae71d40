"""Everything that needs a GPU, in one command and within ten minutes: tests, compute-sanitizer and benchmarks.

Each stage is a process with a time limit, and the figures are saved after each, so one fault hides no others.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Annotated, Any

import torch
import typer

from dmmt.files.atomic import write_json
from tools.measure import machine

_TOTAL_SECONDS = 570
_STAGE_SECONDS = 150


def _stages(work: Path, shards: Path | None, reactions: list[Path], rehearsal: bool) -> list[tuple[str, list[Any]]]:
    python, stages = sys.executable, list[tuple[str, list[Any]]]()
    rows = 32 if rehearsal else 4096
    dmmt, tool = [python, "-m", "dmmt"], [python, "-m"]
    if torch.cuda.is_available():
        sanitizer = [shutil.which("compute-sanitizer") or "compute-sanitizer", "--error-exitcode", 1]
        self_check = "import torch, dmmt.decode.kernels as k; k.cuda_step(torch.device('cuda', 0))"
        stages.append(("tests", [*tool, "pytest", "-q", "-m", "gpu"]))
        for name in ("memcheck", "racecheck"):
            stages.append(
                (name, [*sanitizer, "--tool", name, "--kernel-name", "kns=beam_step", python, "-c", self_check])
            )
        stages.append(("kernel", [*tool, "tools.bench_kernel"]))
    if not shards:
        if not reactions:
            reactions = [work / "demo.txt"]
            stages.append(("demo corpus", [python, "data_shards/demo_corpus.py", *reactions]))
        shards = work / "shards"
        stages.append(("sharding", [*tool, "tools.bench_sharding", *reactions, "--out", shards, "--limit", 100_000]))
    stages.append(("training", [*tool, "tools.bench_training", shards]))
    quick = ["--set", "validation_samples=20", "--json"]
    muon = [
        "--set",
        "optimiser=muon",
        "--set",
        "schedule=hold",
        "--set",
        "warmup_steps=100",
        "--set",
        "learning_rate=2e-3",
    ]
    for name, options in (
        ("base", ["--minutes", 0.5]),
        (
            "reactants",
            ["--preset", "paper", "--inputs", "r", "--batch", 32 if rehearsal else 256, "--minutes", 0.5, *muon],
        ),
    ):
        stages.append((f"train {name}", [*dmmt, "train", shards, "--out", work / name, *options, *quick]))
    stages.append(
        ("scoring", [*tool, "tools.bench_scoring", shards, work / "base", work / "reactants", "--rows", rows])
    )
    stages.append(("ctranslate2", [*tool, "tools.bench_ctranslate2", shards, work / "reactants", "--rows", rows]))
    return stages


def _run(command: list[Any], limit_seconds: float) -> dict[str, Any]:
    started = time.monotonic()
    try:
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=limit_seconds)
    except (OSError, subprocess.TimeoutExpired) as error:
        return {"passed": False, "output": str(error)}
    result = {"passed": done.returncode == 0, "seconds": round(time.monotonic() - started)}
    if done.returncode == 0 and done.stdout.startswith("{"):
        return result | {"figures": json.loads(done.stdout)}
    return result | {"output": (done.stdout + done.stderr)[-3000:]}


def main(
    reactions: Annotated[list[Path] | None, typer.Argument(help="Reaction files.  [default: the demo corpus]")] = None,
    shards: Annotated[Path | None, typer.Option(help="Ready shards, in place of reactions.")] = None,
    out: Path = Path("gpu_check.json"),
    rehearse: Annotated[bool, typer.Option(help="Without a GPU, run the stages that can do without.")] = False,
) -> None:
    if not (torch.cuda.is_available() or rehearse):
        sys.exit("torch sees no CUDA device")
    results: dict[str, Any] = {}
    deadline = time.monotonic() + _TOTAL_SECONDS
    with tempfile.TemporaryDirectory() as work:
        for name, command in _stages(Path(work), shards, reactions or [], rehearse):
            results[name] = _run(command, max(0.1, min(_STAGE_SECONDS, deadline - time.monotonic())))
            print(f"{name}: {'passed' if results[name]['passed'] else 'FAILED'}", flush=True)
            write_json(out, {"machine": machine(), "data": shards or reactions or "the demo corpus", "stages": results})
    sys.exit(not all(result["passed"] for result in results.values()))


if __name__ == "__main__":
    typer.run(main)
