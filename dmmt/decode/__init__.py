"""Beam search, its constraints and its CUDA kernel."""
