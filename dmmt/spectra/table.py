"""The one table of techniques. It names their classes and imports none, so that any package may read it."""

from importlib import import_module
from typing import Any, NamedTuple


class Technique(NamedTuple):
    kind: str  # also the name of its file in each of the three packages below
    spectrum: str  # its class in `spectra`
    simulator: str  # in `simulate`
    evidence: str  # in `identify.evidence`
    flag_help: str = ""  # of `dmmt identify --KIND`; none if it comes by another technique's flag


# In the order in which networks take them: only append.
TABLE = (
    Technique("ms", "EiSpectrum", "MassSimulator", "EiEvidence", "A mass spectrum, a run, or '346 [M+H]+'."),
    Technique("ir", "InfraredSpectrum", "InfraredSimulator", "InfraredEvidence", "An IR spectrum."),
    Technique("nmr", "ProtonSpectrum", "ProtonSimulator", "ProtonEvidence", "A 1H spectrum, FID or typed list."),
    Technique("c13", "CarbonSpectrum", "CarbonSimulator", "CarbonEvidence", "A 13C spectrum, FID or typed list."),
    Technique("soft_ms", "SoftMassSpectrum", "SoftMassSimulator", "SoftMassEvidence"),
)


def classes_in(package: str, column: str) -> dict[str, Any]:
    """By kind, the classes that one column of the table names."""
    return {row.kind: getattr(import_module(f"{package}.{row.kind}"), getattr(row, column)) for row in TABLE}
