"""What common reagents turn into, which is often what a chemist isolates instead of the product."""

from rdkit import Chem

from dmmt.chem.molecules import parse
from dmmt.chem.standard import standard_form
from dmmt.identify.proposers.base import Proposer

_PHENYL = "c1[cH][cH][cH][cH][cH]1"
_SPENT_FORMS = {
    f"[P;!$(P=O)]({_PHENYL})({_PHENYL}){_PHENYL}": "O=P(c1ccccc1)(c1ccccc1)c1ccccc1",
    "C1CCCCC1N=C=NC1CCCCC1": "O=C(NC1CCCCC1)NC1CCCCC1",  # DCC
    "CC(C)N=C=NC(C)C": "CC(C)NC(=O)NC(C)C",  # DIC
    "[CH3][CH2]N=C=NCCCN": "CCNC(=O)NCCCN(C)C",  # EDC
    "[CH3]N([CH3])C=[N+]([CH3])[CH3]": "CN(C)C(=O)N(C)C",  # HATU and its like
    "CC(C)OC(=O)N=N": "CC(C)OC(=O)NNC(=O)OC(C)C",  # DIAD
    "[CH3][CH2]OC(=O)N=N": "CCOC(=O)NNC(=O)OCC",  # DEAD
    "[Cl,Br,I]N1C(=O)[CH2][CH2]C1=O": "O=C1CCC(=O)N1",  # NCS, NBS and NIS
    "OOC(=O)c1cccc(Cl)c1": "O=C(O)c1cccc(Cl)c1",  # mCPBA
    "[I;X3,X4,X5]1OC(=O)c2ccccc12": "O=C(O)c1ccccc1I",  # Dess-Martin periodinane and IBX
    "B1OC([CH3])([CH3])C([CH3])([CH3])O1": "CC(C)(O)C(C)(C)O",  # pinacol boronates
    "O=C(n1cncc1)n1cncc1": "c1c[nH]cn1",  # CDI
}
_PATTERNS = {Chem.MolFromSmarts(smarts): standard_form(spent).smiles for smarts, spent in _SPENT_FORMS.items()}
_LOG_PROBABILITY = -5.0  # about one sample in 150; the network has met few of them


class ByProducts(Proposer):
    def propose(self) -> None:
        pool = self.pool
        precursors = list(map(parse, pool.precursor_smiles))
        spent = [
            smiles for pattern, smiles in _PATTERNS.items() if any(mol.HasSubstructMatch(pattern) for mol in precursors)
        ]
        for proposal in pool.add(spent, self.name):
            proposal.least_log_probability = _LOG_PROBABILITY
            pool.set_novelty(proposal, {})  # it is meant to be unlike the reactants
