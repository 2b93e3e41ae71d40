"""The recipe for the built-in weights, and the measurement of their accuracy."""
