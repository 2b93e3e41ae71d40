"""Time every command, and its Python call, on a small input, a usual one and ten times that.

python -m tools.bench_interfaces DATA [--only NAME]

The call is the command's own function, run again in a process that has run it once, so the difference is start-up.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from dmmt.files.tables import write_table
from dmmt.files.text import read_lines
from tools.measure import report

_TWICE = """
import contextlib, json, sys, time
from dmmt.cli.main import main
ends = []
for run in "ab":
    with contextlib.redirect_stdout(sys.stderr):
        try:
            main([word.replace("@", run) for word in sys.argv[1:]])
        except SystemExit as stop:
            assert not stop.code
    ends.append(time.time())
print(json.dumps(ends))
"""
_PARAGRAPH = (
    "1H NMR (CDCl3) δ 8.12 (dd, J = 7.9, 1.7 Hz, 1H), 7.62 (td, J = 7.8, 1.7 Hz, 1H), 7.35 (t, J = 7.6 Hz, 1H), "
    "7.14 (d, J = 8.1 Hz, 1H), 2.35 (s, 3H). 13C NMR δ 170.1, 169.8, 151.3, 134.9, 132.5, 126.2, 124.0, 122.3, 21.0. "
    "LCMS 179 [M-H]-."
)
_WITTIG = ["--reactants", "O=Cc1ccccc1.COC(=O)C=P(c1ccccc1)(c1ccccc1)c1ccccc1"]
_ASPIRIN = ["--reactants", "O=C(O)c1ccccc1O.CC(=O)OC(C)=O"]


def _commands(data: Path, work: Path) -> dict[str, tuple[list[int], Callable[[int], list[object]]]]:
    """By name: three sizes, and the words for a size. `@` becomes another name in each run."""

    def rows(name: str, count: int) -> Path:
        lines = read_lines(data / name)
        (path := work / f"{count}-{Path(name).stem}.txt").write_text(
            "".join([next(lines), *islice(lines, 7, 7 + count)])
        )
        return path

    def trace(points: int) -> Path:
        x = np.linspace(-1, 12, points)
        y = sum(
            count / (1 + ((x - ppm) / 0.003) ** 2)
            for ppm, count in ((8.1, 1), (7.6, 1), (7.35, 1), (7.1, 1), (2.35, 3))
        )
        np.savetxt(path := work / f"{points}.csv", np.column_stack([x, y]), "%.6f", ",", header="ppm,y", comments="")
        return path

    def molecules(count: int) -> list[str]:
        products = (line.split(">")[2].strip() for line in read_lines(data / "reactions/uspto_mit.txt.gz"))
        return list(
            islice((text for text in products if "." not in text and "Sn" not in text and len(text) < 60), count)
        )

    def solved(count: int) -> Path:
        """Patents' cases with their products."""
        lists = (json.loads(line) for line in read_lines(data / "spectra/h1_typed_with_procedures.jsonl.gz"))
        rows = ([".".join(row["reactants"]), row["h1_text"], row["smiles"]] for row in lists if row["H_count_ok"])
        write_table(path := work / f"solved-{count}.csv", ["reactants", "nmr", "target"], islice(rows, count))
        return path

    def untried(values: int) -> Path:
        """Four factors of so many values each, and no outcome yet."""
        rows = [[f"ligand {row}", f"base {row}", f"solvent {row}", 20 + 5 * row, ""] for row in range(values)]
        write_table(path := work / f"untried-{values}.csv", ["ligand", "base", "solvent", "temperature", "yield"], rows)
        return path

    def screen(count: int) -> list[object]:
        lines = list(read_lines(data / "yields/shields_direct_arylation.csv"))
        (path := work / f"screen-{count}.csv").write_text(
            "".join([lines[0], *np.random.default_rng(0).choice(lines[1:], count)])
        )
        return [path]

    shards, out, patents = work / "shards-3000-a", work / "out-@", "yields/uspto_yields_subgram.tsv.gz"
    target, csv = ["--target", "yield"], ["--out", work / "@.csv"]
    return {
        "spectrum": ([3000, 60_000, 600_000], lambda n: ["spectrum", trace(n)]),
        "simulate": ([1, 30, 300], lambda n: ["simulate", *molecules(n)]),
        "identify": ([3000, 60_000, 600_000], lambda n: ["identify", *_ASPIRIN, "--nmr", trace(n)]),
        "identify --report": (
            [60_000],
            lambda n: ["identify", *_ASPIRIN, "--nmr", trace(n), "--report", work / "@.html"],
        ),
        "identify --text": (
            [1],
            lambda n: ["identify", *_ASPIRIN, "--text", _PARAGRAPH],
        ),
        "identify, crude": ([1], lambda n: ["identify", *_WITTIG, "--nmr", data / "spectra/raw/crude/wittig.csv"]),
        "shard": (
            [30, 300, 3000],
            lambda n: [
                "shard",
                rows("reactions/schneider50k.txt.gz", n),
                "--workers",
                1,
                "--out",
                work / f"shards-{n}-@",
            ],
        ),
        "train": (
            [1, 3, 30],
            lambda n: [
                "train",
                shards,
                "--preset",
                "small",
                "--steps",
                n,
                "--batch",
                16,
                "--set",
                "validation_samples=16",
                "--out",
                f"{out}-train{n}",
            ],
        ),
        "export": ([30], lambda n: ["export", work / f"out-a-train{n}/checkpoints", "--out", work / "exported-@"]),
        "score": ([3, 30, 300], lambda n: ["score", shards, "--limit", n, *csv]),
        "score --verify": ([1, 10], lambda n: ["score", solved(n), "--verify", "--processes", 1, *csv]),
        "calibrate": ([12], lambda n: ["calibrate", solved(n), "--processes", 1, "--out", work / "lab-@.json"]),
        "study": ([2, 10, 100], lambda n: ["study", "errors", shards, "--limit", n, "--out", f"{out}-study{n}"]),
        "report": ([100], lambda n: ["report", work / f"out-a-study{n}"]),
        "yields fit": (
            [30, 200, 2000],
            lambda n: ["yields", "fit", *screen(n), *target, "--out", work / f"model-{n}-@"],
        ),
        "yields predict": (
            [10, 2000, 20_000],
            lambda n: ["yields", "predict", *screen(n), "--model", work / "model-200-a", *csv],
        ),
        "yields suggest": ([30, 300], lambda n: ["yields", "suggest", *screen(n), *target, *csv]),
        "yields suggest --report": (
            [30],
            lambda n: ["yields", "suggest", *screen(n), *target, *csv, "--report", work / "@.html"],
        ),
        "yields suggest, no data": ([4, 8, 20], lambda n: ["yields", "suggest", untried(n), *target, *csv]),
        "yields atlas": (
            [100, 1000, 10_000],
            lambda n: ["yields", "atlas", rows(patents, n), "--out", work / "@.html"],
        ),
    }


def _timed(words: list[object]) -> dict[str, float]:
    started = time.time()
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen([sys.executable, "-c", _TWICE, *map(str, words)], stdout=subprocess.PIPE, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        if status or not process.stdout:
            log.seek(0)
            sys.exit(f"dmmt {words[0]} failed: {log.read().decode()[-1000:]}")
    first, second = json.loads(process.stdout.read())
    return {
        "command_seconds": first - started,
        "call_seconds": second - first,
        "peak_megabytes": usage.ru_maxrss / 1024,
    }


def main(data: Path, only: Annotated[list[str] | None, typer.Option()] = None) -> None:
    with tempfile.TemporaryDirectory() as work:
        commands = {name: words for name, words in _commands(data, Path(work)).items() if not only or name in only}
        report({name: {size: _timed(words(size)) for size in sizes} for name, (sizes, words) in commands.items()})


if __name__ == "__main__":
    typer.run(main)
