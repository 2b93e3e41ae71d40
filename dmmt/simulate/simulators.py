"""The fitted simulators: load, save and run them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save

from dmmt.chem.molecules import canonical
from dmmt.files.atomic import atomic_path
from dmmt.files.saved import read_description, sha256, write_description
from dmmt.simulate.ir import InfraredSimulator
from dmmt.simulate.ms import MassSimulator
from dmmt.simulate.network import Conditions, Graphs, Simulator
from dmmt.simulate.nmr import ProtonSimulator
from dmmt.simulate.structure import structure_of
from dmmt.spectra.solvents import solvent_named
from dmmt.spectra.spectrum import Spectrum

SIMULATORS: dict[str, type[Simulator]] = {cls.kind: cls for cls in (InfraredSimulator, ProtonSimulator, MassSimulator)}  # type: ignore[type-abstract]
BUILT_IN = Path(__file__).with_name("weights")
ORIGIN_PREFIX = "dmmt:"
_FORMAT = ("spectrum simulator", 2)
_BATCH = 64  # its activations stay in the processor's cache


def save_simulator(simulator: Simulator, folder: Path, facts: dict[str, Any]) -> None:
    with atomic_path(folder / f"{simulator.kind}.safetensors") as draft:
        # Not save_file, whose files only their owner may read.
        draft.write_bytes(save({name: tensor.half() for name, tensor in simulator.state_dict().items()}))
    write_description(folder / f"{simulator.kind}.json", *_FORMAT, facts)


class Simulators:
    """Those fitted into `folder`, and the built-in one for any kind that it lacks."""

    def __init__(self, folder: Path | None = None) -> None:
        self.networks: dict[str, Simulator] = {}
        self.origins: dict[str, str] = {}
        fitted = [kind for kind in SIMULATORS if folder and (folder / f"{kind}.json").exists()]
        for kind, cls in SIMULATORS.items():
            home = folder if folder and (kind in fitted or not fitted) else BUILT_IN
            read_description(home / f"{kind}.json", *_FORMAT)
            weights = home / f"{kind}.safetensors"
            self.origins[kind] = f"{ORIGIN_PREFIX}{kind}:{sha256(weights)[:12]}"
            self.networks[kind] = cls().eval()
            self.networks[kind].load_state_dict(self.networks[kind].upgraded(load_file(weights)))

    @torch.inference_mode()
    def run(self, canonical_smiles: Sequence[str], conditions: Sequence[Conditions]) -> list[dict[str, Spectrum]]:
        results: list[dict[str, Spectrum]] = []
        for start in range(0, len(canonical_smiles), _BATCH):
            graphs = Graphs([structure_of(smiles) for smiles in canonical_smiles[start : start + _BATCH]])
            by_kind = [
                network.simulate(graphs, conditions[start : start + _BATCH], self.origins[kind])
                for kind, network in self.networks.items()
            ]
            results += [dict(zip(self.networks, spectra, strict=True)) for spectra in zip(*by_kind, strict=True)]
        return results


def simulate(
    smiles: Sequence[str], phase: str = "gas", simulators: Path | None = None, solvent: str = ""
) -> list[dict[str, Spectrum]]:
    """The IR, 1H NMR and EI-MS spectra of each molecule."""
    conditions = [Conditions(phase, solvent_named(solvent))] * len(smiles)
    return Simulators(simulators).run([canonical(text).smiles for text in smiles], conditions)
