import numpy as np
import pytest
from sklearn.tree import ExtraTreeRegressor

from dmmt.yields.forest import fit_forest, predict_forest


def test_the_arrays_predict_what_the_trees_would(monkeypatch):
    trees, fit = [], ExtraTreeRegressor.fit
    monkeypatch.setattr(ExtraTreeRegressor, "fit", lambda tree, x, y: trees.append(tree) or fit(tree, x, y))
    x, new = np.random.default_rng(0).integers(0, 4, (2, 300, 12)).astype(np.float32)
    predicted = predict_forest(fit_forest(x, x[:, 0] * (x[:, 1] > 1), 20), new)
    assert predicted == pytest.approx(np.mean([tree.predict(new) for tree in trees], axis=0), abs=1e-5)
    assert np.corrcoef(predicted, new[:, 0] * (new[:, 1] > 1))[0, 1] > 0.9
