"""Verification of candidates against measured spectra: probabilities, evidence and mixtures."""
