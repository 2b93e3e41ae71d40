"""Extremely randomised trees, as plain arrays.

They can single out the one substructure that matters in a new molecule, which an overall likeness cannot.
"""

import numpy as np

from dmmt.yields.estimates import Arrays

_MOST_ROWS = 4000  # for one tree


def fit_forest(x: np.ndarray, y: np.ndarray, count: int) -> Arrays:
    from sklearn.tree import ExtraTreeRegressor

    random, trees = np.random.default_rng(0), []
    for seed in range(count):
        rows = random.permutation(len(y))[:_MOST_ROWS]
        trees.append(ExtraTreeRegressor(min_samples_leaf=3, max_features=0.33, random_state=seed).fit(x[rows], y[rows]))
    nodes = [tree.tree_ for tree in trees]
    roots = np.cumsum([0, *(own.node_count for own in nodes[:-1])])
    children = [np.stack([own.children_left, own.children_right], 1) for own in nodes]
    return {
        "roots": roots,
        "children": np.vstack([own + root for own, root in zip(children, roots, strict=True)], dtype=np.int32),
        "feature": np.concatenate([own.feature for own in nodes], dtype=np.int32),  # negative at a leaf
        "threshold": np.concatenate([own.threshold for own in nodes], dtype=np.float32),
        "value": np.concatenate([own.value.ravel() for own in nodes], dtype=np.float32),
    }


def predict_forest(forest: Arrays, x: np.ndarray) -> np.ndarray:
    nodes = np.tile(forest["roots"], (len(x), 1))
    while (walking := forest["feature"][nodes] >= 0).any():
        rows, at = np.nonzero(walking)[0], nodes[walking]
        nodes[walking] = forest["children"][at, (x[rows, forest["feature"][at]] > forest["threshold"][at]).astype(int)]
    return forest["value"][nodes].mean(1)
