"""Well-formed SMILES as a small machine, in tables that torch and the CUDA kernel both read."""

import re
from enum import IntEnum

from dmmt.files.errors import UserError
from dmmt.smiles.graph import BOND_ORDERS, atom_of
from dmmt.smiles.tokens import END, Vocabulary

MAX_RING_LABEL = 62  # open rings are the bits of one signed 64-bit word


class Role(IntEnum):
    """kernels/beam_step.cu numbers these the same way."""

    ATOM = 0
    BOND = 1
    OPEN = 2
    CLOSE = 3
    RING = 4
    DOT = 5
    END = 6
    NEVER = 7


class Mode(IntEnum):
    NEEDS_ATOM = 0
    AFTER_ATOM = 1  # or after one of its ring labels
    AFTER_BOND = 2  # straight after an atom, so that a ring label may still follow
    AFTER_OPEN = 3
    AFTER_CLOSE = 4


FORBIDDEN = -1
_ONWARD = {Role.ATOM: Mode.AFTER_ATOM, Role.OPEN: Mode.AFTER_OPEN, Role.CLOSE: Mode.AFTER_CLOSE}
_ONWARD |= {Role.DOT: Mode.NEEDS_ATOM, Role.END: Mode.NEEDS_ATOM}
_NEXT_MODE = {
    Mode.NEEDS_ATOM: {Role.ATOM: Mode.AFTER_ATOM},
    Mode.AFTER_ATOM: _ONWARD | {Role.BOND: Mode.AFTER_BOND, Role.RING: Mode.AFTER_ATOM},
    Mode.AFTER_BOND: {Role.ATOM: Mode.AFTER_ATOM, Role.RING: Mode.AFTER_ATOM},
    Mode.AFTER_OPEN: {Role.ATOM: Mode.AFTER_ATOM, Role.BOND: Mode.NEEDS_ATOM},
    Mode.AFTER_CLOSE: _ONWARD | {Role.BOND: Mode.NEEDS_ATOM},
}
TRANSITIONS = [[int(_NEXT_MODE[mode].get(role, FORBIDDEN)) for role in Role] for mode in Mode]


def ring_label(token: str) -> int | None:
    return int(token.lstrip("%")) if re.fullmatch(r"\d|%\d\d", token) else None


def role_of(token: str) -> Role:
    if atom_of(token):
        return Role.ATOM
    if (label := ring_label(token)) is not None:
        return Role.RING if label <= MAX_RING_LABEL else Role.NEVER
    return (
        Role.BOND if token in BOND_ORDERS else {"(": Role.OPEN, ")": Role.CLOSE, ".": Role.DOT}.get(token, Role.NEVER)
    )


def roles(vocabulary: Vocabulary) -> list[Role]:
    return [Role.END if index == END else role_of(token) for index, token in enumerate(vocabulary.tokens)]


def parse_formula(text: str) -> dict[str, int]:
    """Atoms by element, from a formula such as C9H8O4 or C₉H₈O₄. A charge is passed over."""
    plain = re.sub(r"\s|[+-]\d?$", "", text.translate(str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")))
    if not re.fullmatch(r"(?:[A-Z][a-z]?\d{0,3})+", plain):
        raise UserError(f"'{text[:40]}' is not a molecular formula such as C9H8O4", "formula")
    counts: dict[str, int] = {}
    for element, count in re.findall(r"([A-Z][a-z]?)(\d*)", plain):
        counts[element] = counts.get(element, 0) + int(count or 1)
    return {element: count for element, count in counts.items() if count}
