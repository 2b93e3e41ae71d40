"""The deduction network: configuration, inputs, couplings and saved models."""
