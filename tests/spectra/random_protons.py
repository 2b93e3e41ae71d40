"""1H spectra with a random compound, field, phase, baseline, noise, solvent and offset.

`python -m tests.spectra.random_protons 5000` counts how many are read rightly.
"""

import sys
import time
from collections import Counter
from math import comb, gcd
from typing import NamedTuple

import numpy as np

from dmmt.spectra.integration import integrate
from dmmt.spectra.nmr import ProtonSpectrum

# The residual line, its coupling to deuterium, and water
SOLVENTS = {
    "CDCl3": (7.26, 0, 1.56),
    "DMSO-d6": (2.50, 1.8, 3.33),
    "CD3OD": (3.31, 1.6, 4.87),
    "acetone-d6": (2.05, 2.2, 2.84),
    "C6D6": (7.16, 0, 0.40),
}


class Made(NamedTuple):
    spectrum: ProtonSpectrum
    shifts_ppm: np.ndarray
    protons: np.ndarray
    solvent: str
    offset_ppm: float
    is_clear: bool  # no line of the compound's runs into the solvent's or water's


def random_lines(random, megahertz, solvent):
    """The compound's shifts and counts; every line as shift, area and width in hertz; and the compound's distance from
    the lines of the solvent and water. Signals fall anywhere, so they may overlap."""
    count = random.integers(2, 9)
    shifts_ppm, protons = random.uniform(0.7, 9, count), random.choice([1, 1, 1, 2, 2, 2, 3, 3, 6, 9], count)
    width_hz, lines = random.uniform(0.8, 2.2), []
    for shift_ppm, area in zip(shifts_ppm, protons, strict=True):
        neighbours = random.choice([0, 0, 1, 1, 2, 2, 3, 4] if area < 6 else [0, 1])
        coupling_hz = random.uniform(6, 8.5) if neighbours > 1 else random.uniform(2, 17)
        for line in range(neighbours + 1):
            place_ppm = shift_ppm + (line - neighbours / 2) * coupling_hz / megahertz
            lines.append((place_ppm, area * comb(neighbours, line) / 2**neighbours, width_hz))
    residual_ppm, coupling_hz, water_ppm = SOLVENTS[solvent]
    gap_ppm = min(abs(line[0] - ppm) for line in lines for ppm in (residual_ppm, water_ppm))
    residual = 10 ** random.uniform(-1.3, 0.3)
    for line, height in enumerate([1, 2, 3, 2, 1]):
        lines.append((residual_ppm + (line - 2) * coupling_hz / megahertz, residual * height / 9, 0.8 * width_hz))
    lines.append((water_ppm + random.normal(0.01, 0.02), 10 ** random.uniform(-1.3, 0.3), random.uniform(2, 8)))
    if random.random() < 0.5:
        lines.append((0, 10 ** random.uniform(-1.3, 0.3), 0.8 * width_hz))
    if random.random() < 0.3 and solvent == "CDCl3":
        lines.append((0.07, 10 ** random.uniform(-1.3, 0), width_hz))
    return shifts_ppm, protons, lines, gap_ppm


def made(seed):
    random = np.random.default_rng(seed)
    megahertz = random.choice([60, 80, 200, 300, 400, 400, 500, 600, 800])
    solvent = str(random.choice(list(SOLVENTS), p=[0.55, 0.25, 0.1, 0.05, 0.05]))
    shifts_ppm, protons, lines, gap_ppm = random_lines(random, megahertz, solvent)
    x = np.arange(-1, 11, 0.35 / megahertz)
    hertz, absorption, dispersion = (x * megahertz).astype(np.float32), 0, 0
    for shift_ppm, area, width_hz in lines:
        distance = (hertz - np.float32(shift_ppm * megahertz)) / np.float32(width_hz / 2)
        line = np.float32(area / width_hz) / (1 + distance * distance)
        absorption, dispersion = absorption + line, dispersion + line * distance
    phase = random.normal(0, 0.03) + 0 * x
    if random.random() < 0.5:
        phase = random.uniform(-np.pi, np.pi) + random.uniform(-1, 1) * x / 12
    y = (absorption * np.cos(phase) + dispersion * np.sin(phase)) / absorption.max()
    y += random.uniform(0, 0.01) * np.sin(x * random.uniform(0.1, 0.8) + random.uniform(0, 6)) + random.normal(0, 0.02)
    y += random.normal(0, 10 ** random.uniform(-4, -2.7), len(x))
    facts = {"megahertz": float(megahertz), "solvent": solvent if random.random() < 0.7 else ""}
    offset_ppm = random.uniform(-0.1, 0.1)
    spectrum = ProtonSpectrum(x + offset_ppm, y, is_trace=True, **facts)
    return Made(spectrum, shifts_ppm, protons, solvent, offset_ppm, gap_ppm * megahertz > 20)


def verdict(sample):
    """ "right" if each signal has the protons that were put there, and any other signal is marked as doubtful.

    Integrals are only proportions, so a factor that all of the counts share is allowed.
    """
    integration = integrate(sample.spectrum)
    still_off_ppm = sample.offset_ppm - integration.error_ppm
    signals = [signal.moved(-still_off_ppm) for signal in integration.signals if round(signal.area)]
    if not signals:
        return "miscounted"
    shifts_ppm, reaches_ppm, areas = np.array([(s.shift_ppm, s.half_width_ppm, s.area) for s in signals]).T
    distances_ppm = np.maximum(np.abs(sample.shifts_ppm[:, None] - shifts_ppm) - reaches_ppm, 0)
    if distances_ppm.min(1).max() > 0.04:
        return "a signal lost"
    put = np.bincount(distances_ppm.argmin(1), sample.protons, len(signals)).astype(int)
    is_extra, found = put == 0, areas.round().astype(int)
    if (found[~is_extra] // gcd(*found[~is_extra]) != put[~is_extra] // gcd(*put)).any():
        return "miscounted"
    if not all(signal.doubt for signal, extra in zip(signals, is_extra, strict=True) if extra):
        return "an extra signal"
    if abs(still_off_ppm) > 0.04:
        return "counted rightly, but misreferenced"
    return "right, with a doubtful extra" if is_extra.any() else "right"


if __name__ == "__main__":
    first_seed = 1_000_000  # the tests use the first few hundred
    samples = map(made, range(first_seed, first_seed + int(sys.argv[1])))
    fields = {True: "60-80 MHz", False: "200-800 MHz"}
    verdicts = Counter((fields[one.spectrum.megahertz < 100], verdict(one)) for one in samples)
    print(*sorted(verdicts.items()), f"in {time.process_time():.0f} s", sep="\n")
