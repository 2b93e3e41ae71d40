"""Propose in stages, until a candidate explains everything or the proposers have no more to give."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from dmmt.chem.molecules import molecule_key
from dmmt.files.errors import UserError
from dmmt.files.settings import require
from dmmt.identify.constraints import MASS
from dmmt.identify.evidence.base import Features, weighted_sum
from dmmt.identify.pool import Pool
from dmmt.identify.proposal import Proposal
from dmmt.identify.proposers import LAST_STAGE, PROPOSERS, STAGES
from dmmt.identify.proposers.network import score_blind, score_with_network
from dmmt.identify.weighing import Weights, blind_features, chemistry_features, log_odds, prior_weights, with_contrasts

_PARTIAL_SPECTRUM_WEIGHT = 0.5  # beside a whole spectrum, to which the weights were fitted


@dataclass
class Shortlist:
    """The finalists for one sample."""

    pool: Pool
    finalists: list[Proposal] = field(default_factory=list)  # best first, by the prior weights
    stages_run: int = 0
    is_settled: bool = False
    network_error: str = ""  # why the network has no opinion, though there are reactants

    @property
    def inputs(self) -> list[str]:
        return [*self.pool.evidence, "formula"] if self.pool.formula else [*self.pool.evidence]

    def _beside_the_best(self, kind: str, proposal: Proposal) -> Features:
        """A few typed peaks say which candidate fits better, and nothing about "none of these"."""
        prior = self.pool.evidence[kind].prior
        rivals = [finalist.fits[kind].features for finalist in (proposal, *self.finalists)]
        best = max(rivals, key=lambda features: weighted_sum(prior, features))
        return {name: _PARTIAL_SPECTRUM_WEIGHT * (value - best[name]) for name, value in rivals[0].items()}

    def features(self, proposal: Proposal) -> dict[str, Features]:
        """By source."""
        role = self.pool.roles.get(proposal.smiles, "product")
        features = {"chemistry": chemistry_features(proposal.credited_log_probability, role, self.inputs)}
        if role == "product" and (blind := proposal.credited_blind_log_probability) is not None:
            features["chemistry"] |= blind_features(blind)
        if role != "candidate":  # the user may know of reagents that we do not
            features["novelty"] = proposal.novelty
        for kind, fit in proposal.fits.items():
            features[kind] = (
                self._beside_the_best(kind, proposal) if self.pool.evidence[kind].is_partial else fit.features
            )
        return features

    def prior_log_odds(self) -> list[float]:
        prior = prior_weights()
        return [log_odds(prior, self.features(finalist)) for finalist in self.finalists]

    def log_odds(self, weights: Weights) -> list[float]:
        return [log_odds(weights, rival) for rival in with_contrasts(list(map(self.features, self.finalists)))]

    def ask_network(self, proposals: Sequence[Proposal]) -> None:
        if self.pool.query.sample.reactants and not self.network_error:
            try:
                score_with_network(self.pool, [proposal for proposal in proposals if proposal.log_probability is None])
            except UserError as refusal:
                self.network_error = str(refusal)

    def ask_network_blind(self, proposals: Sequence[Proposal]) -> None:
        if self.pool.query.sample.reactants and not self.network_error:
            score_blind(self.pool, proposals)

    def _newcomers(self) -> list[Proposal]:
        """The beams, the user's reactants and candidates, and the most promising of the rest."""
        pool, settings, constraints = self.pool, self.pool.settings, self.pool.constraints
        eligible = list(pool.proposals.values())
        if pool.query.formula:  # one from an HRMS line may be wrong, and is left to the evidence of its mass
            eligible = [proposal for proposal in eligible if constraints.has_formula(proposal.totals)]
        eligible.sort(key=lambda proposal: -proposal.promise)
        sure = pool.given("starting material", "candidate")
        sure += [proposal for proposal in eligible if proposal.log_probability is not None]
        rest = [proposal for proposal in eligible if proposal not in sure and proposal not in self.finalists]
        least = eligible[0].promise - settings.finalist_margin if eligible else 0
        promising = [proposal for proposal in rest[: settings.finalists] if proposal.promise >= least]
        return [proposal for proposal in (*sure, *promising) if proposal in eligible and proposal not in self.finalists]

    def update(self) -> None:
        """After a stage."""
        pool, newcomers = self.pool, self._newcomers()
        self.ask_network(newcomers)
        self.finalists = list(dict.fromkeys(self.finalists + newcomers))
        odds = dict(zip(self.finalists, self.prior_log_odds(), strict=True))
        self.finalists.sort(key=odds.__getitem__, reverse=True)
        pool.leaders = self.finalists
        if self.finalists:
            leader = self.finalists[0]
            is_likely = odds[leader] >= pool.settings.settled_log_odds - self.stages_run * pool.settings.settling_step
            self.is_settled = (leader.explains_everything and is_likely) or not pool.evidence
            for kind, evidence in pool.evidence.items():
                evidence.learn_from(leader.fits[kind])
        self.stages_run += 1

    def drop_tautomers(self) -> None:
        """Those that have different standard forms, but one InChI. The user's stays, or else the best."""
        kept: dict[tuple[int, float], Proposal] = {}
        for finalist in sorted(self.finalists, key=lambda finalist: finalist.smiles not in self.pool.roles):
            kept.setdefault((molecule_key(finalist.smiles), finalist.totals[MASS]), finalist)
        self.finalists = [finalist for finalist in self.finalists if finalist in kept.values()]


def search(pool: Pool) -> Shortlist:
    settings, shortlist = pool.settings, Shortlist(pool)
    require(settings.without <= PROPOSERS.keys(), f"the proposers are {', '.join(PROPOSERS)}")
    proposers = {name: proposer(name, pool) for name, proposer in PROPOSERS.items() if name not in settings.without}

    def run(stage: Sequence[str]) -> None:
        for name in stage:
            if name in proposers:
                proposers[name].propose()
        shortlist.update()

    pool.add(pool.roles, "user")
    for stage in STAGES[: settings.stages]:
        run(stage)
        if shortlist.is_settled:
            break
    run(LAST_STAGE)
    shortlist.drop_tautomers()
    shortlist.ask_network_blind(shortlist.finalists)
    return shortlist
