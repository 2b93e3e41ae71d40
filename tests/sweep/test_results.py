import base64
import shutil

import pytest

from dmmt.cli.main import main
from dmmt.cluster.slurm import QueuedJob
from dmmt.deduction.training import train
from dmmt.report.curves import plot_curves, read_curves
from dmmt.score.bulk import score
from dmmt.sweep.results import _learning_curves
from dmmt.sweep.status import writes_ensemble_in
from dmmt.train.records import write_status
from tests.helpers import TINY, losses, read_csv


@pytest.fixture(scope="module")
def scored(shards, tmp_path_factory):
    out = tmp_path_factory.mktemp("scored")
    runs = [out / "seed=0", out / "seed=1"]
    for seed, run in enumerate(runs):
        train(shards, run, **TINY, steps=2, seed=seed, max_target_tokens=48)
        score(shards, run / "scores.csv", run, limit=8)
    score(shards, out / "ensemble/scores.csv", runs, limit=8)
    return out


def test_an_earlier_models_accuracy_is_not_shown_for_a_longer_run(cli, scored, shards, tmp_path):
    out = shutil.copytree(scored, tmp_path / "out")

    def shown():
        stale = cli("gather", out)["stale"]
        jobs = [job["name"] for job in cli("status", out)["jobs"] if job["real_top1"] is not None]
        return stale, [(row["run"], row["model_step"]) for row in read_csv(out / "results.csv")], jobs

    assert shown() == ([], [("ensemble", ""), ("seed=0", "2"), ("seed=1", "2")], ["seed=0", "seed=1"])
    without_seed_1 = (["ensemble", "seed=1"], [("seed=0", "2")], ["seed=0"])
    write_status(out / "seed=1", "running")  # it has been extended, and has no better model yet
    assert shown() == without_seed_1
    train(shards, out / "seed=1", **TINY, steps=6, seed=1, max_target_tokens=48)
    assert shown() == without_seed_1
    score(shards, out / "seed=1/scores.csv", out / "seed=1", limit=8)
    assert shown() == (["ensemble"], [("seed=0", "2"), ("seed=1", "6")], ["seed=0", "seed=1"])


@pytest.mark.parametrize(("command", "headings"), [("status", "test real  test null"), ("gather", "null_top1_mean")])
def test_real_and_null_stand_apart_on_the_screen(command, headings, scored, capsys):
    with pytest.raises(SystemExit):
        main([command, str(scored)])
    header = capsys.readouterr().out.splitlines()[0]
    assert headings in header and " top1_mean" not in header and "top-1" not in header


def test_learning_curves_stay_apart_however_many_settings_a_sweep_varies():
    shared = {f"a_long_setting_name_{number}": number for number in range(8)}

    def record(optimiser, samples, top1):
        figures = {"real_top1_mean": top1, "real_top1_std": None, "null_top1_mean": None}
        return {"of": "seeds", "spectra": "simulated", "training_samples": samples, "optimiser": optimiser} | figures

    records = [record("muon", 10, 0.3), record("muon", 100, 0.6), record("adam", 10, 0.2), record("adam", 100, 0.4)]
    records = [shared | row for row in [*records, record("on one share only", 100, 0.1)]]
    assert _learning_curves(records, [*shared, "optimiser", "train_share"]) == {
        "optimiser=muon (real, simulated spectra)": [(10, 0.3, 0), (100, 0.6, 0)],
        "optimiser=adam (real, simulated spectra)": [(10, 0.2, 0), (100, 0.4, 0)],
    }


def test_a_report_draws_every_runs_curves(cli, scored, tmp_path):
    out = shutil.copytree(scored, tmp_path / "out")
    (out / "seed=1").rename(out / "<b>$x$")
    assert cli("report", out, "--plots", tmp_path)["runs"] == ["<b>$x$", "seed=0"]
    page = (out / "report.html").read_text()
    picture = base64.b64decode(page.split("base64,")[1].split('"')[0]).decode()
    assert "<b>" not in page and "seed=0" in picture and "validation top-1, null" in picture
    lines = plot_curves(read_curves(out)).axes[0].lines
    assert [list(line.get_ydata()) for line in lines] == [losses(out / "<b>$x$"), losses(out / "seed=0")]
    assert (tmp_path / "runs.png").exists()


@pytest.mark.parametrize(
    ("name", "command", "matches"),
    [
        ("renamed", "/x/train_ensemble.sh my shards runs/my out --steps 5", True),
        ("dmmt-ensemble", "/x/copy.sh shards runs/my out", True),
        ("dmmt-ensemble", "/x/train_ensemble.sh shards runs/other", False),
        ("dmmt-ensemble", "/x/train_ensemble.sh", True),
        ("dmmt-score", "/x/score.sh shards runs/my out", False),
    ],
)
def test_a_waiting_job_is_known_by_its_arguments(name, command, matches, tmp_path):
    assert writes_ensemble_in(tmp_path / "runs/my out", QueuedJob("PENDING", name, None, tmp_path, command)) == matches
