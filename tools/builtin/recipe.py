"""The recipe for the built-in `identify`, once its network and simulators are fitted. Long commands resume."""

from pathlib import Path

import typer

from dmmt.cluster.environment import usable_cores
from tools.builtin import accuracy
from tools.builtin.calibrate import fit_built_in
from tools.builtin.cases import typed_records
from tools.builtin.isomer_pairs import measure_pairs
from tools.builtin.splittings import fit_splittings
from tools.builtin.surroundings import count_surroundings
from tools.measure import report

app = typer.Typer(help=__doc__, add_completion=False, pretty_exceptions_enable=False)


@app.command()
def tables(data: Path) -> None:
    """Count how usual each atom's surroundings are, and how chemists type each multiplet."""
    report(count_surroundings(data) | fit_splittings(data))


@app.command()
def calibrate(data: Path, ir_files: Path, work: Path, share: float = 1, processes: int = usable_cores()) -> None:
    """Weigh the evidence, on the calibration cases. With the same WORK, it refits without searching again."""
    report(fit_built_in(data, ir_files, work, share, processes))


@app.command()
def measure(data: Path, ir_files: Path, work: Path, share: float = 1, processes: int = usable_cores()) -> None:
    """Accuracy and time on the test cases."""
    report(accuracy.measure(accuracy.held_out_cases(data, ir_files), work, share, processes))


@app.command()
def isomers(data: Path, calibration_cases: bool = False) -> None:
    """The true structure against a ring isomer, with no reactants, on the test cases."""
    report(measure_pairs(typed_records(data, "calibration" if calibration_cases else "test")))


if __name__ == "__main__":
    app()
