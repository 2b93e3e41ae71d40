"""Attention blocks with an optional cache, Muon, and a plain fit() for small models."""
