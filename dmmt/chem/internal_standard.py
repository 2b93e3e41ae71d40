"""An internal standard for NMR, as a chemist names it: with how much of it was added."""

import re
from pathlib import Path
from typing import NamedTuple

from dmmt.chem.names import read_substances
from dmmt.chem.standard import standard_form
from dmmt.files.errors import UserError
from dmmt.files.settings import require

_AMOUNT = re.compile(
    r"(?i)\(?\s*(?<![\w.,/-])(?P<number>\d*[.,]?\d+)(?:/(?P<divisor>[1-9]\d*))?"
    r"\s*(?P<unit>mol\s?%|eq(?:uiv(?:alent)?)?s?\b\.?)(?:\s+of\b)?\s*\)?"
)
_EXAMPLE = "as in 'CH2Br2 (1 equiv)' or 'trimethoxybenzene, 33 mol%'"


class InternalStandard(NamedTuple):
    smiles: str
    equivalents: float  # moles of it for each mole of the limiting reactant


def read_internal_standard(text: str, folder: Path | None = Path()) -> InternalStandard:
    """A yield is in proportion to the amount, so none is assumed."""
    amounts = list(_AMOUNT.finditer(text))
    if len(amounts) != 1:
        raise UserError(f"give the internal standard once, with its amount against the limiting reactant, {_EXAMPLE}")
    (amount,) = amounts
    equivalents = float(amount["number"].replace(",", ".")) / int(amount["divisor"] or 1)
    if "%" in amount["unit"]:
        equivalents /= 100
    require(equivalents > 0, "the amount of the internal standard must be above 0")
    substances = read_substances(_AMOUNT.sub(" ", text).strip(" ,:;"), folder).substances
    require(len(substances) == 1, f"name one internal standard, {_EXAMPLE}")
    return InternalStandard(standard_form(substances[0]).smiles, equivalents)
