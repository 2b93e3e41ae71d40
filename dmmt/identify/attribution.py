"""Which input decided which atoms of an answer."""

from dmmt.chem.molecules import parse
from dmmt.files.errors import UserError
from dmmt.identify.identifier import Answer
from dmmt.score.likelihood import spelling, support
from dmmt.smiles.graph import graph_of

_DECISIVE_NATS = 1.0


def deciding_inputs(answer: Answer, smiles: str) -> dict[int, str]:
    """By atom of `smiles`: the spectrum that most raised the odds of writing it, where the reactants did not do."""
    model, sample = answer.model, answer.verdict.query.sample
    try:
        text = spelling(model, sample, smiles)
        gains = support(model, sample, text)
    except UserError:
        return {}
    positions = graph_of(text).token_positions
    atom_of_written = parse(smiles).GetSubstructMatch(parse(text))
    decided = {}
    # An atom answers for the bonds and brackets written before it; the last one, also for the end.
    spans = zip(
        [0, *(position + 1 for position in positions)],
        [*(position + 1 for position in positions[:-1]), None],
        strict=False,
    )
    for atom, (start, end) in zip(atom_of_written, spans, strict=False):
        totals = {name: float(gain[start:end].sum()) for name, gain in gains.items()}
        if max(totals.values(), default=0) > _DECISIVE_NATS:
            decided[atom] = max(totals, key=totals.__getitem__)
    return decided
