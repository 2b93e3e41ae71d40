"""Write the demo corpus: made-up reactions, from textbook templates over combinatorial building blocks.

None was run in a laboratory, and they are far more regular than patents. They show that the system works, not how well.
"""

import random
import sys
from pathlib import Path

from rdkit import Chem
from rdkit.Chem import rdChemReactions

from dmmt.files.atomic import write_text

SUBSTITUENTS = ("C", "CC", "OC", "F", "Cl", "C(F)(F)F", "C#N", "C(C)C", "SC", "OCC")
ARYLS = [
    "c1ccccc1", "c1cccnc1", "c1ccncc1", "c1cccs1", "c1ccco1", "c1ccc2ccccc2c1",
    *(ring.format(group) for ring in ("c1ccc({})cc1", "c1cccc({})c1", "c1ccc({})nc1") for group in SUBSTITUENTS),
]  # fmt: skip
ALKYLS = ["CC", "CCC", "CCCC", "CC(C)C", "CCOC", "CC1CC1", "CC1CCCCC1", *(f"C{aryl}" for aryl in ARYLS[:16])]
ANY = ARYLS + ALKYLS
BIARYLS = [f"c3ccc({link}{aryl})cc3" for link in ("O", "C", "-") for aryl in ARYLS]


def _with(group: str, rests: list[str]) -> list[str]:
    return [group + rest for rest in rests]


AMINES = [*_with("N", ANY), "C1CCNCC1", "C1COCCN1", "C1CCNC1", "CN1CCNCC1"]
ACIDS = _with("O=C(O)", ANY)
AMINE = "[NX3;H1,H2;!$(NC=O):3]"
# Reaction SMARTS, the building blocks for each reactant, and sets of reagents.
TEMPLATES = [
    (f"[C:1](=[O:2])Cl.{AMINE}>>[C:1](=[O:2])[N:3]", [_with("O=C(Cl)", ANY), AMINES], ["CCN(CC)CC.ClCCl", "c1ccncc1"]),
    (f"[C:1](=[O:2])[OH].{AMINE}>>[C:1](=[O:2])[N:3]", [ACIDS, AMINES], ["CCN=C=NCCCN(C)C.CN(C)C=O"]),
    (f"[S:1]Cl.{AMINE}>>[S:1][N:3]", [_with("O=S(=O)(Cl)", ARYLS), AMINES], ["CCN(CC)CC.ClCCl", "c1ccncc1"]),
    (f"[CH:1]=O.{AMINE}>>[CH2:1][N:3]", [_with("O=C", ARYLS), AMINES], ["[BH3-]C#N.[Na+].CO"]),
    ("[C:1](=[O:2])[OH].[OH:3][C:4]>>[C:1](=[O:2])[O:3][C:4]", [ACIDS, _with("O", ALKYLS)], ["O=S(=O)(O)O"]),
    ("[c:1][OH:2].Br[C:3]>>[c:1][O:2][C:3]", [_with("O", ARYLS), _with("Br", ALKYLS)], ["O=C([O-])[O-].[K+].CC(C)=O"]),
    ("[c:1]Br.[c:2]B(O)O>>[c:1]-[c:2]", [_with("Br", ARYLS), _with("OB(O)", ARYLS)], ["[Pd].O=C([O-])[O-].[Na+].O"]),
    ("[c:1][N+](=O)[O-]>>[c:1]N", [_with("O=[N+]([O-])", BIARYLS)], ["[Pd].CCO", "[Fe].Cl"]),
    ("[C:1](=[O:2])[O:3][CH3]>>[C:1](=[O:2])[OH:3]", [_with("COC(=O)", BIARYLS)], ["[Li+].[OH-].C1CCOC1.O"]),
    ("[C:1](=[O:2])[CH3:3]>>[CH:1]([OH:2])[CH3:3]", [_with("CC(=O)", BIARYLS)], ["[BH4-].[Na+].CO"]),
]  # fmt: skip


def demo_reactions(count: int, seed: int = 0) -> list[str]:
    choose = random.Random(seed).choice
    templates = [(rdChemReactions.ReactionFromSmarts(smarts), *rest) for smarts, *rest in TEMPLATES]
    reactions: dict[str, None] = {}
    while len(reactions) < count:
        template, blocks, reagents = choose(templates)
        reactants = [choose(kind) for kind in blocks]
        product = template.RunReactants([Chem.MolFromSmiles(smiles) for smiles in reactants])[0][0]
        Chem.SanitizeMol(product)
        reactions[f"{'.'.join(reactants)}>{choose(reagents)}>{Chem.MolToSmiles(product)}"] = None
    return list(reactions)


if __name__ == "__main__":
    heading = "# Synthetic reactions, made from templates by data_shards/demo_corpus.py. Not experimental data."
    write_text(Path(sys.argv[1]), "\n".join([heading, *demo_reactions(6000), ""]))
