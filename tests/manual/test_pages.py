"""Every page's commands and Python run, in order, and print what the page says they do."""

import json
import re
import runpy
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest

from dmmt.cli.main import main
from tests.helpers import ROOT, TINY, needs_data
from tests.manual import lab as files
from tests.manual.pages import PAGES, blocks_in, briefly, is_of_the_cluster

# What a page makes for itself, and so must not be there before it.
MADE_BY = {
    "README.md": ["shards", "run"],
    "docs/commands.md": ["shards", "run"],
    "docs/training.md": ["runs/base"],
}
CHANCE = re.compile(r"^\s*\d+\s+[<>]?\d+%")  # it moves a little with each calibration


@pytest.fixture(scope="module")
def stocked(tmp_path_factory, shards, trained):
    lab = tmp_path_factory.mktemp("lab")
    for stock in (files.for_the_bench, files.for_yields, files.for_simulators):
        stock(lab)
    files.for_training(lab, shards, trained)
    return lab


def succeeds(call):
    with pytest.raises(SystemExit) as stop:
        call()
    assert not stop.value.code


def run_command(words, request, monkeypatch):
    if words[:2] == ["python", "-m"]:  # the recipes take an hour each, so only their arguments are checked
        monkeypatch.setattr(sys, "argv", [words[2], *words[3:], "--help"])
        succeeds(lambda: runpy.run_module(words[2], run_name="__main__"))
    elif any(word.startswith("WORK/") for word in words):  # on what such a recipe makes
        succeeds(lambda: main([*words[1:], "--help"]))
    elif words == ["dmmt", "serve"]:
        request.getfixturevalue("server")
    elif words[0] == "curl":
        words = [word.replace(":8350/", f":{request.getfixturevalue('server').port}/") for word in words]
        reply = subprocess.run([*words, "--noproxy", "*", "--fail-with-body"], capture_output=True, check=True)
        assert json.loads(reply.stdout)["candidates"]
    else:
        assert words[0] == "dmmt"
        succeeds(lambda: main(briefly(words)[1:] + ["--cluster", "local"] * (words[1] == "sweep")))


def lines_of(text):
    return [" ".join(CHANCE.sub("", line).split()) for line in text.splitlines()]


@needs_data
@pytest.mark.parametrize("page", [page for page in PAGES if "cluster" not in page and blocks_in(page)])
def test_a_page_runs(page, stocked, tmp_path, capsys, request, monkeypatch):
    lab = shutil.copytree(stocked, tmp_path / "lab", symlinks=True)
    for folder in MADE_BY.get(page, ()):
        shutil.rmtree(lab / folder)
    if "dmmt convert their" in PAGES[page].read_text():
        files.from_the_authors(lab)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.syspath_prepend(ROOT)
    with chdir(lab):
        for block in (block for block in blocks_in(page) if not is_of_the_cluster(page, block)):
            if block.file_name:
                Path(block.file_name).write_text(block.text)
            elif block.language == "text":
                printed = lines_of(capsys.readouterr().out)
                assert [line for line in lines_of(block.text) if line not in printed] == [], printed
            elif block.language == "python":
                exec(block.text.replace('preset="small", steps=200', f"**{TINY | {'steps': 2}}"), {})
            for words in block.commands:
                capsys.readouterr()
                run_command(words, request, monkeypatch)


@pytest.mark.parametrize("page", PAGES)
def test_its_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page].read_text()):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
