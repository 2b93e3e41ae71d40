"""Reactions with measured spectra of molecules that no network, simulator or mined table was fitted to."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from dmmt.chem.bond_costs import solvent_cost
from dmmt.chem.molecules import canonical, formula_of, molecule_key
from dmmt.chem.standard import standard_form
from dmmt.files.errors import UserError
from dmmt.files.text import read_lines
from dmmt.identify.proposers.isomers import moved_groups
from dmmt.identify.solved import identity
from dmmt.score.queries import Query, query_from
from dmmt.smiles.splits import split_of
from dmmt.spectra import nmr
from dmmt.spectra.ms import EiSpectrum
from dmmt.spectra.readers import read_spectrum, read_spectrum_file
from dmmt.spectra.recording import Recording
from dmmt.spectra.soft_ms import SoftMassSpectrum
from dmmt.spectra.spectrum import MEASURED, Spectrum
from tools.builtin.drawn import drawn
from tools.builtin.library import CASE_FILES, PAIRED_FILE, Use, is_from_journal, records, use_of
from tools.builtin.preparations import preparations

_SPLIT_OF_USE = {"calibration": "valid", "test": "test"}  # of the molecules in the IR and EI libraries
_REACTION_FILES = ("uspto_mit.txt.gz", "schneider50k.txt.gz", "uspto_tpl.txt.gz", "uspto_more.txt.gz")
_REACTIONS_PER_TARGET = 2
_ION_IN_PROCEDURE = re.compile(
    r"(?:\b(?:LC|HR|ES|ESI|APCI)[-/ ]?MS|\bMS\b|m/[ze]|[Mm]ass [Ss]pec).{0,90}?(?=[.;](?:\s|$)|\S*NMR|$)"
)
_INTEGRAL_ERROR, _RESOLVED_PPM = 0.02, 0.025
_CONVERSIONS = (0.3, 0.8)


@dataclass(frozen=True)
class Case:
    group: str
    query: Query
    second: str = ""  # a mixture's other component
    second_share: float = 0


@dataclass(frozen=True)
class TypedRecord:
    """A reaction with its product's typed spectra. A list that cannot be read stays, as a query with an error."""

    is_from_journal: bool
    protons: Query
    with_carbons: Query
    ion: Spectrum | None


def is_trusted(record: dict[str, Any]) -> bool:
    """Its protons add up, its reactants can give its product, and any mass in its procedure agrees."""
    return record["H_count_ok"] and record.get("reactants_cover", True) and record.get("ms_ok") is not False


def _ion_of(record: dict[str, Any]) -> Spectrum | None:
    """The first named soft ion that can be read. An HRMS line's formula is left out."""
    for text in (record.get("ms_text"), *_ION_IN_PROCEDURE.findall(record.get("procedure", ""))[::-1]):
        with suppress(UserError):
            if text and isinstance(ion := read_spectrum(text, "ms"), SoftMassSpectrum) and ion.adducts:
                return replace(ion, formula="")
    return None


def typed_records(data: Path, use: Use) -> list[TypedRecord]:
    """One for each molecule, in an order that mixes the sources."""
    by_molecule: dict[str, dict[str, Any]] = {}
    for record in (record for name in CASE_FILES for record in records(data, name)):
        if is_trusted(record) and use_of(record) == use:
            by_molecule.setdefault(record["inchikey"][:14], record)
    typed = []
    for skeleton, record in sorted(by_molecule.items()):
        cells = {"id": skeleton, "target": record["smiles"], "nmr": record["h1_text"]}
        cells |= {"reactants": ".".join(record["reactants"]), "reagents": ".".join(record.get("agents") or [])}
        protons = query_from(cells)
        with_carbons = query_from(cells | {"c13": record["c13_text"]}) if is_from_journal(record) else protons
        typed.append(TypedRecord(is_from_journal(record), protons, with_carbons, _ion_of(record)))
    return typed


def _with_formula(query: Query) -> Query:
    return query if query.error else query.with_formula(formula_of(standard_form(query.sample.target).smiles))


def with_spectra(query: Query, *spectra: Spectrum) -> Query:
    return replace(query, sample=replace(query.sample, spectra={spectrum.kind: spectrum for spectrum in spectra}))


def journal_cases(record: TypedRecord) -> list[Case]:
    return [
        Case("journals: 1H", record.protons),
        Case("journals: 1H, 13C", record.with_carbons),
        Case("journals: 1H, 13C, formula", _with_formula(record.with_carbons)),
    ]


def patent_cases(record: TypedRecord) -> list[Case]:
    cases = [Case("patents: 1H", record.protons)]
    return [*cases, Case("patents: 1H, ion", record.protons.with_spectrum(record.ion))] if record.ion else cases


def other_input_cases(record: TypedRecord) -> list[Case]:
    """The other sets of inputs that a chemist may have."""
    query, cases = record.with_carbons, [Case("1H, formula", _with_formula(record.protons))]
    if "c13" in query.sample.spectra:
        cases.append(Case("13C alone", with_spectra(query, query.sample.spectra["c13"])))
    if record.ion:
        cases.append(Case("ion alone", with_spectra(query, record.ion)))
    return cases


def unreacted_case(record: TypedRecord, other: TypedRecord) -> Case:
    """A measured molecule takes the place of the main reactant of another reaction, and does not react."""
    sample, reaction = record.protons.sample, other.protons.sample
    cells = {"reactants": ".".join([sample.target, *reaction.reactants.split(".")[1:]]), "reagents": reaction.reagents}
    query = query_from(cells | {"id": sample.id, "target": sample.target})
    return Case("unreacted: 1H", with_spectra(query, sample.spectra["nmr"]))


def unaided_cases(record: TypedRecord) -> Iterator[Case]:
    """No reactants, and one candidate: the true structure, or one with a group moved."""
    target = standard_form(record.protons.sample.target).smiles
    rivals = []
    for text in moved_groups(target):
        with suppress(UserError):
            if identity(rival := standard_form(text).smiles) != identity(target):
                rivals.append(rival)
    candidates = {"the true structure": target} | ({"an isomer": Random(target).choice(rivals)} if rivals else {})
    for name, query in (("1H", record.protons), ("1H, 13C", record.with_carbons)):
        for what, candidate in candidates.items():
            sample = replace(query.sample, reactants="", reagents="")
            yield Case(f"no reactants, {what}: {name}", replace(query, sample=sample, candidates=(candidate,)))


def _library(data: Path, name: str, skeletons: set[str]) -> dict[str, dict[str, Any]]:
    """By canonical SMILES. A mull hides bands behind those of its oil."""
    wanted = (
        record for record in records(data, name) if record["inchikey"][:14] in skeletons and not record.get("mull")
    )
    return {canonical(record["smiles"]).smiles: record for record in wanted}


def _patent_reactions(data: Path, products: Collection[str]) -> dict[str, list[str]]:
    """The precursors of each product that has any."""
    reactions = defaultdict(list)
    for line in (line for name in _REACTION_FILES for line in read_lines(data / "reactions" / name)):
        precursors, _, product = line.strip().rpartition(">")  # the files spell their products canonically
        if product in products:
            reactions[product].append(precursors)
    return reactions


def _reactions_to(product: str, precursor_lists: Iterable[str]) -> list[Query]:
    """The first few that can be read, each with another main reactant."""
    by_reactant: dict[str, Query] = {}
    for precursors in precursor_lists:
        name = f"{molecule_key(product)}-{len(by_reactant)}"
        query = query_from({"id": name, "reactants": precursors, "target": product})
        if not (query.error or query.sample.is_null):
            by_reactant.setdefault(query.sample.reactants.split(".")[0], query)
        if len(by_reactant) == _REACTIONS_PER_TARGET:
            break
    return list(by_reactant.values())


def ir_ms_cases(data: Path, ir_files: Path, use: Use) -> list[Case]:
    """The paper's REAL: patent reactions whose product has a measured IR and a measured EI spectrum.

    Those are too few to calibrate on. So a calibration molecule that no patent made is given textbook preparations.
    """
    in_both = set.intersection(
        *({record["inchikey"][:14] for record in records(data, name)} for name in ("ei_ms", "ir_index"))
    )
    masses, infrared = (_library(data, name, in_both) for name in ("ei_ms", "ir_index"))
    targets = {
        smiles for smiles in masses.keys() & infrared.keys() if split_of(molecule_key(smiles)) == _SPLIT_OF_USE[use]
    }
    in_patents = _patent_reactions(data, targets)
    cases = []
    for product in sorted(targets if use == "calibration" else in_patents):
        group = "IR, EI-MS" if product in in_patents else "IR, EI-MS, by a textbook reaction"
        queries = _reactions_to(product, in_patents.get(product) or preparations(product))
        peaks = Recording(np.array(masses[product]["mz"]), np.array(masses[product]["intensity"]), is_trace=False)
        spectra = EiSpectrum.from_recording(peaks), read_spectrum_file(ir_files / infrared[product]["path"], "ir")
        cases += [Case(group, with_spectra(query, *spectra)) for query in queries]
    return cases


def lone_spectrum_cases(case: Case) -> list[Case]:
    spectra = case.query.sample.spectra.values()
    return [Case(f"{spectrum.name} alone", with_spectra(case.query, spectrum)) for spectrum in spectra]


def integrated(parts: Sequence[tuple[Any, float]], chance: Random) -> Spectrum:
    """Lists and their shares, as one would integrate them: overlaps merged, a proton of the major part set to 1."""
    rows = []
    for spectrum, share in parts:
        amount = share / max(share for _, share in parts)
        columns = spectrum.x, spectrum.half_width_ppm, spectrum.y, spectrum.multiplets, spectrum.coupling_hz
        rows += [(x - reach, x + reach, y * amount, shape, j) for x, reach, y, shape, j in zip(*columns, strict=True)]
    merged: list[tuple[float, ...]] = []
    for row in sorted(rows):
        if merged and row[0] < merged[-1][1] + _RESOLVED_PPM:
            low, high, protons, *_ = merged.pop()
            row = (low, max(high, row[1]), protons + row[2], nmr.MULTIPLET_INDEX["m"], 0)
        merged.append(row)
    lows, highs, y, shapes, hertz = np.array(merged).T
    y = (y * [chance.gauss(1, _INTEGRAL_ERROR) for _ in y]).round(2)
    solvent = parts[0][0].solvent
    return nmr.signals((lows + highs) / 2, y, shapes.astype(np.uint8), hertz, MEASURED, (highs - lows) / 2, solvent)


_FORMS = {"lists": integrated, "traces": drawn}


def mixture_cases(data: Path, typed: Sequence[TypedRecord], use: Use) -> Iterator[Case]:
    """A product with its own starting material, where that has a measured list in the same solvent.

    Each pair comes as a list of integrals, and then as a trace.
    """
    usable = [record for name in (*CASE_FILES, PAIRED_FILE) for record in records(data, name)]
    usable = [record for record in usable if record.get("H_count_ok") and (use == "test" or use_of(record) != "test")]
    texts = {canonical(record["smiles"]).smiles: record["h1_text"] for record in usable}
    for query in (record.protons for record in typed if not record.protons.error):
        product: Any = query.sample.spectra["nmr"]
        chance = Random(query.sample.id)
        reactants = [smiles for smiles in query.sample.reactants.split(".") if not solvent_cost(smiles)]
        for second in islice(filter(texts.__contains__, reactants), 1):
            with suppress(UserError):
                left: Any = read_spectrum(texts[second], "nmr")
                if left.solvent == product.solvent and identity(second) != identity(query.sample.target):
                    share = 1 - chance.uniform(*_CONVERSIONS)
                    for form, mixed in _FORMS.items():
                        both = mixed([(product, 1 - share), (left, share)], chance)
                        yield Case(f"mixtures, as {form}", with_spectra(query, both), second, share)


def pure_like_mixtures(typed: Sequence[TypedRecord]) -> list[Case]:
    """Pure samples with a mixture's errors, which must not be what gives a mixture away. Each form comes in turn."""
    cases = []
    for record, (form, mixed) in zip(typed, cycle(_FORMS.items())):
        protons: Any = record.protons.sample.spectra["nmr"]
        noisy = mixed([(protons, 1)], Random(record.protons.sample.id))
        cases.append(Case(f"pure, as {form}", with_spectra(record.protons, noisy)))
    return cases


def with_target_given(case: Case) -> Case:
    query = replace(case.query, candidates=(case.query.sample.target,))
    return replace(case, group=f"{case.group}, with the product given", query=query)
