"""How widely `identify` searches."""

from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class SearchSettings:
    """Larger budgets find rarer products, and take longer. The built-in calibration was fitted with these."""

    without: frozenset[str] = field(default_factory=frozenset)
    """Proposers to leave out, by their names in `proposers.PROPOSERS`."""
    settled_log_odds: float = 3.0
    """The search stops once a candidate has these odds against "none of these", and explains every signal."""
    settling_step: float = 0.4
    """Each stage lowers those odds by this much, as less and less is left to find."""

    # Budgets.
    stages: int = 6
    """Of `proposers.STAGES`, at most."""
    mixture_stages: int = 2
    """The same, in the search for the unknown part of a mixture."""
    beams: int = 10
    beam_margin: float = 9.0
    """Beams this far below the best log-probability are dropped."""
    seeds: int = 4
    """The best candidates so far, which the next stage cuts up and changes."""
    transformed: int = 60
    """Products of mined transformations that are built from one set of precursors."""
    transformed_kept: int = 18
    """How many of those are simulated; the next five are the same for one stage of the other proposers."""
    recombined: int = 60
    edited: int = 30
    repaired: int = 40
    isomers: int = 24
    silent_groups: int = 24
    widely_recombined: int = 160
    """In place of `recombined`, the third time, when the usual ways have failed. Additions get half as many again."""
    stepping_stones: int = 12
    """Molecules that do not fit, kept because one more step may: a protected product, or two of three parts."""
    finalists: int = 8
    """New candidates of each stage that the network scores, besides its beams and the user's molecules."""
    finalist_margin: float = 12.0
    """A candidate whose spectra fit worse than the best one's by these log odds is not worth the network's time."""

    # Costs, which order the molecules that recombination could build before any is simulated. One unit is about
    # what one proton in the wrong part of the spectrum costs.
    reagent_cost: float = 0.8
    """Of a piece of a reagent; one of a reactant or of the user's candidate is free."""
    candidate_cost: float = 0.6
    """Of a piece of a molecule that another proposer gave."""
    stock_cost: float = 1.2
    """Of a common group that no listed molecule holds."""
    inert_bond_cost: float = 0.8
    """Of breaking a C-C or a C-H bond."""
    opened_bond_cost: float = 0.5
    """Of adding two groups across a multiple bond, or across an opened ring."""
    miscount_cost: float = 2.5
    """Of one proton more or less than the spectrum shows."""
    other_mass_cost: float = 6.0
    """Of a mass that the mass spectrum does not suggest."""
