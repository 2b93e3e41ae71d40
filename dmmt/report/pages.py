"""Self-contained HTML pages. Users' text is escaped, and pictures are embedded as images, which run nothing."""

import base64
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context
from matplotlib.figure import Figure
from rdkit.Chem.Draw import rdMolDraw2D

from dmmt import __version__
from dmmt.chem.molecules import parse
from dmmt.files.atomic import write_text

Colour = tuple[float, float, float]


def _image(svg: str) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()


def figure_image(figure: Figure) -> str:
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "dmmt"}):
        figure.savefig(buffer := io.StringIO(), format="svg", metadata={"Date": None})
    return _image(buffer.getvalue())


def molecule_image(smiles: str, colours: Mapping[int, Colour] = {}, size: tuple[int, int] = (300, 190)) -> str:
    drawing = rdMolDraw2D.MolDraw2DSVG(*size)
    drawing.drawOptions().clearBackground = False
    mol = rdMolDraw2D.PrepareMolForDrawing(parse(smiles))
    drawing.DrawMolecule(mol, highlightAtoms=list(colours), highlightAtomColors=dict(colours), highlightBonds=[])
    drawing.FinishDrawing()
    return _image(drawing.GetDrawingText())


def write_page(path: Path, template: str, **content: Any) -> None:
    environment = Environment(loader=PackageLoader("dmmt.report"), autoescape=True, undefined=StrictUndefined)
    write_text(path, environment.get_template(template).render(version=__version__, **content))
