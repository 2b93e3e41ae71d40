"""Numbers as chemists type them: with units, decimal commas, `trace` and `<5`."""

import math
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from dmmt.files.errors import UserError


class Quantity(NamedTuple):
    value: float
    unit: str  # in lower case; empty for a bare number


class Unit(NamedTuple):
    symbol: str
    measures: str
    size: float = 1.0  # in the first unit of its kind
    zero: float = 0.0  # what it reads where the first unit of its kind reads 0


UNITS = {
    "h": Unit("h", "time"),
    "s": Unit("s", "time", 1 / 3600),
    "min": Unit("min", "time", 1 / 60),
    "d": Unit("d", "time", 24),
    "c": Unit("°C", "temperature"),
    "k": Unit("K", "temperature", zero=273.15),
    "°f": Unit("°F", "temperature", 5 / 9, 32),
    "m": Unit("M", "concentration"),
    "mm": Unit("mM", "concentration", 1e-3),
    "ml": Unit("mL", "volume"),
    "μl": Unit("µL", "volume", 1e-3),
    "g": Unit("g", "mass"),
    "mg": Unit("mg", "mass", 1e-3),
    "mmol": Unit("mmol", "amount"),
    "μmol": Unit("µmol", "amount", 1e-3),
    "bar": Unit("bar", "pressure"),
    "atm": Unit("atm", "pressure", 1.01325),
    "psi": Unit("psi", "pressure", 0.0689476),
    "%": Unit("%", "share"),
    "mol%": Unit("mol%", "share"),
    "eq": Unit("equiv", "equivalents"),
}
_OTHER_SPELLINGS = {
    "h": "hr hrs hour hours",
    "s": "sec secs seconds",
    "min": "mins minute minutes min.",
    "d": "day days",
    "c": "°c ºc oc ° ℃ degc celsius",
    "m": "mol/l",
    "μl": "ul",
    "μmol": "umol",
    "eq": "equiv equiv. eq. equivalents",
}
_UNIT_OF_SPELLING = {spelling: unit for unit, spellings in _OTHER_SPELLINGS.items() for spelling in spellings.split()}
_QUANTITY = re.compile(r"([+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?)\s*([^\d\s.,:/()-][^\d:,]{0,9})?")
_GROUPED = re.compile(r"[1-9]\d{0,2},\d{3}")
_FOOTNOTE_OR_SPREAD = re.compile(r"\s*(?:\[\w\]|[*†]|±.*|\+/-.*)$")
_SPREADSHEET_ERROR = re.compile(r"#(DIV/0|VALUE|REF|NUM|NULL|SPILL|CALC)!|#NAME\?|Err:\d{3}|#{3,}", re.IGNORECASE)
_REMEMBERED_CELLS = 10_000  # a screen's cells repeat
_ROOM_CELSIUS = 23.0
_NOTHING = ("nd", "nr", "notdetected", "noreaction", "none", "noproduct")
_RUNNING = ("running", "inprogress", "ongoing", "started")
_UNTRIED = ("", "-", "–", "—", "na", "n/a", "#n/a", "nan", "?", "tbd", "null", "notdetermined", "pending", "planned")
_TRACE_SHARE = 0.01  # of a full yield
_NEAR_AN_END = 0.2  # of a full yield; `<5` lies between 0 and 5, but `<60` says little more than 60
_LARGEST_FRACTION = 1.2  # an assay's yield can pass 1 a little


# A typeset minus, and the full-width forms that East Asian keyboards type.
_PLAIN_DIGITS = {0x2212: "-"} | {code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}


def unit_named(spelling: str) -> str:
    plain = spelling.casefold().replace(" ", "")
    return _UNIT_OF_SPELLING.get(plain, plain)


@lru_cache(maxsize=_REMEMBERED_CELLS)
def _squeezed(text: str) -> str:
    return re.sub(r"[\s.]", "", text.casefold())


@lru_cache(maxsize=_REMEMBERED_CELLS)
def quantity(text: str) -> Quantity | None:
    plain = text.translate(_PLAIN_DIGITS).casefold().strip("~≈' ")
    if _squeezed(plain) in ("rt", "roomtemperature", "ambient"):
        return Quantity(_ROOM_CELSIUS, "c")
    match = _QUANTITY.fullmatch(plain)
    if not match:
        return None
    value = float(match[1].replace(",", "."))
    return Quantity(value, unit_named(match[2] or "")) if math.isfinite(value) else None


def converted(found: Quantity, unit: str) -> float | None:
    """A bare number is taken to be in that unit already. None if it measures something else."""
    if found.unit in ("", unit):
        return found.value
    given, wanted = UNITS.get(found.unit), UNITS.get(unit)
    if not given or not wanted or given.measures != wanted.measures:
        return None
    value = (found.value - given.zero) * given.size / wanted.size + wanted.zero
    return float(f"{value:.12g}")  # or 2 h would not be quite the level 120 min


def check_commas(name: str, texts: Iterable[str]) -> None:
    commas = [text for text in texts if "," in text and quantity(text)]
    if commas and all(_GROUPED.fullmatch(text) for text in commas):
        raise UserError(
            f"in the column '{name}', {commas[0]} may be a decimal or thousands; write it without the comma"
        )


def is_untried(text: str) -> bool:
    return _squeezed(text) in _UNTRIED


def is_running(text: str) -> bool:
    return _squeezed(text) in _RUNNING


def is_spreadsheet_error(text: str) -> bool:
    return bool(_SPREADSHEET_ERROR.fullmatch(text))


def outcome(text: str, whole: float, unit: str = "") -> float:
    """`whole` is a full yield in the column's terms: 100, or 1. `unit` is the column's, if it has one."""
    word = _squeezed(text)
    if word in _NOTHING:
        return 0.0
    if word in ("trace", "traces", "tr"):
        return _TRACE_SHARE * whole
    if word.startswith("quant"):
        return whole
    found = quantity(_FOOTNOTE_OR_SPREAD.sub("", text.strip().lstrip("<>≤≥= ")))
    if not found:
        raise UserError(f"'{text[:30]}' is not a number")
    value = converted(found, unit) or found.value  # any other letter after it is a footnote's
    if found.unit == "%":
        value *= whole / 100
    bound = text.lstrip()[:1]
    if bound in "<≤" and 0 < value <= _NEAR_AN_END * whole:
        return value / 2
    if bound in ">≥" and (1 - _NEAR_AN_END) * whole <= value < whole:
        return (value + whole) / 2
    return value


def whole_of(name: str, texts: Iterable[str]) -> float:
    """A full yield in a column with these cells: 1 if they are fractions, and otherwise 100."""
    quantities = [found for text in texts if (found := quantity(text.lstrip("<>≤≥= ")))]
    bare = [value for value, unit in quantities if unit != "%"]
    has_percents = len(bare) < len(quantities)
    are_fractions = bool(bare) and 0 <= min(bare) and 0 < max(bare) <= _LARGEST_FRACTION
    if are_fractions and has_percents and any(value % 1 for value in bare):
        raise UserError(f"the column '{name}' mixes percentages with numbers below 1; are those fractions or percent?")
    return 1.0 if are_fractions and not has_percents else 100.0
