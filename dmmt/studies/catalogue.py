"""Every study by name. Listing them needs no torch."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from dmmt.files.outputs import check_made_by_dmmt, check_named_file, description_of, table_with
from dmmt.files.settings import require
from dmmt.studies.table import SUFFIX, Result

# The module that holds the function of that name, and a title.
STUDIES = {
    "counts": ("comparisons", "Table 1: the split"),
    "baselines": ("comparisons", "Fig. 1C: reactants alone and spectra alone, by size"),
    "inputs": ("comparisons", "Fig. 2A: every set of inputs"),
    "decisiveness": ("decisiveness", "Fig. 2B: which input decides"),
    "zeroing": ("disturbances", "Fig. 2C: accuracy lost when an input is zeroed"),
    "missing": ("disturbances", "Fig. 2D: missing spectra"),
    "contradiction": ("disturbances", "Fig. 2D: one contradictory spectrum"),
    "errors": ("errors", "Fig. 2E: errors by kind, and examples"),
    "learning": ("comparisons", "Fig. 2F: accuracy against training samples"),
    "real": ("external", "Fig. 3A: measured spectra (REAL)"),
    "noise": ("disturbances", "Fig. 3B: intensity noise"),
    "reagent": ("external", "Fig. 3C: reagents never seen as targets (REAGENT)"),
    "multi": ("external", "Fig. 3D: reactions with several products (MULTI)"),
    "couplings": ("comparisons", "Couplings, at equal compute"),
    "recipe": ("comparisons", "What each change to the paper's recipe gains"),
}


def check_name(name: str) -> None:
    require(name in STUDIES, f"there is no study '{name}'; the studies are {', '.join(STUDIES)}")


def run_study(
    name: str,
    shards: Path,
    out: Path,
    models: Sequence[Path] = (),
    limit: int | None = None,
    spectra: Path | None = None,
    inputs: str = "",
) -> Result:
    """Writes NAME.csv in `out`. Each model is studied alone; a sweep's folder stands for its runs.

    With `inputs`, such as `r,ms,ir,nmr`, the models are given no others.
    """
    check_name(name)
    require(limit is None or limit > 0, "limit must be positive")
    check_named_file(Path(out, f"{name}.csv"), [spectra])
    check_made_by_dmmt(out, {f"{name}.csv": table_with("model", "condition", "measure", "value", "seed_std")})
    check_made_by_dmmt(out, {f"{name}{SUFFIX}": description_of("study")})
    check_made_by_dmmt(out, {f"sets/{name}/manifest.json": description_of("shard set")})
    from dmmt.model.config import ALL_INPUTS, REACTANTS, parse_inputs
    from dmmt.shards.shard_set import ShardSet
    from dmmt.studies.bench import Bench

    withheld = frozenset(ALL_INPUTS).difference(parse_inputs(inputs).split(",") if inputs else ALL_INPUTS)
    require(REACTANTS not in withheld, "--inputs must include r: only spectra and the formula can be withheld")
    (module, title), bench = STUDIES[name], Bench(ShardSet(shards), out, models, limit, spectra, withheld)
    findings = list(getattr(import_module(f"dmmt.studies.{module}"), name)(bench))
    result = Result(name, title, sorted(bench.origins), findings, bench.examples, bench.notes)
    result.write(out)
    return result
