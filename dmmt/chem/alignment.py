"""Trace a product's atoms to its precursors without atom maps, and write it in their order."""

from collections import defaultdict
from collections.abc import Sequence
from heapq import heappop, heappush

from rdkit import Chem

from dmmt.chem.molecules import parse
from dmmt.smiles.graph import Graph, graph_of, widen

Origin = tuple[int, int]  # a precursor and one of its atoms
_TRIED_SEEDS = 4  # enough for the ways of laying one benzene ring on another


def _signatures(graph: Graph) -> list[list[int]]:
    """Ever more particular descriptions of each atom: its element, then its environments out to radius 3."""
    elements = [hash(atom.element) for atom in graph.atoms]
    return [elements, *graph.environments, widen(graph.environments[-1], graph.bonds)]


def trace_atoms(product: str, precursors: Sequence[str]) -> dict[int, Origin]:
    """Pair the atoms whose surroundings agree furthest, and grow outwards from each pair along matching bonds."""
    made, sources = graph_of(product), [graph_of(smiles) for smiles in precursors]
    wanted, offered = _signatures(made), [_signatures(source) for source in sources]
    origins: dict[int, Origin] = {}
    used: set[Origin] = set()

    def likeness(atom: int, molecule: int, other: int) -> int:
        return sum([ours[atom] == theirs[other] for ours, theirs in zip(wanted, offered[molecule], strict=True)])

    def grown(seed: int, molecule: int, start: int) -> dict[int, Origin]:
        patch: dict[int, Origin] = {}
        frontier, taken = [(0, seed, start)], {other for owner, other in used if owner == molecule}
        while frontier:
            _, atom, other = heappop(frontier)
            if atom in patch or other in taken:
                continue
            patch[atom] = molecule, other
            taken.add(other)
            for neighbour, _ in made.bonds[atom]:
                if neighbour not in origins and neighbour not in patch:
                    for theirs, _ in sources[molecule].bonds[other]:
                        if theirs not in taken and (score := likeness(neighbour, molecule, theirs)):
                            heappush(frontier, (-score, neighbour, theirs))
        return patch

    for level in reversed(range(len(wanted))):
        if len(origins) == len(made.atoms):
            break
        places: dict[int, list[Origin]] = defaultdict(list)
        for molecule, signatures in enumerate(offered):
            for other, signature in enumerate(signatures[level]):
                places[signature].append((molecule, other))
        # The least ambiguous atoms first.
        for _, atom in sorted((len(places[s]), atom) for atom, s in enumerate(wanted[level]) if atom not in origins):
            free = [place for place in places[wanted[level][atom]] if place not in used]
            if free and atom not in origins:
                # A few atoms are likelier to come from a small molecule that is used up than from a solvent.
                left = len(made.atoms) - len(origins)
                free.sort(key=lambda place: abs(len(sources[place[0]].atoms) - left))
                patch = max((grown(atom, *place) for place in free[:_TRIED_SEEDS]), key=len)
                origins.update(patch)
                used.update(patch.values())
    return origins


def aligned_smiles(product: str, origins: dict[int, Origin]) -> str:
    """The product, spelt so that long runs of it can be copied from the precursors."""
    mol = parse(product)
    unmatched = (len(origins) + 1_000_000, 0)
    order = sorted(range(mol.GetNumAtoms()), key=lambda atom: origins.get(atom, unmatched))
    return Chem.MolToSmiles(Chem.RenumberAtoms(mol, order), canonical=False)
