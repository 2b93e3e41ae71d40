"""One flat list of settings, resolved from a preset into the model's, the data's and the loop's."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from dmmt.files.settings import build, differences, field_names, refuse_unknown, require
from dmmt.model.config import PRESETS, ModelConfig, parse_inputs
from dmmt.model.saved import describe_model
from dmmt.shards.shard_set import ShardSet
from dmmt.train.config import TrainConfig

# Settings that runs and models of format 1 may lack, with the values that they then stand for.
ADDED_LATER = {"proton_hints": False, "spectrum_mix": "", "omit_precursors": 0.0, "null_share": 1.0}


def parse_mix(text: str) -> dict[str, float]:
    """Sets of inputs, with shares that add up to 1."""
    terms = [re.fullmatch(r"([\w+]+)=(\d+\.?\d*)", word) for word in text.split()]
    require(all(term and float(term[2]) for term in terms), f"spectrum_mix '{text}' is not like 'nmr=3 ir+ms=1'")
    weights = {parse_inputs(term[1]): float(term[2]) for term in terms if term}
    return {names: weight / sum(weights.values()) for names, weight in weights.items()}


@dataclass(frozen=True, kw_only=True)
class DataConfig:
    augment: bool = True
    """Disturb spectra as instruments do, and sometimes list the reagents among the reactants."""
    spectrum_dropout: float = 0.1
    """The chance of each spectrum being left out of a sample."""
    spectrum_mix: str = ""
    """In place of `spectrum_dropout`: how often each set of spectra is given, as in `nmr=3 ir+ms=1`."""
    omit_precursors: float = 0.0
    """The chance of the reagents being left out of a sample; a quarter of those also lose a minor reactant."""
    nulls: bool | None = None
    """Train on null reactions. By default, unless the reactants are the only input."""
    null_share: float = 1.0
    """Of the null training samples."""
    train_share: float = 1.0
    """Of the training samples. Smaller shares are subsets of larger ones."""
    validation_samples: int = 2000
    """0 for the whole split."""

    def __post_init__(self) -> None:
        require(0 <= self.spectrum_dropout < 1, "spectrum_dropout must be from 0 to below 1")
        require(0 < self.train_share <= 1, "train_share must be above 0, and at most 1")
        require(self.validation_samples >= 0, "validation_samples cannot be negative")
        require(0 <= self.omit_precursors <= 1, "omit_precursors must be from 0 to 1")
        require(0 < self.null_share <= 1, "null_share must be above 0, and at most 1")
        parse_mix(self.spectrum_mix)


_PAPER_WARMUP = 37_500
_RECIPES: dict[str, dict[str, Any]] = {
    "base": {"muon_rate": 0.005, "learning_rate": 2e-3},
    "small": {"batch": 48, "epochs": 10},
    "paper": {
        "batch": 20,
        "epochs": 200,
        "optimiser": "adam",
        "schedule": "inverse_sqrt",
        "warmup_steps": _PAPER_WARMUP,
        "learning_rate": (256 * _PAPER_WARMUP) ** -0.5,
        "weight_decay": 0,
        "gradient_clip": 0,
        "validate_steps": 0,
        "validation_samples": 0,
        "augment": False,
        "spectrum_dropout": 0,
    },
}
_FINE_TUNING_SHARE = 0.2  # of the preset's learning rates
_FREE_ON_INIT = ("dropout", "separator", "stereo")
SETTING_NAMES = ["preset", "init", *field_names(ModelConfig, DataConfig, TrainConfig)]


@dataclass(frozen=True)
class Settings:
    preset: str
    init: Path | None
    model: ModelConfig
    data: DataConfig
    train: TrainConfig


def resolve(given: Mapping[str, Any], shards: ShardSet, run: Path | None = None) -> Settings:
    refuse_unknown(given, SETTING_NAMES)
    init = Path(given["init"]) if given.get("init") else None
    start = describe_model(init)[1] if init else None
    preset = given.get("preset") or (start["facts"].get("preset", "paper") if start else "base")
    require(preset in PRESETS, f"the presets are {', '.join(PRESETS)}, not '{preset}'")
    values = (start["config"] if start else PRESETS[preset]) | _RECIPES[preset]
    values |= {name: shards.manifest[name] for name in ("separator", "stereo")}
    if start and preset != "paper":
        defaults = asdict(TrainConfig()) | values
        values |= {name: defaults[name] * _FINE_TUNING_SHARE for name in ("learning_rate", "muon_rate")}
    if run and (run / "identity.json").exists():
        started = json.loads((run / "identity.json").read_text())
        values |= {name: value for name, value in ADDED_LATER.items() if name not in started}
    values.update(given)
    model = build(ModelConfig, values)
    if start:
        before = asdict(build(ModelConfig, start["config"]))
        changed = differences(before, asdict(model) | {name: before[name] for name in _FREE_ON_INIT})
        require(not changed, f"--init keeps the network of {init}, but {changed}")
    return Settings(preset, init, model, build(DataConfig, values), build(TrainConfig, values))
