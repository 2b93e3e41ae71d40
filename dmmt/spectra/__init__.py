"""The kinds of spectrum: readers, encodings and augmentation."""
