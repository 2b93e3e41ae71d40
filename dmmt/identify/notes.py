"""What the user should know besides the ranking."""

from collections.abc import Iterator
from itertools import combinations

from dmmt.chem.molecules import formula_of
from dmmt.identify.calibration import Calibration
from dmmt.identify.evidence.base import weighted_sum
from dmmt.identify.proposal import Proposal
from dmmt.identify.search import Shortlist
from dmmt.simulate.structure import ELEMENTS
from dmmt.smiles.graph import graph_of

KNOWN_HEAVY_ATOMS = 70
_FEWEST_CARBONS = 5  # of a compound, as opposed to a salt or a small reagent
_CLEARLY_WORSE = 5.0  # in log odds: right answers seldom fit a spectrum so much worse than another molecule does
_CHEMISTRY_SAY = 0.3  # in choosing what one spectrum alone fits best: enough to settle a tie
_USUAL_SCORES = {"poor": -1.5, "good": 2.5}  # in log odds, for a technique that too few solved cases had
_CLOSE_RIVAL = 0.1  # the probability from which an isomer is worth a warning
_OUTSIDE = "Outside what the model knows"


def unfamiliar(shortlist: Shortlist) -> Iterator[str]:
    """Ways in which the input is outside what the model knows."""
    reactants = [graph_of(smiles) for smiles in shortlist.pool.query.sample.reactants.split(".") if smiles]
    organic = [graph for graph in reactants if sum(atom.element == "C" for atom in graph.atoms) >= _FEWEST_CARBONS]
    if foreign := sorted({atom.element for graph in organic for atom in graph.atoms} - set(ELEMENTS)):
        yield f"{_OUTSIDE}: compounds of {', '.join(foreign)} are neither proposed nor checked."
    graphs = [*reactants, *(leader.structure.graph for leader in shortlist.finalists[:1])]
    if (size := max((len(graph.atoms) for graph in graphs), default=0)) > KNOWN_HEAVY_ATOMS:
        yield f"{_OUTSIDE}: {size} heavy atoms; it learned from up to {KNOWN_HEAVY_ATOMS}."
    if shortlist.network_error:
        yield f"{_OUTSIDE}, so ranked by the spectra alone: {shortlist.network_error}."


def contradiction(shortlist: Shortlist, calibration: Calibration) -> Iterator[str]:
    """Says so if two spectra each fit some candidate well, but no candidate fits both."""
    evidence, weights = shortlist.pool.evidence, calibration.weights
    molecules = list(shortlist.pool.proposals.values())
    kinds = [kind for kind in evidence if not evidence[kind].is_partial]
    if len(kinds) < 2 or not molecules:
        return

    def score(proposal: Proposal, kind: str) -> float:
        return weighted_sum(weights[kind], proposal.fits[kind].features)

    def fitting_best(kind: str) -> Proposal:
        return max(
            molecules, key=lambda p: score(p, kind) + _CHEMISTRY_SAY * weighted_sum(weights["novelty"], p.novelty)
        )

    best, usual = (
        {kind: fitting_best(kind) for kind in kinds},
        {kind: calibration.usual_scores.get(kind, _USUAL_SCORES) for kind in kinds},
    )
    telling = [kind for kind in kinds if score(best[kind], kind) >= usual[kind]["good"]]
    least = {kind: max(usual[kind]["poor"], score(best[kind], kind) - _CLEARLY_WORSE) for kind in telling}
    for pair in combinations(telling, 2):
        if not any(all(score(finalist, kind) >= least[kind] for kind in pair) for finalist in shortlist.finalists):
            first, second = (f"the {evidence[kind].spectrum.name} fits {best[kind].smiles}" for kind in pair)
            fits = f"{first}, {second}, and nothing fits both"
            yield f"The spectra contradict each other: {fits}. Are they of one sample?"
            return


def about_the_input(shortlist: Shortlist) -> Iterator[str]:
    pool = shortlist.pool
    for evidence in pool.evidence.values():
        yield from evidence.notes
    if not pool.evidence:
        yield "With no spectrum, this is a guess."
    elif not any(evidence.tells_isomers for evidence in pool.evidence.values()):
        yield "A mass cannot tell isomers apart."
    if pool.query.formula and not shortlist.finalists:
        yield f"No molecule of the formula {pool.query.formula} could be built. Is it the neutral molecule's?"


def close_isomers(chances: dict[str, float], shortlist: Shortlist) -> Iterator[str]:
    """Says so if the best candidate has an isomer that the spectra do not rule out. `chances` are best first."""
    likely, evidence = [smiles for smiles, chance in chances.items() if chance >= _CLOSE_RIVAL], shortlist.pool.evidence
    rivals = [smiles for smiles in likely[1:] if formula_of(smiles) == formula_of(likely[0])]
    if rivals and any(source.tells_isomers for source in evidence.values()):
        advice = "An NOE or HMBC experiment" if "c13" in evidence else "A 13C spectrum"
        yield f"These spectra do not tell the first candidate from its isomer {rivals[0]}. {advice} may."
