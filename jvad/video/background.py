"""Decoding that overlaps with scoring."""

import queue
import threading
from collections.abc import Generator, Iterable
from contextlib import suppress
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")
_END = object()


def in_background(items: Iterable[T], depth: int = 4) -> Generator[T]:
    """Produce `items` on a thread, at most `depth` ahead. Its errors are raised here."""
    ready: queue.Queue = queue.Queue(depth)
    abandoned = threading.Event()

    def produce() -> None:
        try:
            for item in items:
                ready.put((item, None))
                if abandoned.is_set():
                    return
            ready.put((_END, None))
        except BaseException as error:
            ready.put((_END, error))

    thread = threading.Thread(target=copy_context().run, args=[produce], daemon=True)
    thread.start()
    try:
        while (entry := ready.get())[0] is not _END:
            yield entry[0]
        if entry[1] is not None:
            raise entry[1]
    finally:
        abandoned.set()
        # A thread left inside FFmpeg or OpenCV would crash the interpreter as it exits.
        while thread.is_alive():
            with suppress(queue.Empty):
                ready.get_nowait()
            thread.join(0.005)
