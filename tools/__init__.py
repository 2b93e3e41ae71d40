"""Benchmarks and checks that are not part of the installed package."""
