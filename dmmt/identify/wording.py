"""An answer as a table for the terminal."""

from dmmt.score.prediction import Prediction


def percent(probability: float | None) -> str:
    """The calibration cannot vouch for finer than this."""
    value = probability or 0
    return ">99%" if value > 0.99 else "<1%" if value < 0.01 else f"{value:.0%}"


def as_table(prediction: Prediction) -> str:
    lines = [f"== {prediction.id} =="] * bool(prediction.id) + [f"{'':>2}  chance  {'role':<17}  structure"]
    for rank, own in enumerate(prediction.candidates, 1):
        lines.append(f"{rank:>2}  {percent(own.probability):>6}  {own.role:<17}  {own.smiles}")
        leads = rank == 1 or own.smiles in prediction.mixture
        points = [f"+ {text}" for text in own.evidence_for * leads]
        lines += [
            f"{'':>31}{point}" for point in points + [f"- {text}" for text in own.evidence_against[: 9 if leads else 1]]
        ]
    lines.append(f"{'':>2}  {percent(prediction.none_probability):>6}  none of these")
    if prediction.mixture:
        parts = " and ".join(f"{share:.0%} {smiles}" for smiles, share in prediction.mixture.items())
        lines.append(f"A mixture, by moles: {parts}")
    return "\n".join(lines + prediction.notes)
