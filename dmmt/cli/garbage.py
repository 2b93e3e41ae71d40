"""Keep Python's garbage collector from walking, again and again, all that the libraries have imported."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_COLLECTIONS = 200_000  # Python's default is at most 2,000, and torch alone makes about this many


def spare_collection_at_exit() -> None:
    """It would take half a second to free memory that the system is about to take back."""
    atexit.register(gc.freeze)


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """For a command that is mostly start-up. In a long one, a few forgotten objects may hold large tensors."""
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
