"""Top-n accuracy, overall and by group."""

from collections import Counter
from typing import Any

from dmmt.score.prediction import Prediction
from dmmt.score.queries import Query

GROUPS = ("real", "null", "seen", "unseen")


def tally(query: Query, prediction: Prediction, seen: bool | None) -> Counter[str]:
    """One row's counts, which add up over rows. A failed row is wrong; a good row with no target is not judged."""
    sample, counts = query.sample, Counter(rows=1, failed=int(bool(prediction.error)))
    if not sample.target:
        counts["unreadable"] = int(bool(query.error) and not sample.reactants)
        return counts
    ranked = [candidate.smiles for candidate in prediction.candidates]
    groups = ["all", "null" if sample.is_null else "real"]
    groups += [] if seen is None else ["seen" if seen else "unseen"]
    for group in groups:
        counts[f"{group} rows"] += 1
        counts[f"{group} top1"] += sample.target in ranked[:1]
        counts[f"{group} top5"] += sample.target in ranked[:5]
    return counts


def accuracies(counts: Counter[str]) -> dict[str, Any]:
    if counts["all rows"]:  # where other rows have targets, a row too broken to show its own is wrong too
        counts = counts + Counter({"all rows": counts["unreadable"]})

    def shares(group: str) -> dict[str, float | None]:
        rows = counts[f"{group} rows"]
        return {top: counts[f"{group} {top}"] / rows if rows else None for top in ("top1", "top5")}

    by_group = {group: {"rows": counts[f"{group} rows"], **shares(group)} for group in GROUPS}
    return {"rows": counts["rows"], "failed": counts["failed"], **shares("all"), **by_group}
