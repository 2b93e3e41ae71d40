"""Plausible side products of a reaction, for training: a regioisomer, and what the leaving group becomes."""

from collections.abc import Sequence
from contextlib import suppress

from rdkit import Chem

from dmmt.chem.alignment import Origin
from dmmt.chem.molecules import canonical, parse
from dmmt.files.errors import UserError

_FEWEST_ATOMS = 4


def _regioisomers(product: str, origins: dict[int, Origin]) -> list[Chem.Mol]:
    """A bond between two reactants, moved to another atom of the same kind."""
    mol, isomers = parse(product), []
    for bond in mol.GetBonds():
        ends = sorted((bond.GetBeginAtom(), bond.GetEndAtom()), key=lambda atom: origins.get(atom.GetIdx(), (99, 0)))
        site, group = (origins.get(atom.GetIdx(), (-1, 0))[0] for atom in ends)
        if site == group or bond.IsInRing() or bond.GetBondType() != Chem.BondType.SINGLE:
            continue
        for atom in mol.GetAtoms():
            alike = (atom.GetSymbol(), atom.GetIsAromatic()) == (ends[0].GetSymbol(), ends[0].GetIsAromatic())
            if (
                alike
                and atom.GetTotalNumHs()
                and origins.get(atom.GetIdx(), (-2, 0))[0] == site
                and not mol.GetBondBetweenAtoms(atom.GetIdx(), ends[1].GetIdx())
            ):
                isomers.append(isomer := Chem.RWMol(mol))
                isomer.RemoveBond(ends[0].GetIdx(), ends[1].GetIdx())
                isomer.AddBond(atom.GetIdx(), ends[1].GetIdx(), Chem.BondType.SINGLE)
    return isomers


def side_products(product: str, reactants: Sequence[str], origins: dict[int, Origin]) -> list[str]:
    """Canonical, and at most one of each kind."""
    leftovers = []
    for index, smiles in enumerate(reactants):
        mol = parse(smiles)
        unused = [atom for atom in range(mol.GetNumAtoms()) if (index, atom) not in origins.values()]
        if _FEWEST_ATOMS <= len(unused) < mol.GetNumAtoms():
            leftovers += Chem.MolFragmentToSmiles(mol, unused).split(".")
    found = []
    for options in (map(Chem.MolToSmiles, _regioisomers(product, origins)), leftovers):
        for text in options:
            with suppress(UserError):
                smiles, heavy_atoms = canonical(text)
                if (
                    heavy_atoms >= _FEWEST_ATOMS
                    and smiles not in (product, *reactants)
                    and not set("[.") & set(smiles.replace("[nH]", ""))
                ):
                    found.append(smiles)
                    break
    return found
