"""The rows to score: from a shard set, or from a table."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from dmmt.chem.molecules import formula_of, molecule_key
from dmmt.chem.reactions import joined, main_product, molecules_of, parse_reaction
from dmmt.files.errors import Row, UserError
from dmmt.files.saved import sha256
from dmmt.files.settings import require
from dmmt.files.tables import read_table
from dmmt.shards.sample import Sample
from dmmt.shards.shard import Shard
from dmmt.shards.shard_set import ShardSet
from dmmt.smiles.splits import SPLITS
from dmmt.spectra.kinds import KINDS
from dmmt.spectra.readers import read_spectrum

_COLUMNS = ("id", "reactants", "reagents", "target", "formula", *KINDS)


@dataclass(frozen=True)
class Query:
    sample: Sample
    formula: str = ""
    error: str = ""  # why it cannot be scored; the sample then holds what could be read


def query_from(cells: dict[str, str], folder: Path = Path(), stereo: bool = False) -> Query:
    """From a table's cells. Spectra are typed peaks, or paths relative to `folder`."""
    sample = Sample(cells.get("id", ""), "", target=cells.get("target", ""))
    try:
        reaction = parse_reaction(cells.get("reactants", ""), stereo)
        reagents = [*reaction.reagents, *molecules_of(cells.get("reagents", ""), stereo)]
        reaction = replace(reaction, reagents=reagents).tidied()
        sample = replace(sample, reactants=joined(reaction.reactants), reagents=joined(reaction.reagents))
        if sample.target:
            target = main_product(molecules_of(sample.target, stereo), precursors=[])
            is_null = target in reaction.reactants + reaction.reagents
            sample = replace(sample, target=target.smiles, target_key=molecule_key(target.smiles), is_null=is_null)
        spectra = {kind: read_spectrum(cells[kind], kind, folder) for kind in KINDS if cells.get(kind)}
    except UserError as error:
        return Query(sample, error=str(error))
    return Query(replace(sample, spectra=spectra), cells.get("formula", ""))


@dataclass(frozen=True)
class Queries:
    path: Path
    split: str = "test"
    known_formula: bool = False  # constrain each row by its target's formula
    stereo: bool = False
    needs_reactants: bool = True

    def fingerprint(self) -> str:
        return ShardSet(self.path).fingerprint if self.path.is_dir() else sha256(self.path)

    def _with_formula(self, query: Query) -> Query:
        if self.known_formula and query.sample.target_key:
            return replace(query, formula=formula_of(query.sample.target))
        return query

    def _from_shard(self, shard: Shard, index: int) -> Query:
        return self._with_formula(Query(shard[index]))

    def _from_row(self, row: Row[dict[str, str]], number: int) -> Query:
        cells = row.value or {}
        query = query_from(cells | {"id": cells.get("id") or str(number)}, self.path.parent, self.stereo)
        if error := row.error or query.error:
            return replace(query, error=f"{row.place}: {error}")
        return self._with_formula(query)

    def __iter__(self) -> Iterator[Callable[[], Query]]:
        """Each row as a call, so that a rank passes over the rows of others without parsing them."""
        if self.path.is_dir():
            require(self.split in SPLITS, f"the splits are {', '.join(SPLITS)}")
            shards = ShardSet(self.path)
            require(shards.of_split(self.split), f"{self.path} has no samples in its {self.split} split")
            for shard in map(shards.read, shards.of_split(self.split)):
                yield from (partial(self._from_shard, shard, index) for index in range(len(shard)))
        else:
            rows = read_table(self.path, _COLUMNS, required=["reactants"] if self.needs_reactants else [])
            yield from (partial(self._from_row, row, number) for number, row in enumerate(rows, 1))
