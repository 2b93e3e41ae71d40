"""What every benchmark needs: a clock, the machine's description, and a way to report."""

import json
import platform
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from dmmt.cluster.environment import usable_cores


def machine() -> dict[str, Any]:
    import torch

    from dmmt.nn.precision import has_native_bf16

    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) if platform.system() == "Linux" else None
    return {
        "cpu": cpu[1] if cpu else platform.processor(),
        "cores": usable_cores(),
        "threads": torch.get_num_threads(),
        "cpu_native_bf16": has_native_bf16(torch.device("cpu")),
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else None,
        "torch": torch.__version__,
    }


def seconds(action: Callable[[], Any]) -> float:
    import torch

    started = time.perf_counter()
    action()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - started


@contextmanager
def watching_memory() -> Iterator[dict[str, float]]:
    """Samples the resident memory of this process and its children, summed."""
    peak, done = {"gigabytes": 0.0}, threading.Event()

    def watch() -> None:
        while not done.wait(0.25):
            with suppress(psutil.NoSuchProcess):
                family = [psutil.Process(), *psutil.Process().children(recursive=True)]
                peak["gigabytes"] = max(peak["gigabytes"], sum(p.memory_info().rss for p in family) / 1e9)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield peak
    finally:
        done.set()


def report(figures: dict[str, Any]) -> None:
    rounded = json.loads(json.dumps(figures), parse_float=lambda text: float(f"{float(text):.4g}"))
    print(json.dumps(rounded | {"machine": machine()}, indent=1))
