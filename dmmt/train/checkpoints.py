"""Checkpoints: whole tensors by name, so that any number of ranks and any ZeRO stage can take them up."""

import shutil
from dataclasses import asdict, dataclass
from pathlib import Path

from safetensors.torch import load_file, save
from torch import Tensor

from dmmt.files.atomic import atomic_path
from dmmt.files.errors import UserError
from dmmt.files.progress import note
from dmmt.files.saved import read_description, sha256, write_description

_FORMAT = ("checkpoint", 1)
_TENSORS, _STATE = "tensors.safetensors", "state.json"


@dataclass
class Position:
    step: int = 0
    seconds: float = 0.0
    loss: float | None = None
    lowest_validation: float | None = None
    stale_validations: int = 0
    decaying_for: list[float | None] | None = None  # the budget that the decay so far was shaped by


class Checkpoints:
    def __init__(self, run: Path, keep: int) -> None:
        self.folder, self.keep = run / "checkpoints", keep

    def _path(self, step: int) -> Path:
        return self.folder / f"step-{step:09d}"

    def _newest_first(self) -> list[Path]:
        return sorted(self.folder.glob("step-*"), reverse=True)

    def _position(self, path: Path) -> Position:
        return Position(**read_description(path / _STATE, *_FORMAT)["position"])

    def _discard(self, path: Path) -> None:
        shutil.rmtree(path.rename(path.with_name(f".{path.name}.draft")))  # never half there under its own name

    def save(self, position: Position, tensors: dict[str, Tensor]) -> None:
        if not all(tensor.isfinite().all() for tensor in tensors.values()):
            raise UserError(f"the weights are not finite after step {position.step}. {self.fallback()}")
        if self._path(position.step).exists():
            return
        try:
            with atomic_path(self._path(position.step)) as draft:
                draft.mkdir()
                (draft / _TENSORS).write_bytes(save(tensors))
                facts = {"position": asdict(position), "sha256": sha256(draft / _TENSORS)}
                write_description(draft / _STATE, *_FORMAT, facts)
        except OSError as error:
            raise UserError(f"cannot save a checkpoint in {self.folder}: {error.strerror}. {self.fallback()}") from None
        paths = self._newest_first()
        before_decay = next((path for path in paths if not self._position(path).decaying_for), None)
        for path in set(paths[self.keep :]) - {before_decay}:
            self._discard(path)

    def fallback(self) -> str:
        paths = self._newest_first()
        return f"The last good checkpoint is {paths[0]}" if paths else "No checkpoint had been saved yet"

    def resume(self, budget: list[float | None]) -> Position:
        """The newest position that this budget can go on from. Later checkpoints are discarded."""
        position, passed = Position(), []
        paths, (steps, minutes) = self._newest_first(), budget
        for path in paths:
            description = read_description(path / _STATE, *_FORMAT)
            found = Position(**description["position"])
            if steps and found.step > steps:
                raise UserError(f"{self.folder.parent} is at step {found.step} already, past the {steps} asked for")
            if minutes and found.seconds > 60 * minutes and found.decaying_for not in (None, budget):
                raise UserError(f"{self.folder.parent} has trained for more than {minutes:g} minutes already")
            if sha256(path / _TENSORS) != description["sha256"]:
                if path == paths[-1]:
                    raise UserError(f"{path} is damaged, and no earlier checkpoint can be used")
                note(f"{path} is damaged; going back to an earlier checkpoint")
            elif found.decaying_for in (None, budget):
                position = found
                break
            passed.append(path)
        for path in passed:
            self._discard(path)
        return position

    def load(self, step: int) -> dict[str, Tensor]:
        return load_file(self._path(step) / _TENSORS)
