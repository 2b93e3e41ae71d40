"""What the compact encoding tells each reactant token about itself, as rows of one embedding table."""

import re
from functools import lru_cache
from typing import NamedTuple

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
_PROTON_FIELD_ROWS = (2 * _PROTON_GAP + 2,) * (1 + 2 * _PARTNERS)
_OFFSETS = np.cumsum((0, *_FIELD_ROWS, *_PROTON_FIELD_ROWS[:-1]))
_BETWEEN_MOLECULES = re.compile(r"(\.|(?<!-)>)")


class Totals(NamedTuple):
    """Of a molecule, or what its spectra say of it, with 0 for unknown."""

    mass: int = 0
    protons: int = 0
    aromatic_protons: int = 0


def table_rows(counts_protons: bool) -> int:
    return sum(_FIELD_ROWS) + counts_protons * sum(_PROTON_FIELD_ROWS)


@lru_cache(maxsize=4096)
def _molecule(smiles: str) -> tuple[np.ndarray, Totals]:
    """Environment rows for its tokens and for the mark after it."""
    graph = graph_of(smiles)
    rows = np.zeros((len(tokenize(smiles)) + 1, len(_ENVIRONMENT_ROWS)), np.int64)
    rows[graph.token_positions] = np.array(graph.environments, np.int64).T % (np.array(_ENVIRONMENT_ROWS) - 1) + 1
    aromatic = sum([count for atom, count in zip(graph.atoms, graph.hydrogens, strict=True) if atom.aromatic])
    return rows, Totals(graph.mass, sum(graph.hydrogens), aromatic)


def _gap_row(gap: int, limit: int, known: int) -> int:
    return min(max(gap, -limit), limit) + limit + 1 if known else 0


def source_features(source: str, seen: Totals, counts_protons: bool) -> np.ndarray:
    """[tokens + 2, fields], for the source between a start and an end token."""
    parts = _BETWEEN_MOLECULES.split(source)
    environments, molecules = zip(*map(_molecule, parts[::2]), strict=True)
    first_reagent = parts[1::2].index(">") + 1 if ">" in parts else len(molecules)
    facts = []
    for index, own in enumerate(molecules):
        partners = [other for place, other in enumerate(molecules[: _PARTNERS + 1]) if place != index][:_PARTNERS]
        absent = [0] * (_PARTNERS - len(partners))
        row = [
            1 + min(index, _PLACES - 1) + _PLACES * (index >= first_reagent),
            _gap_row(seen.protons - own.protons, _PROTON_GAP, seen.protons),
            _gap_row(seen.mass - own.mass, _MASS_GAP, seen.mass),
            *[_gap_row(own.mass + other.mass - seen.mass, _MASS_GAP, seen.mass) for other in partners],  # if they join
            *absent,
        ]
        if counts_protons:
            left, aromatic_left = seen.protons - own.protons, seen.aromatic_protons - own.aromatic_protons
            row += [_gap_row(aromatic_left, _PROTON_GAP, seen.protons)]
            row += [_gap_row(left - other.protons, _PROTON_GAP, seen.protons) for other in partners] + absent
            row += [_gap_row(aromatic_left - other.aromatic_protons, _PROTON_GAP, seen.protons) for other in partners]
            row += absent
        facts.append(row)
    table = np.hstack([np.concatenate(environments), np.repeat(facts, [len(rows) for rows in environments], axis=0)])
    return np.vstack([np.zeros_like(table[:1]), table]) + _OFFSETS[: table.shape[1]]
