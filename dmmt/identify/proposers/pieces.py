"""Molecules cut into pieces that can be joined again, each with its share of the totals and of the spectra."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from rdkit import Chem

from dmmt.chem.molecules import parse
from dmmt.chem.rewriting import BOND_TYPES
from dmmt.identify.constraints import atom_totals, hydrogen_totals
from dmmt.identify.evidence.base import ShiftScale
from dmmt.identify.proposal import Proposal
from dmmt.identify.settings import SearchSettings

_RING_LABEL = re.compile(r"(\[[^\]]*\])|%(\d\d)|(\d)")
_GROUP_RING_LABELS = 50  # a group's rings are numbered from here, clear of those of the piece that it is put on
_MOST_ALIKE_SITES = 4
_STRAINED_RING = 4
_PRIME = 2**31 - 1


class Site(NamedTuple):
    """Where a piece bonds to another."""

    atom: int
    order: int
    hydrogens: int  # that the atom keeps


@dataclass(eq=False)
class Piece:
    smiles: str  # of the molecule that it is cut from
    kept: np.ndarray  # [atoms of that molecule]
    sites: tuple[Site, ...]
    cost: float
    totals: np.ndarray
    profile: np.ndarray
    opened: tuple[int, int] | None = None  # a bond that gave way to two sites, which may then take different groups
    cut: tuple[str, int] | None = None  # the same for the two sides of one bond

    def _with_dummies(self) -> Chem.Mol:
        """A dummy atom marks each site. They are the last atoms."""
        mol = Chem.RWMol(parse(self.smiles))
        if self.opened:
            order = int(mol.GetBondBetweenAtoms(*self.opened).GetBondTypeAsDouble())
            mol.RemoveBond(*self.opened)
            if order > 1:
                mol.AddBond(*self.opened, BOND_TYPES[order - 1])
        for number, site in enumerate(self.sites, 1):
            dummy = Chem.Atom(0)
            dummy.SetIsotope(number)
            mol.AddBond(site.atom, mol.AddAtom(dummy), BOND_TYPES[site.order])
            mol.GetAtomWithIdx(site.atom).SetNumExplicitHs(site.hydrogens)
            mol.GetAtomWithIdx(site.atom).SetNoImplicit(True)
        for atom in np.flatnonzero(~self.kept)[::-1].tolist():
            mol.RemoveAtom(atom)
        return mol

    @cached_property
    def as_scaffold(self) -> str:
        """With [1*], [2*] and so on where groups go."""
        return Chem.MolToSmiles(self._with_dummies(), rootedAtAtom=0, canonical=False)

    @cached_property
    def as_group(self) -> str:
        """From its one site on."""
        if not self.smiles:
            return "[H]"
        mol = self._with_dummies()
        text = Chem.MolToSmiles(mol, rootedAtAtom=mol.GetNumAtoms() - 1, canonical=False)
        text = text.removeprefix("[1*]").removeprefix("=")
        return _RING_LABEL.sub(lambda found: found[1] or f"%{_GROUP_RING_LABELS + int(found[2] or found[3])}", text)

    def joined_to(self, *groups: "Piece") -> str:
        """A SMILES, with one group for each site."""
        text = self.as_scaffold
        for number, group in enumerate(groups, 1):
            text = text.replace(f"[{number}*]", group.as_group)
        return text


def hydrogen_piece(points: int) -> Piece:
    """Where it will resonate is not known, so it counts as a proton that need not show."""
    return Piece("", np.zeros(0, bool), (Site(0, 1, 0),), 0, hydrogen_totals(False), np.zeros(points, np.float32))


class Cutter:
    """Cuts one simulated molecule. Pieces are named by a hash, which is the same for like pieces of any molecule."""

    def __init__(
        self, source: Proposal, scales: Mapping[str, ShiftScale], cost: float, settings: SearchSettings
    ) -> None:
        self.smiles, self.structure, self.graph = source.smiles, source.structure, source.structure.graph
        self.cost, self.settings = cost, settings
        self.is_carbon = np.array([atom.element == "C" for atom in self.graph.atoms])
        self.hydrogens, self.symmetry = np.array(self.graph.hydrogens), np.array(self.structure.symmetry)
        self.totals = atom_totals(self.graph)
        self.distances = Chem.GetDistanceMatrix(parse(self.smiles)).astype(np.int64)
        self.blurred = [
            (scale, self._blurred(scale, source.fits[kind].atom_shift_ppm)) for kind, scale in scales.items()
        ]

    def _blurred(self, scale: ShiftScale, shift_ppm: np.ndarray | None) -> np.ndarray:
        """[3, atoms, points]: each atom's profile at a site, beside one, and further off."""
        assert shift_ppm is not None
        doubt_ppm = np.where(self.is_carbon, 0, scale.exchange_ppm)
        return np.stack([scale.profiles(shift_ppm, np.maximum(doubt_ppm, moved)) for moved in (*scale.moved_ppm, 0)])

    def _lines_per_atom(self, element: str, kept: np.ndarray, from_site: np.ndarray) -> np.ndarray:
        """Equivalent atoms share a line. Those at different distances from a site are no longer equivalent."""
        counted = kept & np.array([atom.element == element for atom in self.graph.atoms])
        classes = self.symmetry * len(kept) + from_site
        return counted / np.maximum(np.bincount(classes, counted)[classes], 1)

    def _piece(
        self,
        kept: np.ndarray,
        sites: tuple[Site, ...],
        cost: float,
        opened: tuple[int, int] | None = None,
        cut: tuple[str, int] | None = None,
    ) -> tuple[int, Piece]:
        hydrogens, totals = self.hydrogens * kept, self.totals[kept].sum(0)
        for site in sites:
            totals -= (hydrogens[site.atom] - site.hydrogens) * hydrogen_totals(self.is_carbon[site.atom])
            hydrogens[site.atom] = site.hydrogens
        from_site = self.distances[[site.atom for site in sites]].min(0)
        nearness, atoms = np.minimum(from_site, 2), np.arange(len(kept))
        profiles = [np.zeros(0)]
        for scale, blurred in self.blurred:
            weights = hydrogens if scale.element == "H" else self._lines_per_atom(scale.element, kept, from_site)
            by_atom = blurred[nearness, atoms]
            if opened and (usual := scale.opened_ppm.get(dict(self.graph.bonds[opened[0]])[opened[1]])):
                # These carbons leave their part of the spectrum altogether.
                by_atom[[atom for atom in opened if self.is_carbon[atom]]] = scale.profiles(
                    np.array(usual[:1]), usual[1]
                )
            profiles.append(weights @ by_atom)
        # Each atom's surroundings, mixed with its distance from the sites.
        placed = np.array(self.graph.environments[0]) * (1_000_003 * (from_site + 7) ** 5 % 65_521) % _PRIME
        name = hash((int(placed[kept].sum()), *(site[1:] for site in sites), opened is None))
        profile = np.concatenate(profiles).astype(np.float32)
        return name, Piece(self.smiles, kept, sites, self.cost + cost, totals, profile, opened, cut)

    def _branches(self) -> Iterator[tuple[int, int, int, np.ndarray]]:
        """For each way along each single or double bond outside a ring: from, to, its order, and what lies beyond."""
        for start, around in enumerate(self.graph.bonds):
            for end, order in around:
                if order <= 2 and not self._is_in_ring(start, end):
                    yield start, end, order, self.distances[end] < self.distances[start]

    @cached_property
    def _ring_bonds(self) -> set[tuple[int, int]]:
        mol = parse(self.smiles)
        ends = [(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in mol.GetBonds() if bond.IsInRing()]
        return {*ends, *((end, start) for start, end in ends)}

    def _is_in_ring(self, start: int, end: int) -> bool:
        return (start, end) in self._ring_bonds

    def _inertness(self, *atoms: int) -> float:
        return self.settings.inert_bond_cost if all(self.is_carbon[atom] for atom in atoms) else 0

    def first_group(self) -> Piece:
        """What the first atom bears."""
        _, end, order, beyond = next(self._branches())
        return self._piece(beyond, (Site(end, order, self.graph.hydrogens[end]),), 0)[1]

    def _cut_at_bonds(self) -> Iterator[tuple[int, Piece]]:
        """Each side of each bond; and the molecule less all of a group that it bears several times."""
        bearers: dict[tuple[int, int | None], list[tuple[int, int, np.ndarray]]] = defaultdict(list)
        for start, end, order, beyond in self._branches():
            site, cut = Site(end, order, self.graph.hydrogens[end]), (self.smiles, max(start, end))
            name, piece = self._piece(beyond, (site,), self._inertness(start, end), cut=cut)
            # At like atoms only, as with a polyol's primary hydroxyls; and wherever the group is.
            for surroundings in (self.graph.environments[0][start], None):
                bearers[name, surroundings].append((start, order, beyond))
            yield name, piece
        # The two ways often find the same sites, whose piece is wanted once.
        distinct = {(name, *(start for start, _, _ in alike)): alike for (name, _), alike in bearers.items()}
        for alike in distinct.values():
            starts, lost = [start for start, _, _ in alike], np.sum([beyond for _, _, beyond in alike], axis=0)
            if 1 < len(alike) <= _MOST_ALIKE_SITES and lost.max() == 1 and not lost[starts].any():
                sites = tuple(Site(start, order, self.graph.hydrogens[start]) for start, order, _ in alike)
                yield self._piece(lost == 0, sites, self.settings.opened_bond_cost)

    def _less_hydrogens(self) -> Iterator[tuple[int, Piece]]:
        """The whole molecule, bonding in place of hydrogens: of one atom, or of all that are equivalent to it."""
        whole = np.ones(len(self.hydrogens), bool)
        for symmetry_class in np.unique(self.symmetry[self.hydrogens > 0]):
            alike = np.flatnonzero(self.symmetry == symmetry_class).tolist()
            atom, count, cost = alike[0], self.graph.hydrogens[alike[0]], self._inertness(alike[0])
            yield self._piece(whole, (Site(atom, 1, count - 1),), cost)
            if count >= 2:
                yield self._piece(whole, (Site(atom, 2, count - 2),), cost)
                yield self._piece(whole, (Site(atom, 1, count - 2),) * 2, cost + self.settings.opened_bond_cost)
            if 1 < len(alike) <= _MOST_ALIKE_SITES:
                sites = tuple(Site(other, 1, count - 1) for other in alike)
                yield self._piece(whole, sites, cost + self.settings.opened_bond_cost)

    def _less_acidic_hydrogens(self) -> Iterator[tuple[int, Piece]]:
        """At every OH, NH, SH and terminal alkyne at once, as with an excess of a silyl or an acyl chloride."""
        is_alkyne = np.array([any(order == 3 for _, order in around) for around in self.graph.bonds])
        acidic = np.flatnonzero((self.hydrogens > 0) & (is_alkyne | ~self.is_carbon)).tolist()
        if 1 < len(acidic) <= _MOST_ALIKE_SITES:
            sites = tuple(Site(atom, 1, self.graph.hydrogens[atom] - 1) for atom in acidic)
            yield self._piece(np.ones(len(self.hydrogens), bool), sites, self.settings.opened_bond_cost)

    def opened(self) -> Iterator[tuple[int, Piece]]:
        """With a multiple bond lowered, or with a ring opened where it is strained or has a heteroatom."""
        whole = np.ones(len(self.hydrogens), bool)
        for start, around in enumerate(self.graph.bonds):
            for end, order in around:
                is_weak = self.structure.ring_size(start) <= _STRAINED_RING or not self._inertness(start, end)
                opens = order in (2, 3) or (order == 1 and self._is_in_ring(start, end) and is_weak)
                if start < end and opens and not (self.graph.atoms[start].aromatic or self.graph.atoms[end].aromatic):
                    sites = tuple(Site(atom, 1, self.graph.hydrogens[atom]) for atom in (start, end))
                    yield self._piece(whole, sites, self.settings.opened_bond_cost, opened=(start, end))

    def pieces(self) -> Iterator[tuple[int, Piece]]:
        yield from self._cut_at_bonds()
        yield from self._less_hydrogens()
        yield from self._less_acidic_hydrogens()
