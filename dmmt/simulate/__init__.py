"""Molecule to IR, 1H NMR and EI-MS, and the fitting of those simulators."""
