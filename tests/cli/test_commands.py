import re
import sys

import pytest

from dmmt.curate.recipe import Recipe
from dmmt.deduction.settings import SETTING_NAMES
from dmmt.files.settings import field_names
from dmmt.yields.bert.training import BertOptions
from tests.helpers import ROOT, finish, start


@pytest.mark.parametrize(
    ("module", "heavy"),
    [("dmmt.cli.main", "torch"), ("dmmt.sweep.status", "torch"), ("dmmt.deduction.training", "rdkit")],
)
def test_imports_stay_light(module, heavy):
    assert finish(start(sys.executable, "-c", f"import sys, {module}; print('{heavy}' in sys.modules)"))[0] == "False\n"


def test_a_short_command_spares_the_garbage_collector_and_leaves_it_as_it_was():
    script = """
import atexit, gc
usual, collections = gc.get_threshold(), []
atexit.register(lambda: print(len(collections) < 100, gc.get_threshold() == usual, gc.get_freeze_count() > 0))
from dmmt.cli.main import main
gc.callbacks.append(lambda phase, _: phase == "start" and collections.append(1))
main(["simulate", "CCO"])
"""
    assert finish(start(sys.executable, "-c", script))[0].endswith("True True True\n")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("shard absent.txt --out {out}", "cannot read absent.txt"),
        ("shard {shards}/manifest.json --out {out}", "found no 'reactants>reagents>product'"),
        ("shard absent.txt --out {out} --split 80:20", "three shares"),
        ("train {out} --out {out}", "holds no shard set"),
        ("train {shards} --out {out} --inputs r,uv", "must be among"),
        ("train {shards} --out {out} --set lerning_rate=1", "did you mean 'learning_rate'"),
        ("train {shards} --out {out} --set batch=many", "batch='many'"),
        ("train {shards} --out {out} --zero 4", "zero must be"),
        ("score {shards} --out {out}/x.csv --model {shards}", "holds no deduction model"),
        ("score {shards} --out {out}/x.csv --model {shards} --beam 33", "from 1 to 32"),
        ("simulate C[Sn](C)(C)C", "compounds of Sn"),
        ("spectrum absent.jdx", "cannot read absent.jdx"),
        ("status {out}", "holds no sweep"),
    ],
)
def test_a_mistake_gets_one_message(words, cause, cli, shards, tmp_path):
    assert cause in cli(*words.format(shards=shards, out=tmp_path).split(), code=1)["error"]


def test_spectrum(cli, tmp_path):
    result = cli("spectrum", "7.26 (s, 1H), 1.5 (s, 9H)", "--plot", tmp_path / "plot.svg")
    assert (result["kind"], result["x"], result["y"]) == ("nmr", [1.5, 7.26], [9, 1])
    assert "<svg" in (tmp_path / "plot.svg").read_text()


def test_the_docs_name_every_setting_and_link_to_real_files():
    pages = {path: path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
    assert [
        name for name in SETTING_NAMES + field_names(Recipe, BertOptions) if f"`{name}`" not in "".join(pages.values())
    ] == []
    for path, text in pages.items():
        for link in re.findall(r"\]\((?!http)([^)#]+)", text):
            assert (path.parent / link).exists(), (path, link)
