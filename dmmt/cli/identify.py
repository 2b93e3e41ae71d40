from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from dmmt.cli.common import Json, Models, SimulatorFolder, show


def _plain(prediction: Any) -> dict[str, Any]:
    keys = ("smiles", "probability", "role", "evidence_for", "evidence_against")
    candidates = [{key: asdict(own)[key] for key in keys} for own in prediction.candidates]
    mixture = [{"smiles": smiles, "share": share} for smiles, share in prediction.mixture.items()]
    verdict = {"none_probability": prediction.none_probability, "mixture": mixture, "notes": prediction.notes}
    return {"title": prediction.id, "candidates": candidates, **verdict}


def identify(
    reactants: Annotated[str, Option(metavar="SMILES", help="Joined by dots.")],
    reagents: Annotated[str, Option(metavar="SMILES", help="Reagents, catalysts and solvents.")] = "",
    ir: Annotated[str, Option(metavar="FILE_OR_TEXT", help="An IR spectrum.")] = "",
    nmr: Annotated[str, Option(metavar="FILE_OR_TEXT", help="A 1H spectrum, FID, Bruker folder or typed list.")] = "",
    ms: Annotated[str, Option(metavar="FILE_OR_TEXT", help="A mass spectrum, a run, or '346 [M+H]+'.")] = "",
    rt: Annotated[float | None, Option(metavar="MINUTES", help="The run's peak.  [default: each peak]")] = None,
    solvent: Annotated[str, Option(help="Of the NMR.  [default: what the file says, or shows]")] = "",
    candidate: Annotated[list[str] | None, Option(metavar="SMILES", help="What you expect; repeatable.")] = None,
    formula: Annotated[str, Option(help="Allow only this molecular formula.")] = "",
    report: Annotated[Path | None, Option(help="Write a self-contained HTML page.")] = None,
    top: Annotated[int, Option(min=1, max=32, help="Candidates shown, besides yours and the reactants.")] = 5,
    model: Models = None,
    simulators: SimulatorFolder = None,
    as_json: Json = False,
) -> None:
    """Say what a reaction made, from its reactants and whichever spectra there are."""
    from dmmt.identify import request
    from dmmt.identify.wording import as_table

    answers = request.identify(
        reactants,
        reagents,
        ir=ir,
        nmr=nmr,
        ms=ms,
        rt=rt,
        solvent=solvent,
        candidates=candidate or (),
        formula=formula,
        top=top,
        models=model or (),
        simulators=simulators,
    )
    if report:
        from dmmt.report.identification import write_identification

        write_identification(answers, report)
    plain = [_plain(answer.prediction) for answer in answers]
    result = plain[0] | ({"peaks": plain} if len(plain) > 1 else {})
    show(result, as_json, "\n\n".join(as_table(answer.prediction) for answer in answers))
