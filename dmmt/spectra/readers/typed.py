"""Peaks as people type them: a paper's 1H list, or positions with intensities."""

import re

import numpy as np

from dmmt.files.errors import UserError
from dmmt.spectra import nmr
from dmmt.spectra.readers.units import in_physical_units
from dmmt.spectra.spectrum import MEASURED, Spectrum

_NUMBER = r"\d+(?:\.\d+)?"
_BRACKETED = r"\(((?:[^()]|\([^()]*\))*)\)"
_SIGNAL = re.compile(rf"(?<![\w.])(?<!\d,)(-?{_NUMBER})(?:\s*(?:-|~|to)\s*(-?{_NUMBER}))?\s*(?:ppm\s*)?{_BRACKETED}")
_PROTONS = re.compile(rf"(?<![\w.-])({_NUMBER})\s*H(?![A-Za-z])")
_PAIR = re.compile(rf"({_NUMBER})\s*(?::\s*({_NUMBER})|\(\s*({_NUMBER})\s*%?[^()]*\)|[ \t]({_NUMBER}))")
_HEADING = re.compile(r"^.*m/z\s*(?:\(%\))?\s*[:=]?|^\s*(?:FT-?)?IR\s*(?:\([^)]*\))?[^\d]*|cm-?1|cm⁻¹")
_SYNONYMS = {"bs": "br s", "brs": "br s", "br": "br s", "p": "quint", "quin": "quint", "hept": "sept", "h": "sext"}
_DASHES = str.maketrans("\u2212\u2013\u2014\u2010\u2011", "-----")


def _multiplet(description: str) -> int:
    for part in re.split(r"[,;]", description.lower()):
        name = re.sub(r"[\s.]", "", part.partition("j")[0])
        if (name := _SYNONYMS.get(name, name)) in nmr.MULTIPLET_INDEX:
            return nmr.MULTIPLET_INDEX[name]
    return nmr.MULTIPLET_INDEX["m"]


def read_proton_list(text: str) -> Spectrum:
    """`1H NMR (400 MHz, CDCl3) δ 7.26 (d, J = 8.0 Hz, 2H), 3.1-3.0 (m, 1H)`."""
    if other := re.match(r"\s*(13C|19F|31P|11B|¹³C)", text):
        raise UserError(f"this is a {other[1]} spectrum; only 1H NMR is read")
    text = re.split(r"13C\b|¹³C", text.translate(_DASHES))[0].replace("δ", " ")
    if not re.search(r"\d\.\d", text):
        text = re.sub(r"(?<=\d),(?=\d+(?![\dH]))", ".", text)  # decimal commas
    rows = []
    for first, last, description in _SIGNAL.findall(text):
        if not (protons := _PROTONS.search(description)):
            raise UserError(f"the signal at {first} ppm has no proton count, such as 2H")
        coupling = re.search(rf"J[^=,]*=\s*({_NUMBER})|J\s*({_NUMBER})", description)
        hertz = float(coupling[1] or coupling[2]) if coupling else 0
        rows.append(((float(first) + float(last or first)) / 2, float(protons[1]), _multiplet(description), hertz))
    if not rows:
        raise UserError("found no signals such as '7.26 (d, J = 8.0 Hz, 2H)'")
    if stray := re.search(r"\d+[.,]\d+(?![\d.]*\s*(?:MHz|K|°))", re.sub(_BRACKETED, "", _SIGNAL.sub("", text))):
        raise UserError(f"the shift {stray[0]} has no description such as '(s, 1H)'")
    shift_ppm, integrals, multiplets, coupling_hz = np.array(rows).T
    in_physical_units("nmr", shift_ppm, integrals, is_trace=False)  # refuses what cannot be proton shifts
    return nmr.signals(shift_ppm, integrals, multiplets.astype(np.uint8), coupling_hz, MEASURED)


def read_peak_pairs(text: str, kind: str) -> Spectrum:
    """`43:100 58:27`, `43 100; 58 27` or `43 (100), 58 (27)`; for IR, bare band positions too."""
    body = _HEADING.sub("", text.translate(_DASHES)).strip(" .")
    if kind == "ir" and re.fullmatch(r"(?:\d{3,4}(?:\.\d+)?(?:[\s,;]+|$))+", body):
        pairs = [(float(position), 1.0) for position in re.findall(_NUMBER, body)]
    # In a bare "43 58 71 86", nothing says whether every other number is an intensity.
    elif re.search(r"[^\s,;]", _PAIR.sub("", body)) or not re.search(r"[:(;,\n]", body):
        raise UserError("expected a file, or peaks with intensities such as '43:100 58:27'")
    else:
        pairs = [(float(position), float("".join(heights))) for position, *heights in _PAIR.findall(body)]
    x, y = np.array(pairs).reshape(-1, 2).T
    return in_physical_units(kind, x, y, is_trace=False, y_units="ABSORBANCE")
