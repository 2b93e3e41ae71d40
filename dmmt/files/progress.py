"""Progress and notes, on stderr, so that stdout stays free for results."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_LOG_SECONDS = 30


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def progress(title: str, total: float | None, shown: bool = True) -> Iterator[Callable[[float, str], None]]:
    """Yield `update(done, detail)`: a bar on a terminal, an occasional line in a log."""
    if shown and sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        with Progress(*Progress.get_default_columns(), "{task.fields[detail]}", console=Console(stderr=True)) as bar:
            task = bar.add_task(title, total=total, detail="")
            yield lambda done, detail: bar.update(task, completed=done, detail=detail)
        return
    last = time.monotonic()

    def log(done: float, detail: str) -> None:
        nonlocal last
        if shown and time.monotonic() - last > _LOG_SECONDS:
            last = time.monotonic()
            note(f"{title}: {f'{done / total:.0%}' if total else f'{done:,.0f}'} {detail}")

    yield log
