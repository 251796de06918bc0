"""Long pieces of work side by side, under one progress bar."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from typing import TypeVar

from jvad.progress import Advance

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8  # past this the interpreter's lock is the limit, and each holds a decoder


def cores() -> int:
    """The processor cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(
    work: Callable[[Item, Advance], Result],
    items: Iterable[Item],
    advance: Advance,
    most: int = _MOST_THREADS,
) -> list[Result]:
    """The results in order. A failure, or Ctrl-C, stops the others when they next `advance`.

    Threads suffice: decoding, flow and XLA all release the interpreter's lock.
    """
    stopping = threading.Event()

    def advance_or_stop(amount: float) -> None:
        if stopping.is_set():
            raise CancelledError
        advance(amount)

    pool = ThreadPoolExecutor(min(cores(), most))
    try:
        futures = [pool.submit(work, item, advance_or_stop) for item in items]
        for future in as_completed(futures):
            future.result()
        return [future.result() for future in futures]
    finally:
        stopping.set()
        pool.shutdown(cancel_futures=True)
