"""RDKit: molecules, reactions and their readers, product alignment."""
