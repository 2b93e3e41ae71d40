"""One reaction, with the spectra of what it made."""

from dataclasses import dataclass, field

from dmmt.spectra.spectrum import Spectrum


@dataclass(frozen=True, slots=True)
class Sample:
    id: str
    reactants: str  # SMILES joined by dots
    reagents: str = ""
    target: str = ""  # canonical; empty if unknown
    aligned_target: str = ""  # the same molecule, in the reactants' atom order
    target_key: int = 0
    is_null: bool = False  # the target is a starting material
    spectra: dict[str, Spectrum] = field(default_factory=dict)

    def source(self, separator: bool) -> str:
        return self.reactants + (">" if separator else ".") + self.reagents if self.reagents else self.reactants
