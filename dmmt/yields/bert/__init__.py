"""Yield-BERT: a BERT encoder of reactions, with heads for yields, masked tokens and classes."""
