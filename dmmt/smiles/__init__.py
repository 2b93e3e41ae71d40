"""SMILES as text: tokens, grammar and the graph that a string spells. No RDKit."""
