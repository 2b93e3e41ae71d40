"""Reactions scored a second at beam 5, beside the authors' way, in one run. Each model is also timed as five."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import torch
import typer

from dmmt.chem.molecules import canonical
from dmmt.cluster.world import World
from dmmt.decode.options import DecodeOptions
from dmmt.score.prediction import Predictor
from dmmt.score.queries import Query
from dmmt.shards.sample import Sample
from dmmt.shards.shard_set import ShardSet
from tools.baseline import CODEC, Baseline, fits_paper, padded_batch
from tools.measure import report, seconds


def benchmark_samples(shards: Path, count: int, split: str = "test", nulls: bool = True) -> list[Sample]:
    samples = (sample for sample in ShardSet(shards).samples(split) if nulls or not sample.is_null)
    return list(islice(filter(fits_paper, samples), count))


def top_n(samples: Sequence[Sample], ranked: Sequence[Sequence[str]]) -> dict[str, float]:
    pairs = list(zip(samples, ranked, strict=True))
    return {f"top{n}": sum(sample.target in answers[:n] for sample, answers in pairs) / len(pairs) for n in (1, 5)}


def baseline_rate(samples: Sequence[Sample], repeats: int) -> float:
    """For just as many steps as the mean target has tokens, which is the least that it can take."""
    device = World().device
    model, lengths = Baseline().to(device).eval(), [len(CODEC.encode_target(sample)) - 1 for sample in samples]
    batch, steps = padded_batch(samples[:1], device), round(sum(lengths) / len(lengths))
    model.beam_search(batch, 2)
    return repeats / sum(seconds(lambda: model.beam_search(batch, steps)) for _ in range(repeats))


def our_rate(models: Sequence[Path], samples: Sequence[Sample], **options: Any) -> dict[str, float]:
    """From samples to ranked, canonical molecules."""
    predictor, queries, ranked = Predictor(models, DecodeOptions(**options)), list(map(Query, samples)), []
    predictor.predict(queries[:2])
    canonical.cache_clear()
    taken = seconds(lambda: ranked.extend([c.smiles for c in p.candidates] for p in predictor.predict(queries)))
    return {"reactions_per_second": len(samples) / taken, **top_n(samples, ranked)}


def measure(shards: Path, models: Sequence[Path], rows: int) -> dict[str, Any]:
    samples, cuda = benchmark_samples(shards, rows), torch.cuda.is_available()
    baseline = baseline_rate(samples, 5 if cuda else 2)
    figures: dict[str, Any] = {"baseline": {"reactions_per_second": baseline}}
    for model in models:
        config = Predictor([model]).models[0].network.config
        binned = config.encoding == "paper" and bool(config.spectra)
        some = samples[: rows // 16] if binned else samples
        ours: dict[str, Any] = {"rows": len(some), **our_rate([model], some)}
        rate = ours["reactions_per_second"]
        ours["times_baseline"] = rate / baseline
        if not binned:
            ours["five_members_over_one"] = rate / our_rate([model] * 5, some)["reactions_per_second"]
        if cuda:
            ours["times_eager_torch"] = rate / our_rate([model], some, beam_step="torch")["reactions_per_second"]
        figures[model.name] = ours
    return figures


if __name__ == "__main__":

    def main(shards: Path, models: list[Path], rows: int = 512) -> None:
        report(measure(shards, models, rows))

    typer.run(main)
