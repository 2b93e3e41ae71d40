"""A made-up screen whose yields are known."""

import itertools

import numpy as np

LIGANDS = {"CP(C)C": 0.3, "c1ccc(P(c2ccccc2)c2ccccc2)cc1": 0.6, "C1CCC(P(C2CCCCC2)C2CCCCC2)CC1": 1.0, "None": 0.05}
HALIDES = {
    f"{x}c1ccc({y})cc1": a * b for x, a in (("Cl", 0.4), ("Br", 1.0)) for y, b in (("C", 0.8), ("F", 0.9), ("C#N", 1.0))
}
SOLVENTS = {"THF": 0.7, "toluene": 1.0, "DMF": 0.5}
HEADER = ["entry", "ligand", "halide", "solvent", "temperature", "conversion", "yield"]


def true_yield(ligand, halide, solvent, celsius):
    return 95 * LIGANDS[ligand] * HALIDES[halide] * SOLVENTS[solvent] * (0.4 + 0.006 * float(celsius))


def screen():
    random = np.random.default_rng(0)
    cases = list(itertools.product(LIGANDS, HALIDES, SOLVENTS, (25, 60, 100)))
    noisy = [
        (*cases[at], max(true_yield(*cases[at]) + random.normal(0, 2), 0)) for at in random.permutation(len(cases))
    ]
    return [[number, *row[:4], round(row[4] * 1.04, 1), round(row[4], 1)] for number, row in enumerate(noisy, 1)]


def write(path, rows, header=HEADER):
    path.write_text("\n".join(",".join(map(str, row)) for row in [header, *rows]) + "\n")
    return path
