"""Typed IR bands, EI peaks with their intensities, and named ions such as `346 [M+H]+`."""

import re
from dataclasses import replace

import numpy as np

from dmmt.files.errors import UserError
from dmmt.spectra.adducts import ADDUCTS
from dmmt.spectra.readers.typed import NUMBER, PLAIN_MARKS
from dmmt.spectra.readers.units import in_physical_units, soft_ionisation_in
from dmmt.spectra.spectrum import Spectrum

_PAIR = re.compile(rf"({NUMBER})\s*(?::\s*({NUMBER})|\(\s*(?:M\+?\W*)?({NUMBER})\s*%?[^()]*\)|[ \t]({NUMBER}))")
_HEADING = re.compile(r"^.*m/[ze]\s*(?:\(%\))?\s*[:=]?|^\s*(?:FT-?)?IR\s*(?:\([^)]*\))?[^\d]*|cm-?1|cm⁻¹")
_BAND_WORDS = re.compile(r"\((?:[^()\d]|[A-Z]\d)*\)|\b(?:vs|s|m|w|br|sh)\b")
_ION = re.compile(
    r"(?<![A-Za-z\d])(2?M|m(?=\+1))\s*(?:\+?\s*([+-])\s*(2H|H2O|HCOO|NH4|Na|Cl|H|K|18|23|1)(?![\dA-Za-z])|(H|Na)|(?=[\])]?\s*\+))"
    r"(?:\s*-\s*(H2O))?"
)
_MASS = re.compile(r"(?<![\w.])\d{2,4}(?:\.\d+)?(?![\d%]|\.\d|\s*(?:%|eV|min))")
_FRAGMENT = re.compile(r"\+?\s*-+\s*[\dA-Za-z]")
_BY_NUMBER = {"1": "H", "18": "NH4", "23": "Na"}


def _adduct(ion: re.Match[str]) -> str:
    molecules, sign, part, joined, water = ion.groups()
    name = molecules.upper() + (f"{sign}{_BY_NUMBER.get(part, part)}" if part else f"+{joined}" if joined else "")
    name += "-H2O" * bool(water)
    if name not in ADDUCTS:
        raise UserError(f"the ion [{name}] is not one of {', '.join(ADDUCTS)}")
    return name


def _named_ions(text: str) -> Spectrum:
    """Each ion takes the nearest mass; of a calculated and a found mass, the found one."""
    ions = list(_ION.finditer(text))
    ions = [ion for ion in ions if not _FRAGMENT.match(text, ion.end())]
    blanked = _ION.sub(lambda ion: " " * len(ion[0]), text)
    found = re.search(r"(?i)found|obs", blanked)
    masses = [mass for mass in _MASS.finditer(blanked, found.end() if found else 0) if float(mass[0]) >= 30]
    if not masses or not ions:
        raise UserError("expected a mass beside the ion, as in '346 [M+H]+'")
    by_mass: dict[float, str] = {}
    for ion in ions:
        nearest = min(masses, key=lambda mass: max(ion.start() - mass.end() - 1, mass.start() - ion.end()))
        by_mass.setdefault(float(nearest[0]), _adduct(ion))
    x, names = zip(*sorted(by_mass.items()), strict=True)
    polarity = "+" if ADDUCTS[names[0]].charge > 0 else "-"
    spectrum = in_physical_units("ms", np.array(x), np.ones(len(x)), is_trace=False)
    return replace(spectrum, soft_ionisation=polarity, adducts=names)


def read_peaks(text: str, kind: str) -> Spectrum:
    """`43:100 58:27`, `43 100; 58 27` or `43 (100), 58 (27)`; for IR, bare band positions too."""
    text = text.translate(PLAIN_MARKS).replace("⁺", "+").replace("⁻", "-").replace("cm-¹", "")
    body = _HEADING.sub("", text).strip(" .")
    bands = _BAND_WORDS.sub("", body).strip(" .")
    ions = {_adduct(ion) for ion in _ION.finditer(text) if kind == "ms"}
    is_pairs = not re.search(r"[^\s,;]", _PAIR.sub("", body))
    if ions - {"M"} or (ions and not (is_pairs and len(_PAIR.findall(body)) > 1)):  # an EI list may mark its M+
        return _named_ions(text)
    positions_suffice = kind == "ir" or (soft_ionisation_in(text) and not is_pairs)
    if positions_suffice and re.fullmatch(r"(?:\d{3,4}(?:\.\d+)?(?:[\s,;]+|$))+", bands):
        pairs = [(float(position), 1.0) for position in re.findall(NUMBER, bands)]
    # In a bare "43 58 71 86", nothing says whether every other number is an intensity.
    elif not is_pairs or not re.search(r"[:(;,\n]", body):
        raise UserError("expected a file, peaks with intensities such as '43:100 58:27', or an ion: '346 [M+H]+'")
    else:
        pairs = [(float(position), float("".join(heights))) for position, *heights in _PAIR.findall(body)]
    x, y = np.array(pairs).reshape(-1, 2).T
    spectrum = in_physical_units(kind, x, y, is_trace=False, y_units="ABSORBANCE")
    return replace(spectrum, soft_ionisation=soft_ionisation_in(text) if kind == "ms" else "")


def kind_of_typed(text: str) -> str:
    """What the text says that it is, if it does."""
    if re.search(r"NMR|\d\s*H\s*[,)]", _ION.sub("", text)):
        return "nmr"
    if re.match(r"\s*(?:FT-?)?IR\b", text):
        return "ir"
    return "ms" if re.search(r"m/[ze]|MS\b", text) or _ION.search(text) else ""
