"""Numbers as chemists type them: with units, decimal commas, `trace` and `<5`."""

import math
import re
from collections.abc import Iterable

from dmmt.files.errors import UserError

_QUANTITY = re.compile(r"([+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?)\s*([^\d\s.,:/()-][^\d:,]{0,9})?")
_GROUPED = re.compile(r"[1-9]\d{0,2},\d{3}")
_SAME_UNITS = {"min": ("h", 1 / 60), "mins": ("h", 1 / 60), "s": ("h", 1 / 3600), "d": ("h", 24), "days": ("h", 24)}
_SAME_UNITS |= dict.fromkeys(("hr", "hrs", "hour", "hours"), ("h", 1)) | dict.fromkeys(
    ("°c", "ºc", "oc", "°", "℃"), ("c", 1)
)
_SAME_UNITS |= dict.fromkeys(("equiv", "equiv.", "eq."), ("eq", 1)) | {"mm": ("m", 1e-3)}
_ROOM_CELSIUS = 23.0
_NOTHING = ("nd", "nr", "notdetected", "noreaction", "none", "noproduct")
_UNTRIED = ("", "-", "–", "—", "na", "n/a", "#n/a", "nan", "?", "tbd", "null", "notdetermined")


def quantity(text: str) -> tuple[float, str] | None:
    """A number and its unit."""
    plain = text.casefold().replace("\u2212", "-").strip("~≈' ")
    if plain.replace(".", "").replace(" ", "") in ("rt", "roomtemperature", "ambient"):
        return _ROOM_CELSIUS, "c"
    if not (match := _QUANTITY.fullmatch(plain)) or not math.isfinite(value := float(match[1].replace(",", "."))):
        return None
    unit = (match[2] or "").replace(" ", "")
    unit, factor = _SAME_UNITS.get(unit, (unit, 1))
    return value * factor, unit


def check_commas(name: str, texts: Iterable[str]) -> None:
    commas = [text for text in texts if "," in text and quantity(text)]
    if commas and all(_GROUPED.fullmatch(text) for text in commas):
        raise UserError(
            f"in the column '{name}', {commas[0]} may be a decimal or thousands; write it without the comma"
        )


def is_untried(text: str) -> bool:
    return re.sub(r"[\s.]", "", text.casefold()) in _UNTRIED


def outcome(text: str, whole: float) -> float:
    """`whole` is a full yield in the column's own units: 100, or 1."""
    word = re.sub(r"[\s.]", "", text.casefold())
    if word in _NOTHING or word in ("trace", "traces", "tr") or word.startswith("quant"):
        return 0.0 if word in _NOTHING else 0.01 * whole if word.startswith("tr") else whole
    bound = text.lstrip()[:1]
    # A footnote mark or a spread after the number is passed over.
    if not (found := quantity(re.sub(r"\s*(?:\[\w\]|[*†]|±.*|\+/-.*)$", "", text.strip().lstrip("<>≤≥= ")))):
        raise UserError(f"'{text[:30]}' is not a number")
    value = found[0] * (whole / 100 if found[1] == "%" else 1)
    if bound in "<≤" and 0 < value <= 0.2 * whole:
        return value / 2
    return (value + whole) / 2 if bound in ">≥" and 0.8 * whole <= value < whole else value


def whole_of(name: str, texts: Iterable[str]) -> float:
    found = [own for text in texts if (own := quantity(text.lstrip("<>≤≥= ")))]
    bare, percents = [value for value, unit in found if unit != "%"], [value for value, unit in found if unit == "%"]
    are_fractions = bool(bare) and 0 <= min(bare) and 0 < max(bare) <= 1.2
    if are_fractions and percents and any(value % 1 for value in bare):
        raise UserError(f"the column '{name}' mixes percentages with numbers below 1; are those fractions or percent?")
    return 1.0 if are_fractions and not percents else 100.0
