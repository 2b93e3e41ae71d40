import gzip
import json
from itertools import chain

import pytest

from data_shards.demo_corpus import demo_reactions
from dmmt.chem.molecules import canonical, inchikey_of, molecule_key
from dmmt.chem.standard import standard_form
from dmmt.chem.transformations import Transformation
from dmmt.smiles.splits import split_of
from tools.builtin import textbook
from tools.builtin.corpus import Corpus
from tools.builtin.library import CASE_FILES, PAIRED_FILE, is_reserved, use_of
from tools.builtin.patents import SOURCES

LIBRARY = "C=CCCO CC(=O)CCC=C O=C1CCCCC1 C#CCCCBr CCOC(=O)CC(C)=O Cc1ccc(C=O)cc1 OC1CCCC1N c1ccc2[nH]ncc2c1 CCCCCC#N"


def write_gzip(path, lines):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.compress("".join(f"{line}\n" for line in lines).encode()))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A corpus from made-up data, in which the first 60 products have typed lists, as their hydrochlorides."""
    data, reactions = tmp_path_factory.mktemp("data"), list(demo_reactions(400))
    products = [text.rpartition(">")[2] for text in reactions]
    cases = [{"smiles": f"{s}.Cl", "inchikey": inchikey_of(s), "reactants": [], "source": ""} for s in products[:60]]
    for number, source in enumerate(SOURCES):
        write_gzip(data / f"reactions/{source}.txt.gz", reactions[number :: len(SOURCES)] + reactions[-20:])
    for name in (*CASE_FILES, PAIRED_FILE, "h1_unassigned", "ei_ms", "ir_index"):
        write_gzip(data / f"spectra/{name}.jsonl.gz", map(json.dumps, cases if name == CASE_FILES[0] else []))
    write_gzip(
        data / "spectra/c13_unassigned.jsonl.gz", (json.dumps({"smiles": s}) for s in LIBRARY.split() + products)
    )
    corpus = Corpus(data, data / "work", scale=0.001)
    held_out = {standard_form(case["smiles"]).smiles for case in cases if use_of(case) != "fitting"}
    return corpus, corpus.build(), held_out


def test_no_row_has_a_held_out_reserved_or_test_target(built):
    corpus, rows, held_out = built
    assert any(split_of(molecule_key(smiles)) == "train" and not is_reserved(smiles) for smiles in held_out)
    valid = {example.target for example in corpus.parts["valid"]}
    for row in rows:
        target = canonical(row.rpartition(">")[2]).smiles
        assert target not in held_out and not is_reserved(target)
        assert split_of(molecule_key(target)) == ("valid" if target in valid else "train")
        assert standard_form(target).smiles == target


def test_the_parts_are_what_they_say(built):
    corpus, _, _ = built
    assert len({example.row for example in corpus.real}) == len(corpus.real) > 100
    for name in ("real", "rare", "isomers", "by_products", "imagined_patents", "nulls"):
        assert corpus.parts[name], name
        assert {example.target in example.precursors for example in corpus.parts[name]} == {name == "nulls"}
    real_rows = {(example.reactants, example.target) for example in corpus.real}
    assert real_rows.isdisjoint((example.reactants, example.target) for example in corpus.parts["isomers"])


def test_a_second_run_reads_the_same_corpus_back(built):
    corpus, rows, _ = built
    assert Corpus(corpus.data, corpus.work, corpus.scale).build() == rows


def test_every_textbook_pattern_is_valid():
    lists = (textbook.REACTIONS, textbook.SIDE_REACTIONS, textbook.OVERREACTIONS, textbook.SECOND_STEPS)
    for template, *_ in chain(*lists, zip(textbook.SEARCHED_ONLY)):
        transformation = Transformation(template)
        assert all(slot.pattern is not None for slot in transformation.slots), template
        assert transformation._reaction.GetNumReactantTemplates() == len(transformation.slots), template
