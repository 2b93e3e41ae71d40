"""Where candidates come from, and in which order the proposers are asked."""

from dmmt.identify.proposers.base import Proposer
from dmmt.identify.proposers.by_products import ByProducts
from dmmt.identify.proposers.edits import Edits
from dmmt.identify.proposers.formula import FormulaFill
from dmmt.identify.proposers.isomers import Isomers
from dmmt.identify.proposers.network import NetworkBeams, OtherViews
from dmmt.identify.proposers.recombination import Recombination
from dmmt.identify.proposers.repair import Repair
from dmmt.identify.proposers.silent_groups import SilentGroups
from dmmt.identify.proposers.transformations import Transformations

PROPOSERS: dict[str, type[Proposer]] = {
    "network": NetworkBeams,
    "transformations": Transformations,
    "other views": OtherViews,
    "by-products": ByProducts,
    "edits": Edits,
    "recombination": Recombination,
    "repair": Repair,
    "silent groups": SilentGroups,
    "isomers": Isomers,
    "formula": FormulaFill,
}

# The search stops after any stage that settles the answer, so the cheap and usually right come first.
STAGES = (
    ("network", "transformations"),
    ("by-products", "edits", "recombination"),
    ("other views", "transformations", "edits", "recombination"),
    ("repair", "isomers", "edits", "recombination"),
    ("repair", "silent groups", "formula"),
    ("repair", "silent groups", "isomers", "edits", "recombination"),
)
LAST_STAGE = ("isomers",)  # always run
