"""Every molecule that has been tried for one sample, each simulated and set against the spectra once."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np
import torch

from dmmt.chem.molecules import parse
from dmmt.chem.standard import standard_parts
from dmmt.files.errors import UserError
from dmmt.identify import novelty
from dmmt.identify.constraints import Constraints, atom_totals
from dmmt.identify.evidence import EVIDENCE
from dmmt.identify.evidence.base import Batch, Evidence, Features, weighted_sum
from dmmt.identify.proposal import Proposal
from dmmt.identify.settings import SearchSettings
from dmmt.score.prediction import Predictor
from dmmt.score.queries import Query
from dmmt.simulate.simulators import Simulators
from dmmt.simulate.structure import structure_of
from dmmt.smiles.grammar import parse_formula
from dmmt.smiles.graph import graph_of

_BATCH = 64  # molecules simulated at once, so that many candidates need little memory
_OTHER_FORMULA_LOG_ODDS = -4.0  # such a molecule is no answer, but one more step may make it one


@dataclass
class Tools:
    """What is loaded once, for all samples."""

    predictor: Predictor
    simulators: Simulators
    kept: dict[Any, Any] = field(default_factory=dict)  # what proposers have worked out that holds for any sample


def totals_of(smiles: str) -> np.ndarray:
    return atom_totals(graph_of(smiles)).sum(0)


def _is_radical(smiles: str) -> bool:
    """A proposer may leave an atom in brackets with too few bonds."""
    return "[" in smiles and any(atom.GetNumRadicalElectrons() for atom in parse(smiles).GetAtoms())


def standard_forms(spellings: Iterable[str], known: Iterable[str]) -> Iterator[str]:
    """Each once, of those that are molecules and not among the known. Of several parts, the largest counts."""
    seen = set(known)
    for text in spellings:
        with suppress(UserError):
            if (smiles := standard_parts(text)[0].smiles) not in seen:
                seen.add(smiles)
                yield smiles


class Pool:
    def __init__(self, query: Query, tools: Tools, settings: SearchSettings) -> None:
        """The query's molecules are in their standard forms."""
        self.query, self.tools, self.settings, self.roles = query, tools, settings, query.roles
        spectra = query.sample.spectra
        self.evidence: dict[str, Evidence] = {
            kind: evidence(spectra[kind], tools.simulators) for kind, evidence in EVIDENCE.items() if kind in spectra
        }
        for evidence in self.evidence.values():
            evidence.expect(query.sample.reactants.split(".") if query.sample.reactants else list(query.candidates))
        self.precursors = novelty.Precursors(self.precursor_smiles or query.candidates)
        self._has_radicals = any(map(_is_radical, self.roles))
        self.proposals: dict[str, Proposal] = {}
        self.stepping_stones: list[Proposal] = []  # worth building on, though they may not fit
        self.expected: list[str] = []  # what precedent would make of the precursors, likeliest first
        self.leaders: list[Proposal] = []  # best first, with the network's opinion counted

    @property
    def precursor_smiles(self) -> list[str]:
        return list(filter(None, self.query.sample.source(separator=False).split(".")))

    @property
    def formula(self) -> str:
        """The user's, or that of an HRMS line."""
        return self.query.formula or self.query.sample.formula

    @property
    def constraints(self) -> Constraints:
        of_spectra = Constraints.joined(evidence.constraints() for evidence in self.evidence.values())
        return replace(of_spectra, formula=parse_formula(self.formula) if self.formula else None)

    def given(self, *roles: str) -> list[Proposal]:
        """The user's molecules of these roles, if they can be simulated."""
        listed = [smiles for smiles, role in self.roles.items() if role in roles]
        return [self.proposals[smiles] for smiles in listed if smiles in self.proposals]

    def _simulate(self, proposals: list[Proposal], kinds: Iterable[str]) -> None:
        batch = Batch([proposal.smiles for proposal in proposals], [proposal.structure for proposal in proposals])
        for kind in kinds:
            for proposal, fit in zip(proposals, self.evidence[kind].fit(batch), strict=True):
                proposal.fits[kind] = fit

    @torch.inference_mode()
    def simulated(self, molecules: Iterable[str], kinds: Iterable[str]) -> list[Proposal]:
        """Those that can be simulated, with their fits. They are not added to the pool."""
        proposals = []
        for smiles in molecules:
            with suppress(UserError):
                proposals.append(Proposal(smiles, structure_of(smiles), totals_of(smiles)))
        for start in range(0, len(proposals), _BATCH):
            self._simulate(proposals[start : start + _BATCH], kinds)
        return proposals

    def set_novelty(self, proposal: Proposal, features: Features) -> None:
        proposal.promise += weighted_sum(novelty.PRIOR, features) - weighted_sum(novelty.PRIOR, proposal.novelty)
        proposal.novelty = features

    def add(self, molecules: Iterable[str], origin: str) -> list[Proposal]:
        """Of standard SMILES, whatever their size."""
        wanted = list(dict.fromkeys(molecules))
        new = (smiles for smiles in wanted if smiles not in self.proposals)
        possible = (smiles for smiles in new if self._has_radicals or not _is_radical(smiles))
        for proposal in self.simulated(possible, self.evidence):
            scores = [weighted_sum(EVIDENCE[kind].prior, fit.features) for kind, fit in proposal.fits.items()]
            proposal.promise = sum(scores)
            self.set_novelty(proposal, self.precursors.novelty(proposal.structure.graph))
            self.proposals[proposal.smiles] = proposal
        added = [self.proposals[smiles] for smiles in wanted if smiles in self.proposals]
        for proposal in added:
            if origin not in proposal.origins:
                proposal.origins.append(origin)
        return added

    def unseen(self, spellings: Iterable[str]) -> Iterator[str]:
        """The standard forms of those that are molecules, and not yet in the pool."""
        return standard_forms(spellings, self.proposals)

    def fitting(self, molecules: Iterable[str]) -> Iterator[str]:
        """Those of a size that the spectra allow; and last, those that fit if they gave no molecular ion."""
        constraints, heavier = self.constraints, []
        for smiles in molecules:
            totals = totals_of(smiles)
            if constraints.allow(totals):
                yield smiles
            elif constraints.may_hide_ion(totals):
                heavier.append(smiles)
        yield from heavier

    def add_new(self, spellings: Iterable[str], origin: str, limit: int) -> list[Proposal]:
        return self.add(islice(self.unseen(spellings), limit), origin)

    def seeds(self) -> list[Proposal]:
        """What the next stage starts from: the most promising molecules that the user did not list as precursors."""
        constraints, precursors = self.constraints, set(self.precursor_smiles)

        def worth(proposal: Proposal) -> float:
            return proposal.promise + (0 if constraints.has_formula(proposal.totals) else _OTHER_FORMULA_LOG_ODDS)

        products = [proposal for proposal in self.proposals.values() if proposal.smiles not in precursors]
        return sorted(products, key=worth, reverse=True)[: self.settings.seeds]
