"""The record of a sweep's jobs, and of the Slurm job that each was last given to."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

from dmmt.files.saved import read_description, write_description
from dmmt.sweep.definition import Job

_FILE = "sweep.json"
_FORMAT = ("sweep", 1)


@dataclass
class Ledger:
    shards: str = ""  # their fingerprint
    jobs: list[Job] = field(default_factory=list)
    slurm_ids: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, out: Path) -> "Ledger":
        if not (out / _FILE).exists():
            return cls()
        content = read_description(out / _FILE, *_FORMAT)
        jobs = [Job(**job | {"members": tuple(job["members"])}) for job in content["jobs"]]
        return cls(content["shards"], jobs, content["slurm_ids"])

    def write(self, out: Path) -> None:
        write_description(out / _FILE, *_FORMAT, asdict(self))
