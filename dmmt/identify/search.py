"""Gather the hypotheses for one set of spectra: precursors, the network's beams, the user's, and variations on them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

import numpy as np

from dmmt.chem.molecules import canonical, formula_of, parse
from dmmt.files.errors import UserError
from dmmt.identify.edits import COMMON_GROUPS, as_bromides, changed
from dmmt.identify.measurements import Hypothesis, Measurements
from dmmt.identify.recombination import Fragment, fragments_of, recombined, target_of
from dmmt.score.queries import Query
from dmmt.smiles.grammar import parse_formula
from dmmt.smiles.graph import NOMINAL_MASS, graph_of

_ROUNDS = (170, 100, 50)  # new candidates in each
_SEEDS = 5
_STEPS = 16
_BEAM_SEEDS = 5
_MAX_SEED_ATOMS = 70
_COSTS = {"starting material": 0.0, "candidate": 0.0, "reagent": 0.8, "product": 0.6, "changed": 1.0, "common": 1.2}
_ODD_BONDS = {frozenset((first, second)) for first in ("N", "O", "S") for second in ("F", "Cl", "Br", "I", "Se")}
_ODD_BONDS |= {frozenset("O")}


class Search:
    def __init__(self, query: Query, measured: Measurements) -> None:
        self.query, self.measured, self.roles = query, measured, query.roles
        self.found: dict[str, Hypothesis] = {}
        self.formula = parse_formula(query.formula) if query.formula else None
        graphs = [graph_of(smiles) for smiles in self.roles]
        self._elements = {atom.element for graph in graphs for atom in graph.atoms}
        self._environments = {name for graph in graphs for name in graph.environments[1]}
        self._fragments: dict[int, Fragment] = {}

    def _novelty(self, hypothesis: Hypothesis) -> dict[str, float]:
        """How far it is from the precursors."""
        graph = hypothesis.structure.graph
        atoms, new = graph.atoms, [name not in self._environments for name in graph.environments[1]]
        pairs = [(at, other) for at, bonds in enumerate(graph.bonds) for other, _ in bonds if at < other and new[at]]
        return {
            "new_surroundings": sum(new),
            "new_elements": len({atom.element for atom in atoms} - self._elements - {"O"}),
            "odd_bonds": sum(frozenset((atoms[at].element, atoms[other].element)) in _ODD_BONDS for at, other in pairs),
            "charged": bool(sum(atom.charge for atom in atoms)),
        }

    def add(self, molecules: Iterable[str]) -> list[Hypothesis]:
        wanted = list(dict.fromkeys(molecules))
        for hypothesis in self.measured.weigh(smiles for smiles in wanted if smiles not in self.found):
            hypothesis.features["prior"] = self._novelty(hypothesis)
            hypothesis.scores["prior"] = self.measured.calibration.score("prior", hypothesis.features["prior"])
            self.found[hypothesis.smiles] = hypothesis
        return [self.found[smiles] for smiles in wanted if smiles in self.found]

    def fits_formula(self, smiles: str) -> bool:
        return not self.formula or parse_formula(formula_of(smiles)) == self.formula

    def best(self, count: int) -> list[Hypothesis]:
        """By their spectra and their novelty alone."""
        ranked = sorted(self.found.values(), key=lambda hypothesis: -sum(hypothesis.scores.values()))
        return list(islice((hypothesis for hypothesis in ranked if self.fits_formula(hypothesis.smiles)), count))

    def _cut(self, hypothesis: Hypothesis, kind: str) -> None:
        if len(hypothesis.structure.features) <= _MAX_SEED_ATOMS:
            for name, fragment in fragments_of(hypothesis, _COSTS[kind]).items():
                self._fragments[name] = min(self._fragments.get(name, fragment), fragment, key=lambda own: own.cost)

    def _likely_masses(self) -> np.ndarray:
        if self.formula:
            return np.array([sum(NOMINAL_MASS.get(element, 0) * count for element, count in self.formula.items())])
        if self.measured.ions:
            return self.measured.ions.likely_masses
        return np.array([self.measured.masses.heaviest_ion] if self.measured.masses else [])

    def _new(self, spellings: Iterable[str]) -> Iterator[str]:
        known = set(self.found)
        for text in spellings:
            with suppress(UserError):
                if (smiles := canonical(text).smiles) not in known and self.fits_formula(smiles):
                    known.add(smiles)
                    yield smiles

    def vary(self, beams: list[str], integrals: np.ndarray | None) -> None:
        """Recombine the precursors and the best beams; then, twice more, the best so far."""
        target = target_of(self.measured.protons, integrals, self._likely_masses())
        if not (target.protons or len(target.masses)):
            return
        groups = self.measured.weigh(COMMON_GROUPS)
        common = [own for group in groups for own in fragments_of(group, _COSTS["common"], True).values()]
        seeds = self.add([*self.roles, *beams[:_BEAM_SEEDS]])
        for seed in seeds:
            self._cut(seed, self.roles.get(seed.smiles, "product"))
        for donor in self.measured.weigh(self._new(text for smiles in self.roles for text in as_bromides(smiles))):
            self._cut(donor, "starting material")
        reactants = [seed for seed in seeds if self.roles.get(seed.smiles) == "starting material"][:3]
        for variant in self.add(
            self._new(smiles for seed in reactants for smiles in islice(changed(parse(seed.smiles)), 25))
        ):
            self._cut(variant, "changed")
        if target.protons and self._fragments:  # three parts may have joined, or two and then lost a group
            steps = self._new(recombined(list(self._fragments.values()), [], target, 20 * _STEPS, finished=False))
            for step in self.add(islice(steps, _STEPS)):
                self._cut(step, "changed")
        expanded = set(self.roles)
        for count in _ROUNDS if target.protons else _ROUNDS[1:2]:
            if self._fragments:
                self.add(
                    islice(self._new(recombined(list(self._fragments.values()), common, target, 4 * count)), count)
                )
            for seed in (seed for seed in self.best(_SEEDS) if seed.smiles not in expanded):
                expanded.add(seed.smiles)
                self._cut(seed, "product")
                variants = changed(parse(seed.smiles)).items()
                self.add(
                    self._new(s for s, count in variants if not target.protons or 0 <= count - target.protons <= 1)
                )
