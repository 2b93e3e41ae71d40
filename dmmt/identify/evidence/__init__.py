"""For each kind of spectrum, how it tests a molecule."""

from dmmt.identify.evidence.base import Evidence
from dmmt.spectra.table import classes_in

EVIDENCE: dict[str, type[Evidence]] = dict(
    sorted(classes_in(__name__, "evidence").items(), key=lambda row: row[1].precedence)
)
