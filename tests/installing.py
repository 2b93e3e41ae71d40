"""dmmt as a wheel, installed away from the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from tests.helpers import ROOT, finish, start

WITHOUT_MPI = (
    "import sys; sys.modules['mpi4py'] = None; import dmmt.cli.main as m; assert 'site' in m.__file__; m.main()"
)


class Installed(NamedTuple):
    site: Path

    def start(self, *words, cwd, **more):
        """Its `dmmt`, with no compiler, no MPI and no home."""
        bare = {"PYTHONPATH": self.site, "HOME": "/proc/none", "PATH": "/proc/none", "OMP_NUM_THREADS": 1}
        environment = {name: str(value) for name, value in (bare | more).items()}
        return start(sys.executable, "-P", "-c", WITHOUT_MPI, *words, cwd=cwd, env=environment)


class Server(NamedTuple):
    port: int
    scratch: Path  # its temporary folder

    @property
    def address(self):
        return f"http://127.0.0.1:{self.port}"


def install(folder):
    listing = ["git", "ls-files", "-co", "--exclude-standard"]
    for name in subprocess.run(listing, cwd=ROOT, capture_output=True, text=True, check=True).stdout.splitlines():
        if (ROOT / name).exists():
            (folder / "source" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / "source" / name, follow_symlinks=False)
    finish(start(sys.executable, "-m", "pip", "install", "--no-deps", "--target", folder / "site", folder / "source"))
    return Installed(folder / "site")
