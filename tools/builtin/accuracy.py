"""The built-in model's accuracy on the test cases, with the network alone beside it."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dmmt.chem.molecules import molecule_key
from dmmt.chem.standard import standard_form
from dmmt.identify.answer import Answer
from dmmt.identify.fitting import SURE
from dmmt.identify.identifier import Identifier
from dmmt.identify.search import Shortlist
from dmmt.identify.solved import identity
from dmmt.smiles.graph import graph_of
from tools.builtin import cases
from tools.builtin.cases import Case
from tools.builtin.runs import results_of

_UNREACTED, _UNAIDED, _MIXED, _INTEGRATED = 50, 40, 60, 80  # records used for each
_SHARE_TOLERANCE = 0.1
_MISSED = dict.fromkeys(("top-1", "top-5", "proposed", "network top-1", "sure"), False)


def held_out_cases(data: Path, ir_files: Path) -> list[Case]:
    typed = cases.typed_records(data, "test")
    readable = [record for record in typed if not record.with_carbons.error]
    chosen = [
        case
        for record in typed
        for case in (cases.journal_cases if record.is_from_journal else cases.patent_cases)(record)
    ]
    chosen += cases.ir_ms_cases(data, ir_files, "test")
    chosen += map(cases.unreacted_case, readable[:_UNREACTED], readable[::-1])
    chosen += [
        case for record in [r for r in readable if r.is_from_journal][:_UNAIDED] for case in cases.unaided_cases(record)
    ]
    mixed = [case for case in cases.mixture_cases(data, readable, "test") if "traces" in case.group][:_MIXED]
    chosen += [*mixed, *map(cases.with_target_given, mixed)]
    return chosen + cases.pure_like_mixtures(readable[-_INTEGRATED:])


def _of_mixture(answer: Answer, case: Case) -> dict[str, Any]:
    shares, second = {identity(part.smiles): part.share for part in answer.mixture}, identity(case.second)
    are_named = shares.keys() == {identity(case.query.sample.target), second}
    is_close = are_named and abs(shares[second] - case.second_share) <= _SHARE_TOLERANCE
    return {"both named": are_named, "both named, shares within 10 points": is_close}


def _of_pure_sample(answer: Answer, shortlist: Shortlist, case: Case) -> dict[str, Any]:
    right, listed = identity(case.query.sample.target), [identity(ranked.smiles) for ranked in answer.candidates]
    proposals = list(shortlist.pool.proposals.values())
    beams = [proposal for proposal in proposals if "network" in proposal.origins]
    best_beam = max(beams, key=lambda proposal: proposal.log_probability or 0, default=None)
    mass = graph_of(standard_form(case.query.sample.target).smiles).mass
    found = [p for p in proposals if p.structure.graph.mass == mass and molecule_key(p.smiles) == right]
    figures: dict[str, Any] = {
        "top-1": right in listed[:1],
        "top-5": right in listed[:5],
        "proposed": bool(found),
        "network top-1": bool(best_beam) and best_beam in found,
        "sure": bool(listed) and answer.candidates[0].probability >= SURE,
        "taken for a mixture": bool(answer.mixture),
    }
    if figures["sure"]:
        figures["right when sure"] = figures["top-1"]
    if found:
        figures["first proposed by"] = found[0].origins[0]
    for ranked in answer.candidates:
        if ranked.role == "candidate":
            figures |= {"candidate at 50%": ranked.probability >= 0.5, "candidate at 90%": ranked.probability >= SURE}
    return figures


def _measured(identifier: Identifier, case: Case) -> dict[str, Any]:
    started = time.process_time()
    shortlist = identifier.shortlist(case.query)
    answer = identifier.weigh(case.query, shortlist)
    seconds = time.process_time() - started
    return {"seconds": seconds} | (
        _of_mixture(answer, case) if case.second else _of_pure_sample(answer, shortlist, case)
    )


def _summary(results: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """A case that cannot be read is a miss."""
    values = defaultdict(list)
    for result in results:
        for name, value in (_MISSED if "error" in result else result).items():
            values[name].append(value)
    seconds, origins = values.pop("seconds", [0]), Counter(values.pop("first proposed by", []))
    return {
        "cases": len(results),
        "unreadable": sum("error" in result for result in results),
        **{name: round(float(np.mean(flags)), 3) for name, flags in values.items()},
        "first proposed by": {name: round(count / len(results), 3) for name, count in origins.most_common()},
        "median seconds": round(float(np.median(seconds)), 2),
        "mean seconds": round(float(np.mean(seconds)), 2),
    }


def measure(chosen: Sequence[Case], work: Path, share: float, processes: int) -> dict[str, Any]:
    groups = defaultdict(list)
    for case, result in results_of(_measured, chosen, work, share, processes):
        groups[case.group].append(result)
        if not (case.second or case.query.candidates):
            groups["all pure samples with reactants"].append(result)
    return {group: _summary(results) for group, results in sorted(groups.items())}
