"""The files that the manual takes its reader to have, made up and small."""

import gzip
import json
import shutil

import numpy as np
import torch

from data_shards.demo_corpus import demo_reactions
from dmmt.files.tables import write_table
from dmmt.shards.shard_set import ShardSet
from dmmt.simulate import simulate
from tests.helpers import ROOT, SHARED, TINY
from tests.identify.examples import ACID_MS, ESTER_MS, ESTER_NMR, ETOAC_NMR, REACTANTS, typed
from tests.manual.pages import TINY_ENCODER
from tests.spectra.made_up import ETHYL_BENZOATE, write_andi, write_bruker, write_columns
from tests.yields.screens import HEADER, screen, write
from tools.baseline import Baseline

REACTIONS = list(demo_reactions(60))
CHAINS = ["C" * length for length in range(1, 13)]


def for_the_bench(lab):
    shutil.make_archive(lab / "experiment", "zip", write_bruker(lab / "instrument/10", ETHYL_BENZOATE).parent)
    lines = [(ppm, 1, 0) for ppm in (166.6, 132.8, 130.5, 129.5, 128.3, 60.9, 14.3)]
    write_bruker(lab / "sample/10", lines, NUC1="<13C>", SW_h=5000, BF1=20.0, O1=2000)
    infrared = simulate("CCOC(=O)c1ccccc1")[0]["ir"]
    write_columns(lab / "film.jdx", infrared.x, infrared.y, "wavenumber,absorbance")
    write_andi(lab / "run.cdf", {2.0: ACID_MS, 4.0: ESTER_MS})
    write_table(lab / "table.csv", ["reactants", "nmr"], [[REACTANTS, ESTER_NMR], ["CC(=O)O.CCO", ETOAC_NMR]])
    solved = [
        [f"O=C(O)c1ccccc1.{chain}O", f"{chain}OC(=O)c1ccccc1", f"{123 + 14 * len(chain)} [M+H]+"] for chain in CHAINS
    ]
    write_table(lab / "solved.csv", ["reactants", "target", "ms"], solved)


def for_yields(lab):
    rows = [[*row, round(5 + row[0] * 37 % 24 * 0.83, 2)] for row in screen()[:24]]
    write(lab / "screen.csv", rows, [*HEADER, "cost"])
    write_table(lab / "screen.xlsx", HEADER, screen()[:24])
    write(lab / "planned.csv", [row[1:5] for row in screen()[24:28]], HEADER[1:5])
    labelled = [[reaction, 3 * at % 100, "AB"[at % 2]] for at, reaction in enumerate(REACTIONS)]
    for name in ("reactions.tsv", "classified.tsv"):
        write_table(lab / name, ["reaction", "yield", "rxn_class"], labelled)
    (lab / "DATA").symlink_to(SHARED / "data/yields")
    (lab / "Dreher_and_Doyle_input_data.xlsx").symlink_to(SHARED / "data/yields/Dreher_and_Doyle_input_data.xlsx")
    settings = {"target": "Output", "sheet": "FullCV_01", "rows": 20, "steps": 1, "encoder": "none"} | TINY_ENCODER
    (lab / "launch").mkdir()
    (lab / "launch/yield_bert_search.toml").write_text(f'task = "yields"\n{as_toml(settings)}')


def as_toml(settings):
    return "[settings]\n" + "".join(f"{name} = {json.dumps(value)}\n" for name, value in settings.items())


def tiny_sweep():
    return as_toml(TINY | {"steps": 2, "max_target_tokens": 48}) + "[score]\nlimit = 2\n"


def for_training(lab, shards, trained):
    (lab / "reactions.txt").write_text("\n".join(REACTIONS))
    (lab / "uspto.txt.gz").write_bytes(gzip.compress("\n".join(REACTIONS).encode()))
    for name in ("more.csv", "lab_reactions.csv"):
        write_table(lab / name, ["reaction"], [[reaction] for reaction in REACTIONS[:30]])
    products = [[reaction.rpartition(">")[2], ETOAC_NMR] for reaction in REACTIONS[:30]]
    write_table(lab / "lab_spectra.csv", ["smiles", "nmr"], dict(products).items())
    targets = {sample.target for sample in ShardSet(shards).samples("test")}
    write_table(lab / "measured.csv", ["smiles", "ms"], [[smiles, typed(ESTER_MS)] for smiles in sorted(targets)])
    shutil.copytree(ROOT / "data_shards", lab / "data_shards", ignore=shutil.ignore_patterns("demo"))
    for run in ("run", "runs/base", "runs/a", "runs/b", "runs/comparison/seed=0"):
        shutil.copytree(trained, lab / run)
    shutil.copytree(shards, lab / "shards")


def for_simulators(lab):
    (library := lab / "my_library").mkdir()
    (lab / "my_ir_spectra").mkdir()
    x = np.arange(600.0, 3800, 8)
    write_columns(lab / "my_ir_spectra/one.csv", x, np.exp(-(((x - 1700) / 30) ** 2)), "wavenumber,absorbance")
    for name, fields in (("h1_unassigned", {"ppm": [0.9]}), ("ir_index", {"path": "one.csv", "phase": "gas"})):
        records = [json.dumps({"smiles": f"{chain}O"} | fields) for chain in CHAINS]
        (library / f"{name}.jsonl").write_text("\n".join(records))


def from_the_authors(lab):
    shutil.copytree(SHARED / "authors_format", lab / "their_csv_folder")
    torch.save({"model_state_dict": Baseline().state_dict()}, lab / "their_checkpoint.pt")
