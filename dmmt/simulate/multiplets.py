"""First-order splitting of an atom's protons, from typical couplings."""

from collections import Counter

from dmmt.simulate.structure import Structure
from dmmt.smiles.graph import AROMATIC_BOND
from dmmt.spectra.nmr import MULTIPLET_INDEX, MULTIPLETS

_GEMINAL_HZ, _VICINAL_HZ, _ALKENE_HZ, _ALDEHYDE_HZ = 13.0, 7.0, 14.0, 2.0
_ORTHO_HZ, _BESIDE_NITROGEN_HZ, _FIVE_RING_HZ, _META_HZ = 8.0, 5.0, 3.5, 2.0
_HETERONUCLEAR_HZ = {"F": (50.0, 10.0), "P": (14.0, 7.0)}  # over two bonds and over three
_BY_SPLITTING = {splitting: MULTIPLET_INDEX[name] for name, splitting in MULTIPLETS.items() if name != "br s"}


def _three_bond_hz(structure: Structure, index: int, neighbour: int, order: int) -> float:
    atoms, bonds = structure.graph.atoms, structure.graph.bonds
    around = [(atoms[other], bond) for end in (index, neighbour) for other, bond in bonds[end]]
    if order == AROMATIC_BOND:
        beside_nitrogen = any(atom.element == "N" and bond == AROMATIC_BOND for atom, bond in around)
        return (
            _FIVE_RING_HZ if structure.ring_size(index) == 5 else _BESIDE_NITROGEN_HZ if beside_nitrogen else _ORTHO_HZ
        )
    if order == 2:
        return _ALKENE_HZ
    return _ALDEHYDE_HZ if any(atom.element == "O" and bond == 2 for atom, bond in around) else _VICINAL_HZ


def multiplet_of(structure: Structure, index: int, geminal: bool) -> tuple[int, float]:
    """Its index in MULTIPLETS, and its largest J."""
    graph, symmetry = structure.graph, structure.symmetry
    atoms, hydrogens = graph.atoms, graph.hydrogens
    if atoms[index].element != "C":
        return MULTIPLET_INDEX["br s"], 0.0
    partners: Counter[float] = Counter({_GEMINAL_HZ: 1} if geminal else {})

    def couples(other: int) -> bool:
        return hydrogens[other] > 0 and atoms[other].element == "C" and symmetry[other] != symmetry[index]

    for neighbour, order in graph.bonds[index]:
        if couples(neighbour):
            partners[_three_bond_hz(structure, index, neighbour, order)] += hydrogens[neighbour]
        elif nucleus := _HETERONUCLEAR_HZ.get(atoms[neighbour].element):
            partners[nucleus[0]] += 1
        for beyond, further_order in graph.bonds[neighbour]:
            if order == further_order == AROMATIC_BOND and couples(beyond):
                partners[_META_HZ] += 1
            elif nucleus := _HETERONUCLEAR_HZ.get(atoms[beyond].element):
                partners[_ORTHO_HZ if order == AROMATIC_BOND else nucleus[1]] += 1
    couplings = sorted(partners, reverse=True)
    multiplet = _BY_SPLITTING.get(tuple(partners[hertz] for hertz in couplings), MULTIPLET_INDEX["m"])
    return multiplet, couplings[0] if couplings and multiplet else 0.0
