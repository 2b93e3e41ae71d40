"""What the NMR spectra of all nuclei share."""

import re
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np

from dmmt.files.errors import UserError
from dmmt.spectra.recording import Recording
from dmmt.spectra.solvents import solvent_in
from dmmt.spectra.spectrum import Spectrum

_MEGAHERTZ = (5, 1500)  # a frequency outside this is in another unit, or a placeholder
_UNSTATED_SOLVENT_SHARE = 0.12  # twice that of published lists: people paste the numbers alone


@dataclass(frozen=True, eq=False, kw_only=True)
class NmrSpectrum(Spectrum):
    solvent: str = ""  # a key of solvents.SOLVENTS, or unknown
    megahertz: float = 0  # the frequency of its nucleus, if a file stated it

    nucleus_spellings: ClassVar[str]  # a pattern for how files write it
    unit = "ppm"
    data_types = "NMR"
    heading_words = "ppm|shift"

    @classmethod
    def is_named_by(cls, recording: Recording) -> bool:
        """A file that states no nucleus may be of any: its axis then decides."""
        is_another = recording.nucleus and not re.fullmatch(cls.nucleus_spellings, recording.nucleus)
        return not is_another and super().is_named_by(recording)

    @classmethod
    def from_recording(cls, recording: Recording) -> Self:
        if re.match(r"HZ|SEC|POINT", recording.x_units):
            raise UserError(f"its axis is in {recording.x_units.lower()}; export the spectrum with an axis in ppm")
        megahertz = recording.megahertz if _MEGAHERTZ[0] < recording.megahertz < _MEGAHERTZ[1] else 0
        found = replace(super().from_recording(recording), megahertz=megahertz)
        return found.in_solvent(solvent_in(recording.solvent or recording.heading))

    def in_solvent(self, solvent: str) -> Self:
        return replace(self, solvent=solvent or self.solvent)

    def with_only(self, rows: np.ndarray) -> Self:
        """Of a list of signals: those at these indices, with all that is known of each."""
        kept: dict[str, Any] = {}
        for field in fields(self):
            values = getattr(self, field.name)
            if isinstance(values, np.ndarray) and len(values) == len(self.x):
                kept[field.name] = values[rows]
            elif isinstance(values, tuple) and len(values) == len(self.x) and field.name != "range":
                kept[field.name] = tuple(values[row] for row in rows)
        return replace(self, **kept)

    def solvent_as_stated(self, random: np.random.Generator) -> str:
        return "" if random.random() < _UNSTATED_SOLVENT_SHARE else self.solvent

    def signals_as_dicts(self) -> list[dict[str, Any]]:
        """Of a list of signals, from high shift to low."""
        return [{"shift_ppm": round(shift_ppm, 4)} for shift_ppm in self.x[::-1].tolist()]

    def facts(self) -> dict[str, Any]:
        return {"solvent": self.solvent, "signals": self.cleaned().signals_as_dicts()}
