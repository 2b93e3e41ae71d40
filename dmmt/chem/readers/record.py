"""A reaction as a file gives it."""

from typing import NamedTuple


class Record(NamedTuple):
    smiles: str  # reactants>reagents>products
    percent_yield: float | None = None
    celsius: float | None = None
