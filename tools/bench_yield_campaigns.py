"""Whole campaigns from no data, replayed on published screens: dmmt's defaults beside BayBE's.

python -m tools.bench_yield_campaigns DATA --starts 30 --baybe-starts 10

Both choose among the screen's rows, and are told the yield of each one chosen. A campaign ends when it has reached
every goal, or spent its budget. BayBE needs `pip install 'baybe[chem]'`.
"""

import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import typer

from dmmt.files.progress import note
from dmmt.yields import Campaign
from tools.measure import report

_BATCH, _BUDGET = 5, 50
_TOP_SHARE = 0.01
_NEARLY_FULL_YIELD = 99
_TARGET = "yield"

# Given the rows run so far, in order, it returns the next ones.
Chooser = Callable[[list[int]], list[int]]


def _screens(data: Path) -> Iterator[tuple[str, pd.DataFrame]]:
    yield "direct arylation", pd.read_csv(data / "shields_direct_arylation.csv").drop(columns="entry")
    buchwald = pd.read_excel(data / "Dreher_and_Doyle_input_data.xlsx", "FullCV_01")
    yield "Buchwald-Hartwig", buchwald.add_suffix(" SMILES").rename(columns={"Output SMILES": _TARGET})
    suzuki = pd.read_excel(data / "aap9112_Data_File_S1.xlsx", keep_default_na=False)
    names = {
        "Reactant_1_Name": "electrophile",
        "Reactant_2_Name": "nucleophile",
        "Ligand_Short_Hand": "ligand",
        "Reagent_1_Short_Hand": "base",
        "Solvent_1_Short_Hand": "solvent",
        "Product_Yield_PCT_Area_UV": _TARGET,
    }
    suzuki = suzuki[list(names)].rename(columns=names)
    suzuki = suzuki.replace({r"^\s+|\s+$": ""}, regex=True)  # names have stray spaces
    yield "Suzuki-Miyaura", suzuki.replace({"None": "absent"})


def _rows_of(screen: pd.DataFrame) -> Callable[[pd.DataFrame], list[int]]:
    factors = screen.drop(columns=_TARGET)
    numbers = {conditions: row for row, conditions in enumerate(factors.itertuples(index=False, name=None))}
    return lambda chosen: [
        numbers[conditions]
        for conditions in chosen[factors.columns].astype(factors.dtypes).itertuples(index=False, name=None)
    ]


def _dmmt(screen: pd.DataFrame) -> Callable[[int], Chooser]:
    """Its time includes reading the whole table anew for each batch."""
    rows_of = _rows_of(screen)

    def choose(run: list[int], seed: int) -> list[int]:
        table = screen.assign(**{_TARGET: screen[_TARGET].iloc[run]})
        suggestions = Campaign(table, _TARGET, listed=True).suggest(_BATCH, seed=seed)["suggestions"]
        return rows_of(pd.DataFrame(suggestions))

    return lambda seed: lambda run: choose(run, seed)


def _baybe(screen: pd.DataFrame) -> Callable[[int], Chooser]:
    """Its time leaves out describing the molecules and building the space, which it does once."""
    import baybe
    from baybe.parameters import CategoricalParameter, NumericalDiscreteParameter, SubstanceParameter
    from baybe.searchspace import SearchSpace
    from baybe.targets import NumericalTarget

    factors, parameters, rows_of = screen.drop(columns=_TARGET), [], _rows_of(screen)
    for name, cells in factors.items():
        values = cells.unique().tolist()
        if "SMILES" in str(name):
            parameters.append(SubstanceParameter(name, dict(zip(values, values, strict=True))))
        else:
            kind = CategoricalParameter if isinstance(values[0], str) else NumericalDiscreteParameter
            parameters.append(kind(name, values))
    space = SearchSpace.from_dataframe(factors, parameters)

    def start(seed: int) -> Chooser:
        baybe.active_settings.random_seed = seed
        campaign = baybe.Campaign(space, NumericalTarget(_TARGET).to_objective())

        def choose(run: list[int]) -> list[int]:
            if run:
                campaign.add_measurements(screen.iloc[run[-_BATCH:]])
            return rows_of(campaign.recommend(_BATCH))

        return choose

    return start


def _figures(start: Callable[[int], Chooser], yields: np.ndarray, goals: dict[str, float], starts: int) -> Any:
    """A campaign that misses a goal counts as the budget and one more batch."""
    needed: dict[str, list[int]] = {name: [] for name in goals}
    batch_seconds = []
    for seed in range(starts):
        choose, run = start(seed), list[int]()
        while len(run) < _BUDGET and yields[run].max(initial=0) < max(goals.values()):
            started = time.process_time()
            run = run + choose(run)
            if len(run) > _BATCH:  # the first batch needs no model
                batch_seconds.append(time.process_time() - started)
        for name, goal in goals.items():
            reached = np.flatnonzero(yields[run] >= goal)
            needed[name].append(int(reached[0]) + 1 if len(reached) else _BUDGET + _BATCH)
        note(f"start {seed}: { ({name: counts[-1] for name, counts in needed.items()}) }")
    return {"starts": starts, "median_seconds_a_batch": float(np.median(batch_seconds))} | {
        name: {
            "mean_experiments": float(np.mean(counts)),
            "standard_error": float(np.std(counts, ddof=1) / np.sqrt(starts)),
            "share_within_budget": float(np.mean(np.array(counts) <= _BUDGET)),
        }
        for name, counts in needed.items()
    }


def main(data: Path, starts: Annotated[int, typer.Option(min=2)] = 30, baybe_starts: int = 0, only: str = "") -> None:
    """`only` is the start of one screen's name."""
    warnings.simplefilter("ignore")
    figures: dict[str, Any] = {}
    for name, screen in _screens(data):
        if not name.startswith(only):
            continue
        yields = screen[_TARGET].to_numpy(float)
        goals = {"best 1%": float(np.quantile(yields, 1 - _TOP_SHARE))}
        further = {"99% yield": _NEARLY_FULL_YIELD} if name == "direct arylation" else {}
        figures[name] = {"dmmt": _figures(_dmmt(screen), yields, goals | further, starts)}
        if baybe_starts:
            figures[name]["BayBE"] = _figures(_baybe(screen), yields, goals, baybe_starts)
        note(f"{name}: {figures[name]}")
    report(figures)


if __name__ == "__main__":
    typer.run(main)
