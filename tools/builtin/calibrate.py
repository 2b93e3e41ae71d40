"""Fit the built-in calibration, on the calibration cases alone."""

from collections import defaultdict
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path
from typing import Any

from dmmt.identify.calibration import BUILT_IN_CALIBRATION
from dmmt.identify.fitting import Outcome, cross_validated, fit_calibration, summary
from dmmt.identify.identifier import Identifier
from dmmt.identify.solved import SolvedCase, solve
from tools.builtin import cases
from tools.builtin.cases import Case
from tools.builtin.runs import results_of

_UNREACTED, _OTHER_INPUTS, _UNAIDED, _LONE, _MIXED, _INTEGRATED = 120, 30, 36, 60, 90, 60  # records used for each
_ISOMER_ONE_IN = 5  # of the patents' structures to check. Users are mostly right: in all, about five times in eight


def calibration_cases(data: Path, ir_files: Path) -> list[Case]:
    """Each molecule comes with only some of its sets of inputs, as a second set adds less than another molecule."""
    typed = [record for record in cases.typed_records(data, "calibration") if not record.with_carbons.error]
    journals = [record for record in typed if record.is_from_journal]
    patents = [record for record in typed if not record.is_from_journal]
    chosen = [
        case
        for turn, record in enumerate(journals)
        for at, case in enumerate(cases.journal_cases(record))
        if at != turn % 3
    ]
    chosen += [options[turn % len(options)] for turn, options in enumerate(map(cases.patent_cases, patents))]
    for turn, record in enumerate(typed[:_UNREACTED]):
        case = cases.unreacted_case(record, typed[-1 - turn])
        if record.ion and turn % 2:
            case = Case("unreacted: ion", cases.with_spectra(case.query, record.ion))
        chosen.append(case)
    chosen += [
        case
        for record in journals[:_OTHER_INPUTS] + patents[: 2 * _OTHER_INPUTS]
        for case in cases.other_input_cases(record)
    ]
    chosen += [case for record in journals[-_UNAIDED:] for case in cases.unaided_cases(record)]
    for turn, record in enumerate(patents[-2 * _UNAIDED :]):
        chosen += islice(cases.unaided_cases(record), 1 if turn % _ISOMER_ONE_IN else 2)
    libraries = cases.ir_ms_cases(data, ir_files, "calibration")
    chosen += libraries + [lone for case in libraries[::-1][:_LONE] for lone in cases.lone_spectrum_cases(case)]
    mixed = list(cases.mixture_cases(data, typed, "calibration"))[:_MIXED]
    chosen += [case if turn // 2 % 3 else cases.with_target_given(case) for turn, case in enumerate(mixed)]
    return chosen + cases.pure_like_mixtures(typed[-_INTEGRATED:])


def _solved(identifier: Identifier, case: Case) -> dict[str, Any]:
    return asdict(solve(identifier, case.query, case.second))


def fit_built_in(data: Path, ir_files: Path, work: Path, share: float, processes: int) -> dict[str, Any]:
    """Returns the cross-validated accuracy of each group of pure samples."""
    results = results_of(_solved, calibration_cases(data, ir_files), work, share, processes)
    solved = [(case.group, SolvedCase.from_dict(result)) for case, result in results if "error" not in result]
    fitted = fit_calibration([case for _, case in solved])
    replace(fitted, fitted_for=Identifier().checksums).save(BUILT_IN_CALIBRATION)
    pure = [(group, case) for group, case in solved if case.entries]
    outcomes: dict[str, list[Outcome]] = defaultdict(list)
    for (group, _), outcome in zip(pure, cross_validated([case for _, case in pure]), strict=True):
        outcomes[group].append(outcome)
        outcomes["all"].append(outcome)
    return {group: {"cases": len(some), **summary(some)} for group, some in sorted(outcomes.items())}
