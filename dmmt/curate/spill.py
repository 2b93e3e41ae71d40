"""Records on disk, grouped by bucket, between the two passes of sharding."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dmmt.files.atomic import atomic_path

_OFFSET = np.dtype("<u8")


def write_spill(path: Path, records: Iterable[tuple[int, Any]], buckets: int) -> None:
    """Records come with their bucket. The file is a table of offsets, then one JSON list a bucket."""
    grouped = defaultdict(list)
    for bucket, record in records:
        grouped[bucket].append(record)
    blocks = [json.dumps(grouped[bucket], separators=(",", ":")).encode() for bucket in range(buckets)]
    offsets = np.cumsum([(buckets + 1) * _OFFSET.itemsize, *map(len, blocks)]).astype(_OFFSET)
    with atomic_path(path) as draft:
        draft.write_bytes(b"".join([offsets.tobytes(), *blocks]))


def read_bucket(paths: Iterable[Path], bucket: int) -> Iterator[Any]:
    for path in paths:
        with path.open("rb") as file:
            file.seek(bucket * _OFFSET.itemsize)
            start, end = np.frombuffer(file.read(2 * _OFFSET.itemsize), _OFFSET).tolist()
            file.seek(start)
            yield from json.loads(file.read(end - start))
