"""Loading, saving and running the simulators."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save

from dmmt.chem.molecules import canonical
from dmmt.files.atomic import atomic_path
from dmmt.files.errors import UserError
from dmmt.files.saved import read_description, sha256, write_description
from dmmt.files.settings import require
from dmmt.simulate.amines import dissolved
from dmmt.simulate.network import Conditions, FittedSimulator, Graphs, Simulator
from dmmt.simulate.structure import structure_of
from dmmt.spectra.solvents import solvent_named
from dmmt.spectra.spectrum import Spectrum
from dmmt.spectra.table import classes_in

SIMULATORS: dict[str, type[Simulator]] = classes_in("dmmt.simulate", "simulator")
BUILT_IN = Path(__file__).with_name("weights")
ORIGIN_PREFIX = "dmmt:"
_FORMAT = ("spectrum simulator", 3)
_CPU_BATCH = 64  # its activations stay in the processor's cache
_GPU_BATCH = 1024  # enough to outlast the launching of its kernels


def fitted_simulators() -> dict[str, type[FittedSimulator]]:
    return {kind: cls for kind, cls in SIMULATORS.items() if issubclass(cls, FittedSimulator)}


def save_simulator(simulator: FittedSimulator, folder: Path, facts: dict[str, Any]) -> None:
    with atomic_path(folder / f"{simulator.kind}.safetensors") as draft:
        # Not save_file, whose files only their owner may read.
        draft.write_bytes(save({name: tensor.half() for name, tensor in simulator.state_dict().items()}))
    write_description(folder / f"{simulator.kind}.json", *_FORMAT, facts)


class Simulators:
    """Those fitted into `folder`, and the built-in one for any kind that it lacks. Their networks run on `device`."""

    def __init__(self, folder: Path | str | None = None, device: torch.device | str = "cpu") -> None:
        self.device = torch.device(device)
        self.networks = {kind: cls() for kind, cls in SIMULATORS.items()}
        self.origins = {kind: f"{ORIGIN_PREFIX}{kind}" for kind in SIMULATORS}
        folder = Path(folder or BUILT_IN)
        in_folder = [kind for kind in SIMULATORS if (folder / f"{kind}.json").exists()]
        for kind, simulator in self.networks.items():
            if isinstance(simulator, FittedSimulator):
                home = BUILT_IN if in_folder and kind not in in_folder else folder  # a folder with none is refused
                read_description(home / f"{kind}.json", *_FORMAT)
                weights = home / f"{kind}.safetensors"
                self.origins[kind] += f":{sha256(weights)[:12]}"
                simulator.restore(load_file(weights))
                simulator.to(self.device).eval()

    @torch.inference_mode()
    def run(
        self,
        canonical_smiles: Sequence[str],
        conditions: Sequence[Conditions],
        kinds: Sequence[Collection[str]] | None = None,
    ) -> list[dict[str, Spectrum]]:
        """Each molecule's spectra: every kind, or those that `kinds` holds for that molecule."""
        results: list[dict[str, Spectrum]] = [{} for _ in canonical_smiles]
        wanted = [self.networks.keys()] * len(results) if kinds is None else kinds
        unknown = set().union(*wanted).difference(self.networks)
        require(not unknown, f"{', '.join(sorted(unknown))}: the kinds of spectrum are {', '.join(self.networks)}")
        batch = _CPU_BATCH if self.device.type == "cpu" else _GPU_BATCH
        for start in range(0, len(results), batch):
            rows = range(start, min(start + batch, len(results)))
            structures = {row: structure_of(canonical_smiles[row]) for row in rows if wanted[row]}
            joined: dict[tuple[int, ...], Graphs] = {}  # kinds that are wanted for the same molecules share these
            for kind, simulator in self.networks.items():
                if not (chosen := tuple(row for row in rows if kind in wanted[row])):
                    continue
                if chosen not in joined:
                    joined[chosen] = Graphs([structures[row] for row in chosen], self.device)
                spectra = simulator.simulate(joined[chosen], [conditions[row] for row in chosen], self.origins[kind])
                for row, spectrum in zip(chosen, spectra, strict=True):
                    results[row][kind] = spectrum
        return results


def simulate(
    smiles: str | Sequence[str], phase: str = "gas", simulators: Path | str | None = None, solvent: str = ""
) -> list[dict[str, Spectrum]]:
    """The spectra of each molecule, by kind. A salt of an amine is simulated as its cation."""
    require(phase in ("gas", "condensed"), "the phase is gas or condensed")
    texts = [smiles] if isinstance(smiles, str) else smiles
    molecules = [dissolved(canonical(text, stereo=True).smiles) for text in texts]
    return Simulators(simulators).run(molecules, [Conditions(phase, solvent_named(solvent))] * len(molecules))


def simulate_each(
    smiles: Sequence[str], phase: str = "gas", simulators: Path | str | None = None, solvent: str = ""
) -> list[dict[str, Spectrum] | UserError]:
    """As `simulate`, but with the reason in place of each molecule that cannot be simulated."""
    refusals: dict[str, UserError] = {}
    for text in smiles:
        try:
            structure_of(dissolved(canonical(text, stereo=True).smiles))
        except UserError as error:
            refusals[text] = error
    simulated = iter(simulate([text for text in smiles if text not in refusals], phase, simulators, solvent))
    return [refusals.get(text) or next(simulated) for text in smiles]
