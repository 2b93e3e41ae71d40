import json
import os
import re
import shutil

os.environ |= {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}

import pytest
import torch
from hypothesis import HealthCheck, settings

from data_shards.demo_corpus import demo_reactions
from dmmt.cli.main import main
from dmmt.curate.recipe import Recipe
from dmmt.curate.sharding import shard
from dmmt.deduction.training import train
from dmmt.shards.shard_set import ShardSet
from tests.helpers import TINY, needs
from tests.installing import Server, install

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    for item in items:
        if "gpu" in item.keywords and not torch.cuda.is_available():
            item.add_marker(pytest.mark.skip(reason="no CUDA device"))


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "reactions.txt"
    path.write_text("\n".join(demo_reactions(600)))
    return path


@pytest.fixture(scope="session")
def shards(corpus):
    shard([corpus], corpus.parent / "shards", Recipe(max_nulls_per_target=1), workers=1)
    return corpus.parent / "shards"


@pytest.fixture(scope="session")
def samples(shards):
    return list(ShardSet(shards).samples("test"))


@pytest.fixture(scope="session")
def trained(shards):
    train(shards, shards.parent / "run", **TINY | {"steps": 200, "batch": 16, "muon_rate": 0.02, "learning_rate": 0.01})
    return shards.parent / "run"


@pytest.fixture
def cli(capsys):
    """Runs a command in this process and returns its JSON."""

    def run(*words, code=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([*map(str, words), "--json"])
        printed = capsys.readouterr()
        assert stop.value.code == code, printed.err
        return json.loads(printed.out)

    return run


@pytest.fixture(scope="session")
def cpu_only():
    if torch.cuda.is_available():
        pytest.skip("bit-for-bit results are promised on CPU; run with CUDA_VISIBLE_DEVICES= set empty")


@pytest.fixture(scope="session")
def chromium():
    from selenium import webdriver

    needs(shutil.which("chromium") and shutil.which("chromedriver"), "Chromium and its driver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    quiet = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    for flag in quiet.split() + ["disable-sync", "window-size=1200,1000"] + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


@pytest.fixture(scope="session")
def browser(chromium):
    """Opens a page from disk in Chromium, and checks that it asked for nothing else and logged no error."""

    def visit(path):
        chromium.get(path.as_uri())
        assert chromium.execute_script("return performance.getEntriesByType('resource').length") == 0
        assert chromium.execute_script("return [...document.images].every(image => image.naturalWidth > 0)")
        assert not chromium.get_log("browser")
        return chromium

    return visit


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    return install(tmp_path_factory.mktemp("installed"))


@pytest.fixture(scope="session")
def server(installed, tmp_path_factory):
    """The real command, from the wheel, in a process of its own."""
    scratch, elsewhere = tmp_path_factory.mktemp("server"), tmp_path_factory.mktemp("elsewhere")
    process = installed.start("serve", "--port", 0, "--no-browser", cwd=elsewhere, TMPDIR=scratch, PATH="/usr/bin")
    try:
        announced = re.search(r"http://127\.0\.0\.1:(\d+)/", process.stdout.readline())
        assert announced, process.stderr.read()
        yield Server(int(announced[1]), scratch)
    finally:
        process.terminate()
        assert "Traceback" not in process.communicate()[1]
