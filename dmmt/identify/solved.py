"""A case whose answer is known, reduced to the features of its finalists. Weights are fitted to these alone."""

from dataclasses import dataclass, field, replace

from dmmt.chem.molecules import molecule_key
from dmmt.chem.standard import standard_form
from dmmt.files.settings import require
from dmmt.identify.evidence.base import Features
from dmmt.identify.identifier import Identifier, refuse_simulated
from dmmt.identify.ingredients import expectation_of
from dmmt.identify.mixtures import find_mixture
from dmmt.identify.proposal import Proposal
from dmmt.identify.search import Shortlist
from dmmt.score.queries import Query


def identity(smiles: str) -> int:
    """The same for every tautomer, salt and stereoisomer."""
    return molecule_key(standard_form(smiles).smiles)


@dataclass
class Entry:
    """One finalist."""

    features: dict[str, Features]  # by source
    log_probability: float | None
    role: str
    is_right: bool
    is_finalist: bool = True  # the right answer is weighed even if it was not, for when a user gives it


@dataclass
class SolvedCase:
    key: int  # of the right answer
    inputs: list[str]
    entries: list[Entry]  # none for a mixture
    mixture: Features = field(default_factory=dict)  # of its likeliest separation, if it has one
    is_separated_rightly: bool = False

    @classmethod
    def from_dict(cls, plain: dict) -> "SolvedCase":
        return replace(cls(**plain), entries=[Entry(**entry) for entry in plain["entries"]])


def _entries(shortlist: Shortlist, target: str) -> list[Entry]:
    pool, key = shortlist.pool, identity(target)

    def entry(proposal: Proposal, is_finalist: bool) -> Entry:
        role, is_right = pool.roles.get(proposal.smiles, "product"), molecule_key(proposal.smiles) == key
        return Entry(shortlist.features(proposal), proposal.credited_log_probability, role, is_right, is_finalist)

    entries = [entry(finalist, True) for finalist in shortlist.finalists]
    if not any(finalist.is_right for finalist in entries):
        missed = pool.add([standard_form(target).smiles], "user")
        shortlist.ask_network(missed)
        shortlist.ask_network_blind(missed)
        entries += [entry(proposal, False) for proposal in missed]
    return entries


def solve(identifier: Identifier, query: Query, second: str = "") -> SolvedCase:
    """The right answer is the query's target, mixed with `second` if that is given. The search is shown neither."""
    require(not query.error, query.error)
    require(query.sample.target, "it has no target")
    require(query.sample.spectra, "it has no spectrum")
    refuse_simulated(query)
    if query.internal_standard:
        query = identifier.referenced(query).query
    shortlist = identifier.shortlist(query)
    case = SolvedCase(identity(query.sample.target), shortlist.inputs, [])
    if (expectation := expectation_of(shortlist)) and (mixture := find_mixture(shortlist, expectation)):
        case.mixture = mixture.features
        case.is_separated_rightly = bool(second) and molecule_key(mixture.known.smiles) in (case.key, identity(second))
    if not second:
        case.entries = _entries(shortlist, query.sample.target)
    return case
