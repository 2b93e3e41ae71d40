"""A trained model as a folder: safetensors plus JSON, and nothing that runs."""

import hashlib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save

from dmmt.files.atomic import atomic_path
from dmmt.files.errors import UserError
from dmmt.files.saved import read_description, sha256, write_description
from dmmt.files.settings import build
from dmmt.model.codec import Codec
from dmmt.model.config import ModelConfig
from dmmt.model.network import Network
from dmmt.smiles.tokens import Vocabulary

DESCRIPTION = "model.json"
_FORMAT = ("deduction model", 1)
_TARGETS = "training_target_keys"


@dataclass
class SavedModel:
    network: Network
    vocabulary: Vocabulary
    training_targets: np.ndarray | None  # sorted molecule keys; None if they are not known
    facts: dict[str, Any] = field(default_factory=dict)

    @property
    def codec(self) -> Codec:
        return Codec(self.network.config, self.vocabulary)

    def has_seen(self, key: int) -> bool | None:
        if self.training_targets is None:
            return None
        return key in self.training_targets[np.searchsorted(self.training_targets, key) :][:1]

    def save(self, folder: Path) -> None:
        """The weights are named by their content and the description is written last, so replacing is atomic."""
        tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in self.network.state_dict().items()}
        if self.training_targets is not None:
            tensors[_TARGETS] = torch.from_numpy(self.training_targets)
        content = save(tensors)
        digest = hashlib.sha256(content).hexdigest()
        weights = folder / f"weights-{digest[:12]}.safetensors"
        with atomic_path(weights) as draft:
            draft.write_bytes(content)
        description = {"weights": weights.name, "sha256": digest, "facts": self.facts}
        description |= {"config": asdict(self.network.config), "vocabulary": self.vocabulary.tokens}
        write_description(folder / DESCRIPTION, *_FORMAT, description)
        for earlier in set(folder.glob("weights-*.safetensors")) - {weights}:
            earlier.unlink()


def describe_model(path: Path) -> tuple[Path, dict[str, Any]]:
    """A run folder means its best model."""
    folder = path / "best" if (path / "best" / DESCRIPTION).exists() else path
    return folder, read_description(folder / DESCRIPTION, *_FORMAT)


def load_model(path: Path) -> SavedModel:
    folder, description = describe_model(path)
    weights = folder / Path(description["weights"]).name
    if sha256(weights) != description["sha256"]:
        raise UserError(f"{weights} is damaged: its checksum is not the one in {DESCRIPTION}")
    tensors = load_file(weights)
    targets = tensors.pop(_TARGETS, None)
    vocabulary = Vocabulary(description["vocabulary"])
    network = Network(build(ModelConfig, description["config"]), vocabulary)
    network.load_state_dict(tensors)
    return SavedModel(network.eval(), vocabulary, None if targets is None else targets.numpy(), description["facts"])
