"""Bulk prediction and its metrics."""
