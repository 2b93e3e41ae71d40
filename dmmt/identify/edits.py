"""Small changes within one molecule, and the groups that an unlisted reagent may have brought."""

from contextlib import suppress
from functools import cache

from rdkit import Chem
from rdkit.Chem import rdChemReactions

from dmmt.chem.molecules import parse

_LEAVING = "Cl,Br,I,$([OH]),$(O[CH3]),$(O[CH2][CH3]),$(OS(=O)=O)"
_CHANGES = (
    "[C:1]=[C,N,O;+0:2]>>[C:1]-[*:2]",
    "[C:1]#[C,N:2]>>[C:1]=[*:2]",
    "[C:1]#[C,N:2]>>[C:1]-[*:2]",
    "[CX4;!H0:1]-[O,N;!H0;+0:2]>>[C:1]=[*:2]",
    "[CX4;!H0:1]-[CX4;!H0;$(C[a,$(C=*)]):2]>>[C:1]=[C:2]",
    "[CX4;!H0:1]-[CX4:2]-[Cl,Br,I,OH,$(OS(=O)=O)]>>[C:1]=[C:2]",
    "[CX4;!H0:1]-[C:2]=[O:3]>>[C:1]=[C:2]-[O:3]",
    "[CX4;!H0:1]-[C:2]=[C:3]>>[C:1]=[C:2]-[C:3]",
    "[C;!H0:1]=[C:2]-[Cl,Br,I]>>[C:1]#[C:2]",
    "[SX2,$([SX3]=O),PX3:1]>>[*:1]=O",
    "[SX2:1]>>O=[S:1]=O",
    "[nX2:1]>>[n+:1][O-]",
    "[S,P:1]=O>>[*:1]",
    "[#6:1][N+](=O)[O-]>>[#6:1]N",
    "[#6:1]N=[N+]=[N-]>>[#6:1]N",
    "[O,N,S:1]C(=O)O[CX4]>>[*:1]",
    "[O:1][Si]>>[O:1]",
    "[C:1]=[C:2]>>[C:1]1-[C:2]O1",
    "[C:1]=[C:2]>>[C:1]1-[C:2]C1",
    "[C:1]=[C:2]>>O[C:1]-[C:2]O",
    "[CX4:1]-;@[O,N;r3,r4:2]>>(O[C:1].[*:2])",
    "[O:3]=[C:1]-;@[O,N:2]>>([O:3]=[C:1]O.[*:2])",
    "[C:1]1OCCO1>>[C:1]=O",
    "[C:1](O[CH3,$([CH2][CH3])])O[CH3,$([CH2][CH3])]>>[C:1]=O",
    "[C:1]=[O:2]>>[C:1]1[O:2]CCO1",
    "[c:1]([OH:2]):[nX2:3]>>[c:1](=[O:2]):[nH:3]",
    "[c:1](=O):[nH:2]>>[c:1](Cl):[nH0:2]",
    "[C:1]#[N:2]>>[c:1]1[n:2]nn[nH]1",
    "[NH2:1][c:2]:[c:3][NH:4][C:5]=O>>[nH0:1]1:[c:2]:[c:3]:[nH:4]:[c:5]1",
    "[OH,SH:1][c:2]:[c:3][NH:4][C:5]=O>>[*:1]1[c:2]:[c:3][N:4]=[C:5]1",
    *(
        f"[O,N,S,$(CC=O);!H0;+0:1]~{''.join(f'[*:{n}]~' for n in range(3, size + 1))}[#6:2]-!@[{_LEAVING}]"
        f">>[*:1]1~{''.join(f'[*:{n}]~' for n in range(3, size + 1))}[#6:2]-1"
        for size in (3, 5, 6, 7)
    ),
)
# Each on a methyl group, which is cut off again.
COMMON_GROUPS = [
    f"C{group}"
    for group in (
        "C CC CCC CCCC C(C)C C(C)(C)C CC=C CC#C C=C C#C C#C[Si](C)(C)C Cc1ccccc1 Cc1ccc(OC)cc1 c1ccccc1"
        " c1ccc(C)cc1 c1ccc(OC)cc1 C1CC1 C1CCCCC1 F Cl Br I O OC OCC OC(C)C OC(C)(C)C OCc1ccccc1 Oc1ccccc1 OC(C)=O"
        " COC CO CCO N NC N(C)C N(CC)CC NC(C)=O Nc1ccccc1 NCc1ccccc1 N1CCOCC1 N1CCCCC1 N1CCCC1 NN NO N(C)OC"
        " N=[N+]=[N-] [N+](=O)[O-] N1C(=O)c2ccccc2C1=O NC(=O)OC(C)(C)C N=C=O N=C=S C#N C=O C(C)=O C(=O)O C(=O)OC"
        " C(=O)OCC C(=O)OC(C)(C)C C(=O)OCc1ccccc1 C(N)=O C(=O)N(C)C C(=O)c1ccccc1 C(=O)C(C)(C)C C(=O)C(F)(F)F"
        " C(=O)C=C CC(=O)OC CC(=O)OCC C(F)(F)F C(F)F CC(F)(F)F C(F)(F)C(=O)OCC OC(F)(F)F SC(F)(F)F S SC Sc1ccccc1"
        " SC#N SC(C)=O S(C)(=O)=O S(=O)(=O)c1ccc(C)cc1 S(=O)(=O)c1ccccc1 S(=O)(=O)C(F)(F)F S(N)(=O)=O S(=O)(=O)F"
        " S(=O)(=O)Cl [Se]c1ccccc1 [Si](C)(C)C [Si](CC)(CC)CC [Si](C)(C)C(C)(C)C [Si](C(C)C)(C(C)C)C(C)C"
        " [Si](C)(C)c1ccccc1 COCC[Si](C)(C)C C1CCCCO1 B(O)O B1OC(C)(C)C(C)(C)O1 P(=O)(OCC)OCC"
        " P(=O)(c1ccccc1)c1ccccc1 =O =S =C =NO =CC(=O)OCC =CC(=O)OC =C(F)F =[N+]=[N-] =CN(C)C =Cc1ccccc1"
    ).split()
]


@cache
def _reaction(smarts: str) -> rdChemReactions.ChemicalReaction:
    return rdChemReactions.ReactionFromSmarts(smarts)


def as_bromides(smiles: str) -> list[str]:
    """Stand-ins for the groups of an organometallic reagent, which cannot itself be simulated."""
    outcomes = _reaction("[#6:1]-[Li,Na,K,Mg,Zn,Cu,Sn,Al]>>[#6:1]Br").RunReactants((parse(smiles),), 4)
    return [Chem.MolToSmiles(product) for (product,) in outcomes]


def changed(mol: Chem.Mol) -> dict[str, int]:
    """Canonical SMILES one change away, each with its number of hydrogens."""
    results = {}
    for change in map(_reaction, _CHANGES):
        for (product,) in change.RunReactants((mol,), 8):
            with suppress(ValueError):  # an impossible valence
                Chem.SanitizeMol(product)
                results[Chem.MolToSmiles(product)] = product.GetNumAtoms(onlyExplicit=False) - product.GetNumAtoms()
    return results
