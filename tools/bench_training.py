"""Training samples a second: each preset through the whole of `dmmt train`, beside the authors' way, in one run."""

import json
import tempfile
from itertools import islice
from pathlib import Path
from typing import Any

import torch
import typer

from dmmt.cluster.world import World
from dmmt.deduction.training import train
from dmmt.shards.shard_set import ShardSet
from tools.baseline import Baseline, fits_paper, padded_batch
from tools.measure import report, seconds

_WARM_UP_STEPS = 2


def baseline_rate(shards: Path, steps: int) -> float:
    """With its data ready beforehand. On a CPU its batch of 20 would not fit in memory, and 2 is faster per sample."""
    device = World().device
    size = 20 if device.type == "cuda" else 2
    batch = padded_batch(list(islice(filter(fits_paper, ShardSet(shards).samples("train")), size)), device)
    model = Baseline().to(device)
    optimiser = torch.optim.Adam(model.parameters(), 1e-5, (0.9, 0.98), 1e-9)

    def step() -> None:
        optimiser.zero_grad()
        model.loss(batch).backward()
        optimiser.step()

    step()
    return size * steps / sum(seconds(step) for _ in range(steps))


def our_rate(shards: Path, steps: int, processes: int = 1, **settings: Any) -> dict[str, float]:
    """From the run's own metrics, after the warm-up steps: data loading, DeepSpeed and the optimiser included."""
    with tempfile.TemporaryDirectory() as folder:
        total = _WARM_UP_STEPS + steps
        outcome = train(shards, Path(folder), processes, steps=total, validation_samples=1, decay_share=0, **settings)
        lines = [json.loads(line) for line in (Path(folder) / "metrics.jsonl").read_text().splitlines()]
    first, last = lines[_WARM_UP_STEPS - 1], lines[-1]
    rate = (last["samples"] - first["samples"]) / (last["seconds"] - first["seconds"])
    return {"samples_per_second": rate, "data_wait_share": outcome.data_wait_share}


def measure(shards: Path) -> dict[str, Any]:
    scale = 20 if torch.cuda.is_available() else 1
    baseline = baseline_rate(shards, 2 * scale)
    figures: dict[str, Any] = {"baseline": {"samples_per_second": baseline}}
    for preset, steps in (("paper", 1), ("base", 4), ("small", 30)):
        ours = our_rate(shards, steps * scale, preset=preset)
        figures[preset] = ours | {"times_baseline": ours["samples_per_second"] / baseline}
    return figures


if __name__ == "__main__":

    def main(shards: Path) -> None:
        report(measure(shards))

    typer.run(main)
