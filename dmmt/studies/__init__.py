"""The deduction paper's experiments, and those that it leaves open."""
