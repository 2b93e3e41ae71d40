"""Textbook ways to make a molecule, for calibration molecules that have measured spectra and no recorded reaction."""

from collections.abc import Iterator
from random import Random

from rdkit import Chem
from rdkit.Chem import rdChemReactions

from dmmt.chem.molecules import parse

# Model-written. Each is a reaction SMARTS from the product back to its reactants, and then the reagents.
_BACKWARDS = {
    "ester hydrolysis": ("[C:1](=[O:2])[OH]>>[C:1](=[O:2])OCC", "[Na+].[OH-].O.CCO"),
    "nitrile hydrolysis": ("[#6:3][C:1](=O)[OH,NH2]>>[#6:3][C:1]#N", "O.O=S(=O)(O)O"),
    "esterification": ("[C:1](=[O:2])-!@[O:3][CX4:4]>>[C:1](=[O:2])O.[O:3][C:4]", "O=S(=O)(O)O"),
    "acylation": ("[#6:4][C:1](=[O:2])-!@[$(Oc),NX3:3]>>[#6:4][C:1](=[O:2])Cl.[*:3]", "c1ccncc1.ClCCl"),
    "alkylation": ("[c:1][O,S,NX3:2]-!@[CX4;!H0:3]>>[c:1][*:2].Br[C:3]", "O=C([O-])[O-].[K+].[K+].CC(C)=O"),
    "demethylation": ("[c:1][OH]>>[c:1]OC", "BrB(Br)Br.ClCCl"),
    "nitro reduction": ("[c:1][NH2]>>[c:1][N+](=O)[O-]", "[Pd].CCO"),
    "nitrile reduction": ("[#6:2][CH2:1][NH2]>>[#6:2][C:1]#N", "[AlH4-].[Li+].C1CCOC1"),
    "carbonyl reduction": ("[CX4;!H0:1][OH]>>[C:1]=O", "[BH4-].[Na+].CO"),
    "hydrogenation": ("[#6:3][CH2:1][CX4;!H0;!$(C[!#6]):2]>>[#6:3][C:1]=[C:2]", "[Pd].CCO"),
    "alcohol oxidation": ("[CX3;!$(C(=O)[!#6]):1]=O>>[C:1]O", "O=[Cr](=O)([O-])Cl.c1cc[nH+]cc1.ClCCl"),
    "dehydration": ("[CX3:1]=[CX3;!$(C[!#6]):2]>>[C:1][C:2]O", "Cc1ccc(S(=O)(=O)O)cc1.Cc1ccccc1"),
    "Grignard addition": ("[#6:3]-!@[CX4:1][OH]>>[#6:3][Mg]Br.[C:1]=O", "C1CCOC1"),
    "halide from an alcohol": ("[CX4;!H0:1]Br>>[C:1]O", "BrP(Br)Br"),
    "cyanide substitution": ("[CH2:1]C#N>>[C:1]Br.[C-]#N", "[Na+].CS(C)=O"),
    "nitration": ("[c:1][N+](=O)[O-]>>[cH:1].O=[N+]([O-])O", "O=S(=O)(O)O"),
    "bromination": ("[c:1]Br>>[cH:1].BrBr", "CC(=O)O"),
    "chlorination": ("[c:1]Cl>>[cH:1].O=S(=O)(Cl)Cl", "ClCCl"),
    "Friedel-Crafts acylation": ("[c:1]-!@[C:2](=[O:3])[#6:4]>>[cH:1].Cl[C:2](=[O:3])[#6:4]", "Cl[Al](Cl)Cl.ClCCl"),
    "Friedel-Crafts alkylation": ("[c:1]-!@[CX4;D3,D4;!$(C[!#6]):2]>>[cH:1].Cl[C:2]", "Cl[Al](Cl)Cl"),
    "Suzuki coupling": ("[c:1]-!@[c:2]>>[c:1]Br.OB(O)[c:2]", "[Pd].O=C([O-])[O-].[Na+].[Na+].O.Cc1ccccc1"),
}


def _precursors(backwards: str, product: Chem.Mol) -> Iterator[str]:
    for molecules in rdChemReactions.ReactionFromSmarts(backwards).RunReactants((product,)):
        if not any(Chem.SanitizeMol(molecule, catchErrors=True) for molecule in molecules):
            yield ".".join(map(Chem.MolToSmiles, molecules))


def preparations(smiles: str) -> list[str]:
    """As `reactants>reagents`: one of each kind of reaction that could give it, in a random order."""
    chance, found = Random(smiles), []
    for backwards, reagents in _BACKWARDS.values():
        if ways := sorted(set(_precursors(backwards, parse(smiles)))):
            found.append(f"{chance.choice(ways)}>{reagents}")
    return chance.sample(found, len(found))
