"""Fit the simulators to a library of measured spectra."""

import json
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from dmmt.chem.molecules import canonical, molecule_key
from dmmt.files.errors import UserError
from dmmt.files.progress import note
from dmmt.files.settings import require
from dmmt.files.text import read_lines
from dmmt.nn.fit import fit
from dmmt.simulate.network import Example, Graphs, Simulator
from dmmt.simulate.simulators import SIMULATORS, save_simulator
from dmmt.simulate.structure import structure_of
from dmmt.smiles.splits import SPLITS, split_of

_REPORTED_RECORDS = 5


def _library_files(library: Path, simulator: type[Simulator]) -> list[Path]:
    names = [name + suffix for name in simulator.library_files for suffix in (".jsonl", ".jsonl.gz")]
    return [library / name for name in names if (library / name).exists()]


def read_examples(simulator: Simulator, library: Path, files: Path) -> tuple[dict[str, list[Example]], Counter[str]]:
    """A library's examples by split, and the count of those skipped by reason."""
    examples: dict[str, list[Example]] = {split: [] for split in SPLITS}
    skipped: Counter[str] = Counter()
    for path in _library_files(library, type(simulator)):
        for number, line in enumerate(read_lines(path), 1):
            if not line.strip():
                continue
            try:
                record = json.loads(line)
                # Assignments name atoms by their place in the SMILES as it was written.
                smiles = record["smiles"] if "shifts" in record else canonical(record["smiles"]).smiles
                structure = structure_of(smiles)
                measured = simulator.measured(record, structure, files)
            except (UserError, ValueError, LookupError, TypeError) as error:
                reason = error.reason if isinstance(error, UserError) else "malformed_record"
                skipped[reason] += 1
                if skipped[reason] <= _REPORTED_RECORDS:
                    note(f"{path}, line {number}: skipped: {error if isinstance(error, UserError) else repr(error)}")
                continue
            if measured is None:
                skipped["unsuitable"] += 1
            else:
                examples[split_of(molecule_key(smiles))].append(Example(structure, measured))
    return examples, skipped


def _batched(examples: Sequence[Example]) -> tuple[Graphs, list[Any]]:
    return Graphs([example.structure for example in examples]), [example.measured for example in examples]


@torch.no_grad()
def evaluate(simulator: Simulator, examples: Sequence[Example]) -> dict[str, float]:
    values: dict[str, list[float]] = defaultdict(list)
    for start in range(0, len(examples), 256):
        for name, figure in simulator.figures(*_batched(examples[start : start + 256])).items():
            values[name] += figure.tolist()
    return {name: round(sum(figures) / len(figures), 4) for name, figures in values.items() if figures}


def _fit_one(cls: type[Simulator], library: Path, files: Path, out: Path, epochs: int | None) -> dict[str, Any]:
    torch.manual_seed(0)
    simulator, started = cls(), time.monotonic()
    examples, skipped = read_examples(simulator, library, files)
    require(examples["train"], f"{library} has no usable {cls.kind} spectra to fit to (skipped: {dict(skipped)})")
    fit(simulator, examples["train"], lambda some: simulator.loss(*_batched(some)), epochs or cls.epochs, cls.kind)
    simulator.half().float()  # the figures are of the weights as saved
    facts = {
        "spectra": {split: len(some) for split, some in examples.items()},
        "skipped": dict(skipped),
        "valid": evaluate(simulator, examples["valid"]),
        "test": evaluate(simulator, examples["test"]),
        "seconds": round(time.monotonic() - started),
    }
    save_simulator(simulator, out, facts)
    return facts


def fit_simulators(
    library: Path, out: Path, ir_files: Path | None = None, kinds: Sequence[str] = (), epochs: int | None = None
) -> dict[str, dict[str, Any]]:
    """Fit each kind that the library holds, on molecules of the train split alone; report on the other two."""
    require(set(kinds) <= set(SIMULATORS), f"the kinds of spectrum are {', '.join(SIMULATORS)}")
    chosen = [SIMULATORS[kind] for kind in kinds] or [c for c in SIMULATORS.values() if _library_files(library, c)]
    names = ", ".join(f"{name}.jsonl" for cls in SIMULATORS.values() for name in cls.library_files)
    require(chosen, f"{library} holds none of {names}")
    return {cls.kind: _fit_one(cls, library, ir_files or library, out, epochs) for cls in chosen}
