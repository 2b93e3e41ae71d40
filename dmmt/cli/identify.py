from collections.abc import Callable
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from dmmt.cli.common import Json, Models, SimulatorFolder, show
from dmmt.cli.garbage import seldom_collecting
from dmmt.spectra.table import TABLE, Technique


def _flag_of(technique: Technique) -> Parameter:
    option = Annotated[str, Option(metavar="FILE_OR_TEXT", help=technique.flag_help)]
    return Parameter(technique.kind, Parameter.POSITIONAL_OR_KEYWORD, default="", annotation=option)


def _with_spectrum_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Typer reads options from a signature. In place of `**spectra`, it is shown a flag for each technique."""
    reactants, reagents, *others, _ = signature(command).parameters.values()
    flags = [_flag_of(technique) for technique in TABLE if technique.flag_help]
    shown = signature(command).replace(parameters=[reactants, reagents, *flags, *others])
    command.__signature__ = shown  # type: ignore[attr-defined]
    return command


@_with_spectrum_flags
@seldom_collecting()
def identify(
    reactants: Annotated[str, Option(metavar="MOLECULES", help="SMILES, names, or MOL, SDF or CDXML files.")] = "",
    reagents: Annotated[str, Option(metavar="MOLECULES", help="With the solvents: 'HATU, DIPEA, DMF'.")] = "",
    text: Annotated[str, Option(metavar="FILE_OR_TEXT", help="An experimental paragraph, with its spectra.")] = "",
    rt: Annotated[float | None, Option(metavar="MINUTES", help="The run's peak.  [default: each peak]")] = None,
    solvent: Annotated[str, Option(help="Of the NMR.  [default: what the file says, or shows]")] = "",
    internal_standard: Annotated[str, Option(help="For NMR yields, with its amount: 'CH2Br2 (1 equiv)'.")] = "",
    candidate: Annotated[list[str] | None, Option(metavar="MOLECULE", help="What you expect; repeatable.")] = None,
    formula: Annotated[str, Option(help="Allow only this molecular formula.")] = "",
    report: Annotated[Path | None, Option(help="Write a self-contained HTML page.")] = None,
    top: Annotated[int, Option(min=1, max=32, help="Candidates shown, besides yours and the reactants.")] = 5,
    model: Models = None,
    simulators: SimulatorFolder = None,
    calibration: Annotated[Path | None, Option(help="Your own, from calibrate.  [default: the model's]")] = None,
    as_json: Json = False,
    **spectra: Any,
) -> None:
    """Say what a reaction made, from its reactants and whichever spectra there are."""
    from dmmt.identify import request

    answer = request.identify(
        reactants,
        reagents,
        text=text,
        rt=rt,
        solvent=solvent,
        internal_standard=internal_standard,
        candidates=candidate or (),
        formula=formula,
        top=top,
        illustrated=bool(report),
        models=model or (),
        simulators=simulators,
        calibration=calibration,
        **spectra,
    )
    if report:
        from dmmt.report.identification import write_identification
        from dmmt.spectra.readers import file_named

        paths = (file_named(source, Path())[0] for source in (text, *spectra.values()))
        write_identification(answer, report, files=sorted(path.absolute().name for path in paths if path))
    show(answer.to_dict(), as_json, str(answer))
