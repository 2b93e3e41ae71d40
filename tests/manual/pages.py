"""The manual's blocks of code, and how its commands are cut down to take seconds."""

import re
import shlex
from typing import NamedTuple

from tests.helpers import LAYERS, ROOT, as_flags

PAGES = {str(path.relative_to(ROOT)): path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]}
TINY_RUN = LAYERS | {"steps": 2, "batch": 2, "validation_samples": 2, "max_target_tokens": 48}
TINY_ENCODER = {"width": 8, "heads": 2, "layers": 1, "feedforward": 8}
_SHORTER = {
    "fit-simulators": ["--epochs", "1"],
    "check.sh": ["--seconds", "0.2"],
    "--only low-data": ["--case", "2.5%", "--splits", "1"],
}


class Block(NamedTuple):
    language: str
    file_name: str  # under which the reader is told to save it
    text: str

    @property
    def commands(self):
        lines = self.text.replace("\\\n", " ").splitlines() if self.language == "sh" else []
        return [words for line in lines if (words := shlex.split(line, comments=True))]

    @property
    def needs_slurm(self):
        return any(words[0] in ("sbatch", "srun") or words[1:2] == ["init-slurm"] for words in self.commands)


def blocks_in(page):
    return [Block(*found) for found in re.findall(r"(?ms)^```(\w*) ?(\S*)\n(.*?)^```", PAGES[page].read_text())]


def is_of_the_cluster(page, block):
    return "cluster" in page or block.needs_slurm


def without(words, *flags):
    """Each flag goes with its value."""
    dropped = {at + offset for at, word in enumerate(words) if word in flags for offset in (0, 1)}
    return [word for at, word in enumerate(words) if at not in dropped]


def briefly(words):
    """The same command, with a tiny network, few steps and few rows."""
    text = " ".join(words)
    words = ["2" if word == "8" and "train" in words else word for word in words]  # ranks
    if re.search(r"dmmt train |train_ensemble", text):
        settings = {"steps": 2, "batch": 2, "validation_samples": 2} if "--init" in words else TINY_RUN
        return without(words, "--minutes", "--steps") + as_flags(settings)
    if re.search(r"dmmt (score|study) ", text):
        return [*without(words, "--limit"), "--limit", "4"]
    if "yields pretrain" in text:
        return words + as_flags({"steps": 2} | ({} if "encoder=" in text else TINY_ENCODER))
    if "--method bert" in text:
        words = words + as_flags({"steps": 1, "batch": 2, "encoder": "none"} | TINY_ENCODER)
    return words + next((more for part, more in _SHORTER.items() if part in text), [])
