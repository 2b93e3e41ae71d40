"""The paper's studies that need only one model, on the built-in network, and its accuracy on simulated spectra.

python -m tools.builtin.studies DATA IR_FILES WORK [--plots docs/studies]

WORK is the corpus's folder, whose uspto_mit_test.txt has reactions that the network has never seen.
"""

from pathlib import Path

import typer

from dmmt.curate import shard
from dmmt.files.atomic import write_text
from dmmt.files.tables import read_table
from dmmt.files.text import read_lines
from dmmt.model.saved import BUILT_IN
from dmmt.report.studies import write_report
from dmmt.studies.catalogue import run_study
from tools.measure import report
from tools.run_studies import write_measured

_PAPER_INPUTS = "r,ms,ir,nmr"
_REACTIONS, _MEASURED_REACTIONS = 1500, 200
_STUDIES = ("decisiveness", "zeroing", "missing", "contradiction", "errors", "noise", "reagent", "multi")


def _write_reactions_with_spectra(data: Path, measured: Path, out: Path) -> None:
    """One for each product that has both spectra."""
    products = {(row.value or {})["smiles"] for row in read_table(measured, ["smiles"])}
    files = [data / "reactions" / name for name in ("uspto_mit.txt.gz", "schneider50k.txt.gz", "uspto_more.txt.gz")]
    lines = (line.strip() for path in files for line in read_lines(path))
    by_product = {product: line for line in lines if (product := line.rpartition(">")[2]) in products}
    write_text(out, "\n".join(by_product.values()))


def main(
    data: Path, ir_files: Path, work: Path, plots: Path | None = None, model: Path = BUILT_IN, limit: int = 400
) -> None:
    out, shards, with_measured = work / "studies", work / "mit_shards", work / "measured_shards"
    shard(work / "uspto_mit_test.txt", shards, standard_forms=True, limit=_REACTIONS, max_nulls_per_target=1)
    write_measured(data, ir_files, measured := work / "measured.csv")
    _write_reactions_with_spectra(data, measured, work / "measured.txt")
    shard(work / "measured.txt", with_measured, standard_forms=True, nulls=False, precursor_spectra=False)
    results = [run_study(name, shards, out, [model], limit, inputs=_PAPER_INPUTS) for name in _STUDIES]
    results.append(run_study("real", with_measured, out, [model], _MEASURED_REACTIONS, measured, "r,ms,ir"))
    write_report(out, plots)
    by_name = {result.name: result for result in results}
    for inputs in (_PAPER_INPUTS, f"{_PAPER_INPUTS},c13"):
        by_name[inputs] = run_study("inputs", shards, work / "accuracy", [model], inputs=inputs)
    report(
        {
            name: {f"{found.condition}: {found.measure} of {found.rows}": found.value for found in result.findings}
            for name, result in by_name.items()
        }
    )


if __name__ == "__main__":
    typer.run(main)
