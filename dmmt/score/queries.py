"""The rows to score: from a shard set, or from a table."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from dmmt.chem.internal_standard import InternalStandard, read_internal_standard
from dmmt.chem.molecules import Molecule, formula_of, molecule_key
from dmmt.chem.names import as_reaction_smiles, read_substances
from dmmt.chem.reactions import joined, main_product, molecules_of, parse_reaction, without_dative_bonds
from dmmt.files.errors import Row, UserError, as_fault
from dmmt.files.settings import require
from dmmt.shards.sample import Sample
from dmmt.shards.shard import Shard
from dmmt.shards.shard_set import ShardSet
from dmmt.smiles.grammar import parse_formula
from dmmt.smiles.splits import SPLITS
from dmmt.spectra.formulas import hill
from dmmt.spectra.headings import SOFT_MS, read_spectra_table, unread_columns
from dmmt.spectra.readers import read_spectrum, read_typed
from dmmt.spectra.readers.named import files_named_in, table_fingerprint
from dmmt.spectra.soft_ms import SoftMassSpectrum
from dmmt.spectra.solvents import solvent_named
from dmmt.spectra.spectrum import Spectrum
from dmmt.spectra.techniques import COLUMNS
from dmmt.spectra.typed.paragraph import paragraphs_among, read_paragraph, text_of

_SPECTRA = (*COLUMNS, SOFT_MS)
_MOLECULES = ("reactants", "reagents", "target", "candidates", "internal_standard")
_COLUMNS = ("id", *_MOLECULES, "formula", "solvent", "rt", "text", *_SPECTRA)


@dataclass(frozen=True)
class Query:
    sample: Sample
    formula: str = ""  # the user allows no other; `sample.formula` may also come from an HRMS line
    error: str = ""  # why it cannot be scored; the sample then holds what could be read
    candidates: tuple[str, ...] = ()  # the network does not read these; verification does
    is_standard: bool = False  # its molecules are known to be in their standard forms
    drawn_candidates: tuple[str, ...] = ()  # with any stereochemistry that the user gave them
    internal_standard: InternalStandard | None = None  # in the 1H spectrum; verification gives yields against it
    notes: tuple[str, ...] = ()  # on the input: what had another reading, and what was not used

    @property
    def roles(self) -> dict[str, str]:
        roles = dict.fromkeys(self.candidates, "candidate") | dict.fromkeys(self.sample.reagents.split("."), "reagent")
        roles |= dict.fromkeys(self.sample.reactants.split("."), "starting material")
        return {smiles: role for smiles, role in roles.items() if smiles}

    @property
    def spectra(self) -> list[Spectrum]:
        return list(self.sample.spectra.values())

    def with_formula(self, formula: str) -> "Query":
        if not formula:
            return self
        return replace(self, formula=formula, sample=replace(self.sample, formula=hill(parse_formula(formula))))

    def with_spectrum(self, spectrum: Spectrum) -> "Query":
        spectrum.check_as_evidence()
        sample = replace(self.sample, spectra=self.sample.spectra | {spectrum.kind: spectrum})
        if isinstance(spectrum, SoftMassSpectrum) and not sample.formula:
            sample = replace(sample, formula=spectrum.formula)
        return replace(self, sample=sample)

    def with_paragraphs(self, texts: Iterable[str], solvent: str = "", given: Sequence[Spectrum] = ()) -> "Query":
        """With each spectrum in them whose technique it lacks. `given` are spectra that are still to be added."""
        query = self
        for text in texts:
            spectra, notes = read_paragraph(text, [*query.spectra, *given])
            for spectrum in spectra:
                query = query.with_spectrum(spectrum.in_solvent(solvent))
            query = replace(query, notes=(*query.notes, *notes))
        return query


def _minutes(cell: str) -> float | None:
    try:
        return float(cell.replace(",", ".").removesuffix("min")) if cell else None
    except ValueError:
        raise UserError(f"the retention time '{cell}' is not a number of minutes") from None


def _without_counter_ions(smiles: str, stereo: bool) -> Molecule:
    return main_product(molecules_of(smiles, stereo), precursors=[])


def query_from(cells: dict[str, str], folder: Path | None = Path(), stereo: bool = False) -> Query:
    """From a table's cells. They may name files, relative to `folder`; with None, no cell is taken for a path."""
    sample = Sample(cells.get("id", ""), "", target=cells.get("target", ""))
    try:
        reaction_smiles, reactant_notes = as_reaction_smiles(cells.get("reactants", ""), folder, stereo)
        reagent_smiles, reagent_notes = as_reaction_smiles(cells.get("reagents", ""), folder, stereo)
        reaction = parse_reaction(reaction_smiles, stereo)
        reagents = [*reaction.reagents, *molecules_of(reagent_smiles, stereo)]
        reactants, reagents = (without_dative_bonds(side, stereo) for side in (reaction.reactants, reagents))
        reaction = replace(reaction, reactants=reactants, reagents=reagents).tidied()
        sample = replace(sample, reactants=joined(reaction.reactants), reagents=joined(reaction.reagents))
        if sample.target:
            target = _without_counter_ions(sample.target, stereo)
            is_null = target in reaction.reactants + reaction.reagents
            sample = replace(sample, target=target.smiles, target_key=molecule_key(target.smiles), is_null=is_null)
        expected = read_substances(cells.get("candidates", ""), folder, are_candidates=True)
        candidates = [_without_counter_ions(smiles, stereo).smiles for smiles in expected.substances]
        notes = (*reactant_notes, *reagent_notes, *expected.notes)
        drawn = tuple(_without_counter_ions(smiles, stereo=True).smiles for smiles in expected.substances)
        query = Query(sample, candidates=tuple(candidates), drawn_candidates=drawn, notes=notes)
        query = query.with_formula(cells.get("formula", ""))
        if added := cells.get("internal_standard"):
            query = replace(query, internal_standard=read_internal_standard(added, folder))
        solvent, minutes = solvent_named(cells.get("solvent", "")), _minutes(cells.get("rt", ""))
        for kind in filter(cells.get, _SPECTRA):
            source = cells[kind] if folder else read_typed(cells[kind], kind)
            spectrum = read_spectrum(source, kind, folder or Path(), minutes if kind in ("ms", SOFT_MS) else None)
            query = query.with_spectrum(spectrum.in_solvent(solvent))
        paragraphs = [*text_of(cells.get("text", ""), folder), *paragraphs_among(map(cells.get, COLUMNS))]
        query = query.with_paragraphs(paragraphs, solvent)
    except UserError as error:
        return Query(sample, error=str(error))
    return query


@dataclass(frozen=True)
class Queries:
    path: Path
    split: str = "test"
    known_formula: bool = False  # constrain each row by its target's formula
    stereo: bool = False
    needs_reactants: bool = True

    def fingerprint(self) -> str:
        return ShardSet(self.path).fingerprint if self.path.is_dir() else table_fingerprint(self.path, _COLUMNS)

    def files(self) -> Iterator[Path]:
        """Everything that is read: the shard folder, or the table and the spectrum files that it names."""
        yield self.path
        if not self.path.is_dir():
            yield from files_named_in(self.path, _COLUMNS)

    def unread_columns(self) -> list[str]:
        return [] if self.path.is_dir() else unread_columns(self.path, _COLUMNS)

    def _with_formula(self, query: Query) -> Query:
        if self.known_formula and query.sample.target_key:
            return query.with_formula(formula_of(query.sample.target))
        return query

    def _from_shard(self, shard: Shard, index: int, is_standard: bool) -> Query:
        return self._with_formula(Query(shard[index], is_standard=is_standard))

    def _from_row(self, row: Row[dict[str, str]], number: int) -> Query:
        cells = row.value or {}
        name = cells.get("id") or str(number)
        try:
            query = query_from(cells | {"id": name}, self.path.parent, self.stereo)
        except Exception as fault:  # whatever one row does, the others are scored
            query = Query(Sample(name, ""), error=as_fault(fault))
        if error := row.error or query.error:
            return replace(query, error=f"{row.place}: {error}")
        return self._with_formula(query)

    def __iter__(self) -> Iterator[Callable[[], Query]]:
        """Each row as a call, so that a rank passes over the rows of others without parsing them."""
        if self.path.is_dir():
            require(self.split in SPLITS, f"the splits are {', '.join(SPLITS)}")
            shards = ShardSet(self.path)
            require(shards.of_split(self.split), f"{self.path} has no samples in its {self.split} split")
            is_standard = shards.manifest.get("standard_forms", False)
            for shard in map(shards.read, shards.of_split(self.split)):
                yield from (partial(self._from_shard, shard, index, is_standard) for index in range(len(shard)))
        else:
            rows = read_spectra_table(self.path, _COLUMNS, required=["reactants"] if self.needs_reactants else [])
            yield from (partial(self._from_row, row, number) for number, row in enumerate(rows, 1))
