"""The page for `dmmt yields atlas`."""

import base64
import gzip
import json
from collections import Counter
from pathlib import Path

from dmmt.report.pages import write_page
from dmmt.yields.atlas import Atlas

_MOST_CLASSES = 12


def write_atlas(atlas: Atlas, path: Path) -> None:
    classes = atlas.labels
    if len(set(classes)) > _MOST_CLASSES:  # 1.2.3 is of the superclass 1
        classes = [label.partition(".")[0] for label in classes]
    legend = sorted(name for name, _ in Counter(classes).most_common(_MOST_CLASSES)) if atlas.values is None else None
    places = {name: place for place, name in enumerate(legend or ())}
    content = {"points": atlas.points.round(2).tolist(), "parents": atlas.parents.tolist(), "legend": legend}
    content |= {"values": atlas.values or list(map(places.get, classes)), "labels": atlas.labels, "texts": atlas.texts}
    packed = base64.b64encode(gzip.compress(json.dumps(content).encode(), 5, mtime=0)).decode()
    write_page(path, "atlas.html", atlas=atlas, packed=packed)
