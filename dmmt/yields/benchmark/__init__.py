"""The Yield-BERT paper's tables and figures, for any of our methods and the baselines."""
