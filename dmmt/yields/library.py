"""The default model for large, diverse tables: ridge regression and neighbours on substructures, stacked."""

import zlib
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, lsqr

from dmmt.yields.columns import Column, Level
from dmmt.yields.estimates import Arrays, Estimates, as_json, errors_of, estimates, fit_intervals, folds_of
from dmmt.yields.experiments import Experiments
from dmmt.yields.molecules import FEATURES, Substructures, sides, signatures
from dmmt.yields.perceptrons import fit_members, predict_members

_FOLDS, _RIDGE_STEPS, _DAMPING = 4, 18, 3.2
_COMMONEST_FOR_NEIGHBOURS = 600  # a substructure in more rows than this does not make neighbours of them
_POWERS = (2, 4, 8)
_LEAST_LIKENESS = 0.06
_ROWS_AT_ONCE = 4000


def _marks(columns: np.ndarray, ends: np.ndarray) -> csr_array:
    return csr_array(
        (np.ones(len(columns), np.float32), columns.astype(np.int32), ends), shape=(len(ends) - 1, FEATURES)
    )


def blocks_of(columns: Sequence[Column], rows: Sequence[Sequence[Level]], known: Substructures) -> list[csr_array]:
    """Counts: of the precursors' substructures, the products', their change, the molecules, and molecule by change."""
    precursors, products, names = ([list[str]() for _ in rows] for _ in range(3))
    for column, levels in zip(columns, zip(*rows, strict=True), strict=True):
        for index, level in enumerate(map(str, levels) if column.kind != "number" else ()):
            if column.kind == "reaction":
                before, after = sides(level)
                precursors[index] += before
                products[index] += after
            elif column.kind == "molecule" and known.is_valid(level):
                (products if "product" in column.name.lower() else precursors)[index].append(level)
            else:
                names[index].append(f"{column.name}={level}")
    (used, molecules), (made, _) = known.of_groups(precursors), known.of_groups(products)
    hashes = np.array([zlib.crc32(name.encode()) % FEATURES for own in names for name in own], np.int64)
    molecules = molecules + _marks(hashes, np.cumsum([0, *map(len, names)]).astype(np.int32))
    gained = (made - used).maximum(0)
    gained.eliminate_zeros()
    crossed = (
        molecules.indices.astype(np.int64) * 40_503 + np.repeat(signatures(gained), np.diff(molecules.indptr))
    ) % FEATURES
    return [used, made, gained, molecules, _marks(crossed, molecules.indptr.copy())]


def weighted(block: csr_array, features: np.ndarray, rarity: np.ndarray) -> csr_array:
    """TF-IDF rows of length 1, over the given features."""
    place = np.full(FEATURES, -1, np.int32)
    place[features] = np.arange(len(features))
    columns = place[block.indices]
    data = np.where(columns >= 0, np.log1p(block.data) * np.append(rarity, 0)[columns], 0).astype(np.float32)
    matrix = csr_array(
        (data, np.maximum(columns, 0), block.indptr.copy()), shape=(block.shape[0], max(len(features), 1))
    )
    matrix.eliminate_zeros()
    return _unit_rows(matrix)


def _unit_rows(matrix: csr_array) -> csr_array:
    lengths = np.sqrt(matrix.multiply(matrix).sum(1))
    matrix.data /= np.repeat(np.maximum(lengths, 1e-9), np.diff(matrix.indptr)).astype(np.float32)
    return matrix


def vocabulary_of(block: csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The features that at least two rows have, their rarity, and their numbers of rows."""
    counts = np.bincount(block.indices, minlength=FEATURES)
    features = np.flatnonzero(counts >= 2).astype(np.int32)
    return features, np.log1p(block.shape[0] / counts[features]).astype(np.float32), counts[features]


def _ridge(x: csr_array, y: np.ndarray, used: np.ndarray) -> np.ndarray:
    mask = used.astype(np.float32)
    masked = LinearOperator(
        x.shape,
        lambda w: mask * (x @ w.astype(np.float32)),
        lambda r: x.T @ (mask * r).astype(np.float32),
        dtype=np.float32,
    )
    return lsqr(masked, mask * y, damp=_DAMPING, iter_lim=_RIDGE_STEPS)[0].astype(np.float32)


def _neighbourhoods(
    queries: csr_array, library: csr_array, values: np.ndarray, groups: np.ndarray | None
) -> np.ndarray:
    """Averages of the library's `values`, ever more local, and how much stands behind each."""
    parts, transposed, extended = (
        [],
        library.T.tocsr(),
        np.column_stack([values, np.ones(len(values))]).astype(np.float32),
    )
    for start in range(0, queries.shape[0], _ROWS_AT_ONCE):
        likeness = queries[start : start + _ROWS_AT_ONCE] @ transposed
        likeness.data[likeness.data < _LEAST_LIKENESS] = 0
        likeness.eliminate_zeros()
        if groups is not None:  # a training row is not its own neighbour, nor its replicate's
            likeness.data *= groups[likeness.indices] != np.repeat(
                groups[start : start + _ROWS_AT_ONCE], np.diff(likeness.indptr)
            )
        columns = []
        for power in _POWERS:
            likeness.data **= 2
            sums = likeness @ extended
            columns += [sums[:, :-1] / (sums[:, -1:] + 0.5 ** (power / 2 + 0.5)), np.log(sums[:, -1:] + 1e-3) / 3]
        parts.append(np.hstack(columns))
    return np.vstack(parts)


class LibraryModel:
    def __init__(self, facts: dict[str, Any], arrays: Arrays) -> None:
        self.facts, self.arrays, self.columns = facts, arrays, [Column(**own) for own in facts["columns"]]

    def _views(self, blocks: list[csr_array]) -> tuple[csr_array, list[csr_array]]:
        """For the ridge; and for neighbours, the rare part of the whole reaction and of its product."""
        own = [
            weighted(block, self.arrays[f"features/{at}"], self.arrays[f"rarity/{at}"])
            for at, block in enumerate(blocks)
        ]
        rare = [block[:, self.arrays[f"rare/{at}"]] for at, block in enumerate(own)]
        return sparse.hstack(own, format="csr"), [_unit_rows(sparse.hstack(rare, format="csr")), _unit_rows(rare[1])]

    def _library(self, index: int, width: int) -> csr_array:
        data, columns, ends = (self.arrays[f"library/{index}/{part}"] for part in ("data", "indices", "indptr"))
        return csr_array((data.astype(np.float32), columns, ends), shape=(len(ends) - 1, width))

    def _stacked(
        self,
        rows: Sequence[Sequence[Level]],
        blocks: list[csr_array],
        views: list[csr_array],
        ridge: np.ndarray,
        groups: np.ndarray | None,
    ) -> np.ndarray:
        near = [
            _neighbourhoods(view, self._library(at, view.shape[1]), self.arrays["values"], groups)
            for at, view in enumerate(views)
        ]
        numbers = [[row[at] for row in rows] for at, column in enumerate(self.columns) if column.kind == "number"]
        sizes = [np.log1p(block.sum(1)) for block in blocks[:4]]
        return np.column_stack([ridge, *near, *sizes, *numbers]).astype(np.float32)

    def _standardised(self, x: np.ndarray) -> np.ndarray:
        return np.nan_to_num((x - self.arrays["centre"]) / self.arrays["spread"]).clip(-6, 6)

    @classmethod
    def fit(cls, experiments: Experiments) -> "LibraryModel":
        rows, values, columns = experiments.rows, experiments.values, experiments.schema.columns
        facts = {"columns": list(map(asdict, columns)), "bounds": as_json(experiments.bounds)}
        model = cls(facts | {"mean": float(values.mean()), "scale": float(values.std())}, {})
        blocks, arrays, y = (
            blocks_of(columns, rows, experiments.known),
            model.arrays,
            (values - values.mean()) / values.std(),
        )
        for at, (features, rarity, counts) in enumerate(map(vocabulary_of, blocks)):
            rare = np.flatnonzero(counts <= _COMMONEST_FOR_NEIGHBOURS) if len(counts) else np.zeros(1, np.int64)
            arrays |= {f"features/{at}": features, f"rarity/{at}": rarity, f"rare/{at}": rare}
        arrays["molecules"] = np.unique(blocks[3].indices)
        (x, views), groups = model._views(blocks), experiments.replicate_groups()
        folds = folds_of(groups, _FOLDS)
        ridges = np.array([_ridge(x, y, folds != fold) for fold in range(_FOLDS)])
        ridge = (x @ ridges.T)[np.arange(len(y)), folds]
        arrays |= {"ridge": ridges.mean(0), "values": y.astype(np.float32)}
        for at, view in enumerate(views):
            arrays |= {
                f"library/{at}/data": view.data.astype(np.float16),
                f"library/{at}/indices": view.indices,
                f"library/{at}/indptr": view.indptr,
            }
        stacked = model._stacked(rows, blocks, views, ridge, groups)
        arrays |= {"centre": np.nanmean(stacked, axis=0), "spread": np.nanstd(stacked, axis=0) + 1e-6}
        stacked = model._standardised(stacked)
        weights = fit_members(
            stacked, y, folds != np.arange(_FOLDS)[:, None], np.zeros(stacked.shape[1], bool), 4, squared=True
        )
        arrays |= {f"network/{name}": array for name, array in weights.items()}
        predicted = values.mean() + values.std() * predict_members(weights, stacked)[folds, np.arange(len(y))]
        model.facts |= {"intervals": fit_intervals(predicted, values)}
        marks = blocks[3]
        lone = (
            np.diff(np.concatenate([[0], np.cumsum(np.bincount(marks.indices)[marks.indices] == 1)])[marks.indptr]) > 0
        )
        held_out = (
            {"a molecule that no other row has": errors_of(predicted[lone], values[lone])} if lone.sum() > 9 else {}
        )
        model.facts["cross_validation"] = {"random": errors_of(predicted, values), "held_out": held_out}
        return model

    def predict(self, rows: Sequence[Sequence[Level]], known: Substructures) -> Estimates:
        blocks, arrays = blocks_of(self.columns, rows, known), self.arrays
        x, views = self._views(blocks)
        stacked = self._standardised(self._stacked(rows, blocks, views, x @ arrays["ridge"], None))
        weights = {
            name.removeprefix("network/"): array for name, array in arrays.items() if name.startswith("network/")
        }
        mean = self.facts["mean"] + self.facts["scale"] * predict_members(weights, stacked).mean(0)
        marks = blocks[3]
        new = np.diff(np.concatenate([[0], np.cumsum(~np.isin(marks.indices, arrays["molecules"]))])[marks.indptr])
        unseen = [[f"{count} of its components"] * bool(count) for count in new.tolist()]
        return estimates(mean, np.interp(mean, *self.facts["intervals"]), self.facts["bounds"], unseen)
