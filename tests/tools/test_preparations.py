from rdkit.Chem import rdChemReactions

from dmmt.chem.mined import built_in_transformations
from dmmt.score.queries import query_from
from tools.builtin import mining, preparations


def test_a_molecule_gets_one_preparation_of_each_kind_that_could_give_it():
    product = "O=[N+]([O-])c1ccc(O)cc1"
    queries = [query_from({"reactants": text, "target": product}) for text in preparations.preparations(product)]
    assert {query.sample.reactants.split(".")[0] for query in queries} == {"Oc1ccccc1", "COc1ccc([N+](=O)[O-])cc1"}
    assert preparations.preparations("C") == []


def test_every_preparation_can_be_read():
    for backwards, reagents in preparations._BACKWARDS.values():
        assert rdChemReactions.ReactionFromSmarts(backwards).GetNumReactantTemplates() == 1
        assert not query_from({"reactants": "CCO", "reagents": reagents}).error


def test_the_built_in_table_holds_the_textbook_patterns_as_they_now_stand():
    table = built_in_transformations()
    held = {template for template, examples in zip(table.templates, table.examples, strict=True) if not examples}
    assert held == {entry.template for entry in mining.textbook_entries()}
