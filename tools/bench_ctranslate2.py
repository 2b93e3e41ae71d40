"""A reactant-only model of plain layers, in dmmt and in CTranslate2: same weights, rows, beam and threads.

A second model, which only dmmt need load, is timed on the same rows: the choice that a user really has.
With no model, an untrained one keeps every beam alive in both, so that they do the same arithmetic.
"""

import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import torch
import typer

from dmmt.chem.molecules import canonical
from dmmt.cluster.world import World
from dmmt.files.errors import UserError, import_extra
from dmmt.files.settings import require
from dmmt.model.saved import SavedModel, load_model
from dmmt.nn.transformer import sinusoids
from dmmt.shards.sample import Sample
from dmmt.smiles.tokens import END, START, tokenize
from tools.bench_scoring import (
    benchmark_samples,
    cost_seconds,
    every_beam_rate,
    mean_steps,
    our_rate,
    precisions,
    top_n,
    untrained,
)
from tools.measure import report

_UNUSED_TOKEN = "[Zr+]"  # CTranslate2 wants an unknown token, and we have none
_NARROW = {"inputs": "r", "heads": 4, "feedforward": 1024, "decoder_feedforward": 512, "decoder_layers": 3}


def export(model: SavedModel, folder: Path) -> None:
    specs, config = import_extra("ctranslate2.specs", "bench"), model.network.config
    plain = config.inputs == "r" and config.encoding == "paper"
    require(plain, "CTranslate2 loads only a model trained with inputs=r and encoding=paper")
    weights = {name: tensor.numpy() for name, tensor in model.network.state_dict().items()}
    spec = specs.TransformerSpec.from_config(
        (config.encoder_layers, config.decoder_layers), config.heads, pre_norm=config.pre_norm
    )

    def linear(part: Any, name: str) -> None:
        part.weight, part.bias = weights[f"{name}.weight"], weights[f"{name}.bias"]

    def layer_norm(part: Any, name: str) -> None:
        part.layer_norm.gamma, part.layer_norm.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]

    def sublayer(part: Any, linears: Sequence[Any], layer: str, names: Sequence[str], norm: int) -> None:
        layer_norm(part, f"{layer}.norms.{norm}")
        for target, name in zip(linears, names, strict=True):
            linear(target, f"{layer}.{name}")

    for side, stack, table in (("encoder", spec.encoder, "inputs.r.tokens"), ("decoder", spec.decoder, "target")):
        embeddings = stack.embeddings[0] if side == "encoder" else stack.embeddings
        embeddings.weight, stack.scale_embeddings = weights[f"{table}.weight"][: len(model.vocabulary)], False
        stack.position_encodings.encodings = sinusoids(torch.arange(512), config.width).numpy()
        if config.pre_norm:
            layer_norm(stack, f"branches.r.{side}.norm")
        for index, layer in enumerate(stack.layer):
            name, ffn = f"branches.r.{side}.layers.{index}", layer.ffn
            sublayer(layer.self_attention, layer.self_attention.linear, name, ("query_key_value", "self_out"), 0)
            if side == "decoder":
                sublayer(layer.attention, layer.attention.linear, name, ("query", "key_value", "memory_out"), 1)
            sublayer(ffn, (ffn.linear_0, ffn.linear_1), name, ("expand", "contract"), 1 + (side == "decoder"))
    linear(spec.decoder.projection, "branches.r.head")
    tokens = [token or "<empty>" for token in model.vocabulary.tokens]
    spec.register_source_vocabulary(tokens)
    spec.register_target_vocabulary(tokens)
    spec.config.bos_token = spec.config.decoder_start_token = tokens[START]
    spec.config.eos_token, spec.config.unk_token, spec.config.layer_norm_epsilon = tokens[END], _UNUSED_TOKEN, 1e-6
    spec.validate()
    spec.optimize()
    spec.save(str(folder))


def _molecules(hypotheses: list[list[str]]) -> list[str]:
    found = []
    for tokens in hypotheses:
        with suppress(UserError):
            found.append(canonical("".join(tokens)).smiles)
    return list(dict.fromkeys(found))


def their_rate(
    folder: Path, samples: Sequence[Sample], compute_type: str, batch: int, steps: int | None
) -> dict[str, Any]:
    """As for ours: from samples to ranked, canonical molecules, or else to spellings of just so many `steps`."""
    translator = import_extra("ctranslate2", "bench").Translator(
        str(folder), World().device.type, compute_type=compute_type, intra_threads=torch.get_num_threads()
    )
    options = {
        "beam_size": 5,
        "num_hypotheses": 5,
        "length_penalty": 0,
        "min_decoding_length": steps or 1,
        "max_decoding_length": steps or 66,
        "max_batch_size": batch,
    }
    ranked: list[list[str]] = []

    def translate(some: Sequence[Sample]) -> None:
        results = translator.translate_batch([tokenize(sample.source(True)) for sample in some], **options)
        ranked[:] = [[] if steps else _molecules(result.hypotheses) for result in results]

    translate(samples[:2])
    canonical.cache_clear()
    taken = cost_seconds(lambda: translate(samples))
    return {
        "compute_type": compute_type,
        "batch": batch,
        "reactions_per_second": len(samples) / taken,
        **({} if steps else top_n(samples, ranked)),
    }


def _our_rates(model: Path | None, best: Path | None, samples: Sequence[Sample]) -> dict[str, dict[str, float]]:
    if not model:
        rates = {name: every_beam_rate(untrained("paper", **_NARROW), samples, name) for name in precisions()}
        return {name: {"reactions_per_second": rate} for name, rate in rates.items()}
    figures = {name: our_rate([model], samples, precision=name) for name in precisions()}
    figures["exact"] = our_rate([model], samples, margin=torch.inf, precision="fp32")
    return figures | {"best": our_rate([best], samples)} if best else figures


def measure(shards: Path, model: Path | None, rows: int, best: Path | None = None) -> dict[str, Any]:
    samples, device = benchmark_samples(shards, rows, nulls=False), World().device.type
    types = sorted(import_extra("ctranslate2", "bench").get_supported_compute_types(device) - {"int8"})  # an alias
    steps = None if model else mean_steps(samples)
    with tempfile.TemporaryDirectory() as name:
        export(load_model(model) if model else untrained("paper", **_NARROW), folder := Path(name))
        batches = (128, 512) if device == "cuda" else (4, 8, 16, 64)
        some = samples[: batches[-1]]
        trials = [their_rate(folder, some, kind, batch, steps) for kind in types for batch in batches]
        fastest = max(trials, key=lambda trial: trial["reactions_per_second"])
        theirs = their_rate(folder, samples, fastest["compute_type"], fastest["batch"], steps)
    figures = _our_rates(model, best, samples)
    for ours in figures.values():
        ours["times_ctranslate2"] = ours["reactions_per_second"] / theirs["reactions_per_second"]
    return {"rows": len(samples), "ctranslate2": theirs, **figures, "ctranslate2_trials": trials}


if __name__ == "__main__":

    def main(
        shards: Path, model: Annotated[Path | None, typer.Argument()] = None, rows: int = 512, best: Path | None = None
    ) -> None:
        report(measure(shards, model, rows, best))

    typer.run(main)
