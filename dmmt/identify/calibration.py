"""The weights that turn evidence into probabilities, as fitted on measured cases."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

Features = dict[str, float]
BUILT_IN = Path(__file__).with_name("calibration.json")


@dataclass(frozen=True)
class Calibration:
    weights: dict[str, Features]  # by source of evidence: "prior", "nmr", "ir", "ms", "soft_ms" and "mixture"
    true_scores: dict[str, Features]  # by spectrum: the score that 75% ("good") and 96% ("poor") of right answers pass
    multiplets: list[list[float]]  # [simulated, reported]: log likelihood ratios
    couplings: list[list[float]]

    def score(self, source: str, features: Features) -> float:
        """A log odds against "none of these"; those of different sources add up."""
        weights = self.weights[source]
        return float(sum([weights[name] * value for name, value in features.items()]))


@cache
def built_in_calibration() -> Calibration:
    return Calibration(**json.loads(BUILT_IN.read_text()))


def probabilities(log_odds: np.ndarray) -> tuple[np.ndarray, float]:
    """Of each candidate, and of none of them."""
    total = np.logaddexp.reduce(log_odds, initial=0.0)
    return np.exp(log_odds - total), float(np.exp(-total))
