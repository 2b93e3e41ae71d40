"""The built-in model's accuracy on measured spectra, with the network alone beside it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from dmmt.chem.molecules import molecule_key
from dmmt.identify.identifier import Identifier
from dmmt.score.prediction import Predictor
from tools.builtin.cases import Case

_SURE = 0.9


def outcome_of(identifier: Identifier, case: Case) -> dict[str, float]:
    """Molecules are the same if their InChIKeys' skeletons are."""
    query, right = case.query, case.query.sample.target_key
    if query.error:  # a list that cannot be read is a miss
        names = (
            ["beats every starting material"]
            if query.candidates
            else ["top-1", "top-5", "network top-1", "network top-5"]
        )
        return dict.fromkeys(names, 0.0)
    prediction = (answer := identifier.answer(query)).prediction
    ours = [molecule_key(own.smiles) for own in prediction.candidates]
    beams = Predictor.predict(identifier, [query])[0].candidates
    network, starting = (
        [molecule_key(own.smiles) for own in beams],
        set(map(molecule_key, query.sample.reactants.split("."))),
    )
    if case.second:
        both = {right, molecule_key(case.second)}
        found = {molecule_key(smiles): share for smiles, share in prediction.mixture.items()}
        error = (
            {"error of the share": abs(found[molecule_key(case.second)] - case.second_share)}
            if set(found) == both
            else {}
        )
        return {"both named": set(found) == both, "network: both in its top 2": set(network[:2]) == both} | error
    figures: dict[str, float] = {"taken for a mixture": bool(prediction.mixture)}
    if (prediction.candidates[0].probability or 0) >= _SURE:
        figures["right when sure"] = ours[0] == right
    if query.candidates:
        first = next(key for key in [*ours, 0] if key in {right, *starting, 0})
        rivals = [own for own in answer.verdict.ranked if molecule_key(own.smiles) in {right, *starting}]
        by_network = max(rivals, key=lambda own: own.log_probability)
        return figures | {
            "beats every starting material": first == right,
            "network: beats them": molecule_key(by_network.smiles) == right,
            "top-1": ours[0] == right,
        }
    for top in (1, 5):
        figures |= {f"top-{top}": right in ours[:top], f"network top-{top}": right in network[:top]}
    return figures


def summarised(cases: Sequence[Case], outcomes: Sequence[dict[str, float]]) -> dict[str, Any]:
    """By group and figure: its mean, and the number of cases."""
    values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for case, figures in zip(cases, outcomes, strict=True):
        for name, value in figures.items():
            values[case.group + ", with the product given" * bool(case.query.candidates)][name].append(value)
            if name in ("right when sure", "taken for a mixture") and not case.query.candidates:
                values["all pure samples"][name].append(value)
    return {
        group: {name: [round(float(np.mean(own)), 3), len(own)] for name, own in figures.items()}
        for group, figures in values.items()
    }
