"""From a measured 1H trace to the signals that a chemist would list: referenced, cleaned and counted in protons.

A signal that stands where the solvent, water or something from the work-up would is a suspect. It is removed if it
cannot be the compound's. If it integrates to whole protons like the rest, it is kept, with its `doubt`.
"""

from dataclasses import dataclass, replace
from math import floor

import numpy as np

from dmmt.spectra.hidden_lines import with_residual_apart, with_water_apart
from dmmt.spectra.nmr_picking import Signal, signals_of
from dmmt.spectra.nmr_trace import Trace, levelled
from dmmt.spectra.proton_counts import is_whole, proton_scales, protons_per_area
from dmmt.spectra.referencing import (
    TMS_PPM,
    WATER_ABOVE_PPM,
    WATER_BELOW_PPM,
    is_narrow,
    is_unreferenced,
    reference_of,
)
from dmmt.spectra.resonance import NmrSpectrum
from dmmt.spectra.solvents import GREASE_PPM, SOLVENTS, Solvent

__all__ = ["Integration", "integrate", "proton_scales"]

# How far a signal may lie from the shift in the tables, in ppm
_TMS_ERROR, _RESIDUAL_ERROR, _RESIDUAL_LINE_ERROR = 0.018, 0.025, 0.012
_GREASE_ERROR, _SINGLET_ERROR, _ETHYL_ACETATE_ERROR = 0.025, 0.018, 0.03
_STANDARDS_HALF_WIDTH_PPM = 0.08
_ETHYL_ACETATE_RATIO = (0.5, 0.9)  # of its CH2 to its acetyl group, which is 2/3

# Shares of the whole integral
_LEAST_COMPOUND = 0.03
_MOST_IMPURITIES, _SMALLEST_IN_MIXTURE = 0.06, 0.003  # with more in faint signals, the sample is a mixture
_LARGE_SUSPECT, _LARGE_SUSPECT_ERROR = 0.3, 0.025  # the second is of its own integral

# In protons
_SMALLEST_SIGNAL, _LARGEST_SINGLET, _SMALLEST_DOUBTFUL = 0.15, 12.5, 0.65
_LARGEST_AT_SOLVENT = 6.5
_METHYLS = (3, 6, 9, 12, 18)
_LOST_IN_TAILS = 0.2  # by which an integral may fall short

_TRIED_SCALES = 3
_PURE_MISFIT = 1.0
_METHYLS_ERROR = 0.18  # of their integral: they relax slowly, and their tails are long
_USUAL_WATER_ERROR_PPM = 0.07


@dataclass
class Integration:
    signals: list[Signal]  # with areas in protons, as far as their ratios tell
    solvent: str
    removed: list[str]  # what was taken for solvent, water and work-up
    trace: Trace | None = None  # phased, levelled and referenced, with nothing removed
    error_ppm: float = 0  # by which the shifts were too high


def _near(signals: list[Signal], ppm: float, reach_ppm: float) -> list[Signal]:
    return [signal for signal in signals if abs(signal.shift_ppm - ppm) < reach_ppm]


def _covering(signals: list[Signal], ppm: float, reach_ppm: float) -> list[Signal]:
    return [signal for signal in signals if abs(signal.shift_ppm - ppm) < signal.half_width_ppm + reach_ppm]


def _with_line_apart(signals: list[Signal], ppm: float, megahertz: float) -> list[Signal]:
    """A tall line at that shift becomes a signal of its own, if it spoils the multiplet that it stands in."""
    for signal in _covering(signals, ppm, _RESIDUAL_LINE_ERROR):
        others = [other for other in signals if other is not signal]
        parts = None if is_narrow(signal, megahertz) else signal.parted(megahertz)
        if not (parts and others and abs(parts[0].shift_ppm - ppm) < _RESIDUAL_LINE_ERROR):
            continue
        scale, _ = protons_per_area(others)
        if is_whole(scale * parts[1].area) or not is_whole(scale * signal.area):
            return [*others, *parts]
    return signals


def _with_hidden_lines_apart(trace: Trace, signals: list[Signal], solvent: Solvent) -> list[Signal]:
    """By their shapes. Where the lines are too far from Lorentzian for that, a tall solvent line still shows."""
    signals = with_water_apart(trace, signals, solvent) or signals
    if parted := with_residual_apart(trace, signals, solvent):
        return parted
    for ppm in solvent.residual_ppm:
        signals = _with_line_apart(signals, ppm, trace.megahertz)
    return signals


def _mark_work_up(signals: list[Signal], solvent: Solvent) -> None:
    singlets = [signal for signal in signals if signal.is_singlet]
    for ppm in GREASE_PPM[1:]:
        for signal in _near(signals, ppm, _GREASE_ERROR):
            if signal.is_singlet or signal.shape == "m":
                signal.doubt = "grease"
    for name, ppm in (("dichloromethane", solvent.dichloromethane_ppm), ("acetone", solvent.acetone_ppm)):
        for signal in _near(singlets, ppm, _SINGLET_ERROR):
            signal.doubt = name
    ester = [_near(signals, ppm, _ETHYL_ACETATE_ERROR) for ppm in solvent.ethyl_acetate_ppm]
    if all(ester):
        methylene, acetyl, methyl = (max(near, key=lambda signal: signal.area) for near in ester)
        if _ETHYL_ACETATE_RATIO[0] < methylene.area / acetyl.area < _ETHYL_ACETATE_RATIO[1]:
            methylene.doubt = acetyl.doubt = methyl.doubt = "ethyl acetate"


def _mark_suspects(signals: list[Signal], solvent_name: str, megahertz: float) -> None:
    solvent = SOLVENTS[solvent_name]
    water_ppm = solvent.water_ppm + (WATER_ABOVE_PPM - WATER_BELOW_PPM) / 2
    for signal in _near(signals, water_ppm, (WATER_ABOVE_PPM + WATER_BELOW_PPM) / 2):
        if signal.is_singlet:
            signal.doubt = "water"
    _mark_work_up(signals, solvent)
    narrow = [signal for signal in signals if signal.is_singlet or is_narrow(signal, megahertz)]
    for signal in _near(narrow, solvent.silicone_ppm, _GREASE_ERROR):
        signal.doubt = "silicone grease"
    for signal in _covering(signals, TMS_PPM, _TMS_ERROR):
        if signal.half_width_ppm < _STANDARDS_HALF_WIDTH_PPM:  # it may have run together with grease or its satellites
            signal.doubt = "TMS"
    for ppm in solvent.residual_ppm:
        for signal in _near(narrow, ppm, _RESIDUAL_ERROR):
            signal.doubt = solvent_name
    for signal in signals:
        if signal.is_cleared and signal.doubt in ("water", solvent_name):
            signal.doubt = ""
    for parent in [signal for signal in signals if signal.doubt in ("TMS", solvent_name)]:
        for signal in signals:
            if signal.may_be_satellite_of(parent, megahertz):
                signal.doubt = parent.doubt


def _overlapped(signals: list[Signal], solvent_name: str) -> dict[int, str]:
    """The multiplets, by index, that hide the solvent's line or water's."""
    solvent, found = SOLVENTS[solvent_name], {}
    seen = {signal.doubt for signal in signals}
    lines = [("water", solvent.water_ppm, WATER_BELOW_PPM / 2)]
    lines += [(solvent_name, ppm, _RESIDUAL_LINE_ERROR) for ppm in solvent.residual_ppm]
    for name, ppm, reach_ppm in lines:
        for signal in _covering(signals, ppm, reach_ppm) if name not in seen else []:
            if not signal.doubt:
                found[signals.index(signal)] = name
    return found


def _is_certain(suspect: Signal) -> bool:
    return suspect.doubt == "TMS" or (suspect.doubt in SOLVENTS and suspect.is_split_by_deuterium)


def _scale(sure: list[Signal], signals: list[Signal], solvent_name: str) -> tuple[float, float]:
    """Protons per area, and their misfit.

    One or two signals fit many scales. Toluene's phenyl group, where chloroform would be, then tells which is right.
    """
    areas = np.array([signal.area for signal in sure])
    suspects = [signal.area for signal in signals if signal.doubt == solvent_name and not _is_certain(signal)]
    largest = max(suspects, default=0)
    if len(sure) <= 2 and largest > _LARGE_SUSPECT * (areas.sum() + largest):
        for scale, misfit in proton_scales(areas, _TRIED_SCALES):
            protons = largest * scale
            is_near_whole = abs(protons - round(protons)) < _LARGE_SUSPECT_ERROR * protons
            if is_near_whole and protons < _LARGEST_AT_SOLVENT and misfit < _PURE_MISFIT / 2:
                return scale, misfit
    return protons_per_area(sure)


def _may_be_compound(suspect: Signal, solvent: Solvent) -> bool:
    """Its area is in protons. To lose a true signal is worse than to keep a false one, which is marked."""
    protons = suspect.area
    is_like_methyls = suspect.shape == "s" and any(abs(protons / count - 1) < _METHYLS_ERROR for count in _METHYLS)
    if _is_certain(suspect):
        return False
    if suspect.doubt in SOLVENTS:
        return is_whole(protons) and protons < _LARGEST_AT_SOLVENT
    if suspect.doubt == "silicone grease":
        return is_like_methyls
    if suspect.doubt == "ethyl acetate":
        return is_whole(protons)
    is_like_water = abs(suspect.shift_ppm - solvent.water_ppm) < _USUAL_WATER_ERROR_PPM
    if suspect.doubt == "water" and is_like_water:
        return is_like_methyls or (is_whole(protons) and protons < _LARGEST_SINGLET)
    return protons > _SMALLEST_DOUBTFUL


def _without_faint(signals: list[Signal]) -> list[Signal]:
    total = sum(signal.area for signal in signals)
    sizeable = [signal for signal in signals if signal.area > _SMALLEST_IN_MIXTURE * total]
    if sum(signal.area for signal in sizeable if signal.area < _SMALLEST_SIGNAL) > _MOST_IMPURITIES * total:
        return sizeable
    return [signal for signal in signals if signal.area >= _SMALLEST_SIGNAL]


def _counted(signals: list[Signal], solvent_name: str) -> tuple[list[Signal], list[str]]:
    """The signals that may be the compound's, in protons, and the names of what was removed."""
    overlapped = _overlapped(signals, solvent_name)
    possible = [signal for signal in signals if not _is_certain(signal)]
    sure = [signal for index, signal in enumerate(signals) if not signal.doubt and index not in overlapped]
    if sum(signal.area for signal in sure) <= _LEAST_COMPOUND * sum(signal.area for signal in possible):
        # The sample is ethyl acetate, say; or there is none.
        sure = [signal for signal in possible if signal.doubt not in (solvent_name, "water", "silicone grease")] or sure
    if len(sure) == 1:  # one signal fits any scale
        sure += [signals[index] for index in overlapped if signals[index] not in sure]
    if not sure:
        return [], [signal.doubt for signal in signals]
    scale, misfit = _scale(sure, signals, solvent_name)
    signals = [replace(signal, area=signal.area * scale) for signal in signals]
    suspects = [signal for signal in signals if signal.doubt]
    removed = [signal for signal in suspects if not _may_be_compound(signal, SOLVENTS[solvent_name])]
    if any(signal.doubt == "ethyl acetate" for signal in removed):
        removed += [signal for signal in suspects if signal.doubt == "ethyl acetate"]
    for index, name in overlapped.items():
        signal = signals[index]
        if not is_whole(signal.area):
            signal.doubt = name
            if misfit < _PURE_MISFIT:  # the fraction is the solvent's
                signal.area = floor(signal.area + _LOST_IN_TAILS)
    kept = [signal for signal in signals if signal not in removed]
    return _without_faint(kept), [signal.doubt for signal in removed]


def integrate(spectrum: NmrSpectrum) -> Integration:
    trace = levelled(spectrum)
    if not (trace and (signals := signals_of(trace))):
        return Integration([], spectrum.solvent, [], trace)
    solvent, error_ppm = reference_of(trace, signals, spectrum.solvent, not is_unreferenced(spectrum.x))
    signals = [signal.moved(-error_ppm) for signal in signals]
    trace = trace._replace(x=trace.x - error_ppm)
    signals = _with_hidden_lines_apart(trace, signals, SOLVENTS[solvent])
    _mark_suspects(signals, solvent, trace.megahertz)
    kept, removed = _counted(sorted(signals, key=lambda signal: signal.shift_ppm), solvent)
    if not spectrum.megahertz:  # hertz from a guessed field would mislead
        kept = [replace(signal, coupling_hz=0) for signal in kept]
    return Integration(kept, solvent, list(dict.fromkeys(removed)), trace, error_ppm)
