"""A sweep's TOML file, and the jobs that it stands for."""

import itertools
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from dmmt.files.errors import UserError
from dmmt.files.settings import build, field_names, read_toml, refuse_unknown, require

PREDICTIONS = "scores.csv"


@dataclass(frozen=True)
class Job:
    """Train with `settings`, then score; or, if it has `members`, score those runs as an ensemble."""

    name: str
    settings: dict[str, Any]
    scoring: dict[str, Any]
    members: tuple[str, ...] = ()


def _name(values: dict[str, Any]) -> str:
    return "_".join(f"{key}={re.sub(r'[^A-Za-z0-9.-]+', '+', str(value))}" for key, value in values.items())


@dataclass(frozen=True, kw_only=True)
class Sweep:
    settings: dict[str, Any] = field(default_factory=dict)
    """For every run: anything that `dmmt train --set` takes."""
    axes: dict[str, list[Any]] = field(default_factory=dict)
    """Settings with several values; every combination is a run."""
    slurm: dict[str, Any] = field(default_factory=dict)
    """sbatch options, with `_` for `-`. They override the site file's."""
    score: dict[str, Any] = field(default_factory=dict)
    """`limit`, `split`, and the fields of DecodeOptions."""
    ensemble: bool = False
    """Also score, as one, each set of runs that differ only in their seed."""

    def overridden(self, settings: dict[str, Any]) -> "Sweep":
        axes = {key: values for key, values in self.axes.items() if key not in settings}
        return replace(self, settings=self.settings | settings, axes=axes)

    def jobs(self) -> list[Job]:
        require(all(self.axes.values()), "an axis of the sweep has no values")
        points = [dict(zip(self.axes, values, strict=True)) for values in itertools.product(*self.axes.values())]
        jobs = [Job(_name(point) or "run", self.settings | point, self.score) for point in points]
        require(len({job.name for job in jobs}) == len(jobs), "an axis of the sweep has the same value twice")
        groups: dict[str, list[str]] = {}
        for job, point in zip(jobs, points, strict=True):
            rest = _name({key: value for key, value in point.items() if key != "seed"})
            groups.setdefault(f"ensemble_{rest}".rstrip("_"), []).append(job.name)
        return jobs + [Job(name, {}, self.score, tuple(members)) for name, members in groups.items() if self.ensemble]


def read_sweep(path: Path) -> Sweep:
    content = read_toml(path)
    try:
        refuse_unknown(content, field_names(Sweep))
        return build(Sweep, content)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
