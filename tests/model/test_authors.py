import json
import shutil
import zlib

import numpy as np
import pytest
import torch

from dmmt.model.authors import from_authors_weights
from dmmt.model.codec import collate
from dmmt.model.saved import load_model
from dmmt.shards.shard_set import ShardSet
from tests.helpers import SHARED, Trap
from tools.baseline import Baseline, padded_batch

FORMAT = SHARED / "authors_format"
needs_format = pytest.mark.skipif(not FORMAT.exists(), reason=f"no {FORMAT}")


def recipe_weight(key, shape):
    x = np.random.RandomState(zlib.crc32(key.encode())).standard_normal(shape)
    if len(shape) == 2:
        return x if key.endswith("token_emb.weight") else x / np.sqrt(shape[1])
    return 0.1 * x + (".norm" in key and key.endswith("weight"))


@needs_format
@pytest.mark.parametrize("case", ["ms_ir_nmr", "ir"])
def test_their_checkpoint_and_csvs_give_their_logits(case, cli, tmp_path):
    shapes = json.loads((FORMAT / "state_dict_shapes.json").read_text())
    if case == "ir":
        shapes = {key: shape for key, shape in shapes.items() if not key.startswith(("ms_", "nmr_"))}
        shapes["ded_classifier.weight"] = [288, 576]
    weights = {key: torch.tensor(recipe_weight(key, shape), dtype=torch.float32) for key, shape in shapes.items()}
    torch.save({"model_state_dict": weights, "loss": np.float64(0.1)}, tmp_path / "theirs.pt")
    converted = cli("convert", tmp_path / "theirs.pt", "--out", tmp_path / "model")
    assert case == "ir" or converted["parameters"] == 30_321_568
    cli("convert", FORMAT, "--out", tmp_path / "shards")

    model = load_model(tmp_path / "model")
    samples = sorted(ShardSet(tmp_path / "shards").samples("test"), key=lambda sample: sample.id)
    target = torch.tensor(np.loadtxt(FORMAT / "tgt.csv", int, delimiter=",")[:, :67])
    with torch.no_grad():
        logits = model.network(collate([model.codec.encode(sample) for sample in samples]), target[:, :-1])
    compared = (target[:, 1:] != 0).numpy()
    assert np.abs(logits.numpy() - np.load(FORMAT / "logits.npz")[case])[compared].max() < 1e-4


@needs_format
def test_their_splits_and_null_labels_are_kept_and_any_preset_trains(cli, tmp_path):
    for name in ("{}-train-30.csv", "null-{}-train-30.csv", "{}-val-30.csv"):
        for side in ("src", "tgt"):
            shutil.copyfile(FORMAT / f"{side}.csv", tmp_path / name.format(side))
    for side in ("src", "tgt"):
        with (tmp_path / f"{side}-val-30.csv").open("a") as file:
            file.write("\n1,2,x\n")
    result = cli("convert", tmp_path, "--out", tmp_path / "shards")
    assert [list(result["counts"][split].values()) for split in ("train", "valid", "test")] == [[4, 4], [4, 0], [0, 0]]
    assert result["skipped"] == {"unreadable": 1}
    assert (
        cli("train", tmp_path / "shards", "--out", tmp_path / "run", "--preset", "small", "--steps", 2, "--batch", 4)[
            "steps"
        ]
        == 2
    )


def test_paper_matches_stock_torch_layers(samples):
    torch.manual_seed(0)
    stock = Baseline().eval()
    model, batch = from_authors_weights(stock.state_dict()), padded_batch(samples[:1], torch.device("cpu"))
    with torch.no_grad():
        ours = model.network(collate([model.codec.encode(samples[0])]), batch["target"])
        assert torch.allclose(ours, stock.decode(stock.encode(batch), batch["target"]), atol=1e-4)


def test_a_checkpoint_cannot_run_code(cli, tmp_path):
    torch.save({"model_state_dict": Trap(tmp_path / "ran")}, tmp_path / "bad.pt")
    assert "plain tensors" in cli("convert", tmp_path / "bad.pt", "--out", tmp_path / "model", code=1)["error"]
    assert not (tmp_path / "ran").exists()
