"""A molecule that the sample might be, with what is known for and against it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from dmmt.identify.evidence.base import Features, Fit
from dmmt.simulate.structure import Structure


@dataclass(eq=False)
class Proposal:
    smiles: str  # in its standard form
    structure: Structure
    totals: np.ndarray  # see `constraints`
    fits: dict[str, Fit] = field(default_factory=dict)  # by kind of spectrum
    novelty: Features = field(default_factory=dict)  # how far it is from the precursors, and from known chemistry
    promise: float = 0  # its log odds by the prior weights, before the network has been asked
    origins: list[str] = field(default_factory=list)  # the proposers that gave it, the first one first
    log_probability: float | None = None  # the network's, once it has been asked
    blind_log_probability: float | None = None  # the same from the precursors alone, for the last finalists
    # Where chemistry knows better than a network that is too sure: the least that either of the two counts for.
    least_log_probability: float = -np.inf
    usual_isomer: "Proposal | None" = None  # if there is one, that least is counted from its log-probability

    def _credited(self, opinion_of: Callable[["Proposal"], float | None]) -> float | None:
        if (opinion := opinion_of(self)) is None:
            return None
        start = opinion_of(self.usual_isomer) if self.usual_isomer else 0
        return opinion if start is None else max(opinion, start + self.least_log_probability)

    @property
    def credited_log_probability(self) -> float | None:
        return self._credited(lambda proposal: proposal.log_probability)

    @property
    def credited_blind_log_probability(self) -> float | None:
        return self._credited(lambda proposal: proposal.blind_log_probability)

    @property
    def explains_everything(self) -> bool:
        return all(fit.is_complete for fit in self.fits.values())
