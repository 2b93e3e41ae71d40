"""The default model for screens and small tables: a Gaussian process blended with small networks and trees."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from dmmt.yields import gaussian_process
from dmmt.yields.columns import Column, Level
from dmmt.yields.estimates import Arrays, Estimates, as_json, errors_of, estimates, fit_intervals, folds_of
from dmmt.yields.experiments import Experiments
from dmmt.yields.factors import Factor, Layout, coded
from dmmt.yields.forest import fit_forest, predict_forest
from dmmt.yields.gaussian_process import Codes, Likeness, Posterior
from dmmt.yields.molecules import Substructures
from dmmt.yields.perceptrons import fit_members, predict_members

_FOLDS, _MEMBERS_PER_FOLD = 8, 2
_HELD_OUT_FACTORS, _HELD_OUT_FOLDS = 2, 4
_TREES, _TREES_PER_FOLD = 60, 16
_NAMED_LEVELS, _LANDMARKS, _DIRECTIONS = 150, 400, 20
_PULL_ROWS = 40  # the blend is pulled towards halves as if by this many rows
_KERNEL_ENTRIES = 20_000_000  # computed at once


def _projection(likeness: np.ndarray) -> np.ndarray:
    """[ways * landmarks + 1, directions]: the main axes of a factor's likenesses, for the networks."""
    own = likeness[1:, :_LANDMARKS, :_LANDMARKS]
    count, parts = own.shape[1], []
    centring = np.eye(count) - 1 / count
    for index, way in enumerate(own):
        values, vectors = np.linalg.eigh(centring @ way @ centring)
        kept = np.flatnonzero(values > max(1e-3 * values.max(), 1e-6))[-_DIRECTIONS:]
        axes = centring @ vectors[:, kept] / np.sqrt(values[kept])
        part = np.zeros((len(own) * count + 1, len(kept)))
        part[index * count : (index + 1) * count], part[-1] = axes, -way.mean(0) @ axes
        parts.append(part)
    return np.hstack([np.zeros((len(own) * count + 1, 0)), *parts]).astype(np.float32)


def _blend(added: np.ndarray | None, base: np.ndarray, values: np.ndarray) -> tuple[float, np.ndarray]:
    """The share of the added predictions, by least squares, and the blend."""
    if added is None:
        return 0.0, base
    gap = added - base
    pull = _PULL_ROWS * np.mean((values - base) ** 2) / 4 + 1e-12
    share = float(np.clip((gap @ (values - base) + pull / 2) / (gap @ gap + pull), 0, 1))
    return share, base + share * gap


class ScreenModel:
    def __init__(self, facts: dict[str, Any], arrays: Arrays) -> None:
        self.facts, self.arrays = facts, arrays
        self.layout = Layout([Column(**own) for own in facts["layout"]["columns"]], facts["layout"]["slots"])
        self.factors = [Factor(**own) for own in facts["factors"]]

    def _features(self, likeness: Likeness, codes: Codes) -> tuple[np.ndarray, np.ndarray]:
        """[rows, inputs], and which inputs name a level."""
        blocks = []
        for index, (ways, own) in enumerate(zip(likeness, codes, strict=True)):
            flat = ways[1:, :, :_LANDMARKS].transpose(1, 0, 2).reshape(ways.shape[1], -1)
            projection = self.arrays[f"projection/{index}"]
            blocks += [ways[0, :, : self.facts["named"][index]][own], (flat @ projection[:-1] + projection[-1])[own]]
        names_a_level = np.concatenate([np.full(block.shape[1], index % 2 == 0) for index, block in enumerate(blocks)])
        return np.hstack(blocks), names_a_level

    def _traits(self, levels: Sequence[Sequence[Level]], codes: Codes, known: Substructures) -> np.ndarray:
        each = zip(self.factors, levels, codes, strict=True)
        return np.hstack([factor.traits(own_levels, known)[own_codes] for factor, own_levels, own_codes in each])

    def _keep(self, name: str, arrays: Arrays) -> None:
        self.arrays |= {f"{name}/{key}": array for key, array in arrays.items()}

    def _kept(self, name: str) -> Arrays:
        return {key.partition("/")[2]: array for key, array in self.arrays.items() if key.startswith(f"{name}/")}

    def _calibrate(
        self,
        name: str,
        process: np.ndarray | None,
        members: np.ndarray,
        values: np.ndarray,
        trees: np.ndarray | None = None,
    ) -> np.ndarray:
        """From out-of-fold predictions. Those of few members err more than the whole ensemble will."""
        share, predicted = _blend(process, members.mean(0), values)
        forest_share, predicted = _blend(trees, predicted, values)
        own_noise = (1 - share) ** 2 * members.var(0, ddof=1).mean() / len(members) if len(members) > 1 else 0
        shrink = np.sqrt(np.clip(1 - own_noise / max(np.mean((predicted - values) ** 2), 1e-30), 0.5, 1))
        intervals = fit_intervals(predicted, values, shrink)
        self.facts[name] = {"process_share": share, "forest_share": forest_share, "intervals": intervals}
        return predicted

    def _hold_out(
        self,
        x: np.ndarray,
        named: np.ndarray,
        codes: Codes,
        y: np.ndarray,
        posterior: Posterior | None,
        known: Substructures,
    ) -> dict[str, Any]:
        """Cross-validate on levels that a fold has never seen, for the components with the most levels."""
        options = [index for index, own in enumerate(self.factors) if own.kind != "number" and len(own.levels) >= 3]
        chosen = sorted(options, key=lambda index: -len(self.factors[index].levels))[:_HELD_OUT_FACTORS]
        folds = [folds_of(codes[index], _HELD_OUT_FOLDS) for index in chosen]
        hidden = [own == fold for own in folds for fold in np.unique(own)]
        if not hidden:
            return {}
        each = predict_members(fit_members(x, y, ~np.array(hidden), named, epochs=50), x)
        rows = np.concatenate([np.flatnonzero(own) for own in hidden])
        networks = np.concatenate([own[mask] for own, mask in zip(each, hidden, strict=True)])
        process = np.concatenate([posterior.left_out(np.flatnonzero(own)) for own in hidden]) if posterior else None
        traits = self._traits([own.levels for own in self.factors], codes, known)
        trees = [predict_forest(fit_forest(traits[~own], y[~own], _TREES_PER_FOLD), traits[own]) for own in hidden]
        predicted = self._unscaled(self._calibrate("unseen", process, networks[None], y[rows], np.concatenate(trees)))
        if self.facts["unseen"]["forest_share"]:
            self._keep("forest", fit_forest(traits, y, _TREES))
        pairs = zip(np.split(predicted, len(chosen)), np.split(self._unscaled(y[rows]), len(chosen)), strict=True)
        return {self.factors[index].name: errors_of(*pair) for index, pair in zip(chosen, pairs, strict=True)}

    def _unscaled(self, y: np.ndarray) -> np.ndarray:
        return self.facts["mean"] + self.facts["scale"] * y

    @classmethod
    def fit(cls, experiments: Experiments, holds_out: bool = True) -> "ScreenModel":
        layout, known, values = (
            Layout.of(experiments.schema.columns, experiments.rows),
            experiments.known,
            experiments.values,
        )
        levels, codes = zip(*map(coded, layout.cut(experiments.rows, known)), strict=True)
        factors = [Factor(name, kind, own) for (name, kind), own in zip(layout.names_and_kinds(), levels, strict=True)]
        likeness = [factor.likeness(factor.levels, known) for factor in factors]
        facts: dict[str, Any] = {
            "layout": asdict(layout),
            "factors": list(map(asdict, factors)),
            "bounds": as_json(experiments.bounds),
        }
        facts |= {"mean": float(values.mean()), "scale": float(values.std()) or 1.0}
        facts["named"] = [min(int((np.bincount(own) >= 2).sum()), _NAMED_LEVELS) for own in codes]
        model = cls(facts, {f"projection/{index}": _projection(own) for index, own in enumerate(likeness)})
        y, (x, named) = (values - facts["mean"]) / facts["scale"], model._features(likeness, codes)
        folds, process, posterior = folds_of(experiments.replicate_groups(), _FOLDS), None, None
        if len(y) <= gaussian_process.MAX_ROWS:
            parameters = gaussian_process.tuned(likeness, codes, y)
            posterior, process = Posterior(parameters, likeness, codes, y), np.zeros(len(y))
            for fold in np.unique(folds):
                process[folds == fold] = posterior.left_out(np.flatnonzero(folds == fold))
            model.arrays |= {"kernel": parameters, "process_weights": posterior.weights, "codes": np.array(codes)}
        weights = fit_members(x, y, np.tile(folds != np.arange(_FOLDS)[:, None], (_MEMBERS_PER_FOLD, 1)), named)
        model._keep("network", weights)
        members = predict_members(weights, x).reshape(_MEMBERS_PER_FOLD, _FOLDS, -1)[:, folds, np.arange(len(y))]
        predicted = model._unscaled(model._calibrate("seen", process, members, y))
        facts["cross_validation"] = {"random": errors_of(predicted.clip(*experiments.bounds), values)}
        facts["unseen"] = facts["seen"]
        facts["cross_validation"]["held_out"] = (
            model._hold_out(x, named, codes, y, posterior, known) if holds_out else {}
        )
        return model

    def _coded(
        self, rows: Sequence[Sequence[Level]], known: Substructures
    ) -> tuple[list[list[Level]], Codes, Likeness]:
        levels, codes = zip(*map(coded, self.layout.cut(rows, known)), strict=True)
        return (
            list(levels),
            codes,
            [own.likeness(theirs, known) for own, theirs in zip(self.factors, levels, strict=True)],
        )

    def correlation(self, rows: Sequence[Sequence[Level]], known: Substructures) -> np.ndarray:
        """Between these rows, by the kernel."""
        levels, codes = zip(*map(coded, self.layout.cut(rows, known)), strict=True)
        likeness = [
            replace(own, levels=theirs).likeness(theirs, known)
            for own, theirs in zip(self.factors, levels, strict=True)
        ]
        covariance = gaussian_process.kernel(self.arrays["kernel"], likeness, codes, codes).numpy()
        return covariance / covariance.diagonal().max()

    def _predict(self, rows: Sequence[Sequence[Level]], known: Substructures) -> Estimates:
        (levels, codes, likeness), arrays = self._coded(rows, known), self.arrays
        process = networks = predict_members(self._kept("network"), self._features(likeness, codes)[0]).mean(0)
        if "kernel" in arrays:
            covariance = gaussian_process.kernel(arrays["kernel"], likeness, codes, list(arrays["codes"]))
            process = covariance.double().numpy() @ arrays["process_weights"]
        unseen: list[list[str]] = [[] for _ in rows]
        for factor, own_levels, own_codes, ways in zip(self.factors, levels, codes, likeness, strict=True):
            is_new = ~ways[0].any(1)
            if factor.kind == "number":  # between the values tried is not new
                is_new &= ~(
                    (np.array(own_levels) >= np.nanmin(factor.levels))
                    & (np.array(own_levels) <= np.nanmax(factor.levels))
                )
            for row in np.flatnonzero(is_new[own_codes]):
                unseen[row].append(f"{factor.name}={own_levels[own_codes[row]]}")
        mean, half_width, is_unseen = np.zeros(len(rows)), np.zeros(len(rows)), np.array(list(map(bool, unseen)))
        for name, own in (("seen", ~is_unseen), ("unseen", is_unseen)):
            share = self.facts[name]["process_share"]
            mean[own] = share * process[own] + (1 - share) * networks[own]
            if (share := self.facts[name]["forest_share"]) and own.any():
                trees = predict_forest(self._kept("forest"), self._traits(levels, [each[own] for each in codes], known))
                mean[own] += share * (trees - mean[own])
            half_width[own] = np.interp(mean[own], *self.facts[name]["intervals"])
        return estimates(self._unscaled(mean), half_width * self.facts["scale"], self.facts["bounds"], unseen)

    def predict(self, rows: Sequence[Sequence[Level]], known: Substructures) -> Estimates:
        size = _KERNEL_ENTRIES // max(len(self.arrays.get("process_weights", ())), 500)
        parts = [self._predict(rows[start : start + size], known) for start in range(0, len(rows), size)]
        mean, low, high = (np.concatenate([part[index] for part in parts]) for index in range(3))
        return Estimates(mean, low, high, [own for part in parts for own in part.unseen])
