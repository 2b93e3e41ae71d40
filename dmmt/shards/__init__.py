"""The HDF5 shard format: write, read and stream."""
