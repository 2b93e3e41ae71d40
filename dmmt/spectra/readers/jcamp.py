"""JCAMP-DX files: simple, linked and NTUPLES."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from dmmt.files.errors import UserError
from dmmt.spectra.readers.asdf import decode_ordinates
from dmmt.spectra.readers.units import in_physical_units
from dmmt.spectra.spectrum import Spectrum

_TABLES = ("XYDATA", "DATATABLE", "XYPOINTS", "PEAKTABLE")
_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[Ee][+-]?\d+)?")
_KINDS = {"INFRARED": "ir", "IRSPECTRUM": "ir", "NMR": "nmr", "MASS": "ms"}


@dataclass
class _Table:
    label: str
    form: str
    header: dict[str, str]
    lines: list[tuple[int, str]] = field(default_factory=list)

    def text(self, label: str) -> str:
        return re.sub(r"[\s^]", "", self.header.get(label, "")).upper()

    def number(self, label: str, default: float | None = None) -> float:
        if match := _NUMBER.match(self.text(label).replace(",", ".")):
            return float(match[0])
        if default is None:
            raise UserError(f"##{label} is missing or not a number")
        return default


def _with_simple_labels(header: dict[str, str]) -> dict[str, str]:
    """NTUPLES lists each attribute by variable; name those of the first two as a simple block would."""
    names = {"UNITS": ("XUNITS", "YUNITS"), "FACTOR": ("XFACTOR", "YFACTOR"), "FIRST": ("FIRSTX",), "LAST": ("LASTX",)}
    names["VARDIM"] = ("NPOINTS",)
    return header | {
        name: value
        for label, simple in names.items()
        for name, value in zip(simple, header.get(label, "").split(","), strict=False)
        if value.strip()
    }


def _tables(lines: Iterable[str]) -> Iterator[_Table]:
    header: dict[str, str] = {}
    table = None
    for number, raw in enumerate(lines, 1):
        line = raw.partition("$$")[0].strip(" \t\r\n\x1a\x00")
        if line.startswith("##"):
            if table:
                yield table
            name, _, value = line[2:].partition("=")
            label, table = re.sub(r"[\s_/-]", "", name).upper(), None
            if label == "TITLE":
                header = {}
            header[label] = value.strip()
            if label in _TABLES:
                table = _Table(label, value.replace(" ", "").upper(), _with_simple_labels(header))
        elif table and line:
            table.lines.append((number, line))
    if table:
        yield table


def _points(table: _Table) -> tuple[np.ndarray, np.ndarray]:
    if "++" in table.form:
        y = decode_ordinates(table.lines)
        x = np.linspace(table.number("FIRSTX"), table.number("LASTX"), len(y))
    else:
        columns = len(re.sub(r"[()]", "", table.form).partition("..")[0])
        words = [word for _, line in table.lines for word in re.findall(r"[^\s,;()]+", line)]
        if columns < 2 or len(words) % columns:
            raise UserError(f"the {table.form} table ends in the middle of a point")
        try:
            x, y = (np.array([w.replace("?", "nan") for w in words[start::columns]], float) for start in (0, 1))
        except ValueError as error:
            raise UserError(f"the {table.form} table holds text: {error}") from None
        x = x * table.number("XFACTOR", 1)
    # Some writers miscount, but their spacing and end points still vouch for the points that are there.
    spacing = table.number("DELTAX", 0) if "++" in table.form else 0
    vouched_for = spacing and abs(abs((table.number("LASTX") - table.number("FIRSTX")) / spacing) + 1 - len(y)) < 0.5
    if len(y) != (declared := table.number("NPOINTS", len(y))) and not vouched_for:
        raise UserError(f"it declares {declared:g} points but holds {len(y)}; the file is cut short or damaged")
    return x, y * table.number("YFACTOR", 1)


def _shift_ppm(table: _Table, x: np.ndarray) -> np.ndarray:
    if (nucleus := table.text(".OBSERVENUCLEUS")) not in ("", "1H", "H1", "H", "PROTON"):
        raise UserError(f"this is a {nucleus} spectrum; only 1H NMR is read")
    if table.text("XUNITS") != "HZ":
        return x
    if (megahertz := table.number(".OBSERVEFREQUENCY")) <= 0:
        raise UserError("##.OBSERVE FREQUENCY is not positive")
    shift_ppm = x / megahertz
    # Bruker counts hertz from the edge of the window, and says apart which shift one point has.
    reference = _NUMBER.findall(",".join(table.text(".SHIFTREFERENCE").split(",")[-2:]))
    if len(reference) == 2 and 1 <= float(reference[0]) <= len(x) and "++" in table.form:
        return shift_ppm + float(reference[1]) - shift_ppm[int(float(reference[0])) - 1]
    if "$OFFSET" in table.header and "++" in table.form and len(x):
        return shift_ppm + table.number("$OFFSET") - shift_ppm[0]
    return shift_ppm


def read_jcamp(lines: Iterable[str]) -> Spectrum:
    """The file's one spectrum. A trace wins over the peak table that is linked to it."""
    tables = [table for table in _tables(lines) if table.lines and "(I..I)" not in table.form]
    tables = [table for table in tables if "++" in table.form] or tables
    if not tables:
        raise UserError("no JCAMP data table found")
    table = tables[0]
    data_type = table.text("DATATYPE")
    if data_type.startswith("ND") or table.number("NUMDIM", 1) > 1:
        raise UserError("this is a 2D spectrum; only 1D spectra are read")
    if "FID" in data_type:
        raise UserError("this is a raw FID; export the transformed spectrum")
    if len(tables) > 1:
        raise UserError(f"it holds {len(tables)} spectra; export the one to use")
    kind = next((kind for word, kind in _KINDS.items() if word in data_type), None)
    if kind is None:
        raise UserError(f"the data type '{table.header.get('DATATYPE', '')}' is not IR, 1H NMR or MS")
    x, y = _points(table)
    state = table.text("STATE")
    return in_physical_units(
        kind,
        _shift_ppm(table, x) if kind == "nmr" else x,
        y,
        is_trace=table.label != "PEAKTABLE" and "PEAKS" not in table.form and (kind != "ms" or "++" in table.form),
        x_units=table.text("XUNITS"),
        y_units=table.text("YUNITS"),
        phase="gas" if state.startswith(("GAS", "VAPO")) else "condensed" if state else "",
    )
