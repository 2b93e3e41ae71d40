"""Fine-tune the built-in network on typed 1H lists, as a lab would, and check that starting materials are still found.

python -m tools.builtin.fine_tuning DATA WORK
"""

from pathlib import Path

import numpy as np
import typer

from dmmt.chem.standard import standard_form
from dmmt.curate.recipe import Recipe
from dmmt.curate.sharding import shard
from dmmt.deduction.training import train
from dmmt.files.atomic import write_text
from dmmt.files.tables import write_table
from dmmt.identify.solved import identity
from dmmt.model.saved import BUILT_IN
from dmmt.score.prediction import Prediction, Predictor
from dmmt.score.queries import Query
from dmmt.simulate.network import Conditions
from dmmt.simulate.simulators import Simulators
from tools.builtin import cases
from tools.builtin.library import CASE_FILES, records, use_of
from tools.measure import report

_JUDGED_MOLECULES = 500


def _is_right(query: Query, prediction: Prediction) -> bool:
    return any(identity(first.smiles) == identity(query.sample.target) for first in prediction.candidates[:1])


def main(data: Path, work: Path, steps: int = 60) -> None:
    lists = [record for name in CASE_FILES for record in records(data, name)]
    lists = [record for record in lists if cases.is_trusted(record) and use_of(record) == "fitting"]
    reactions = (f"{'.'.join(row['reactants'])}>{'.'.join(row.get('agents') or [])}>{row['smiles']}" for row in lists)
    write_text(work / "reactions.txt", "\n".join(reactions))
    write_table(work / "spectra.csv", ["smiles", "nmr"], ([row["smiles"], row["h1_text"]] for row in lists))
    shard(
        [work / "reactions.txt"],
        work / "shards",
        Recipe(simulate_missing=True, standard_forms=True, max_nulls_per_target=1),
        work / "spectra.csv",
    )
    train(work / "shards", work / "run", init=BUILT_IN, steps=steps, warmup_steps=5, spectrum_mix="nmr=3 ir+ms+nmr=1")

    typed = [record for record in cases.typed_records(data, "calibration") if not record.protons.error]
    typed = typed[:_JUDGED_MOLECULES]
    groups = {
        "products, measured": [record.protons for record in typed],
        "starting materials, measured": [case.query for case in map(cases.unreacted_case, typed, typed[::-1])],
    }
    simulated = Simulators().run(
        [standard_form(record.protons.sample.target).smiles for record in typed], [Conditions()] * len(typed)
    )
    for name, queries in list(groups.items()):
        twins = [cases.with_spectra(query, spectra["nmr"]) for query, spectra in zip(queries, simulated, strict=True)]
        groups[name.replace("measured", "simulated")] = twins
    figures = {name: {"rows": float(len(queries))} for name, queries in groups.items()}
    for when, model in (("before", BUILT_IN), ("after", work / "run/last")):
        predictor = Predictor([model])
        for name, queries in groups.items():
            figures[name][when] = float(np.mean(list(map(_is_right, queries, predictor.predict(queries)))))
    report(figures)


if __name__ == "__main__":
    typer.run(main)
