from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from dmmt.cli.common import Json, SimulatorFolder, show
from dmmt.cli.garbage import seldom_collecting
from dmmt.files.errors import UserError


@seldom_collecting()
def simulate(
    smiles: Annotated[list[str], Argument(help="Molecules.")],
    phase: Annotated[str, Option(help="Of the IR spectrum: gas or condensed.")] = "gas",
    solvent: Annotated[str, Option(help="Of the NMR spectra, such as DMSO-d6.")] = "CDCl3",
    simulators: SimulatorFolder = None,
    as_json: Json = False,
) -> None:
    """Simulate the IR, 1H NMR, 13C NMR and mass spectra of molecules."""
    from dmmt.simulate import simulators as library

    outcomes = library.simulate_each(smiles, phase, simulators, solvent)
    molecules: list[dict[str, Any]] = []
    lines = []
    for text, outcome in zip(smiles, outcomes, strict=True):
        if isinstance(outcome, UserError):
            molecules.append({"smiles": text, "error": str(outcome)})
            lines.append(f"{text} (not simulated): {outcome}")
        else:
            molecules.append({"smiles": text} | {kind: one.points_as_lists() for kind, one in outcome.items()})
            lines += [f"{text} (simulated)", *(f"  {one.in_words()}" for one in outcome.values())]
    if all(isinstance(outcome, UserError) for outcome in outcomes):
        raise UserError("; ".join(map(str, outcomes)))
    show({"molecules": molecules}, as_json, "\n".join(lines))


def fit_simulators(
    library: Annotated[Path, Argument(help="A folder of measured spectra, as JSON lines.")],
    out: Annotated[Path, Option(help="The folder for the weights.")],
    ir_files: Annotated[Path | None, Option(help="What the IR paths are relative to.  [default: LIBRARY]")] = None,
    kind: Annotated[list[str] | None, Option(help="ir, nmr, c13 or ms; repeatable.  [default: all there are]")] = None,
    epochs: Annotated[int | None, Option(min=1, help="[default: what suits each kind]")] = None,
    as_json: Json = False,
) -> None:
    """Fit the spectrum simulators to a library, and report their accuracy on unseen molecules."""
    from dmmt.simulate import fitting

    result = fitting.fit_simulators(library, out, ir_files, kind or (), epochs)
    lines = [
        f"{name}: {facts['spectra']['train']:,} spectra; unseen, measured: {facts['test']}"
        for name, facts in result.items()
    ]
    show(result, as_json, "\n".join(lines))
