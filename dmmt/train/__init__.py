"""The DeepSpeed loop and its checkpoints, for any Task."""
