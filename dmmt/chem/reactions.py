"""Reactions, and the files that hold them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from dmmt.chem.molecules import Molecule, canonical
from dmmt.files.errors import Row, UserError
from dmmt.files.text import read_lines

_ARROW = re.compile(r"(?<!-)>")  # "->" is a dative bond
_BINARY = re.compile(r"[\x00-\x08].*[\x00-\x08]")
_PROBED_LINES = 5
_CELL_BREAK = re.compile(r'[\t,;"]')
_SPACED_MARK = re.compile(r"(?<! ) +(?=[.>])|(?<=[.>]) +")


@dataclass(frozen=True)
class Reaction:
    reactants: list[Molecule]
    reagents: list[Molecule]
    products: list[Molecule]

    def tidied(self) -> "Reaction":
        """With the reagents in order, and none that is also a reactant."""
        return Reaction(self.reactants, in_order(set(self.reagents) - set(self.reactants)), self.products)


def _continues(words: list[str]) -> bool:
    """Whether what follows a space looks like more of the reaction, and not like its name."""
    return bool(words) and (words[0] == "+" or (len(words[0]) <= 2 and not words[0].isdigit()) or words[0][0] == "[")


def read_reactions(path: Path) -> Iterator[Row[str]]:
    """The reaction SMILES on each line: alone, before a name, or as one cell of a table."""
    for number, line in enumerate(read_lines(path, errors="replace"), 1):
        if number <= _PROBED_LINES and _BINARY.search(line):
            raise UserError(f"{path} is not UTF-8 text with a reaction SMILES on each line")
        cells = [_SPACED_MARK.sub("", cell.strip()) for cell in _CELL_BREAK.split(line)]
        if not any(cells) or line.startswith("#"):
            continue
        words = (word for word, *rest in map(str.split, filter(None, cells)) if not _continues(rest))
        if reaction := next((word for word in words if len(_ARROW.findall(word)) == 2), None):
            yield Row(str(path), number, reaction)
        else:
            yield Row(str(path), number, error=f"no 'reactants>reagents>product' in '{line.strip()[:80]}'")


def in_order(molecules: Iterable[Molecule]) -> list[Molecule]:
    """Each once, largest first: a model sees the same input however the list was written."""
    return sorted(set(molecules), key=lambda molecule: (-molecule.heavy_atoms, molecule.smiles))


def joined(molecules: Iterable[Molecule]) -> str:
    return ".".join(molecule.smiles for molecule in molecules)


def molecules_of(side: str, stereo: bool = False) -> list[Molecule]:
    return in_order(canonical(smiles, stereo) for smiles in side.split(".") if smiles)


def parse_reaction(text: str, stereo: bool = False) -> Reaction:
    """`reactants`, `reactants>reagents` or `reactants>reagents>products`."""
    sides = _ARROW.split(_SPACED_MARK.sub("", text))
    if len(sides) > 3:
        raise UserError(f"'{text[:80]}' has more than two '>'", "not_a_reaction")
    reactants, reagents, products = (molecules_of(side, stereo) for side in sides + [""] * (3 - len(sides)))
    return Reaction(reactants, reagents, products).tidied()


def main_product(products: list[Molecule], precursors: list[Molecule]) -> Molecule:
    """The product without counter-ions, small by-products and whatever was there from the start."""
    made = [molecule for molecule in products if molecule not in precursors]
    if not made:
        raise UserError("no product differs from the reactants and reagents", "no_product")
    largest, *others = made
    rivals = [other for other in others if other.smiles not in _COUNTER_IONS and other.heavy_atoms > 2]
    if largest.smiles in _COUNTER_IONS and len(rivals) == 1:
        return rivals[0]
    if rivals:
        raise UserError(f"more than one product: {largest.smiles} and {rivals[0].smiles}", "several_products")
    return largest


_SALT_FORMERS = (
    "O=C(O)C(F)(F)F O=C([O-])C(F)(F)F CC(=O)O CC(=O)[O-] O=CO O=C[O-] CS(=O)(=O)O CS(=O)(=O)[O-] O=S(=O)(O)O"
    " O=S(=O)([O-])O O=S(=O)([O-])[O-] O=P(O)(O)O O=[N+]([O-])O O=[N+]([O-])[O-] O=S(=O)([O-])C(F)(F)F F[B-](F)(F)F"
    " F[P-](F)(F)(F)(F)F [O-][Cl+3]([O-])([O-])[O-] Cc1ccc(S(=O)(=O)O)cc1 Cc1ccc(S(=O)(=O)[O-])cc1 O=C(O)C(=O)O"
    " O=C(O)C=CC(=O)O O=C(O)C(O)C(O)C(=O)O COS(=O)(=O)[O-]"
)
_COUNTER_IONS = {canonical(smiles).smiles for smiles in _SALT_FORMERS.split()}
