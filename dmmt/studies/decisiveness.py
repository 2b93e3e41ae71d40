"""Which input decides which tokens: silence it, and see whether the likeliest token changes."""

from collections.abc import Iterator

import numpy as np

from dmmt.files.errors import UserError
from dmmt.model.saved import SavedModel, load_model
from dmmt.score.likelihood import next_token_log_probs, spelling
from dmmt.shards.sample import Sample
from dmmt.studies.bench import Bench, Model
from dmmt.studies.disturbances import without
from dmmt.studies.table import Finding, share

_PAPER_PRODUCTS = {("r,ms,ir,nmr", "r"): 0.95, ("r,ms,ir,nmr", "ir"): 0.3}
_PAPER_TWO_OR_MORE = 0.5


def decided(model: SavedModel, sample: Sample, smiles: str) -> np.ndarray:
    """[inputs, tokens]. A branch's vote is zeroed; the joint coupling has no branches, so there the input is."""
    config, text = model.network.config, [spelling(model, sample, smiles)]
    choices = [next_token_log_probs(model, sample, text)[0].argmax(-1)]
    for index, name in enumerate(config.input_names):
        silenced = (without(sample, [name]), text, None) if config.coupling == "joint" else (sample, text, index)
        choices.append(next_token_log_probs(model, *silenced)[0].argmax(-1))
    return np.array(choices[1:]) != choices[0]


def _of_answers(bench: Bench, model: Model) -> Iterator[np.ndarray]:
    saved = load_model(model.path)
    rows = [saved.network.config.input_names.index(name) for name in model.inputs]
    for sample, ranked in zip(bench.test_samples, bench.ranked(model), strict=True):
        try:
            yield from (decided(saved, model.given(sample), smiles)[rows] for smiles in ranked[:1])
        except UserError:
            continue  # its canonical spelling has a token that the model lacks


def decisiveness(bench: Bench) -> Iterator[Finding]:
    for label, models in bench.seeds(lambda model: len(model.inputs) > 1, "with several inputs").items():
        seeds, names = [list(_of_answers(bench, model)) for model in models], models[0].inputs
        for index, name in enumerate(names):
            paper = _PAPER_PRODUCTS.get((",".join(names), name))
            yield from share(
                label, name, "products", ([bool(votes[index].any()) for votes in seed] for seed in seeds), paper
            )
            yield from share(
                label, name, "tokens", ([bool(flag) for votes in seed for flag in votes[index]] for seed in seeds)
            )
        deciders = [[int(votes.any(1).sum()) for votes in seed] for seed in seeds]
        for count in range(len(names) + 1):
            yield from share(
                label, f"{count} decide", "products", ([inputs == count for inputs in seed] for seed in deciders)
            )
            yield from share(
                label,
                f"{count} decide",
                "tokens",
                ([n == count for votes in seed for n in votes.sum(0).tolist()] for seed in seeds),
            )
        paper = _PAPER_TWO_OR_MORE if len(names) == 4 else None
        yield from share(
            label, "2 or more decide", "products", ([inputs >= 2 for inputs in seed] for seed in deciders), paper
        )
