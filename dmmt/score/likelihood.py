"""How likely a model finds given molecules, token by token."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor, nn

from dmmt.chem.alignment import aligned_smiles, trace_atoms
from dmmt.model.codec import Batch, collate
from dmmt.model.network import Network
from dmmt.model.saved import SavedModel
from dmmt.nn.precision import attention_without_plans
from dmmt.shards.sample import Sample
from dmmt.smiles.tokens import END, START

_SPELLINGS_AT_ONCE = 64


@lru_cache(maxsize=512)  # a finalist is scored with the spectra and without, and by each member of an ensemble
def _aligned(smiles: str, reactants: str) -> str:
    return aligned_smiles(smiles, trace_atoms(smiles, reactants.split(".")))


def spelling(model: SavedModel, sample: Sample, smiles: str) -> str:
    """As the model was taught to write it."""
    config, precursors = model.network.config, sample.source(separator=False).split(".")
    if not (config.aligned_targets and config.has_reactants) or smiles in precursors:
        return smiles
    return _aligned(smiles, sample.reactants)


def _logits(network: Network, batch: Batch, tokens: Tensor, silenced: int | None) -> Tensor:
    if isinstance(network.branch_list[0].head, nn.Linear):  # no Searcher has compiled it
        return network(batch, tokens, silenced)
    from dmmt.decode.tree import logits_along

    return logits_along(network, batch, tokens, silenced)


@torch.inference_mode()
@attention_without_plans()
def next_token_log_probs(
    model: SavedModel, sample: Sample, spellings: Sequence[str], silenced: int | None = None
) -> list[np.ndarray]:
    """For each spelling, [tokens + 1, vocabulary]: before each of its tokens, and at its end."""
    device = model.network.target.weight.device
    batch = {name: tensor.to(device) for name, tensor in collate([model.codec.encode(sample)]).items()}
    rows = [np.array([START, *model.vocabulary.encode(text)]) for text in spellings]
    order = sorted(range(len(rows)), key=spellings.__getitem__)  # those that begin alike go together
    results: dict[int, np.ndarray] = {}
    for start in range(0, len(order), _SPELLINGS_AT_ONCE):
        some = order[start : start + _SPELLINGS_AT_ONCE]
        tokens = collate([{"tokens": rows[index]} for index in some])["tokens"].to(device)
        log_probs = _logits(model.network, batch, tokens, silenced).float().log_softmax(-1).cpu().numpy()
        results |= {index: table[: len(rows[index])] for index, table in zip(some, log_probs, strict=True)}
    return [results[index] for index in range(len(rows))]


def token_log_probs(model: SavedModel, sample: Sample, spellings: Sequence[str]) -> list[np.ndarray]:
    """Of each spelling's tokens, and of its end."""
    tables = zip(next_token_log_probs(model, sample, spellings), spellings, strict=True)
    return [table[np.arange(len(table)), [*model.vocabulary.encode(text), END]] for table, text in tables]


def support(model: SavedModel, sample: Sample, text: str) -> dict[str, np.ndarray]:
    """For each spectrum: by how much each token's log-probability is higher with it alone than with none."""
    (bare,) = token_log_probs(model, replace(sample, spectra={}), [text])
    return {
        kind: token_log_probs(model, replace(sample, spectra={kind: spectrum}), [text])[0] - bare
        for kind, spectrum in sample.spectra.items()
    }
