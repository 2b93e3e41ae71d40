"""NMR solvents, and where they and common impurities show."""

import re
from enum import IntEnum
from typing import NamedTuple

from dmmt.files.errors import UserError


class Solvent(NamedTuple):
    spellings: str  # a pattern
    residual_ppm: tuple[float, ...]
    water_ppm: float
    bonding: float  # how it moves protons by hydrogen bonds: from 0 for CDCl3 to 1 for DMSO
    exchanges: bool  # it hides OH and NH
    ethyl_acetate_ppm: tuple[float, float, float]  # CH2, CH3CO and CH3
    dichloromethane_ppm: float
    acetone_ppm: float
    silicone_ppm: float = 0.07  # of joint grease
    deuterium_hz: float = 0  # the coupling, if its residual signal is the quintet of a CHD2 group

    @property
    def proton_lines_ppm(self) -> tuple[float, float]:
        """Its residual line, or water's again if it has none, and water's."""
        return (*self.residual_ppm, self.water_ppm)[0], self.water_ppm


class CarbonSignal(NamedTuple):
    """A solvent's carbon, split by its deuterons."""

    shift_ppm: float
    lines: int
    coupling_hz: float


SOLVENTS = {
    "CDCl3": Solvent("cdcl|dccl3|chcl3|chloroform", (7.26,), 1.56, 0, False, (4.12, 2.05, 1.26), 5.30, 2.17),
    "DMSO-d6": Solvent(
        r"dmso|\(cd3\)2so|cd3socd3|sulfoxide", (2.50,), 3.33, 1, False, (4.03, 1.99, 1.17), 5.76, 2.09, -0.06, 1.85
    ),
    "CD3OD": Solvent("cd3od|meod|meoh|methanol", (3.31,), 4.87, 0.7, True, (4.09, 2.01, 1.24), 5.49, 2.15, 0.1, 1.65),
    "D2O": Solvent("d2o|deuteriumoxide", (), 4.79, 0.7, True, (4.14, 2.07, 1.24), 5.47, 2.22),
    "acetone-d6": Solvent(
        r"aceton(?!i)|\(cd3\)2co|cd3cocd3", (2.05,), 2.84, 0.7, False, (4.05, 1.97, 1.2), 5.63, 2.09, 0.13, 2.2
    ),
    "CD3CN": Solvent("cd3cn|acetonitrile|mecn", (1.94,), 2.13, 0.4, False, (4.06, 1.97, 1.20), 5.44, 2.08, 0.08, 2.5),
    "CD2Cl2": Solvent(
        "cd2cl2|dichloromethane|methylenechloride", (5.32,), 1.52, 0, False, (4.08, 2, 1.23), 5.33, 2.12, 0.09
    ),
    "C6D6": Solvent("c6d6|benzene-?d6", (7.16,), 0.40, 0, False, (3.89, 1.65, 0.92), 4.27, 1.55, 0.29),
}
CARBON_SIGNALS = {
    "CDCl3": [CarbonSignal(77.16, 3, 32)],
    "DMSO-d6": [CarbonSignal(39.52, 7, 21)],
    "CD3OD": [CarbonSignal(49.00, 7, 21.4)],
    "D2O": [],
    "acetone-d6": [CarbonSignal(29.84, 7, 19.4), CarbonSignal(206.26, 1, 0)],
    "CD3CN": [CarbonSignal(1.32, 7, 21), CarbonSignal(118.26, 1, 0)],
    "CD2Cl2": [CarbonSignal(53.84, 5, 27.2)],
    "C6D6": [CarbonSignal(128.06, 3, 24.3)],
}


class WorkUpSolvent(NamedTuple):
    protons: tuple[int, ...]  # of each of its signals
    shapes: tuple[str, ...]  # the multiplets that each may be called, with | between
    shifts_ppm: dict[str, tuple[float, ...]]  # by NMR solvent


def _shifts(*by_solvent: tuple[float, ...]) -> dict[str, tuple[float, ...]]:
    return dict(zip(("CDCl3", "DMSO-d6", "CD3OD"), by_solvent, strict=True))


_ANY_SINGLET, _ANY_MULTIPLET = "s|br s|d", "m|t|quint|s|br s"
WORK_UP = {
    "diethyl ether": WorkUpSolvent((4, 6), ("q|m", "t|m"), _shifts((3.48, 1.21), (3.38, 1.09), (3.49, 1.18))),
    "ethanol": WorkUpSolvent((2, 3), ("q|m", "t|m"), _shifts((3.72, 1.25), (3.44, 1.06), (3.60, 1.19))),
    "isopropanol": WorkUpSolvent((1, 6), ("sept|quint|m", "d"), _shifts((4.04, 1.22), (3.78, 1.04), (3.92, 1.15))),
    "triethylamine": WorkUpSolvent((6, 9), ("q|m", "t|m"), _shifts((2.53, 1.03), (2.43, 0.93), (2.58, 1.05))),
    "MTBE": WorkUpSolvent((3, 9), ("s", "s"), _shifts((3.22, 1.19), (3.08, 1.11), (3.20, 1.15))),
    "THF": WorkUpSolvent((4, 4), (_ANY_MULTIPLET,) * 2, _shifts((3.76, 1.85), (3.60, 1.76), (3.71, 1.87))),
    "hexane": WorkUpSolvent((8, 6), (_ANY_MULTIPLET, "t|m"), _shifts((1.26, 0.88), (1.25, 0.86), (1.29, 0.90))),
    "DMF": WorkUpSolvent(
        (1, 3, 3), (_ANY_SINGLET,) * 3, _shifts((8.02, 2.96, 2.88), (7.95, 2.89, 2.73), (7.97, 2.99, 2.86))
    ),
}
DEFAULT = "CDCl3"
GREASE_PPM = (0.07, 0.86, 1.26)


def solvent_in(text: str) -> str:
    """The solvent that the text names first, or nothing."""
    plain = re.sub(r"\s", "", text.lower().translate(str.maketrans("₂₃₆", "236")))
    matches = {name: re.search(solvent.spellings, plain) for name, solvent in SOLVENTS.items()}
    places = {name: match.start() for name, match in matches.items() if match}
    return min(places, key=places.__getitem__, default="")


def solvent_named(name: str) -> str:
    if name and not solvent_in(name):
        raise UserError(f"the solvent '{name}' is not one of {', '.join(SOLVENTS)}; give the most similar")
    return solvent_in(name)


class SolventClass(IntEnum):
    UNKNOWN = 0
    CHLOROFORM_LIKE = 1
    DMSO_LIKE = 2
    EXCHANGING = 3


def class_of(name: str) -> SolventClass:
    if not name:
        return SolventClass.UNKNOWN
    if SOLVENTS[name].exchanges:
        return SolventClass.EXCHANGING
    return SolventClass.DMSO_LIKE if SOLVENTS[name].bonding > 0.5 else SolventClass.CHLOROFORM_LIKE


def properties(name: str) -> Solvent:
    return SOLVENTS[name or DEFAULT]
