"""Reactions as short dense vectors, and their nearest neighbours."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy import sparse

from dmmt.yields.columns import Column, Level
from dmmt.yields.library import blocks_of, vocabulary_of, weighted
from dmmt.yields.molecules import Substructures

_DIMENSIONS = 128
_BLOCK_WEIGHTS = (0.6, 0.6, 1.0, 0.5)  # precursors, products, what changed, molecules
_CELL_ROWS, _NEAR_CELLS = 1000, 4


def embedded(columns: Sequence[Column], rows: Sequence[Sequence[Level]], known: Substructures) -> np.ndarray:
    """Of length 1: a random projection of substructure counts, which keeps their angles."""
    random, vectors = np.random.default_rng(0), np.zeros((len(rows), _DIMENSIONS), np.float32)
    for block, weight in zip(blocks_of(columns, rows, known), _BLOCK_WEIGHTS, strict=False):
        own: sparse.csr_array = weighted(block, *vocabulary_of(block)[:2])
        vectors += weight * (own @ random.standard_normal((own.shape[1], _DIMENSIONS), np.float32))
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)


def nearest(vectors: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest others, and their cosines. Rows are sorted into cells, and only near cells are searched."""
    x, cells = torch.from_numpy(vectors), max(len(vectors) // _CELL_ROWS, 1)
    centres = x[np.random.default_rng(0).permutation(len(x))[:cells]]
    for _ in range(5):
        centres = torch.nn.functional.normalize(centres.index_add(0, (x @ centres.T).argmax(1), x))
    near = (x @ centres.T).topk(min(_NEAR_CELLS, cells)).indices
    count = min(count, len(x) - 1)
    indices, cosines = torch.arange(len(x))[:, None].repeat(1, count), torch.full((len(x), count), -1.0)
    for cell in range(cells):
        others = (near == cell).any(1).nonzero()[:, 0]
        for rows in (near[:, 0] == cell).nonzero()[:, 0].split(_CELL_ROWS):
            best = (x[rows] @ x[others].T).masked_fill(rows[:, None] == others, -1).topk(min(count, len(others)))
            indices[rows, : best.indices.size(1)], cosines[rows, : best.indices.size(1)] = (
                others[best.indices],
                best.values,
            )
    return indices.numpy(), cosines.numpy()
