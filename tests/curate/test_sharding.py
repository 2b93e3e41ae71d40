import pickle
import shutil

import numpy as np
import pytest

from dmmt.chem.molecules import molecule_key
from dmmt.curate.recipe import Recipe
from dmmt.curate.sharding import shard
from dmmt.files.errors import UserError
from dmmt.shards.shard_set import ShardSet
from dmmt.smiles.splits import SPLITS, split_of
from tests.helpers import DMMT, ROOT, Trap, finish, read_csv, start, wait_for

REACTIONS = """\
CC(=O)Cl.NCc1ccccc1.CCN(CC)CC.ClCCl>>CC(=O)NCc1ccccc1
[CH3:1][C:2](=[O:3])Cl.NCc1ccccc1>ClCCl.CCN(CC)CC>[CH3:1][C:2](=[O:3])NCc1ccccc1.Cl
N#Cc1ccccc1>[H][H].[Pd]>NCc1ccccc1
C(>>C
not a reaction
CC[Sn](CC)(CC)Cl.O>>CC[Sn](CC)(CC)O
CCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCO>>CCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCC=O
CCO>>CCO
CCCCOC(=O)c1ccccc1.O>>CCCCO.OC(=O)c1ccccc1
CC(=O)Cl.C[C@H](N)CC>>CC(=O)N[C@@H](C)CC
C[Mg]Br.O=Cc1ccccc1>>CC(O)c1ccccc1
"""


def everything(folder):
    return [sample for split in SPLITS for sample in ShardSet(folder).samples(split)]


@pytest.fixture
def reactions(tmp_path):
    (tmp_path / "r.txt").write_text(REACTIONS)
    return tmp_path / "r.txt"


def test_curation(cli, reactions, tmp_path):
    result = cli(
        "shard", reactions, "--out", tmp_path / "s", "--max-heavy-atoms", 30, "--set", "max_nulls_per_target=1"
    )
    rejects = {int(row["line"]): row["reason"] for row in read_csv(tmp_path / "s/rejects.csv")}
    reasons = [
        "duplicate",
        "invalid_smiles",
        "not_a_reaction",
        "element",
        "too_large",
        "no_product",
        "several_products",
    ]
    assert rejects == dict(zip([2, 4, 5, 6, 7, 8, 9], reasons, strict=True))
    assert result["skipped"] == dict.fromkeys(reasons, 1)
    assert result["nulls_dropped"] == {"is_a_product": 1, "over_the_cap": 1}
    samples = everything(tmp_path / "s")
    assert sorted(s.target for s in samples if s.is_null) == ["CC(=O)Cl", "CCC(C)N", "N#Cc1ccccc1", "O=Cc1ccccc1"]
    amide = next(sample for sample in samples if sample.id == "r.txt:1")
    assert (amide.reactants, amide.reagents) == ("NCc1ccccc1.CC(=O)Cl", "CCN(CC)CC.ClCCl")
    assert amide.without_roles().reactants == "NCc1ccccc1.CCN(CC)CC.CC(=O)Cl.ClCCl"
    assert ShardSet(tmp_path / "s").spectra_of("ClCCl", molecule_key("ClCCl"))["nmr"].y.tolist() == pytest.approx([2])


def test_the_papers_recipe_and_stereo(cli, reactions, tmp_path):
    result = cli(
        "shard",
        reactions,
        "--out",
        tmp_path / "s",
        "--config",
        ROOT / "data_shards/paper.toml",
        "--set",
        "keep_stereo=true",
    )
    assert result["skipped"]["element"] == 2
    targets = [sample.target for sample in everything(tmp_path / "s")]
    assert targets.count("CC(=O)Cl") == 2
    assert "CC[C@H](C)N" in targets


def test_splits_follow_the_target_alone(shards, corpus, tmp_path):
    shard([corpus], tmp_path, Recipe(limit=100))
    for folder in (shards, tmp_path):
        for split in SPLITS:
            assert {split_of(molecule_key(sample.target)) for sample in ShardSet(folder).samples(split)} == {split}


def test_a_killed_parallel_run_resumes_to_the_same_shards(shards, corpus, tmp_path):
    command = [*DMMT, "shard", corpus, "--out", tmp_path, "--set", "max_nulls_per_target=1", "--workers"]
    process = start(*command, 1)
    done = wait_for(lambda: list(tmp_path.glob(".work/bucket-*")))
    process.kill()
    process.communicate()
    assert not (tmp_path / "manifest.json").exists()
    written = {path: path.stat().st_mtime_ns for path in tmp_path.glob(f"*{done[0].stem[-5:]}.h5")}
    finish(start(*command, 2))
    assert ShardSet(tmp_path).fingerprint == ShardSet(shards).fingerprint
    assert written and written == {path: path.stat().st_mtime_ns for path in written}


def test_a_finished_folder_is_kept_repaired_or_refused(shards, corpus, tmp_path):
    shutil.copytree(shards, tmp_path / "s")
    with pytest.raises(UserError, match="max_nulls_per_target was 1, is now 3"):
        shard([corpus], tmp_path / "s")
    (tmp_path / "s/train-00000.h5").write_bytes(b"damaged")
    shard([corpus], tmp_path / "s", Recipe(max_nulls_per_target=1))
    assert len(everything(tmp_path / "s")) == len(everything(shards))


def test_own_spectra_leave_gaps_unless_simulation_is_asked_for(cli, reactions, tmp_path):
    table = tmp_path / "spectra.csv"
    table.write_text('SMILES;MS;NMR;IR\nc1ccccc1CN;106:100 107:60;"3.8 (s, 2H)";absent.jdx\nC(;1:1;;\n')
    result = cli("shard", reactions, "--out", tmp_path / "a", "--spectra", table)
    samples = everything(tmp_path / "a")
    assert result["skipped"]["spectrum"] == 2
    assert result["missing_spectra"] == {"ir": len(samples), "ms": len(samples) - 1, "nmr": len(samples) - 1}
    cli("shard", reactions, "--out", tmp_path / "b", "--spectra", table, "--simulate-missing")
    amine = next(sample for sample in everything(tmp_path / "b") if sample.target == "NCc1ccccc1")
    assert amine.spectra["ms"].x.tolist() == [106, 107]
    assert (amine.spectra["ms"].origin, amine.spectra["ir"].origin[:7]) == ("measured", "dmmt:ir")


def test_the_authors_pickle_is_read_without_running_code(cli, reactions, tmp_path):
    intensity = np.zeros(999)
    intensity[105] = 7
    (tmp_path / "good.pkl").write_bytes(
        pickle.dumps({"ms": {"c1ccccc1CN": intensity}, "ir": {"c1ccccc1CN": [1] * 900}})
    )
    cli("shard", reactions, "--out", tmp_path / "a", "--spectra", tmp_path / "good.pkl")
    (amine,) = [sample for sample in everything(tmp_path / "a") if sample.spectra]
    assert amine.spectra["ms"].x.tolist() == [106]
    (tmp_path / "bad.pkl").write_bytes(pickle.dumps({"ms": Trap(tmp_path / "ran")}))
    assert (
        "mkdir" in cli("shard", reactions, "--out", tmp_path / "b", "--spectra", tmp_path / "bad.pkl", code=1)["error"]
    )
    assert not (tmp_path / "ran").exists()


def test_measured_products_also_train_with_simulated_spectra(corpus, shards, tmp_path):
    product = next(sample for sample in ShardSet(shards).samples("train") if not sample.is_null)
    (tmp_path / "own.csv").write_text(f'smiles,nmr\n{product.target},"7.2 (s, 1H)"\n')
    shard([corpus], tmp_path / "s", Recipe(simulate_missing=True), tmp_path / "own.csv", workers=1)
    found = ShardSet(tmp_path / "s").samples("train", product.target.__eq__)
    assert {sample.spectra["nmr"].origin.partition(":")[0] for sample in found} == {"measured", "dmmt"}
