"""Run every study on real reactions at the scale of launch/two_cores.toml, and write the report.

python -m tools.run_studies DATA IR_FILES OUT [--plots docs/studies]
"""

import argparse
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from dmmt.chem.molecules import canonical
from dmmt.curate.recipe import Recipe
from dmmt.curate.sharding import shard
from dmmt.files.errors import UserError
from dmmt.files.tables import write_table
from dmmt.model.saved import describe_model
from dmmt.report.studies import write_report
from dmmt.studies.catalogue import run_study
from dmmt.sweep.definition import read_sweep
from dmmt.sweep.running import run_sweep
from tools.builtin.library import records

_SWEEP = Path(__file__).parents[1] / "launch/two_cores.toml"
_RECIPE = Recipe(max_heavy_atoms=20, max_nulls_per_target=1)
_LIMIT = 300


def write_measured(data: Path, ir_files: Path, out: Path) -> None:
    """A `--spectra` table of the molecules that have both a measured IR and a measured EI spectrum."""
    by_smiles: dict[str, dict[str, str]] = {}
    for record in records(data, "ei_ms") + records(data, "ir_index"):
        with suppress(UserError):
            cells = by_smiles.setdefault(canonical(record["smiles"]).smiles, {})
            if "path" in record:
                cells["ir"] = str((ir_files / record["path"]).resolve())
            else:
                cells["ms"] = " ".join(
                    f"{mz}:{height}" for mz, height in zip(record["mz"], record["intensity"], strict=True)
                )
    write_table(
        out,
        ["smiles", "ir", "ms"],
        ([s, cells["ir"], cells["ms"]] for s, cells in by_smiles.items() if len(cells) == 2),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "ir_files", "out", "--plots"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    out, sweep, runs = arguments.out, read_sweep(_SWEEP), arguments.out / "runs"
    files = [arguments.data / "reactions" / name for name in ("uspto_mit.txt.gz", "schneider50k.txt.gz")]
    shard(files, out / "shards", _RECIPE)
    run_sweep(sweep, out / "shards", runs, cluster="local")

    write_measured(arguments.data, arguments.ir_files, out / "measured.csv")
    run_study("real", out / "shards", runs, [runs / "variant=dropout"], _LIMIT, out / "measured.csv", "r,ms,ir")

    shard(files, out / "more_shards", replace(_RECIPE, reagent_targets=True, side_product_share=0.3))
    usual = runs / "variant=joint_minutes=3"
    as_long = {"steps": describe_model(usual)[1]["facts"]["step"], "minutes": None}
    more = replace(sweep, variants={"more-targets": as_long}, studies={})
    run_sweep(more, out / "more_shards", out / "more_runs", cluster="local")
    pair = [usual, out / "more_runs/variant=more-targets"]
    for name in ("reagent", "multi", "inputs"):
        run_study(name, out / "shards", runs / "targets", pair, _LIMIT)
    print(write_report(runs, arguments.plots)[0])


if __name__ == "__main__":
    main()
