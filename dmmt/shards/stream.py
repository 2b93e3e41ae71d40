"""An endless, shuffled, length-bucketed order of a split's samples, as a pure function of seed and step."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dmmt.shards.sample import Sample
from dmmt.shards.shard import Shard
from dmmt.shards.shard_set import ShardSet

_WINDOW_SHARDS = 4  # shuffled together, and all that is in memory
_POOL_BATCHES = 50  # sorted by length together


class Stream:
    """Epochs follow each other without a gap, so every batch is full and every sample comes once an epoch."""

    def __init__(
        self, shards: ShardSet, split: str, wanted: Callable[[Shard], np.ndarray], batch: int, seed: int
    ) -> None:
        self.shards, self.wanted, self.batch, self.seed = shards, wanted, batch, seed
        self.entries = shards.of_split(split)
        self.counts = np.array([wanted(shards.read(entry)).sum() for entry in self.entries], np.int64)
        self._loaded: dict[int, Shard] = {}
        self._window: tuple[int, np.ndarray] = 0, np.zeros((0, 2), np.int64)

    def __len__(self) -> int:
        return int(self.counts.sum())

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_loaded": {}, "_window": (0, np.zeros((0, 2), np.int64))}

    def _bucketed(self, lengths: np.ndarray, start: int, random: np.random.Generator) -> np.ndarray:
        """An order in which the batches, counted from the stream's beginning, hold similar lengths."""
        order = random.permutation(len(lengths))
        head = min(-start % self.batch, len(order))
        whole = order[head : head + (len(order) - head) // self.batch * self.batch]
        for first in range(0, len(whole), _POOL_BATCHES * self.batch):
            pool = whole[first : first + _POOL_BATCHES * self.batch]
            pool[:] = pool[np.argsort(lengths[pool], kind="stable")]
        random.shuffle(whole.reshape(-1, self.batch))
        return order

    def _open_window(self, position: int) -> None:
        epoch, offset = divmod(position, len(self))
        order = np.random.default_rng([self.seed, epoch]).permutation(len(self.entries))
        before = np.concatenate([[0], np.cumsum(self.counts[order])])[:-1:_WINDOW_SHARDS]
        window = int(np.searchsorted(before, offset, side="right")) - 1
        members = order[window * _WINDOW_SHARDS : (window + 1) * _WINDOW_SHARDS].tolist()
        self._loaded = {index: self._loaded[index] for index in members if index in self._loaded}
        places, lengths = [], []
        for index in members:
            if index not in self._loaded:
                self._loaded[index] = self.shards.read(self.entries[index])
            rows = np.flatnonzero(self.wanted(shard := self._loaded[index]))
            places.append(np.column_stack([np.full_like(rows, index), rows]))
            lengths.append(shard.facts["source_tokens"][rows] // 10 * 1000 + shard.facts["target_tokens"][rows])
        start = epoch * len(self) + int(before[window])
        random = np.random.default_rng([self.seed, epoch, window])
        self._window = start, np.concatenate(places)[self._bucketed(np.concatenate(lengths), start, random)]

    def sample(self, position: int) -> Sample:
        if not 0 <= position - self._window[0] < len(self._window[1]):
            self._open_window(position)
        start, places = self._window
        index, row = places[position - start].tolist()
        return self._loaded[index][row]

    def positions(self, step: int) -> range:
        """Of the global batch of a step, counted from 0."""
        return range(step * self.batch, (step + 1) * self.batch)
