"""The paper's reaction map: a tree that joins each reaction to its most similar ones, laid out in the plane."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from dmmt.files.errors import UserError
from dmmt.files.progress import note
from dmmt.files.settings import require
from dmmt.yields.columns import infer_schema
from dmmt.yields.molecules import Substructures
from dmmt.yields.neighbours import embedded, nearest
from dmmt.yields.sheet import read_sheet
from dmmt.yields.values import outcome, whole_of

_NEIGHBOURS = 8
_FEWEST_SHADES = 12  # fewer distinct whole numbers are classes


@dataclass
class Atlas:
    title: str
    colour: str
    points: np.ndarray  # [rows, 2]
    parents: np.ndarray
    texts: list[str]
    labels: list[str]
    values: list[float | None] | None  # None if the labels are classes


def spanning_tree(vectors: np.ndarray) -> sparse.csr_array:
    """Of the graph of nearest neighbours; its islands are joined in turn, by one member each."""
    count, members = len(vectors), np.arange(len(vectors))
    graph = sparse.csr_array((count, count))
    while len(members) > 1:
        others, cosines = nearest(vectors[members], _NEIGHBOURS)
        edges = np.repeat(members, others.shape[1]), members[others].ravel()
        graph = graph + sparse.csr_array((1.001 - cosines.ravel().clip(max=1), edges), shape=graph.shape)
        members = np.unique(csgraph.connected_components(graph, directed=False)[1], return_index=True)[1]
    return csgraph.minimum_spanning_tree(graph)


def laid_out(tree: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Each branch gets an angle in proportion to its size, so no edges cross. Returns points and parents."""

    def rooted(root: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        (order, parents), sizes = csgraph.breadth_first_order(tree, root, directed=False), np.ones(tree.shape[0])
        for node in order[:0:-1].tolist():
            sizes[parents[node]] += sizes[node]
        return order, parents, sizes

    sizes = rooted(0)[2]
    order, parents, sizes = rooted(int(np.where(sizes > len(sizes) / 2, sizes, np.inf).argmin()))
    wedge, start, taken, points = (
        np.zeros(len(sizes)),
        np.zeros(len(sizes)),
        np.zeros(len(sizes)),
        np.zeros(len(sizes), complex),
    )
    wedge[order[0]], parents[order[0]] = 2 * np.pi, order[0]
    for node in order[1:].tolist():
        parent = parents[node]
        # Small branches fan out more widely than their share, as they reach nothing.
        span = max(wedge[parent], 2.4 / (1 + sizes[parent] / 400)) if parent != order[0] else 2 * np.pi
        wedge[node] = span * sizes[node] / (sizes[parent] - 1)
        start[node] = start[parent] + (wedge[parent] - span) / 2 + taken[parent]
        taken[parent] += wedge[node]
        points[node] = points[parent] + sizes[node] ** 0.4 * np.exp(1j * (start[node] + wedge[node] / 2))
    return np.column_stack([points.real, points.imag]), parents


def _shades(name: str, labels: list[str]) -> list[float | None] | None:
    whole, values = whole_of(name, set(labels)), list[float | None]()
    for text in labels:
        try:
            values.append(outcome(text, whole))
        except UserError:
            values.append(None)
    numbers = [value for value in values if value is not None]
    are_classes = "class" in name.lower() or (
        len(set(numbers)) < _FEWEST_SHADES and not any(own % 1 for own in numbers)
    )
    return None if are_classes or len(numbers) < sum(map(bool, labels)) / 2 else values


def build_atlas(table: Path, colour: str, sheet: str | None = None) -> Atlas:
    read, known = read_sheet(table, [colour], sheet), Substructures()
    schema = infer_schema(read, colour, known)
    schema.columns = [own for own in schema.columns if own.kind == "reaction"][-1:] or schema.columns
    rows, labels = [], []
    for row, levels, label in zip(read.rows, schema.levels(read, known), read.cells(read.index(colour)), strict=True):
        if isinstance(levels, str):
            note(f"skipped {row.place}: {levels}")
        else:
            rows.append(levels)
            labels.append(label)
    require(len(rows) > 2, f"{read.name} has too few rows to map")
    values = _shades(colour, labels)
    points, parents = laid_out(spanning_tree(embedded(schema.columns, rows, known)))
    return Atlas(
        Path(read.name).name, colour, points, parents, [" | ".join(map(str, row)) for row in rows], labels, values
    )
