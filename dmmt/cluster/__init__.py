"""Ranks from Slurm, MPI, torchrun or local processes; stop signals."""
