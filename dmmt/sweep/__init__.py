"""Many training runs through submitit."""
