"""What goes into a shard set."""

from dataclasses import dataclass
from typing import Literal

from dmmt.files.settings import require
from dmmt.smiles.splits import DEFAULT_SHARES, parse_shares

# Settings that shard sets of format 1 may lack, with the values that they then stand for.
ADDED_LATER = {"reagent_targets": False, "side_product_share": 0.0}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    split: str = DEFAULT_SHARES
    """Shares of the targets in train, valid and test."""
    max_heavy_atoms: int = 50
    """A reaction is skipped if its product or a reactant is larger."""
    filter_reactant_elements: bool = False
    """Hold reactants, and not only targets, to H, B, C, N, O, F, Si, P, S, Cl, Se, Br and I."""
    keep_stereo: bool = False
    """Keep stereochemistry in reactants and targets."""
    separator: bool = True
    """Models trained on these shards see `>` between reactants and reagents."""
    nulls: bool = True
    """Add null reactions, whose target is a reactant."""
    max_nulls_per_target: int = 3
    """0 for no cap."""
    reagent_targets: bool = False
    """In the train split, also add null reactions whose target is a reagent."""
    side_product_share: float = 0.0
    """In the train split, give this share of reactions a made-up regioisomer and leaving group as targets too."""
    ir_phase: Literal["gas", "condensed", "mixed"] = "mixed"
    """Of simulated IR; `mixed` gives half of the molecules each."""
    simulate_missing: bool = False
    """With `--spectra`, simulate what the table lacks."""
    limit: int | None = None
    """Read only this many rows."""

    def __post_init__(self) -> None:
        parse_shares(self.split)
        require(1 <= self.max_heavy_atoms <= 150, "max_heavy_atoms must be from 1 to 150")
        require(self.max_nulls_per_target >= 0, "max_nulls_per_target cannot be negative")
        require(0 <= self.side_product_share <= 1, "side_product_share must be from 0 to 1")
        require(self.limit is None or self.limit > 0, "limit must be positive")
