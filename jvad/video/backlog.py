"""The bounded queue between a camera, which does not wait, and scoring, which may be slow."""

import threading
import time
from collections import deque
from collections.abc import Iterator

from jvad.phrases import counted
from jvad.video.source import Frame, Gap


class Backlog:
    """Holds up to `capacity` frames for one writer and one reader.

    A burst only makes the writer wait. A reader that is slower than the footage loses the whole
    queue at once, which leaves it up to date, with unbroken stretches to analyse.
    """

    def __init__(self, capacity: int, period_s: float, lossy: bool = True) -> None:
        self._capacity, self._period_s, self._lossy = capacity, period_s, lossy
        self._items: deque[tuple[float, Frame | Gap]] = deque()  # each with when it came
        self._changed = threading.Condition()
        self._closed = False
        self._lost: tuple[float, float, int] | None = None  # from, to, frames
        self.dropped = 0

    def put(self, item: Frame | Gap) -> None:
        with self._changed:
            if len(self._items) >= self._capacity:
                (came_s, oldest), (_, newest) = self._items[0], self._items[-1]
                left_s = came_s + _time_s(newest) - _time_s(oldest) - time.monotonic()
                if not self._changed.wait_for(self._has_room, left_s if self._lossy else None):
                    self._drop()
            if not self._closed:
                self._items.append((time.monotonic(), item))
                self._changed.notify_all()

    def close(self) -> None:
        """No more is taken in. What is held can still be read."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def __iter__(self) -> Iterator[Frame | Gap]:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._items or self._closed)
                lost, self._lost = self._lost, None
                item = self._items.popleft()[1] if self._items else None
                self._changed.notify_all()
            if lost:
                yield Gap(*lost[:2], f"{counted(lost[2], 'frame')} dropped: scoring is too slow")
            if item is None:
                return
            yield item

    def _has_room(self) -> bool:
        return self._closed or len(self._items) < self._capacity

    def _drop(self) -> None:
        count = sum(isinstance(item, Frame) for _, item in self._items)
        start_s, _, before = self._lost or (_time_s(self._items[0][1]), 0.0, 0)
        self._lost = start_s, _time_s(self._items[-1][1]) + self._period_s, before + count
        self.dropped += count
        self._items.clear()


def _time_s(item: Frame | Gap) -> float:
    return item.time_s if isinstance(item, Frame) else item.start_s
