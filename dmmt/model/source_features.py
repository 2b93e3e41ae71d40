"""What the compact encoding tells each reactant token about itself, as rows of one embedding table."""

import re
from functools import lru_cache

import numpy as np

from dmmt.smiles.graph import graph_of
from dmmt.smiles.tokens import tokenize

_ENVIRONMENT_ROWS = (256, 2048, 4096)  # by radius
_PLACES = 6
_MASS_GAP = 300
_PROTON_GAP = 24
_PARTNERS = 2
# In each field, row 0 means that there is nothing to say.
_FIELD_ROWS = (*_ENVIRONMENT_ROWS, 2 * _PLACES + 1, 2 * _PROTON_GAP + 2, *[2 * _MASS_GAP + 2] * (1 + _PARTNERS))
_OFFSETS = np.cumsum((0, *_FIELD_ROWS[:-1]))
TABLE_ROWS = sum(_FIELD_ROWS)
_BETWEEN_MOLECULES = re.compile(r"(\.|(?<!-)>)")


@lru_cache(maxsize=4096)
def _molecule(smiles: str) -> tuple[np.ndarray, int, int]:
    """Environment rows for its tokens and for the mark after it; its mass; its hydrogen count."""
    graph = graph_of(smiles)
    rows = np.zeros((len(tokenize(smiles)) + 1, len(_ENVIRONMENT_ROWS)), np.int64)
    rows[graph.token_positions] = np.array(graph.environments).T % (np.array(_ENVIRONMENT_ROWS) - 1) + 1
    return rows, graph.mass, sum(graph.hydrogens)


def _gap_row(gap: int, limit: int, known: int) -> int:
    return min(max(gap, -limit), limit) + limit + 1 if known else 0


def source_features(source: str, ion: int, protons: int) -> np.ndarray:
    """[tokens + 2, fields], for the source between a start and an end token. `ion` and `protons` are 0 if unknown."""
    parts = _BETWEEN_MOLECULES.split(source)
    molecules = [_molecule(smiles) for smiles in parts[::2]]
    first_reagent = parts[1::2].index(">") + 1 if ">" in parts else len(molecules)
    facts = []
    for index, (_, mass, hydrogens) in enumerate(molecules):
        is_reagent = index >= first_reagent
        partners = [other[1] for place, other in enumerate(molecules[: _PARTNERS + 1]) if place != index][:_PARTNERS]
        lost = [_gap_row(mass + partner - ion, _MASS_GAP, ion) for partner in partners]  # were these two to join
        facts.append(
            [
                1 + min(index, _PLACES - 1) + _PLACES * is_reagent,
                _gap_row(protons - hydrogens, _PROTON_GAP, protons),
                _gap_row(ion - mass, _MASS_GAP, ion),
                *lost,
                *[0] * (_PARTNERS - len(lost)),
            ]
        )
    environments = [rows for rows, _, _ in molecules]
    table = np.hstack([np.concatenate(environments), np.repeat(facts, [len(rows) for rows in environments], axis=0)])
    return np.vstack([np.zeros_like(table[:1]), table]) + _OFFSETS
