"""Yield prediction: the default regressor, Yield-BERT, suggestions, the atlas and the paper's benchmarks."""
