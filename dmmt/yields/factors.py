"""A screen's factors, each with its levels, and the ways in which two levels can be alike."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from rdkit.Chem import Crippen, rdMolDescriptors, rdPartialCharges

from dmmt.chem.molecules import canonical, parse
from dmmt.yields.columns import NONE, Column, Level
from dmmt.yields.molecules import Substructures, sides, tanimoto

_MOST_MOLECULES_IN_SLOTS = 400
_CHARGE_PRECISION = 0.01
_MOST_TRAITS = 300


def _descriptors(smiles: str) -> list[float]:
    """Size, polarity, and the extremes of charge, which stand for electronics."""
    mol = parse(smiles)
    rdPartialCharges.ComputeGasteigerCharges(mol)
    charges = np.nan_to_num([atom.GetDoubleProp("_GasteigerCharge") for atom in mol.GetAtoms()], posinf=0, neginf=0)
    symbols = np.array([atom.GetSymbol() for atom in mol.GetAtoms()])
    aromatic = np.array([atom.GetIsAromatic() for atom in mol.GetAtoms()])
    kinds = [symbols == "N", symbols == "O", aromatic & (symbols != "C"), aromatic & (symbols == "C"), symbols != ""]
    extremes = [
        round(pick(charges[own]) / _CHARGE_PRECISION) if own.any() else 0 for own in kinds for pick in (min, max)
    ]
    counts = [count(mol) for count in (rdMolDescriptors.CalcNumHBD, rdMolDescriptors.CalcNumAromaticRings)]
    sizes = [np.log1p(rdMolDescriptors.CalcExactMolWt(mol)), Crippen.MolLogP(mol), rdMolDescriptors.CalcTPSA(mol)]
    return [*extremes, *counts, *sizes, rdMolDescriptors.CalcFractionCSP3(mol)]


@dataclass
class Factor:
    name: str
    kind: str  # "molecule", "name" or "number"
    levels: list[Level]  # those of the training rows, the commonest first

    def _positions(self, levels: Sequence[Level], known: Substructures) -> np.ndarray:
        """[levels, dimensions], NaN where there is nothing to say."""
        if self.kind == "number":
            values, trained = np.array(levels, float), np.array(self.levels, float)
            spans_decades = np.nanmin(trained) > 0 and np.nanmax(trained) >= 20 * np.nanmin(trained)
            return (np.log(np.maximum(values, 1e-12)) if spans_decades else values)[:, None]
        rows = [_descriptors(str(level)) if known.is_valid(str(level)) else [np.nan] * 16 for level in levels]
        return np.array(rows).reshape(len(levels), -1)

    def likeness(self, levels: Sequence[Level], known: Substructures) -> np.ndarray:
        """[ways, levels, own levels], from 0 to 1. The first way is being the same."""
        index = {str(level): place for place, level in enumerate(self.levels)}
        same = np.array([index.get(str(level), -1) for level in levels])[:, None] == np.arange(len(self.levels))
        ways = [same]
        if self.kind == "molecule":
            ways.append(tanimoto(known.of(list(map(str, levels))), known.of(list(map(str, self.levels)))))
        if self.kind != "name" and np.isfinite(own := self._positions(self.levels, known)).any():
            theirs = own if levels is self.levels else self._positions(levels, known)
            spread = np.nanstd(own, axis=0)
            own, theirs = (
                ((each - np.nanmean(own, axis=0)) / np.where(spread > 1e-9, spread, np.inf)) for each in (own, theirs)
            )
            squared = ((theirs**2).sum(1)[:, None] + (own**2).sum(1) - 2 * theirs @ own.T) / max(
                (spread > 1e-9).sum(), 1
            )
            ways += [
                np.nan_to_num(np.exp(-squared / scale)) for scale in ((2,) if self.kind == "molecule" else (1.5, 12))
            ]
        return np.maximum(np.array(ways, np.float32), same)

    def traits(self, levels: Sequence[Level], known: Substructures) -> np.ndarray:
        """[levels, traits] for trees: a number, a name, or the substructures that most divide the training levels."""
        if self.kind == "number":
            return np.nan_to_num(np.array(levels, np.float32), nan=-1e9)[:, None]
        ours, theirs = (list(map(str, own)) for own in (self.levels, levels))
        if self.kind == "name":
            return (np.array(theirs)[:, None] == ours[:_MOST_TRAITS]).astype(np.float32)
        features, holders = np.unique(known.of(ours).indices, return_counts=True)
        chosen = features[np.argsort(np.abs(holders - len(ours) / 2), kind="stable")[:_MOST_TRAITS]]
        return known.of(theirs)[:, chosen].toarray()


def _canonical_sides(reaction: str) -> list[list[str]]:
    return [sorted({canonical(smiles, stereo=True).smiles for smiles in side}) for side in sides(reaction)]


def _slots_of(groups: list[list[str]]) -> list[list[str]]:
    """Recover a screen's components: molecules that never meet in a reaction are alternatives to each other."""
    counts = Counter(smiles for group in groups for smiles in group)
    if len(counts) > min(_MOST_MOLECULES_IN_SLOTS, len(groups)):
        return []
    rows = {smiles: frozenset(at for at, group in enumerate(groups) if smiles in group) for smiles in counts}
    companions: dict[frozenset[int], list[str]] = {}
    for smiles in sorted(counts, key=lambda own: (-counts[own], own)):
        companions.setdefault(rows[smiles], []).append(smiles)
    slots: list[tuple[set[int], list[str]]] = []
    for own, molecules in companions.items():
        if len(own) < len(groups):
            free = [slot for slot in slots if slot[0].isdisjoint(own)]
            slot = max(free, key=lambda slot: len(slot[0]), default=(set(), []))
            slots += [] if free else [slot]
            slot[0].update(own)
            slot[1].extend(molecules)
    return [molecules for _, molecules in slots] + [companions.get(frozenset(range(len(groups))), [])]


@dataclass
class Layout:
    """How a row's columns become factors. A reaction SMILES is cut into its components."""

    columns: list[Column]
    slots: dict[str, list[list[str]]] = field(default_factory=dict)  # by column; the last holds the ever-present

    @classmethod
    def of(cls, columns: list[Column], rows: Sequence[Sequence[Level]]) -> "Layout":
        reactions = [(index, column.name) for index, column in enumerate(columns) if column.kind == "reaction"]
        return cls(
            columns, {name: _slots_of([_canonical_sides(str(row[at]))[0] for row in rows]) for at, name in reactions}
        )

    def names_and_kinds(self) -> list[tuple[str, str]]:
        found = []
        for column in self.columns:
            slots = [f"component {number}" for number in range(1, len(self.slots.get(column.name, ())))]
            parts = [*(slots or ["precursors"]), "product"] if column.kind == "reaction" else []
            found += [(part, "molecule") for part in parts] or [(column.name, column.kind)]
        return found

    def _components(self, column: Column, reaction: str, known: Substructures) -> list[Level]:
        (precursors, products), slots = _canonical_sides(reaction), self.slots[column.name]
        parts = [[smiles for smiles in precursors if smiles in slot] for slot in slots[:-1]]
        for smiles in (smiles for smiles in precursors if parts and not any(smiles in slot for slot in slots)):
            # A new molecule stands in for what it is most like, and rather for something that is missing.
            likeness = [tanimoto(known.of([smiles]), known.of(slot)).max() for slot in slots[:-1]]
            parts[int(np.argmax([alike + (not part) for alike, part in zip(likeness, parts, strict=True)]))].append(
                smiles
            )
        return [".".join(part) or NONE for part in (*(parts or [precursors]), products)]

    def cut(self, rows: Sequence[Sequence[Level]], known: Substructures) -> list[list[Level]]:
        """For each factor, every row's level."""
        by_factor: list[list[Level]] = []
        for column, levels in zip(self.columns, zip(*rows, strict=True), strict=True):
            if column.kind == "reaction":
                parts = {text: self._components(column, str(text), known) for text in set(levels)}
                by_factor += map(list, zip(*(parts[text] for text in levels), strict=True))
            else:
                by_factor.append(list(levels))
        return by_factor


def coded(levels: Sequence[Level]) -> tuple[list[Level], np.ndarray]:
    """The distinct levels, the commonest first, and each row's place among them."""
    by_text = {str(level): level for level in levels}
    order = [text for text, _ in Counter(map(str, levels)).most_common()]
    places = {text: place for place, text in enumerate(order)}
    return [by_text[text] for text in order], np.array([places[str(level)] for level in levels], np.int64)
