"""Made-up reactions that follow no known chemistry, so that the network learns to trust spectra over templates.

Each takes a real molecule for its product and works backwards by one or two arbitrary steps.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from rdkit import Chem
from rdkit.Chem import rdChemReactions

_ON_CARBON = (
    "[H] [H] [H] [H] [H] [H] Br Br Br Cl Cl I I O O N OC B(O)O B1OC(C)(C)C(C)(C)O1 C(=O)O C(=O)O C=O"
    " [Si](C)(C)C OS(=O)(=O)C(F)(F)F OC(C)=O S(=O)(=O)c1ccccc1 F C#N SC C(=O)ON1C(=O)c2ccccc2C1=O"
).split()
_ON_OTHERS = ("[H] [H] [H] [H] [H] [H] [H] [H] [H] Cl C C(C)=O [Si](C)(C)C C(=O)OC(C)(C)C Cc1ccccc1").split()
_ON_DOUBLE_BONDS = ("O", "O", "O", "C", "[N+]=[N-]", "P(c1ccccc1)(c1ccccc1)c1ccccc1", "S", "NO")
_BACKWARDS = (
    "[CX4;!H0:1]-[CX4;!H0:2]>>[C:1]=[C:2]",
    "[CX4;!H0:1]-[O,N;!H0;+0:2]>>[C:1]=[*:2]",
    "[C:1]=[C,N,O;+0:2]>>[C:1]-[*:2]",
    "[CX3;!H0:1]=!@[CX3;!H0:2]>>[C:1]#[C:2]",
    "[CX4H2:1]>>[C:1]=O",
    "[C:1]=O>>[C:1]",
    "[S,P:1]=O>>[*:1]",
    "[CH1:1]=[O:2]>>[C:1](=[O:2])O",
    "[CH2:1][OH:2]>>[C:1](=O)[O:2]C",
    "[C:1]=[C:2]>>[C:1]-[C:2]O",
    "[C:1]#[N:2]>>[C:1](=O)[N:2]",
    "[C:1]1[C:2][O,C:3]1>>[C:1]=[C:2]",
    "[C:1]1=[C:2][C:3][C:4][C:5][C:6]1>>[C:6]=[C:1][C:2]=[C:3].[C:4]=[C:5]",
    "[C:1]=;@[C:2]>>([C:1]=C.[C:2]=C)",
)
_SMALL_PART_ATOMS = 8  # a partner this small is often left out of a paper's scheme


@cache
def _reaction(smarts: str) -> rdChemReactions.ChemicalReaction:
    return rdChemReactions.ReactionFromSmarts(smarts)


def _attach(mol: Chem.RWMol, atom: int, group: str, order: Chem.BondType = Chem.BondType.SINGLE) -> None:
    if group != "[H]":
        first = mol.GetNumAtoms()
        mol.InsertMol(Chem.MolFromSmiles(group, sanitize=False))
        mol.AddBond(atom, first, order)


def _leave_open(mol: Chem.RWMol, index: int, chance: random.Random) -> None:
    """Where a single bond was: a leaving group, or a multiple bond that the partner added across."""
    atom = mol.GetAtomWithIdx(index)
    beside = [bond for bond in atom.GetBonds() if bond.GetOtherAtom(atom).GetTotalNumHs() and not atom.GetIsAromatic()]
    if beside and atom.GetSymbol() == "C" and chance.random() < 0.4:
        bond = max(beside, key=lambda bond: chance.random() + (bond.GetOtherAtom(atom).GetSymbol() != "C"))
        bond.SetBondType(Chem.BondType.DOUBLE if bond.GetBondType() == Chem.BondType.SINGLE else Chem.BondType.TRIPLE)
    else:
        _attach(mol, index, chance.choice(_ON_CARBON if atom.GetSymbol() == "C" else _ON_OTHERS))


def _break_a_bond(product: Chem.Mol, chance: random.Random) -> Chem.Mol:
    mol = Chem.RWMol(product)
    Chem.Kekulize(mol)
    bonds = list(mol.GetBonds())

    def likelihood(bond: Chem.Bond) -> float:
        ends = bond.GetBeginAtom(), bond.GetEndAtom()
        carbons = all(end.GetSymbol() == "C" for end in ends)
        ring = (0.01 if carbons else 0.2) if bond.GetIsAromatic() else 0.15 if bond.IsInRing() else 1
        return ring * sum(end.GetDegree() for end in ends) * (0.3 if bond.GetBondTypeAsDouble() > 1 else 1)

    (bond,) = chance.choices(bonds, list(map(likelihood, bonds)))
    ends, order = (bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()), bond.GetBondType()
    if bond.GetIsAromatic():
        Chem.Kekulize(mol, clearAromaticFlags=True)
    mol.RemoveBond(*ends)
    for end in ends:
        mol.GetAtomWithIdx(end).SetNoImplicit(False)
        if order == Chem.BondType.SINGLE:
            _leave_open(mol, end, chance)
        elif mol.GetAtomWithIdx(end).GetSymbol() == "C" and chance.random() < 0.65:
            _attach(mol, end, chance.choice(_ON_DOUBLE_BONDS), Chem.BondType.DOUBLE)
    return mol


def _add_a_group(product: Chem.Mol, chance: random.Random) -> Chem.Mol:
    mol = Chem.RWMol(product)
    bearers = [atom for atom in mol.GetAtoms() if atom.GetTotalNumHs()]
    atom = max(bearers, key=lambda atom: chance.random() + 0.5 * (atom.GetSymbol() != "C"))
    atom.SetNumExplicitHs(0)
    _attach(mol, atom.GetIdx(), chance.choice(_ON_CARBON if atom.GetSymbol() == "C" else _ON_OTHERS[9:]))
    return mol


def _change_a_group(product: Chem.Mol, chance: random.Random) -> Chem.Mol:
    for smarts in chance.sample(_BACKWARDS, len(_BACKWARDS)):
        if outcomes := _reaction(smarts).RunReactants((product,), 20):
            return Chem.MolFromSmiles(".".join(map(Chem.MolToSmiles, chance.choice(outcomes))), sanitize=False)
    return product


_STEPS: dict[Callable[[Chem.Mol, random.Random], Chem.Mol], float] = {
    _break_a_bond: 0.76,
    _change_a_group: 0.18,
    _add_a_group: 0.06,
}


def _reactants(product: str, chance: random.Random) -> list[str]:
    mol = Chem.MolFromSmiles(product)
    for step in chance.choices(list(_STEPS), list(_STEPS.values()), k=chance.choice([1, 1, 1, 2])):
        mol = step(mol, chance)
        Chem.SanitizeMol(mol)
    largest, *others = sorted(Chem.GetMolFrags(mol, asMols=True), key=lambda part: -part.GetNumAtoms())
    kept = [part for part in others if part.GetNumAtoms() > _SMALL_PART_ATOMS or chance.random() < 0.6]
    return [Chem.MolToSmiles(part) for part in (largest, *kept)]


def imagined_reactions(products: Sequence[str], count: int) -> Iterator[str]:
    chance = random.Random(0)
    while count:
        product = chance.choice(products)
        try:
            reactants = _reactants(product, chance)
        except (ValueError, RuntimeError, IndexError):
            continue  # an arbitrary step often breaks a valence
        has_radicals = any(odd in smiles for smiles in reactants for odd in ("[C]", "[CH", "[N]"))
        if product not in reactants and not has_radicals and sum(map(len, reactants)) > len(product) / 2:
            count -= 1
            yield f"{'.'.join(reactants)}>>{product}"
