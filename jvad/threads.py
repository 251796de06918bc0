"""Long pieces of work side by side, under one progress bar."""

import os
import threading
from collections.abc import Callable, Container, Iterable, Mapping
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextvars import ContextVar
from typing import TypeVar

from jvad.progress import Advance

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8  # past this the interpreter's lock is the limit, and each holds a decoder
_crowded = ContextVar("crowded", default=False)


def cores() -> int:
    """The processor cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def crowded_items(sizes: Mapping[Item, float]) -> set[Item]:
    """Of items taken in order, those during which the later ones keep every other core busy."""
    left, crowded = sum(sizes.values()), set()
    for item, size in sizes.items():
        if size * cores() <= left and cores() <= _MOST_THREADS:
            crowded.add(item)
        left -= size
    return crowded


def has_spare_cores() -> bool:
    """Whether the work in hand would gain from threads of its own."""
    return cores() > 1 and not _crowded.get()


def in_threads(
    work: Callable[[Item, Advance], Result],
    items: Iterable[Item],
    advance: Advance,
    most: int = _MOST_THREADS,
    crowded: Container[Item] = (),
) -> list[Result]:
    """The results in order. A failure, or Ctrl-C, stops the others when they next `advance`.

    Threads suffice: decoding, flow and XLA all release the interpreter's lock. Work on the
    `crowded` items is told that there are no spare cores.
    """
    stopping = threading.Event()

    def advance_or_stop(amount: float) -> None:
        if stopping.is_set():
            raise CancelledError
        advance(amount)

    def run(item: Item) -> Result:
        _crowded.set(item in crowded)
        return work(item, advance_or_stop)

    pool = ThreadPoolExecutor(min(cores(), most))
    try:
        futures = [pool.submit(run, item) for item in items]
        for future in as_completed(futures):
            future.result()
        return [future.result() for future in futures]
    finally:
        stopping.set()
        pool.shutdown(cancel_futures=True)
