"""Model-written reaction patterns for what patents under-report: rings, several components, and by-products.

Each is a reaction SMARTS with every molecule in parentheses, then the reagents, which may be none.
"""

# ruff: noqa: E501  (a pattern reads best on one line)

_ALKYNE = "([CH:4]#[C:5][#6:6])"
_AZIDE = "([#6:7][N:1]=[N+:2]=[N-:3])"
_DIENE = "([C:1]=[C:2]-[C:3]=[C:4])"
_ALDEHYDE = "([#6:9][CH:8]=O)"
_KETONE = "([#6:9][C:8](=O)[#6:10])"
_AMINE = "[NX3;!H0;!$(N[C,S,P]=[O,S,N]);!$(N[N,O]);$(N[#6]):20]"
_PRIMARY_AMINE = "[NH2;!$(N[C,S,P]=[O,S,N]);$(N[#6]):20]"
_ACCEPTOR = "$(C[C,S,N]=O),$(CC#N)"
_METHYL_KETONE = "([CH3:1][C:2](=[O:3])[#6:4])"
_KETOESTER = "([#6:1][C:2](=O)[CH2:3][C:4](=[O:5])[O:6])"
_ALKYLATING = (
    "([CH3,$([CH2][CH3]),$([CH2]c1[cH][cH]c[cH][cH]1),$([CH2]C(=O)O),$([CH2]C=[CH2]),$([CH]([CH3])[CH3]):9][Br,I])"
)
_CARBONATE = "O=C(O)O.[K+].CN(C)C=O"
_TSOH = "Cc1ccc(S(=O)(=O)O)cc1"
_PPH3 = "c1ccc(P(c2ccccc2)c2ccccc2)cc1"
_MCPBA = "O=C(OO)c1cccc(Cl)c1"
_GRUBBS = "[Ru].ClCCl"

# With how many examples each is given.
REACTIONS: list[tuple[str, str, int]] = [
    # Cycloadditions
    (f"{_AZIDE}.{_ALKYNE}>>([#6:7][n:1]1[n+0:2][n+0:3][c:5]([#6:6])[c:4]1)", "[I][Cu]", 1200),
    (f"{_AZIDE}.{_ALKYNE}>>([#6:7][n:1]1[n+0:2][n+0:3][c:5]([#6:6])[c:4]1)", "O=S(=O)(O)O.[Cu+2].[Na+].O.CC(C)(C)O", 800),
    (f"{_AZIDE}.{_ALKYNE}>>([#6:7][n:1]1[n+0:2][n+0:3][c:4][c:5]1[#6:6])", "[Ru]", 250),
    (f"{_AZIDE}.([C;D2:4]#[C;D2:5])>>([#6:7][n:1]1[n+0:2][n+0:3][c:5][c:4]1)", "", 200),
    (f"([CH2:7][Br,Cl]).([NH:1]=[N+:2]=[N-:3]).{_ALKYNE}>>([C:7][nH0:1]1[n+0:2][n+0:3][c:5]([#6:6])[c:4]1)", "[I][Cu].[Na+]", 300),
    ("([NH:1]=[N+:2]=[N-:3]).([#6:6][C:4]#[N:5])>>([#6:6][c:4]1[nH:1][n+0:2][n+0:3][n:5]1)", "[Na+].Cl.N", 300),
    (f"([#6:7][CH:1]=[N:2][OH:3]).{_ALKYNE}>>([#6:7][cH0:1]1[n:2][oH0:3][c:5]([#6:6])[c:4]1)", "O=C1CCC(=O)N1Cl", 400),
    ("([#6:7][CH:1]=[N:2][OH:3]).([CH2:4]=[C:5])>>([#6:7][CH0:1]1=[N:2][OH0:3][C:5][C:4]1)", "O=C1CCC(=O)N1Cl", 300),
    (f"{_DIENE}.([C:5]=[C;{_ACCEPTOR}:6])>>([C:1]1[C:2]=[C:3][C:4][C:5][C:6]1)", "", 1800),
    (f"{_DIENE}.([C:5]#[C;{_ACCEPTOR}:6])>>([C:1]1[C:2]=[C:3][C:4][C:5]=[C:6]1)", "", 300),
    (f"([CH2:1]=[C:2]-[C:3]=[CH2:4]).([C:5]=[C;{_ACCEPTOR}:6])>>([C:1]1[C:2]=[C:3][C:4][C:5][C:6]1)", "", 600),
    (f"([CH:1]1=[CH:2][CH:3]=[CH:4][CH2:7]1).([C;!H0:5]=[C;{_ACCEPTOR}:6])>>([C:1]12[C:2]=[C:3][C:4]([C:7]2)[C:5][C:6]1)", "", 500),
    (f"([c;x2:1]1[cH:2][cH:3][cH:4][o:7]1).([CH:5]=[CH;{_ACCEPTOR}:6])>>([C:1]12[C:2]=[C:3][C:4]([O:7]2)[C:5][C:6]1)", "", 200),
    (f"([C:1]=[C;{_ACCEPTOR}:2]).([CH2:3]=[C:4])>>([C:1]1[C:2][C:3][C:4]1)", "", 300),
    (f"([C:1]=[C;{_ACCEPTOR}:2]).(CO[CH2:3][N:4][CH2:5][Si])>>([C:1]1[C:2][C:3][N:4][C:5]1)", "O=C(O)C(F)(F)F", 200),
    ("([C:1]=[C:2]).([C:3]=[N+]=[N-])>>([C:1]1[C:2][C:3]1)", "[Rh]", 400),
    ("([C:1]=[C:2]).(I[CH2:3]I)>>([C:1]1[C:2][C:3]1)", "[Zn]", 250),
    ("([C:1]=[C:2])>>([C:1]1[C:2]C1(F)F)", "", 150),
    ("([C:1]=[C:2])>>([C:1]1[C:2]O1)", _MCPBA, 400),
    ("([C:1]=[C:2]).([NH2:3][S:4])>>([C:1]1[C:2][NH0:3]1[S:4])", "", 200),
    ("([CH2]=[C:1].[CH2]=[C:2])>>([C:1]=[C:2])", _GRUBBS, 300),
    ("([CH2]=[CH:1]).([CH2]=[CH:2])>>([C:1]=[C:2])", _GRUBBS, 400),
    # Acetals and their kin
    (f"{_ALDEHYDE}.([OH:1][CX4:2][CX4:3][OH:4])>>([#6:9][C:8]1[O:1][C:2][C:3][O:4]1)", _TSOH, 500),
    (f"{_KETONE}.([OH:1][CX4:2][CX4:3][OH:4])>>([#6:9][C:8]1([#6:10])[O:1][C:2][C:3][O:4]1)", _TSOH, 500),
    (f"{_ALDEHYDE}.([OH:1][CX4:2][C:5][CX4:3][OH:4])>>([#6:9][C:8]1[O:1][C:2][C:5][C:3][O:4]1)", _TSOH, 400),
    ("([#6:9][C:8](O[CH3])O[CH3]).([OH:1][CX4:2][CX4:3][OH:4])>>([#6:9][C:8]1[O:1][C:2][C:3][O:4]1)", _TSOH, 200),
    ("([#6:9][C:8](O[CH3])O[CH3]).([OH:1][CX4:2][C:5][CX4:3][OH:4])>>([#6:9][C:8]1[O:1][C:2][C:5][C:3][O:4]1)", _TSOH, 200),
    (f"{_ALDEHYDE}.([SH:1][C:2][C:5][C:3][SH:4])>>([#6:9][C:8]1[S:1][C:2][C:5][C:3][S:4]1)", "FB(F)F", 150),
    ("([#6:9][B:8]([OH])[OH]).([OH:1][CX4:2][CX4:3][OH:4])>>([#6:9][B:8]1[O:1][C:2][C:3][O:4]1)", "", 200),
    (f"{_ALDEHYDE}.([OH,SH:1][CX4:2][CX4:3][N;!H0:4])>>([#6:9][C:8]1[*:1][C:2][C:3][N:4]1)", "", 200),
    # Condensations to heterocycles
    (f"{_ALDEHYDE}.([NH2:1][c:2][c:3][NH2:4])>>([#6:9][cH0:8]1[nH0:1][c:2][c:3][nH:4]1)", "", 300),
    (f"{_ALDEHYDE}.([NH2:1][c:2][c:3][SH:4])>>([#6:9][cH0:8]1[nH0:1][c:2][c:3][sH0:4]1)", "", 200),
    (f"{_ALDEHYDE}.([NH2:1][c:2][c:3][OH:4])>>([#6:9][cH0:8]1[nH0:1][c:2][c:3][oH0:4]1)", "", 200),
    ("([#6:9][C;!$(C[O,N,Cl]):8]=O).([NH2:1][c:2][c:3][C:5][NH2:4])>>([#6:9][C:8]1[N:1][c:2][c:3][C:5][N:4]1)", "", 200),
    ("([#6:7][C:5](=O)[C:6](=O)[#6:8]).([NH2:1][c:2][c:3][NH2:4])>>([#6:7][c:5]1[n:1][c:2][c:3][n:4][c:6]1[#6:8])", "", 250),
    (f"([#6:5][C:1](=O)[CH2:2][CH2:3][C:4](=O)[#6:6]).({_PRIMARY_AMINE})>>([#6:5][c:1]1[c:2][c:3][c:4]([#6:6])[n:20]1)", "", 300),
    ("([#6:5][C:1](=O)[CH:2]=[C:3]([OH])[#6:6]).([NH2:7][NH:8][#6:9])>>([#6:5][c:1]1[c:2][c:3]([#6:6])[n:7][n:8]1[#6:9])", "CCO", 400),
    ("([NH2:1][c:2][c:3][C;!$(C[O,N]):4]=O).([CH2,CH3:5][C:6](=O)[#6:7])>>([n:1]1[c:2][c:3][c:4][c:5][c:6]1[#6:7])", "", 400),
    ("([NH2][NH:1][c:2][cH:3]).([CH2:5][C:6](=O)[#6:7])>>([nH:1]1[c:2][c:3][c:5][c:6]1[#6:7])", "CC(=O)O", 400),
    (f"([NH2:1][CH2:2][CH2:3][c:4][cH:5]).{_ALDEHYDE}>>([N:1]1[C:2][C:3][c:4][c:5][C:8]1[#6:9])", "O=C(O)C(F)(F)F", 300),
    (f"([OH:1][c:2][c:3][CH:4]=O).([CH2;{_ACCEPTOR}:5][C:6](=[O:7])O[#6])>>([o:1]1[c:2][c:3][c:4][c:5][c:6]1=[O:7])", "C1CCNCC1", 200),
    (f"([OH:1][c:2][c:3][Br,I]).{_ALKYNE}>>([o:1]1[c:2][c:3][c:4][c:5]1[#6:6])", "[Pd].[I][Cu]", 200),
    (f"([NH2:1][c:2][c:3][Br,I]).{_ALKYNE}>>([nH:1]1[c:2][c:3][c:4][c:5]1[#6:6])", "[Pd].[I][Cu]", 200),
    ("([NH2:1][c:2][nX2:3]).(Br[CH2:4][C:5](=O)[#6:6])>>([n:1]1[c:2][n:3][c:4][c:5]1[#6:6])", "CCO", 250),
    (f"([O:1]=[C:2]1O[C:3](=[O:4])[#6:5]~[#6:6]1).({_PRIMARY_AMINE})>>([O:1]=[C:2]1[N:20][C:3](=[O:4])[#6:5]~[#6:6]1)", "", 250),
    # Three components and more
    (f"{_KETOESTER}.{_ALDEHYDE}.([NH2:11][C;$(C=[O,S]):12][NH2:13])>>([#6:1][C:2]1=[C:3]([C:4](=[O:5])[O:6])[C:8]([#6:9])[N:11][C:12][N:13]1)", "Cl.CCO", 400),
    (f"([CH2,CH3;$(CC(=O)[#6]):1]).{_ALDEHYDE}.({_AMINE})>>([C:1][C:8]([#6:9])[N:20])", "", 500),
    (f"([cH;$(cc[OH]),$(cc[nH]):1]).([CH2:8]=O).({_AMINE})>>([c:1][C:8][N:20])", "", 250),
    (f"{_ALKYNE}.{_ALDEHYDE}.({_AMINE})>>([#6:6][C:5]#[C:4][C:8]([#6:9])[N:20])", "[I][Cu]", 400),
    (f"([c:1]B(O)O).{_ALDEHYDE}.({_AMINE})>>([c:1][C:8]([#6:9])[N:20])", "", 250),
    (f"([N:2]#[CH:1]).{_ALDEHYDE}.({_AMINE})>>([N:2]#[CH0:1][C:8]([#6:9])[N:20])", "", 250),
    (f"([O:2]=[PH:1]).{_ALDEHYDE}.({_AMINE})>>([O:2]=[PH0:1][C:8]([#6:9])[N:20])", "", 200),
    (f"([C-:1]#[N+:2]).{_ALDEHYDE}.({_PRIMARY_AMINE}).([OH:3][C:4]=[O:5])>>([NH+0:2][C+0:1](=[O:3])[C:8]([#6:9])[N:20][C:4]=[O:5])", "CO", 400),
    (f"([C-:1]#[N+:2]).{_ALDEHYDE}.([OH:3][C:4]=[O:5])>>([NH+0:2][C+0:1](=O)[C:8]([#6:9])[O:3][C:4]=[O:5])", "ClCCl", 250),
    (f"([c:1][Br,I]).({_AMINE})>>([c:1]C(=O)[N:20])", "[C-]#[O+].[Pd]", 200),
    # Anions that react at either end, so that the spectra and not the habit decide
    (f"([nH;r5;$(nn),$(ncn):1]).{_ALKYLATING}>>([nH0:1][C:9])", _CARBONATE, 1500),
    (f"([nH:1][nX2:2]).{_ALKYLATING}>>([nH0:1][n:2][C:9])", _CARBONATE, 2000),
    (f"([nH;r5:1][c,n:3][nX2;r5:2]).{_ALKYLATING}>>([nH0:1]:[*:3]:[n:2][C:9])", _CARBONATE, 1000),
    (f"([nH;r6;$(nc=O):1]).{_ALKYLATING}>>([nH0:1][C:9])", _CARBONATE, 1000),
    (f"([nH;r6:1][c:3]=[O:2]).{_ALKYLATING}>>([nH0:1][c:3]-[O:2][C:9])", _CARBONATE, 1000),
    # Carbon-carbon bonds of the teaching laboratory
    (f"{_METHYL_KETONE}.{_ALDEHYDE}>>([#6:9][C:8]=[C:1][C:2](=[O:3])[#6:4])", "O.[Na+].CCO", 500),
    ("([CH2,CH3;$(CC(=O)[#6,O]):1]).([#6:9][CH:8]=[O:2])>>([#6:9][C:8]([O:2])[C:1])", "", 500),
    ("([CH3,CH2:1][N+:2]).([#6:9][CH:8]=[O:3])>>([#6:9][C:8]([O:3])[C:1][N+:2])", "", 150),
    (f"([CH2:3]=[CH;{_ACCEPTOR}:1]).([#6:9][CH:8]=[O:2])>>([#6:9][C:8]([O:2])[C:1]=[C:3])", "C1CN2CCN1CC2", 200),
    (f"([C;!H0:1]=[C;{_ACCEPTOR}:2]).([CX4;!H0;$(C(C=O)C=O),$(C[N+]):3])>>([C:3][C:1][C:2])", "", 400),
    (f"([C;!H0:1]=[C;{_ACCEPTOR}:2]).([SH:3])>>([S:3][C:1][C:2])", "", 200),
    (f"([C:1]=P(c)(c)c).{_ALDEHYDE}>>([C:1]=[C:8][#6:9])", "", 500),
    ("([CH2:1]=[CH:2][CH2:3][O:4][c:5][cH:6])>>([C:3]=[C:2][C:1][c:6][c:5][O:4])", "", 150),
    ("([#6:1][C:2](=[O:3])[#6;D3,D4,R:4])>>([#6:1][C:2](=[O:3])O[#6:4])", _MCPBA, 250),
    ("([#6:1][C:2](=[N:3][OH])[#6:4])>>([#6:1][C:2](=O)[N:3][#6:4])", "O=S(=O)(O)O", 200),
]  # fmt: skip

# Of which the corpus has no examples: they only join the mined transformations.
SEARCHED_ONLY: list[str] = [
    "([c:3][NX2:1]=[O:5]).([c:4][NX2:2]=O)>>([c:3][N+:1]([O-:5])=[N:2][c:4])",  # azoxy, from nitroso
    "([c:3][NH2:1]).([c:4][NH2:2])>>([c:3][NH0:1]=[NH0:2][c:4])",  # azo, by oxidation
    "([c:3][NH2:1]).([c:4][NX2:2]=O)>>([c:3][NH0:1]=[N:2][c:4])",  # azo, by the Mills reaction
    "([O:1]=[C:2][NH:3][OH:4])>>([o:1]1[c:2][nH0:3][oH0:4]c1=O)",  # dioxazolone
    "([#6][O:7][c:1]1[c:2][c:3][c:4]([O:8][#6])[c:5][c:6]1)>>([O:7]=[C:1]1[C:2]=[C:3][C:4](=[O:8])[C:5]=[C:6]1)",  # quinone
    "([#6:2][C:1](=[O:3])C(=O)[OH])>>([#6:2][C:1](=[O:3])O)",  # a keto acid loses carbon dioxide to a peroxide
]  # fmt: skip

_BORON = "B(O)O"
_HALOGEN = "[Cl,Br,I]"
# What a reactant becomes on its own account, with the weight of each way. Two slots take the same molecule.
SIDE_REACTIONS: list[tuple[str, float]] = [
    (f"([#6:1]{_BORON}).([#6:2]{_BORON})>>([#6:1]-[#6:2])", 6),
    ("([c:1][Br,I]).([c:2][Br,I])>>([c:1]-[c:2])", 1.5),
    ("([#6:1][Mg,Zn,Sn]).([#6:2][Mg,Zn,Sn])>>([#6:1]-[#6:2])", 3),
    ("([C:3]#[CH:1]).([C:4]#[CH:2])>>([C:3]#[C:1][C:2]#[C:4])", 6),
    ("([#6:3][SH:1]).([#6:4][SH:2])>>([#6:3][S:1][S:2][#6:4])", 6),
    ("([#6:3][N:1]=C=O).([#6:4][N:2]=[C:5]=[O:6])>>([#6:3][N:1][C:5](=[O:6])[N:2][#6:4])", 4),
    ("([O:3]=[C:1][OH:5]).([O:4]=[C:2][OH])>>([O:3]=[C:1][O:5][C:2]=[O:4])", 0.2),
    (f"([c:1]{_HALOGEN})>>([cH:1])", 2),
    (f"([c:1]{_BORON})>>([cH:1])", 4),
    ("([c:1][Mg,Zn,Sn])>>([cH:1])", 3),
    (f"([#6:1]{_BORON})>>([#6:1]O)", 3),
    (f"([#6:1]B1OCCO1)>>([#6:1]{_BORON})", 1.5),
    (f"([c;$(cn):1]{_HALOGEN})>>([c:1]O)", 1),
    (f"([CX4:1]{_HALOGEN})>>([C:1]O)", 1),
    (f"([CX4;!H0:2][CX4:1][$({_HALOGEN}),$(OS(=O)=O)])>>([C:2]=[C:1])", 1.5),
    ("([O:2]=[C,S:1]Cl)>>([O:2]=[*:1]O)", 1.5),
    ("([O:2]=[C:1][O:3]-!@[CH3,CH2])>>([O:2]=[C:1][OH:3])", 0.5),
    ("([#6:3][CH:1]=[O:2])>>([#6:3][CH0:1](=[O:2])O)", 1),
    ("([#6:3][CH:1]=[O:2])>>([#6:3][CH2:1][OH:2])", 1.5),
    ("([#6:3][C:1]#[N:2])>>([#6:3][C:1](=O)[N:2])", 0.4),
    ("([c:1]C(=O)[OH])>>([cH:1])", 0.3),
    ("([N:1]C(=O)OC([CH3])([CH3])[CH3])>>([N:1])", 0.5),
]
# The same, for a product that reacts on. Each names what the precursors must hold, as a SMARTS.
_OXIDANT = "[$(OO),Cr,Mn,Ru,$([I;D2,D3,D4,D5]),$(ClO),$([S;D3](=O)(C)C)]"
_REDUCTANT = "[$([H-]),$([B,Al;!H0]),Pd,Pt,Ni,Zn,Fe]"
OVERREACTIONS: list[tuple[str, str]] = [
    ("([#6:3][CH:1]=[O:2])>>([#6:3][CH0:1](=[O:2])O)", _OXIDANT),
    ("([#6:3][SX3:1](=[O:2])[#6:4])>>([#6:3][S:1](=O)(=[O:2])[#6:4])", _OXIDANT),
    ("([#6:3][SX2:1][#6:4])>>([#6:3][S:1](=O)[#6:4])", _OXIDANT),
    ("([#6:3][S:1](=O)(=[O:2])[#6:4])>>([#6:3][S:1](=[O:2])[#6:4])", "OO"),
    ("([nX2;r6:1])>>([n+:1][O-])", "OO"),
    ("([NX3;H0;$(N([CX4])([CX4])[CX4]):1])>>([N+:1][O-])", "OO"),
    ("([#6:3][CH:1]=[O:2])>>([#6:3][CH2:1][OH:2])", _REDUCTANT),
    (f"([c:1]{_HALOGEN})>>([cH:1])", _REDUCTANT),
    ("([C:1]=[C:2])>>([C:1][C:2])", "[Pd,Pt,Ni;D0;+0]"),
    ("([c:2][C:1][OH])>>([c:2][C:1])", "[Pd;D0;+0]"),
    ("([CX4;!H0:2][CX4;$(C[c,$(C=*)]),D4:1][OH])>>([C:2]=[C:1])", "[Mg,Li,$(S(=O)(=O)[OH])]"),
]
# What is often done to a product in the same pot, with the reagents for it.
SECOND_STEPS: list[tuple[str, str]] = [
    ("([N:1]C(=O)OC([CH3])([CH3])[CH3])>>([N:1])", "O=C(O)C(F)(F)F"),
    ("([N:1]C(=O)OC([CH3])([CH3])[CH3])>>([N:1])", "Cl.C1COCCO1"),
    ("([n:1]C(=O)OC([CH3])([CH3])[CH3])>>([nH:1])", ""),
    ("([#6:4][C:1](=[O:2])[O:3]-!@[CH3,$([CH2][CH3])])>>([#6:4][C:1](=[O:2])[OH:3])", "O.[Li+]"),
    ("([#6:4][C:1](=[O:2])[O:3]C([CH3])([CH3])[CH3])>>([#6:4][C:1](=[O:2])[OH:3])", "O=C(O)C(F)(F)F"),
    ("([O:1][Si](C)([#6])[#6])>>([OH:1])", "CCCC[N+](CCCC)(CCCC)CCCC.F"),
    ("([C:2]#[C:1][Si])>>([C:2]#[CH:1])", "O=C(O)O.[K+].CO"),
    ("([O:1]-!@[CH2]c1[cH][cH][cH][cH][cH]1)>>([OH:1])", "[Pd]"),
    ("([N:1]C(=O)O[CH2]c1ccccc1)>>([N:1])", "[Pd]"),
    ("([O:1]-!@[CH]1O[CH2][CH2][CH2][CH2]1)>>([OH:1])", _TSOH),
    ("([n:1][$([CH]1OCCCC1),$([CH2]OCC[Si]),$(S(=O)(=O)c),$(C(c)(c)c)])>>([nH:1])", "Cl"),
    ("([#6:2][C:1]1O[CH2][CH2]O1)>>([#6:2][C:1]=O)", "Cl.O"),
    ("([c:2][N+:1](=O)[O-])>>([c:2][NH2+0:1])", "[Fe]"),
]
# What is left of a reagent: a SMARTS that it matches, and the molecule.
_PH3PO = "O=P(c1ccccc1)(c1ccccc1)c1ccccc1"
SPENT_REAGENTS: list[tuple[str, str]] = [
    ("P(c1ccccc1)(c1ccccc1)c1ccccc1", _PH3PO),
    ("P(c1ccccc1)(c1ccccc1)c1ccccc1", _PPH3),
    ("C1CCCCC1N=C=NC1CCCCC1", "O=C(NC1CCCCC1)NC1CCCCC1"),
    ("[CH3]C([CH3])N=C=NC([CH3])[CH3]", "CC(C)NC(=O)NC(C)C"),
    ("CCN=C=NCCCN(C)C", "CCNC(=O)NCCCN(C)C"),
    ("CC(C)OC(=O)N=NC(=O)OC(C)C", "CC(C)OC(=O)NNC(=O)OC(C)C"),
    ("[CH3][CH2]OC(=O)N=NC(=O)OCC", "CCOC(=O)NNC(=O)OCC"),
    (_MCPBA, "O=C(O)c1cccc(Cl)c1"),
    ("O=C1CCC(=O)N1[Cl,Br,I]", "O=C1CCC(=O)N1"),
    ("CN(C)C(~[O,n])~N(C)C", "CN(C)C(=O)N(C)C"),
    ("C[O]n1nnc2ccccc21", "On1nnc2ccccc21"),
    ("C[O]n1nnc2cccnc21", "On1nnc2cccnc21"),
    ("O=C1OIc2ccccc21", "O=C(O)c1ccccc1I"),
    ("CC(=O)O[I;D3](OC(C)=O)c1ccccc1", "Ic1ccccc1"),
    ("CC1(C)OBOC1(C)C", "CC(C)(O)C(C)(C)O"),
    ("Cc1ccc(cc1)S(=O)(=O)[Cl,O]", _TSOH),
    ("O=C(n1ccnc1)n1ccnc1", "c1c[nH]cn1"),
    ("CC(C)(C)[Si]([CH3])([CH3])[Cl,O]", "CC(C)(C)[Si](C)(C)O"),
    ("[O,N,n]C(c1ccccc1)(c1ccccc1)c1ccccc1", "OC(c1ccccc1)(c1ccccc1)c1ccccc1"),
    ("C(=O)Oc1ccc(cc1)[N+](=O)[O-]", "O=[N+]([O-])c1ccc(O)cc1"),
    ("[CH3][CH2]OP(=O)(OCC)[CH2]", "CCOP(=O)(O)OCC"),
]
