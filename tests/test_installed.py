"""What a stranger gets: the wheel, away from the checkout."""

import re

from typer.main import get_command

from data_shards.demo_corpus import demo_reactions
from dmmt.cli.main import app
from tests.helpers import ROOT, finish
from tests.manual.pages import blocks_in
from tests.yields.screens import screen, write


def test_the_reference_names_every_command_and_option():
    text, commands = (ROOT / "docs/commands.md").read_text(), get_command(app).commands
    for name, command in (
        commands | {f"yields {key}": command for key, command in commands["yields"].commands.items()}
    ).items():
        (row,) = [line for line in text.splitlines() if re.match(rf"\| `dmmt {name}( [A-Z]|`)", line)] or [""]
        options = {parameter.opts[0] for parameter in command.params if parameter.opts[0].startswith("--")} - {"--json"}
        assert not {option for option in options if f"`{option}`" not in row} and (row or name == "yields"), name


def test_the_readme_runs_from_a_wheel_with_no_compiler_no_mpi_and_no_home(installed, tmp_path):
    assert (installed.site / "dmmt/decode/kernels/beam_step.cu").exists()
    (work := tmp_path / "mes essais é").mkdir()
    (work / "reactions.txt").write_text("\n".join(demo_reactions(120)))
    write(work / "screen.csv", screen()[:40])
    commands = [words[1:] for block in blocks_in("README.md") if not block.needs_slurm for words in block.commands]
    assert {words[0] for words in commands} >= {"shard", "train", "score", "identify", "yields"}
    for words in commands:
        brief = ["--steps", 2] if words[0] == "train" else []
        finish(installed.start(*words, *brief, cwd=work))
