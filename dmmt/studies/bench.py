"""What every study works with: models by name, samples with their spectra, and predictions, each made once."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from dmmt.chem.molecules import canonical, molecule_key
from dmmt.curate.own_spectra import read_spectra_rows, spectrum_from
from dmmt.decode.options import DecodeOptions
from dmmt.files.atomic import write_text
from dmmt.files.errors import UserError
from dmmt.files.progress import note
from dmmt.files.saved import MODEL
from dmmt.files.settings import require
from dmmt.files.tables import read_table
from dmmt.model.saved import BUILT_IN, describe_model
from dmmt.score.prediction import Predictor
from dmmt.score.queries import Query
from dmmt.score.summary import PREDICTIONS, read_summary
from dmmt.shards.sample import Sample
from dmmt.shards.shard import ShardWriter
from dmmt.shards.shard_set import ShardSet, write_manifest
from dmmt.simulate.network import Conditions
from dmmt.simulate.simulators import ORIGIN_PREFIX, Simulators
from dmmt.spectra.spectrum import MEASURED, Spectrum
from dmmt.spectra.techniques import COLUMNS, TECHNIQUES
from dmmt.studies.table import Finding, share

Ranked = list[list[str]]  # each sample's candidates
_OPTIONS = DecodeOptions()


def rows_by_outcome(samples: Sequence[Sample]) -> dict[str, np.ndarray]:
    """Masks of the real and the null samples, if there are both: a good mean can hide a failure on one of them."""
    is_null = np.array([sample.is_null for sample in samples], bool)
    return {"real": ~is_null, "null": is_null} if 0 < is_null.sum() < len(samples) else {}


@dataclass
class Model:
    path: Path
    withheld: frozenset[str] = frozenset()  # inputs that it can read, but is not given

    @cached_property
    def description(self) -> dict[str, Any]:
        return describe_model(self.path)[1]

    @property
    def inputs(self) -> list[str]:
        return [name for name in self.description["config"]["inputs"].split(",") if name not in self.withheld]

    @property
    def spectra(self) -> list[str]:
        return [name for name in self.inputs if name in TECHNIQUES]

    @property
    def label(self) -> str:
        """The same for runs that differ only in their seed."""
        name = self.path.resolve().parent.name if self.path.name in ("best", "last") else self.path.name
        return re.sub(r"_?seed[=-]?\d+|variant=|inputs=", "", name).strip("_") or "+".join(self.inputs)

    def given(self, sample: Sample) -> Sample:
        return replace(sample, spectra={kind: sample.spectra[kind] for kind in sample.spectra if kind in self.spectra})

    def predictor(self) -> Predictor:
        return Predictor([self.path], _OPTIONS)


def _models_in(path: Path) -> list[Path]:
    runs = [] if (path / MODEL).exists() else sorted(path.glob(f"*/best/{MODEL}"))
    return [run.parents[1] for run in runs] or [path]


@dataclass
class Bench:
    shards: ShardSet
    out: Path
    paths: Sequence[Path] = ()
    limit: int | None = None
    spectra: Path | None = None  # in place of the shards'
    withheld: frozenset[str] = frozenset()  # from every model
    origins: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    examples: list[dict[str, Any]] = field(default_factory=list)

    @cached_property
    def models(self) -> list[Model]:
        """A sweep's folder stands for its runs."""
        return [Model(found, self.withheld) for path in self.paths or [BUILT_IN] for found in _models_in(path)]

    def seeds(self, wanted: Callable[[Model], object] = bool, needs: str = "") -> dict[str, list[Model]]:
        groups = defaultdict(list)
        for model in filter(wanted, self.models):
            groups[model.label].append(model)
        require(groups, f"this study needs a model {needs}")
        return groups

    @cached_property
    def _own_cells(self) -> dict[str, dict[str, str]]:
        cells = {}
        for row in read_spectra_rows(self.spectra) if self.spectra else ():
            try:
                require(row.value, row.error)
                cells[canonical((row.value or {})["smiles"], self.shards.manifest["stereo"]).smiles] = row.value or {}
            except UserError as error:
                note(f"{row.place}: {error}")
        return cells

    def has_own_spectra(self, smiles: str) -> bool:
        return smiles in self._own_cells

    @cached_property
    def _simulators(self) -> Simulators | None:
        """Only where the shards' spectra are ours: a model must not meet another simulator's by accident."""
        origins = {origin for entry in self.shards.entries for origin in entry.origins}
        return Simulators() if all(origin.startswith(ORIGIN_PREFIX) for origin in origins) else None

    def spectra_of(self, smiles: str, key: int) -> dict[str, Spectrum]:
        """Empty if there are none to be had."""
        try:
            if self.spectra:
                cells = self._own_cells.get(smiles, {})
                return {kind: spectrum_from(cells[kind], kind, self.spectra) for kind in COLUMNS if cells.get(kind)}
            if stored := self.shards.spectra_of(smiles, key):
                return stored
            return self._simulators.run([smiles], [Conditions()])[0] if self._simulators else {}
        except UserError as error:
            note(f"passed over: {error}")
            return {}

    def in_shard_order(self, molecules: Iterable[str]) -> list[str]:
        """Each once, so that looking up their spectra reads each shard once."""
        return sorted(set(molecules), key=lambda smiles: (self.shards.bucket_of(molecule_key(smiles)), smiles))

    def retargeted(self, samples: Iterable[Sample]) -> list[Sample]:
        """Up to the limit, each with its target's spectra; those that have none are passed over."""
        given = (replace(sample, spectra=self.spectra_of(sample.target, sample.target_key)) for sample in samples)
        return list(islice((sample for sample in given if sample.spectra), self.limit))

    @cached_property
    def test_samples(self) -> list[Sample]:
        stored = self.shards.samples("test")
        samples = self.retargeted(stored) if self.spectra else list(islice(stored, self.limit))
        require(samples, f"{self.shards.folder} has no test samples{' with those spectra' * bool(self.spectra)}")
        return samples

    def _scored_before(self, model: Model) -> Ranked | None:
        """From the run's own scores, if they are of these samples, by this model, with these options."""
        summary, count = read_summary(model.path / PREDICTIONS), len(self.test_samples)
        job = {"input": self.shards.fingerprint, "split": "test", "known_formula": False, "options": asdict(_OPTIONS)}
        same = summary.get("job") == job and summary["models"] == [model.description["sha256"]]
        if self.spectra or self.withheld or not same or summary["rows"] < count:
            return None
        columns = [f"smiles_{rank}" for rank in range(1, _OPTIONS.beam + 1)]
        rows = islice(read_table(model.path / PREDICTIONS, columns), count)
        return [[smiles for smiles in (row.value or {}).values() if smiles] for row in rows]

    def ranked(self, model: Model, samples: Sequence[Sample] | None = None) -> Ranked:
        """Of the test samples, unless others are given. Kept on disk by the model and the samples' content."""
        chosen = self.test_samples if samples is None else samples
        digest = hashlib.sha256(model.description["sha256"].encode())
        for sample in chosen:
            digest.update(sample.source(separator=True).encode())
            for spectrum in (sample.spectra[kind] for kind in model.spectra if kind in sample.spectra):
                digest.update(spectrum.kind.encode() + spectrum.x.tobytes() + spectrum.y.tobytes())
                self.origins.add("measured" if spectrum.origin == MEASURED else "simulated")
        if samples is None and (scored := self._scored_before(model)):
            return scored
        if not (kept := self.out / ".predictions" / f"{digest.hexdigest()[:24]}.json").exists():
            predictions = model.predictor().predict([Query(model.given(sample)) for sample in chosen])
            write_text(
                kept,
                json.dumps([[candidate.smiles for candidate in prediction.candidates] for prediction in predictions]),
            )
        return json.loads(kept.read_text())

    def hits(self, model: Model, top: int, samples: Sequence[Sample] | None = None) -> list[bool]:
        pairs = zip(self.test_samples if samples is None else samples, self.ranked(model, samples), strict=True)
        return [sample.target in ranked[:top] for sample, ranked in pairs]

    def accuracy(
        self,
        models: Sequence[Model],
        condition: str,
        samples: Sequence[Sample] | None = None,
        where: Callable[[Sample], object] | None = None,
        paper: float | None = None,
    ) -> list[Finding]:
        """Top-1 and top-5 of one group of seeds. Unless `where` picks the samples, real and null ones apart too."""
        chosen = self.test_samples if samples is None else samples
        kept = np.array([where is None or bool(where(sample)) for sample in chosen], bool)
        if not kept.any():
            return []
        label = models[0].label
        top1, top5 = (np.array([self.hits(model, top, samples) for model in models]) for top in (1, 5))
        findings = share(label, condition, "top-1", top1[:, kept].tolist(), paper)
        findings += share(label, condition, "top-5", top5[:, kept].tolist())
        if where is None:
            for outcome, rows in rows_by_outcome(chosen).items():
                findings += share(label, condition, f"top-1, {outcome}", top1[:, rows].tolist())
        return findings

    def export(self, name: str, samples: Sequence[Sample]) -> None:
        """As a shard set, which `dmmt score` takes."""
        writer, folder = ShardWriter("test", 0), self.out / "sets" / name
        for sample in samples:
            writer.add(sample.target, sample.target_key, sample.spectra, [sample])
        facts: dict[str, Any] = {key: self.shards.manifest[key] for key in ("separator", "stereo")} | {
            "skipped": {},
            "provenance": {},
        }
        write_manifest(folder, [writer.write(folder)], 1, facts)
