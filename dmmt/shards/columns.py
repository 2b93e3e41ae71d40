"""Text and spectra as compressed HDF5 columns."""

from collections.abc import Sequence
from dataclasses import replace

import h5py
import numpy as np

from dmmt.spectra import ms
from dmmt.spectra.spectrum import Kind, Spectrum, normalised, resampled

_HEAD = np.dtype(
    [
        ("points", "u4"),
        ("is_trace", "?"),
        ("first", "f8"),
        ("step", "f8"),
        ("scale", "f4"),
        ("low", "f4"),
        ("high", "f4"),
    ]
)
_POSITION_STEP = 2.0**-10  # rounding to a power of two leaves trailing zero bits, which compress away


def put(group: h5py.Group, name: str, values: np.ndarray) -> None:
    options = {"compression": "gzip", "shuffle": True, "chunks": (min(len(values), 1 << 18),)} if len(values) else {}
    group.create_dataset(name, data=values, track_times=False, **options)


def put_text(group: h5py.Group, name: str, lines: Sequence[str]) -> None:
    put(group, name, np.frombuffer("".join(line + "\0" for line in lines).encode(), np.uint8))


def get_text(group: h5py.Group, name: str) -> list[str]:
    return group[name][()].tobytes().decode().split("\0")[:-1]


def _storable(spectrum: Spectrum, kind: Kind) -> Spectrum:
    if not spectrum.is_trace:
        return spectrum
    if kind is ms.KIND:
        peaks = ms.peaks(ms.by_nominal_mass(spectrum))
        return replace(spectrum, x=peaks.x, y=peaks.y, is_trace=False)
    spacing = np.diff(spectrum.x)
    if spacing.min() > 0.999 * kind.trace_step and np.ptp(spacing) < 1e-6 * spacing[0]:
        return spectrum
    first, last = np.floor(spectrum.x[0] / kind.trace_step + 1e-6), np.ceil(spectrum.x[-1] / kind.trace_step - 1e-6)
    grid = np.arange(first, last + 1) * kind.trace_step
    return replace(spectrum, x=grid, y=resampled(spectrum, grid))


def _joined(arrays: list[np.ndarray], dtype: str) -> np.ndarray:
    return np.concatenate([np.zeros(0, dtype), *arrays]).astype(dtype, copy=False)


class SpectrumWriter:
    """Packs spectra as they come, so that a shard's worth never lies in memory as floats."""

    def __init__(self, kind: Kind) -> None:
        self.kind = kind
        self.heads: list[tuple[float, ...]] = []
        self.labels: list[str] = []
        self.columns: dict[str, list[np.ndarray]] = {name: [] for name in ("levels", "x", "multiplets", "coupling")}

    def add(self, spectrum: Spectrum | None) -> None:
        if spectrum is None:
            self.heads.append((0,) * len(_HEAD.descr))
            self.labels.append("")
            return
        spectrum, steps = _storable(spectrum, self.kind), self.kind.stored_levels
        levels = np.rint(normalised(spectrum.y) * steps).astype(np.int16)
        if spectrum.is_trace:  # neighbouring points differ little; zigzag keeps small differences in one byte
            levels[1:] -= levels[:-1].copy()
            levels = (levels << 1) ^ (levels >> 15)
        else:
            blank = np.zeros(len(levels), np.uint8)
            self.columns["x"].append(np.rint(spectrum.x / _POSITION_STEP) * _POSITION_STEP)
            self.columns["multiplets"].append(blank if spectrum.multiplets is None else spectrum.multiplets)
            self.columns["coupling"].append(blank if spectrum.coupling_hz is None else spectrum.coupling_hz)
        self.columns["levels"].append(levels)
        axis = (spectrum.x[0], np.ptp(spectrum.x) / (len(levels) - 1)) if spectrum.is_trace else (0, 0)
        self.heads.append((len(levels), spectrum.is_trace, *axis, spectrum.y.max(initial=0) / steps, *spectrum.range))
        self.labels.append(f"{spectrum.phase}|{spectrum.origin}")

    def write(self, group: h5py.Group) -> None:
        put(group, "heads", np.array(self.heads, _HEAD))
        put_text(group, "labels", self.labels)
        for name, dtype in (("levels", "i2"), ("x", "f4"), ("multiplets", "u1"), ("coupling", "f2")):
            put(group, name, _joined(self.columns[name], dtype))


class SpectrumColumn:
    def __init__(self, kind: str, group: h5py.Group) -> None:
        self.kind = kind
        self.heads, self.labels = group["heads"][()], get_text(group, "labels")
        self.levels, self.x = group["levels"][()], group["x"][()]
        self.multiplets, self.coupling = group["multiplets"][()], group["coupling"][()]
        points = self.heads["points"].astype(np.int64)
        self.level_ends, self.peak_ends = np.cumsum(points), np.cumsum(points * ~self.heads["is_trace"])

    def __getitem__(self, index: int) -> Spectrum | None:
        if not self.labels[index]:
            return None
        points, is_trace, first, step, scale, low, high = self.heads[index].item()
        phase, origin = self.labels[index].split("|", 1)
        levels = self.levels[self.level_ends[index] - points : self.level_ends[index]]
        if is_trace:
            x, y = first + step * np.arange(points), np.cumsum((levels >> 1) ^ -(levels & 1)) * scale
            return Spectrum(self.kind, x, y, True, (low, high), phase, origin)
        peaks = slice(self.peak_ends[index] - points, self.peak_ends[index])
        details = self.multiplets[peaks], self.coupling[peaks].astype(np.float32)
        return Spectrum(self.kind, self.x[peaks], levels * scale, False, (low, high), phase, origin, *details)
