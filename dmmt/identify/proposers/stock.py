"""Groups that a reagent may have brought, though it was not listed."""

_GROUPS = (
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
    " CC#N ON1C(=O)c2ccccc2C1=O C(=O)OCC1c2ccccc2-c2ccccc21 [Si](c1ccccc1)(c1ccccc1)C(C)(C)C c1ccccn1 =NOC"
    " S(=O)(=O)c1ccc([N+](=O)[O-])cc1 =NNS(=O)(=O)c1ccc(C)cc1 =C(Br)Br P(c1ccccc1)c1ccccc1"
)
# Each is simulated on a carbon atom, which is cut off again.
STOCK_MOLECULES = [f"C{group}" for group in _GROUPS.split()]
