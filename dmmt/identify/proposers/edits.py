"""Common changes within one molecule: of the precursors at first, and then of the best candidates."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain, islice

from rdkit import Chem
from rdkit.Chem import rdChemReactions

from dmmt.chem.molecules import parse
from dmmt.identify.proposers.base import Proposer

_LEAVING = "Cl,Br,I,$([OH]),$(O[CH3]),$(O[CH2][CH3]),$(OS(=O)=O)"
# These leave every C-H where it was, so a 1H spectrum hardly shows them.
OXIDATION_LEVELS = (
    "[SX2,$([SX3]=O),PX3:1]>>[*:1]=O",  # S or P oxidised
    "[SX2:1]>>O=[S:1]=O",  # sulfide to sulfone
    "[nX2:1]>>[n+:1][O-]",  # N-oxide
    "[#6:3][NX2:1]=[NX2:2][#6:4]>>[#6:3][N+:1]([O-])=[N:2][#6:4]",  # azo to azoxy
    "[SiH:1]>>[SiH0:1]O",  # silanol
    "[S,P:1]=O>>[*:1]",  # S=O or P=O reduced
)
_CHANGES = (
    "[C:1]=[C,N,O;+0:2]>>[C:1]-[*:2]",  # hydrogenation
    "[C:1]#[C,N:2]>>[C:1]=[*:2]",  # alkyne or nitrile to a double bond
    "[C:1]#[C,N:2]>>[C:1]-[*:2]",  # alkyne or nitrile to a single bond
    "[CX4;!H0:1]-[O,N;!H0;+0:2]>>[C:1]=[*:2]",  # alcohol or amine oxidised
    "[CX4;!H0:1]-[CX4;!H0;$(C[a,$(C=*)]):2]>>[C:1]=[C:2]",  # desaturation
    "[CX4;!H0:1]-[CX4:2]-[Cl,Br,I,OH,$(OS(=O)=O)]>>[C:1]=[C:2]",  # elimination
    "[CX4;!H0:1]-[C:2]=[C:3]>>[C:1]=[C:2]-[C:3]",  # alkene isomerised
    "[C;!H0:1]=[C:2]-[Cl,Br,I]>>[C:1]#[C:2]",  # alkyne by elimination
    *OXIDATION_LEVELS,
    "[#6:1][N+](=O)[O-]>>[#6:1]N",  # nitro group reduced
    "[#6:1]N=[N+]=[N-]>>[#6:1]N",  # azide reduced
    "[O,N,S:1]C(=O)O[CX4]>>[*:1]",  # carbamate or carbonate removed
    "[O:1][Si]>>[O:1]",  # silyl ether cleaved
    "[CX4;!H0:1][C:2]=[O:3]>>[C:1]=[C:2][O:3][Si](C)(C)C",  # silyl enol ether
    "[C:1]=[C:2]>>[C:1]1-[C:2]O1",  # epoxidation
    "[C:1]=[C:2]>>[C:1]1-[C:2]C1",  # cyclopropanation
    "[C:1]=[C:2]>>[C:1]1-[C:2]C1(F)F",  # with difluorocarbene
    "[C:1]#[C:2]>>[C:1]1=[C:2]C1(F)F",
    "[C:1]#[C:2]>>[C:1]1=[C:2]C1=O",  # and its hydrolysis to a cyclopropenone
    "[C:1]=[C:2]>>O[C:1]-[C:2]O",  # dihydroxylation
    "[CX4:1]-;@[O,N;r3,r4:2]>>(O[C:1].[*:2])",  # small ring hydrolysed
    "[O:3]=[C:1]-;@[O,N:2]>>([O:3]=[C:1]O.[*:2])",  # lactone or lactam hydrolysed
    "[C:1]1OCCO1>>[C:1]=O",  # dioxolane hydrolysed
    "[C:1](O[CH3,$([CH2][CH3])])O[CH3,$([CH2][CH3])]>>[C:1]=O",  # acetal hydrolysed
    "[C:1]=[O:2]>>[C:1]1[O:2]CCO1",  # dioxolane formed
    "[c:1](=O):[nH:2]>>[c:1](Cl):[nH0:2]",  # pyridone chlorinated
    "[C:1]#[N:2]>>[c:1]1[n:2]nn[nH]1",  # tetrazole
    "[NH2:1][c:2]:[c:3][NH:4][C:5]=O>>[nH0:1]1:[c:2]:[c:3]:[nH:4]:[c:5]1",  # benzimidazole
    "[OH,SH:1][c:2]:[c:3][NH:4][C:5]=O>>[*:1]1[c:2]:[c:3][N:4]=[C:5]1",  # benzoxazole or benzothiazole
)
_RING_SIZES = (3, 4, 5, 6, 7)
_BRIDGES = ("C(=O)", "C", "C(C)(C)", "C(c2ccccc2)")
_BRIDGED_RING_SIZES = (5, 6)
_MOST_SITES = 8  # of one change in one molecule


def _chain(atoms: int) -> str:
    """A pattern for so many atoms of any kind, between the ends that are numbered 1 and 2."""
    return "".join(f"[*:{number}]~" for number in range(3, 3 + atoms))


def _ring_closure(size: int) -> str:
    """A nucleophile displaces a leaving group in its own molecule."""
    between = _chain(size - 2)
    return f"[O,N,S,$(CC=O);!H0;+0:1]~{between}[#6:2]-!@[{_LEAVING}]>>[*:1]1~{between}[#6:2]-1"


def _bridged(bridge: str, size: int) -> str:
    """Two nucleophiles of one molecule take up a reagent's carbon, as in a cyclic carbonate or an acetal."""
    between = _chain(size - 3)  # the bridge is in the ring too
    return f"[O,N,S;!H0;+0:1]~{between}[O,N,S;!H0;+0:2]>>[*:1]1~{between}[*:2]-{bridge}-1"


_ALL_CHANGES = (
    *_CHANGES,
    *map(_ring_closure, _RING_SIZES),
    *(_bridged(bridge, size) for bridge in _BRIDGES for size in _BRIDGED_RING_SIZES),
)
_reaction = cache(rdChemReactions.ReactionFromSmarts)


def _outcomes(reaction: rdChemReactions.ChemicalReaction, mol: Chem.Mol) -> Iterator[Chem.Mol]:
    for (product,) in reaction.RunReactants((mol,), _MOST_SITES):
        with suppress(ValueError):  # an impossible valence
            Chem.SanitizeMol(product)
            yield product


def edited(smiles: str, changes: Sequence[str] = _ALL_CHANGES) -> Iterator[str]:
    """Each change at each site, and made twice where there are two sites."""
    mol = parse(smiles)
    for reaction in map(_reaction, changes):
        once = list(_outcomes(reaction, mol))
        twice = islice(_outcomes(reaction, once[0]), 1) if len(once) > 1 else ()
        yield from map(Chem.MolToSmiles, (*once, *twice))


class Edits(Proposer):
    def propose(self) -> None:
        pool = self.pool
        sources = self.first_time(
            [*pool.given("starting material", "candidate"), *pool.seeds(), *pool.given("reagent")]
        )
        products = pool.unseen(chain.from_iterable(edited(source.smiles) for source in sources))
        pool.add(islice(pool.fitting(products), pool.settings.edited), self.name)
