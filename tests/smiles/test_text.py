from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem

from dmmt.chem.molecules import canonical
from dmmt.chem.readers import read_reactions
from dmmt.files.errors import UserError
from dmmt.smiles.grammar import parse_formula
from dmmt.smiles.graph import graph_of
from dmmt.smiles.splits import parse_shares, split_of
from dmmt.smiles.tokens import Vocabulary, tokenize
from tests.helpers import SHARED, needs_data


def assert_graph_is_rdkits(smiles):
    mol, graph = Chem.MolFromSmiles(smiles), graph_of(smiles)
    assert graph.hydrogens == [atom.GetTotalNumHs() for atom in mol.GetAtoms()], smiles
    neighbours = [sorted(other.GetIdx() for other in atom.GetNeighbors()) for atom in mol.GetAtoms()]
    assert [sorted(other for other, _ in around) for around in graph.bonds] == neighbours, smiles


@pytest.mark.parametrize(
    "smiles",
    ["O=c1cc[nH]c(=O)n1C", "CS(=O)(=O)[O-]", "[2H]C([2H])=C/C", "C%10CC%10", "C=1CC1", "N->[Pt]", "c1cc[se]c1"],
)
def test_graph(smiles):
    assert_graph_is_rdkits(smiles)


@needs_data
def test_graphs_of_patent_molecules():
    for row in islice(read_reactions(SHARED / "data/reactions/schneider50k.txt.gz"), 400):
        for smiles in filter(None, row.value.replace(">", ".").split(".")):
            assert_graph_is_rdkits(canonical(smiles, stereo=True).smiles)


@given(st.text(alphabet="CcNO()=12[]H+-@Brl%0.", max_size=20))
def test_tokens_lose_nothing(text):
    assert "".join(tokenize(text)) == text


def test_a_foreign_token_is_named():
    with pytest.raises(UserError, match=r"\[13CH3\]"):
        Vocabulary().encode("[13CH3]O")


def test_formulas():
    assert parse_formula("C₉H₈O₄") == parse_formula("C9 H8 O4") == {"C": 9, "H": 8, "O": 4}
    assert parse_formula("CH3CO2-") == {"C": 2, "H": 3, "O": 2}
    with pytest.raises(UserError):
        parse_formula("c9h8")


@given(st.integers(0, 2**63 - 1))
def test_a_smaller_test_share_is_a_subset(key):
    assert split_of(key, parse_shares("90:5:5")) != "test" or split_of(key) == "test"
    assert split_of(key, parse_shares("1:0:0")) == "train"
    assert split_of(key, parse_shares("0:0:1")) == "test"
