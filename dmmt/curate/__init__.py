"""Reactions and spectra to shards; the authors' CSVs."""
