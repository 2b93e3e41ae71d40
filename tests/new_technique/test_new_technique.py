"""A further technique needs three new files and one row of a table, and nothing else."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.helpers import ROOT, TINY

HERE = Path(__file__).parent
NEW_FILES = {"spectrum": "spectra", "simulator": "simulate", "evidence": "identify/evidence"}
ROW = 'Technique("f19", "FluorineSpectrum", "FluorineSimulator", "FluorineEvidence", "A 19F list.")'
ANILINES = [f"{chain}Nc1ccc({group})cc1" for group in ("F", "C(F)(F)F", "Cl") for chain in ("", "C", "CC", "CCC")]


def add_fluorine(package):
    for name, folder in NEW_FILES.items():
        shutil.copy(HERE / f"{name}.py.txt", package / folder / "f19.py")
    table = package / "spectra/table.py"
    table.write_text(table.read_text().replace("),\n)\n", f"),\n    {ROW},\n)\n"))


def test_a_toy_fluorine_nmr_is_sharded_learned_and_weighed(tmp_path):
    add_fluorine(shutil.copytree(ROOT / "dmmt", tmp_path / "dmmt"))
    shutil.copy(HERE / "use.py.txt", tmp_path / "use.py")
    reactions = [f"CC(=O)Cl.{amine}>>{amine.replace('N', 'N(C(C)=O)')}" for amine in ANILINES]
    (tmp_path / "reactions.txt").write_text("\n".join(reactions))
    settings = json.dumps(TINY | {"inputs": "r,f19", "steps": 4, "batch": 4})
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "use.py", settings], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout.splitlines()[-1])

    assert found["paper"] == ["r,ms,ir,nmr", ["ms", "ir", "nmr"]]
    for smiles, shifts in found["stored"].items():
        assert shifts == {0: [], 1: [-115], 3: [-62]}[smiles.count("F")]
    assert {len(shifts) for shifts in found["stored"].values()} == {0, 1}
    assert found["network"][0] != found["network"][1]  # the column reaches the trained network
    assert len(found["identified"]) == 2
    for made, best in found["identified"].items():
        assert best == [made, ["19F NMR: 0 shifts are unexplained"], "19F NMR"]
    assert found["by its flag"] == "CC(=O)Nc1ccc(C(F)(F)F)cc1"
