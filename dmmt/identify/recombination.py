"""Candidates beyond the network's: every pair of fragments of known molecules, screened against the spectra.

A molecule's proton count, mass and blurred 1H spectrum are roughly the sums of its fragments', so one matrix
product ranks a million pairs, and only the best are built.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from rdkit import Chem

from dmmt.chem.molecules import parse
from dmmt.identify.measurements import Hypothesis
from dmmt.identify.protons import BROAD, MeasuredProtons

_GRID_PPM = np.arange(-0.2, 12, 0.15)
_BLURS_PPM = (0.16, 0.5)
_EXCHANGE_BLUR_PPM = 1.5
_NEW_NEIGHBOUR_BLUR_PPM = 0.6
_PRIME = 2**31 - 1
_COST_OF_HYDROGEN_ON_CARBON, _COST_OF_CARBON_BOND, _COST_OF_OTHER_MASS = 0.8, 0.8, 12.0
_FIRST_ATOM = re.compile(r"\[[^\]]*\]|Cl|Br|.")
_COLUMNS = _ON_CARBON, _EXCHANGEABLE, _MASS, _ATOMS = range(4)  # of a fragment's sums; its profile follows


def _profiles(shift_ppm: np.ndarray, extra_blur_ppm: np.ndarray) -> np.ndarray:
    """[n, points], of one proton each."""
    parts = []
    for blur in _BLURS_PPM:
        width = np.hypot(blur, extra_blur_ppm)[:, None]
        parts.append(np.exp(-0.5 * ((_GRID_PPM - shift_ppm[:, None]) / width) ** 2) * np.sqrt(0.085 * blur) / width)
    return np.hstack(parts)


@dataclass
class Fragment:
    smiles: str  # of the molecule that it is cut from
    atoms: Sequence[int]
    root: int  # where it bonds
    order: int
    replaces_hydrogen: bool
    cost: float
    sums: np.ndarray
    bond: object = None  # the same for the two sides of one cut

    @cached_property
    def text(self) -> str:
        """With the open ring label 99 at its root."""
        text = Chem.MolFragmentToSmiles(parse(self.smiles), list(self.atoms), rootedAtAtom=self.root, canonical=False)
        first = _FIRST_ATOM.findall(text)[0]
        root = first
        if self.replaces_hydrogen:
            root = re.sub(r"(?<=[A-Za-z])H(\d?)", lambda h: f"H{int(h[1] or 1) - self.order}", first)
        return f"{root}{'-='[self.order - 1]}%99{text[len(first) :]}"


def _atom_sums(source: Hypothesis, blur_ppm: float) -> tuple[np.ndarray, np.ndarray]:
    """For each atom: what it adds to a fragment, and what one of its hydrogens adds."""
    graph = source.structure.graph
    exchangeable = np.array([atom.element != "C" for atom in graph.atoms])
    shift_ppm = source.protons.atom_shift_ppm if source.protons else np.zeros(len(exchangeable))
    profiles = _profiles(shift_ppm, np.maximum(exchangeable * _EXCHANGE_BLUR_PPM, blur_ppm)) * bool(source.protons)
    hydrogen = np.column_stack(
        [~exchangeable, exchangeable, np.ones(len(shift_ppm)), np.zeros(len(shift_ppm)), profiles]
    )
    sums = hydrogen * np.array(graph.hydrogens)[:, None]
    sums[:, _MASS] += [atom.mass for atom in graph.atoms]
    sums[:, _ATOMS] = 1
    return sums, hydrogen


def fragments_of(source: Hypothesis, cost: float, first_bond_only: bool = False) -> dict[int, Fragment]:
    """Both sides of each bond outside a ring, and the whole less a hydrogen; by a hash of the rooted structure."""
    graph, count = source.structure.graph, len(source.structure.graph.atoms)
    (sums, hydrogen), (_, moved) = _atom_sums(source, 0), _atom_sums(source, _NEW_NEIGHBOUR_BLUR_PPM)
    distances = Chem.GetDistanceMatrix(parse(source.smiles)).astype(np.int64)
    hashes = np.array(graph.environments[0]) * (1_000_003 * (distances + 7) ** 5 % 65_521) % _PRIME  # [root, atom]
    found: dict[int, Fragment] = {}

    def add(atoms: Sequence[int], root: int, order: int, extra: float, bond: object) -> None:
        kept = graph.hydrogens[root] - (0 if bond else order)
        own = sums[atoms].sum(0) - graph.hydrogens[root] * hydrogen[root] + kept * moved[root]
        name = int(hashes[root, atoms].sum()) * 4 + order * 2 + (not bond)
        found.setdefault(name, Fragment(source.smiles, atoms, root, order, not bond, cost + extra, own, bond))

    ends = list(range(1, count + 1))  # a SMILES is written depth first, so a branch is a run of atoms
    for index in range(count - 1, 0, -1):
        ends[graph.parents[index]] = max(ends[graph.parents[index]], ends[index])
    for earlier, later, order in source.structure.edges.tolist():
        if earlier < later and order <= 2 and (earlier == 0 or not first_bond_only):
            between_carbons = graph.atoms[earlier].element == graph.atoms[later].element == "C"
            extra, bond = _COST_OF_CARBON_BOND * (between_carbons and not first_bond_only), (source.smiles, later)
            add(range(later, ends[later]), later, order, extra, bond)
            if not first_bond_only:
                add([*range(later), *range(ends[later], count)], earlier, order, extra, bond)
    for atom in [] if first_bond_only else {rank: at for at, rank in enumerate(source.structure.symmetry)}.values():
        for order in range(1, min(graph.hydrogens[atom], 2) + 1):
            add(range(count), atom, order, _COST_OF_HYDROGEN_ON_CARBON * (graph.atoms[atom].element == "C"), None)
    return found


def _hydrogen() -> Fragment:
    sums = np.zeros(len(_COLUMNS) + len(_BLURS_PPM) * len(_GRID_PPM))
    sums[[_EXCHANGEABLE, _MASS]] = 1  # where it will resonate is not known
    fragment = Fragment("", (), 0, 1, False, 0, sums)
    vars(fragment)["text"] = "[H]-%99"
    return fragment


class Target(NamedTuple):
    """What the sum of two fragments should come to."""

    protons: int  # or 0 if unknown
    spare_protons: int  # of those, how many may be water or acid
    profile: np.ndarray | float
    masses: np.ndarray  # likely ones, if any


def target_of(measured: MeasuredProtons | None, integrals: np.ndarray | None, masses: np.ndarray) -> Target:
    if measured is None or integrals is None:
        return Target(0, 0, 0, masses)
    blur = np.where(measured.shapes == BROAD, _EXCHANGE_BLUR_PPM, 0.6 * measured.half_width_ppm)
    profile = integrals @ _profiles(measured.signals.x, blur)
    return Target(int(integrals.sum()), int(integrals[measured.shapes == BROAD].sum() > 0), profile, masses)


def recombined(
    cores: Sequence[Fragment], others: Sequence[Fragment], target: Target, tries: int, finished: bool = True
) -> Iterator[str]:
    """SMILES, not canonical, best first. Each joins a core to a lighter fragment or to one of `others`.

    Those that are not `finished` are steps on the way, with the wrong number of protons.
    """
    partners = [*cores, *others, _hydrogen()]
    right = np.array([fragment.sums for fragment in partners], np.float32)
    left, costs = right[: len(cores)], np.array([fragment.cost for fragment in partners], np.float32)
    orders = np.array([fragment.order for fragment in partners])
    allowed = orders[: len(cores), None] == orders
    allowed[:, : len(cores)] &= left[:, None, _MASS] >= left[:, _MASS]
    if target.protons:
        unexplained = target.protons - left[:, None, _ON_CARBON] - right[:, _ON_CARBON]
        exchangeable = left[:, None, _EXCHANGEABLE] + right[:, _EXCHANGEABLE]
        allowed &= ((unexplained >= 0) & (unexplained <= exchangeable + target.spare_protons)) == finished
    rows, columns = np.nonzero(allowed)
    ours, theirs = left[:, len(_COLUMNS) :] - np.float32(target.profile), right[:, len(_COLUMNS) :]
    squared = (ours**2).sum(1)[rows] + (theirs**2).sum(1)[columns] + 2 * (ours @ theirs.T)[rows, columns]
    misfit = 2.5 * np.sqrt(np.maximum(squared, 0)) + costs[rows] + costs[columns]
    if len(target.masses) and finished:
        misfit += _COST_OF_OTHER_MASS * ~np.isin(left[rows, _MASS] + right[columns, _MASS], target.masses)
    best = np.argpartition(misfit, tries)[:tries] if len(misfit) > tries else np.arange(len(misfit))
    for pair in best[np.argsort(misfit[best])]:
        core, partner = cores[rows[pair]], partners[columns[pair]]
        if not core.bond or core.bond != partner.bond:
            yield f"{core.text}.{partner.text}"
