"""Write the built-in table of transformations: `python -m tools.builtin.mining DATA WORK`, with the corpus's WORK."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import typer

from dmmt.chem.mined import BUILT_IN, SCREENS, Entry, screen_of, write_table
from dmmt.chem.transformations import Transformation, features_of
from tools.builtin import textbook
from tools.builtin.examples import Admission, Example
from tools.builtin.patents import real_examples

_SAMPLED_REACTIONS = 25_000  # in which the chances that each template had are counted
_UNSEEN_CHANCES = 60  # are added to those, so that one example with rare groups does not make a certainty
_TEXTBOOK_LOG_PRIOR = -3.0
_LONGEST_LONE_TEMPLATE = 330  # characters; a larger change that was seen only once is most often an error
_LEAST_LONE_LOG_PRIOR = -8.0  # below it, one example fits so many molecules that it would never be reached


class _Chances:
    """Counts the reactions whose precursors have all the features that a template asks for."""

    def __init__(self, real: Sequence[Example]) -> None:
        sample = random.Random(0).sample(real, min(len(real), _SAMPLED_REACTIONS))
        self.scale, self.everything = len(real) / len(sample), (1 << len(sample)) - 1
        holders: dict[str, bytearray] = defaultdict(lambda: bytearray(len(sample) // 8 + 1))
        for place, example in enumerate(sample):
            for feature in frozenset().union(*map(features_of, example.precursors)):
                holders[feature][place // 8] |= 1 << place % 8
        self.holders = defaultdict(int, {name: int.from_bytes(bits, "little") for name, bits in holders.items()})

    def of(self, features: Sequence[str]) -> float:
        reactions = self.everything
        for feature in features:
            reactions &= self.holders[feature]
        return self.scale * reactions.bit_count()


def mined_entries(real: Sequence[Example]) -> Iterator[Entry]:
    chances = _Chances(real)
    for template, count in Counter(example.template for example in real).items():
        if not template or "#1" in template or (count == 1 and len(template) > _LONGEST_LONE_TEMPLATE):
            continue
        features = sorted({feature for slot in Transformation(template).slots for feature in slot.features})
        log_prior = math.log(count / (max(chances.of(features), count) + _UNSEEN_CHANCES))
        rarest = sorted(features, key=lambda feature: chances.of([feature]))[:SCREENS]
        if count > 1 or log_prior > _LEAST_LONE_LOG_PRIOR:
            yield Entry(template, count, log_prior, (*map(screen_of, rarest), *[0] * (SCREENS - len(rarest))))
    yield from textbook_entries()


def textbook_entries() -> Iterator[Entry]:
    for template in {template for template, _, _ in textbook.REACTIONS}.union(textbook.SEARCHED_ONLY):
        yield Entry(template, 0, _TEXTBOOK_LOG_PRIOR, (0,) * SCREENS)


def main(data: Path, work: Path, out: Path = BUILT_IN) -> None:
    """From the train split alone."""
    entries = list(mined_entries(real_examples(data, work / "real", Admission(data))["train"]))
    write_table(out, entries)
    print(f"{len(entries):,} transformations, {out.stat().st_size:,} bytes")


if __name__ == "__main__":
    typer.run(main)
