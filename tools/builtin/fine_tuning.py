"""Fine-tune the built-in network on typed 1H lists, as a lab would, and check that starting materials are still found.

python -m tools.builtin.fine_tuning DATA WORK
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import typer

from dmmt.curate.recipe import Recipe
from dmmt.curate.sharding import shard
from dmmt.deduction.training import train
from dmmt.files.atomic import write_text
from dmmt.files.tables import write_table
from dmmt.model.saved import BUILT_IN
from dmmt.score.prediction import Predictor
from dmmt.score.queries import Query
from dmmt.shards.shard_set import ShardSet
from dmmt.simulate.network import Conditions
from dmmt.simulate.simulators import Simulators
from dmmt.smiles.splits import split_of
from tools.builtin import cases
from tools.builtin.library import records
from tools.measure import report


def main(data: Path, work: Path, steps: int = 60) -> None:
    lists = [record for record in records(data, "h1_typed_with_reactions") if record["H_count_ok"]]
    reactions = (f"{'.'.join(own['reactants'])}>{'.'.join(own.get('agents') or [])}>{own['smiles']}" for own in lists)
    write_text(work / "reactions.txt", "\n".join(reactions))
    write_table(work / "spectra.csv", ["smiles", "nmr"], ([own["smiles"], own["h1_text"]] for own in lists))
    shard(
        [work / "reactions.txt"],
        work / "shards",
        Recipe(simulate_missing=True, max_nulls_per_target=1),
        work / "spectra.csv",
    )
    train(work / "shards", work / "run", init=BUILT_IN, steps=steps, warmup_steps=5, spectrum_mix="nmr=3 ir+ms+nmr=1")

    typed = cases.typed_cases(data, lambda key: split_of(key) != "train")
    held_out = [sample for split in ("valid", "test") for sample in ShardSet(work / "shards").samples(split)]
    simulated = [replace(own, spectra={"nmr": own.spectra["nmr"]}) for own in held_out if own.is_null]
    simulators = Simulators()
    products = [case.query.sample for case in typed if not case.query.error]
    twins = simulators.run([own.target for own in products], [Conditions()] * len(products))
    groups = {
        "products, measured": [case.query for case in typed],
        "products, simulated": [
            Query(replace(own, spectra={"nmr": twin["nmr"]})) for own, twin in zip(products, twins, strict=True)
        ],
        "starting materials, measured": [case.query for case in cases.unreacted_cases(typed, len(typed))],
        "starting materials, simulated": list(map(Query, simulated)),
    }
    figures = {name: {"rows": float(len(queries))} for name, queries in groups.items()}
    for when, model in (("before", BUILT_IN), ("after", work / "run/last")):
        predictor = Predictor([model])
        for name, queries in groups.items():
            firsts = [[own.smiles for own in found.candidates[:1]] for found in predictor.predict(queries)]
            figures[name][when] = float(
                np.mean([first == [own.sample.target] for first, own in zip(firsts, queries, strict=True)])
            )
    report(figures)


if __name__ == "__main__":
    typer.run(main)
