"""Weigh the finalists, as one molecule and as a mixture, and write down the result as an answer."""

from dataclasses import dataclass, replace

from dmmt.chem.molecules import canonical, formula_of
from dmmt.chem.standard import standard_parts
from dmmt.identify import notes
from dmmt.identify.answer import Answer, Component, RankedStructure, percent
from dmmt.identify.attribution import deciding_spectra
from dmmt.identify.calibration import Calibration
from dmmt.identify.crude import Crude
from dmmt.identify.doubt import with_doubt_for_isomers
from dmmt.identify.drawings import atom_numbers, drawn_geometry
from dmmt.identify.evidence.base import weighted_sum
from dmmt.identify.ingredients import spent_reagents
from dmmt.identify.mixtures import Mixture
from dmmt.identify.pool import Pool
from dmmt.identify.proposal import Proposal
from dmmt.identify.proposers.network import main_view
from dmmt.identify.search import Shortlist
from dmmt.identify.weighing import MOST_SURPRISE, Weights, probabilities
from dmmt.score.queries import Query
from dmmt.simulate.soft_ms import exact_mass

_ILLUSTRATED = 5  # candidates of one answer


@dataclass
class _Chance:
    """That a molecule drawn from the sample is this one."""

    probability: float
    proposal: Proposal
    pool: Pool  # whose spectra it was fitted to: in a mixture, its own part


def _weighed(shortlist: Shortlist, weights: Weights, scale: float) -> list[_Chance]:
    """Best first."""
    chances, _ = probabilities(shortlist.log_odds(weights))
    chances = with_doubt_for_isomers(chances, shortlist, weights)
    rows = zip(chances.tolist(), shortlist.finalists, strict=True)
    return [
        _Chance(scale * chance, finalist, shortlist.pool) for chance, finalist in sorted(rows, key=lambda row: -row[0])
    ]


def _merged(chances: list[_Chance]) -> list[_Chance]:
    """One for each molecule, best first, with the evidence of the explanation that favours it most."""
    merged: dict[str, _Chance] = {}
    for chance in sorted(chances, key=lambda chance: -chance.probability):
        first = merged.setdefault(chance.proposal.smiles, chance)
        if first is not chance:
            first.probability += chance.probability
    return sorted(merged.values(), key=lambda chance: -chance.probability)


def _chances(
    single: Shortlist, mixture: Crude | Mixture | None, weights: Weights
) -> tuple[list[_Chance], dict[str, float]]:
    """And the components' mole shares, if the sample is more likely a mixture than not."""
    if not mixture:
        return _weighed(single, weights, 1), {}
    if isinstance(mixture, Crude):
        chances = [
            _Chance(share * (1 - mixture.unexplained), proposal, pool) for proposal, pool, share in mixture.parts
        ]
        return _merged(chances), {part.proposal.smiles: part.share for part in mixture.parts}
    (is_mixed,), is_pure = probabilities([weighted_sum(weights["mixture"], mixture.features)])
    rest = _weighed(mixture.rest, weights, float(is_mixed) * (1 - mixture.share))
    known = _Chance(float(is_mixed) * mixture.share, mixture.known, mixture.known_pool)
    shares = {mixture.known.smiles: mixture.share, rest[0].proposal.smiles: 1 - mixture.share}
    return _merged([*_weighed(single, weights, is_pure), known, *rest]), shares if is_mixed > is_pure else {}


def _as_drawn(query: Query) -> dict[str, str]:
    """The user's spelling of each of their molecules, by its standard form. A candidate's comes first."""
    listed = (*query.roles, *query.candidates)
    return {parts[0].smiles: smiles for smiles in listed if len(parts := standard_parts(smiles)) == 1}


def _role(pool: Pool, smiles: str) -> str:
    """A part of a crude sample may be drawn as E or as Z."""
    return pool.roles.get(smiles) or pool.roles.get(canonical(smiles).smiles, "product")


def _ranked(chance: _Chance, drawn: str, role: str) -> RankedStructure:
    proposal, pool = chance.proposal, chance.pool
    ranked = RankedStructure(
        smiles=drawn,
        probability=chance.probability,
        role=role,
        formula=formula_of(proposal.smiles),
        exact_mass=round(exact_mass(proposal.structure.graph), 5),
        evidence_for=[],
        evidence_against=[],
        geometry="".join(fit.geometry for fit in proposal.fits.values() if fit.is_complete),
        proposed_by=proposal.origins,
        score=max(proposal.log_probability if proposal.log_probability is not None else -MOST_SURPRISE, -MOST_SURPRISE),
    )
    if not pool.constraints.has_formula(proposal.totals):
        ranked.evidence_against.append(f"its formula is {ranked.formula}, and not {pool.formula}")
    for kind, evidence in pool.evidence.items():
        for point in evidence.points(proposal.fits[kind]):
            side = ranked.evidence_for if point.supports else ranked.evidence_against
            side.append(f"{evidence.spectrum.name}: {point.text}")
    return ranked


def _illustrate(ranked: RankedStructure, chance: _Chance) -> None:
    proposal, pool = chance.proposal, chance.pool
    for kind, evidence in pool.evidence.items():
        ranked.panels.append(evidence.panel(proposal.fits[kind]))
        ranked.assignments += evidence.assignments(proposal.fits[kind])
    if pool.query.sample.reactants:
        ranked.decided_by = deciding_spectra(pool.tools.predictor.models[0], main_view(pool).sample, proposal.smiles)
    if ranked.smiles != proposal.smiles:  # the user's drawing has other atom numbers
        numbers = atom_numbers(proposal.smiles, ranked.smiles)
        of_lines = [atoms for panel in ranked.panels for atoms in (*panel.measured.atoms, *panel.simulated.atoms)]
        for atoms in (*of_lines, *(row.atoms for row in ranked.assignments), *ranked.decided_by.values()):
            atoms[:] = sorted(numbers[atom] for atom in atoms) if numbers else []


def _of_other_geometry(ranked: RankedStructure, query: Query) -> list[RankedStructure]:
    """The user's candidate, if they drew it as the alkene that the couplings rule out, and so was not found."""
    drawings = [smiles for smiles in query.drawn_candidates if canonical(smiles).smiles == ranked.smiles]
    if not (ranked.geometry and drawings) or any(
        drawn_geometry(smiles) in ("", ranked.geometry) for smiles in drawings
    ):
        return []
    objection = f"the couplings are those of the {ranked.geometry} isomer"
    ruled_out = replace(ranked, smiles=drawings[0], probability=0.0, geometry=drawn_geometry(drawings[0]))
    ranked.role = "product"
    return [replace(ruled_out, evidence_for=[], evidence_against=[objection], assignments=[], panels=[], decided_by={})]


def _conversion(components: list[Component], spent_reagents: set[str]) -> float | None:
    components = [component for component in components if component.smiles not in spent_reagents]
    left = [component.share for component in components if component.role == "starting material"]
    made = sum(component.share for component in components if component.role in ("product", "candidate"))
    return made / (made + min(left)) if made and left else None  # the scarcest starting material is the limiting one


def answer_from(
    query: Query,
    single: Shortlist,
    mixture: Crude | Mixture | None,
    calibration: Calibration,
    top: int,
    illustrated: bool,
) -> Answer:
    """`query` is as the user drew it. Their reactants and candidates are listed however unlikely they are."""
    pool, drawn = single.pool, _as_drawn(query)
    chances, shares = _chances(single, mixture, calibration.weights)
    weighed = {canonical(chance.proposal.smiles).smiles for chance in chances}
    listed = pool.given("candidate") if query.formula else pool.given("starting material", "candidate")
    chances += [_Chance(0, ruled_out, pool) for ruled_out in listed if ruled_out.smiles not in weighed]
    asked_about = {proposal.smiles for proposal in pool.given("starting material", "candidate")} | shares.keys()
    chances = [chance for rank, chance in enumerate(chances) if rank < top or chance.proposal.smiles in asked_about]
    candidates = []
    for rank, chance in enumerate(chances):
        smiles = chance.proposal.smiles
        candidates.append(_ranked(chance, drawn.get(smiles, smiles), _role(pool, smiles)))
        if illustrated and rank < _ILLUSTRATED:
            _illustrate(candidates[-1], chance)
    candidates += [other for ranked in candidates for other in _of_other_geometry(ranked, query)]
    none_probability = max(1 - sum(chance.probability for chance in chances), 0.0)  # what is not listed counts too
    remarks = list(notes.unfamiliar(single))
    if not shares:
        remarks += notes.contradiction(single, calibration)
        if none_probability <= 0.5:
            remarks += notes.close_isomers({ranked.smiles: ranked.probability for ranked in candidates}, single)
        elif pool.evidence:
            remarks.append("No candidate fits the spectra well.")
    unexplained = mixture.unexplained if mixture and shares else None
    if unexplained:
        remarks.append(f"These parts leave {percent(unexplained)} of the 1H integral unexplained.")
    if isinstance(mixture, Crude):
        remarks.append("With so many parts, the chances are only their shares: no odds were fitted for them.")
    remarks += notes.about_the_input(single)
    components = [Component(drawn.get(smiles, smiles), share, _role(pool, smiles)) for smiles, share in shares.items()]
    spent = {proposal.smiles for proposal in spent_reagents(pool)}
    components.sort(key=lambda component: -component.share)
    conversion = _conversion(components, spent)
    return Answer(
        query.sample.id, candidates, none_probability, components, remarks, query.roles, conversion, unexplained
    )
