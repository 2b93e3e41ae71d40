"""The site file, and the templates that go with it."""

import os
import re
import shlex
import sys
from pathlib import Path

from dmmt.files.atomic import write_text
from dmmt.files.errors import UserError
from dmmt.files.text import read_lines

_TEMPLATES = Path(__file__).with_name("templates")
_DEFAULT = Path("slurm/site.env")
_ASSIGNMENT = re.compile(r"\s*(?:export\s+)?SBATCH_(\w+)=(.*)")
# The variables whose option is not simply their name in lower case.
_OPTION_NAMES = {"TIMELIMIT": "time", "MEM_PER_NODE": "mem"}


def find_site(given: Path | None) -> Path | None:
    path = given or (Path(os.environ["DMMT_SITE"]) if os.environ.get("DMMT_SITE") else None)
    return path.resolve() if path else _DEFAULT.resolve() if _DEFAULT.exists() else None


def sbatch_options(site: Path | None) -> dict[str, str]:
    """The SBATCH_ variables of the environment and of the site file, which is read here and not run."""
    variables = {
        name.removeprefix("SBATCH_"): value for name, value in os.environ.items() if name.startswith("SBATCH_")
    }
    for number, line in enumerate(read_lines(site) if site else (), 1):
        if match := _ASSIGNMENT.match(line):
            try:
                words = shlex.split(os.path.expandvars(match[2]), comments=True)
            except ValueError:
                words = ["", ""]
            if len(words) > 1 or re.search(r"[$`]", "".join(words)):
                raise UserError(f"{site}, line {number}: SBATCH_{match[1]} must be one plain value")
            variables[match[1]] = "".join(words)
    return {_OPTION_NAMES.get(name, name.lower()): value for name, value in variables.items() if value}


def write_templates(folder: Path, account: str | None = None, partition: str | None = None) -> dict[str, list[Path]]:
    """Write slurm/ and launch/ into a folder. A file that is there already is the user's, and stays."""
    result: dict[str, list[Path]] = {"written": [], "kept": []}
    for template in sorted(_TEMPLATES.glob("*/*")):
        path, text = folder / template.parent.name / template.name, template.read_text()
        if path.exists():
            result["kept"].append(path)
            continue
        if template.name == _DEFAULT.name:
            for name, value in (("ACCOUNT", account), ("PARTITION", partition)):
                if value:
                    text = text.replace(
                        f"# export SBATCH_{name}=my-{name.lower()}", f"export SBATCH_{name}={shlex.quote(value)}"
                    )
            here = shlex.quote(str(Path(sys.executable).parent))
            text = text.replace("# source /path/to/venv/bin/activate", f"export PATH={here}:$PATH")
        write_text(path, text)
        result["written"].append(path)
    return result
