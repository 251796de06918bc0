"""One unbroken time axis from a recorder's timestamps, which may be missing, wrong or reset."""

import statistics
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import av

from jvad.video.source import pause_s

REORDER_FRAMES = 16
"""H.264 and H.265 store a frame at most this far from where it is shown."""

_LONGEST_PAUSE_S = 7 * 86_400.0  # a longer one is a clock being set


class Stored(NamedTuple):
    """A packet, in the order of the file."""

    packet: av.Packet
    time_s: float | None
    suspect: bool = False  # data before it was unreadable, so frames may be missing
    joined: bool = False  # the recorder's clock starts again here


class Clock:
    """Pauses are kept. After a step back, time carries on from where it was."""

    def __init__(self, period_s: float, reorders: bool) -> None:
        self._period_s, self._reorders = period_s, reorders
        self._leap_s = pause_s(1 / period_s)
        self._offset_s, self._anchored = 0.0, False
        self._recent: deque[float] = deque(maxlen=REORDER_FRAMES)
        self.latest_s = 0.0

    def mended(self, packets: Iterable[Stored]) -> Iterator[Stored]:
        """The same packets, each with a time that can be trusted."""
        source, previous_s = iter(packets), None
        ahead: deque[Stored] = deque()  # read early, and only to judge a jump
        while stored := (ahead.popleft() if ahead else next(source, None)):
            written_s, next_s = stored.time_s, self.latest_s + self._period_s
            if not self._recent:
                time_s = self._restart(written_s or 0.0)
            elif written_s is None or written_s == previous_s:
                time_s = next_s
            else:
                if not self._anchored and not self._reorders:  # RTSP leaves its first time out
                    self._offset_s = next_s - written_s
                time_s = written_s + self._offset_s
                earliest_s = self._earliest_s(stored.packet, time_s)
                if not earliest_s <= time_s <= self.latest_s + self._leap_s:
                    depth = 5 + 2 * REORDER_FRAMES * self._reorders
                    ahead.extend(islice(source, depth - len(ahead)))
                    if self._is_stray(time_s, earliest_s, ahead):
                        time_s = next_s
                    elif not earliest_s <= time_s <= self.latest_s + _LONGEST_PAUSE_S:
                        self._offset_s = next_s - written_s
                        time_s, stored = self._restart(next_s), stored._replace(joined=True)
            previous_s, self.latest_s = written_s, max(self.latest_s, time_s)
            self._anchored |= written_s is not None
            self._recent.append(time_s)
            yield stored if time_s == written_s else stored._replace(time_s=time_s)

    def _restart(self, time_s: float) -> float:
        self.latest_s = time_s
        self._recent.clear()
        self._recent.append(time_s - REORDER_FRAMES * self._period_s)
        return time_s

    def _earliest_s(self, packet: av.Packet, time_s: float) -> float:
        """A keyframe is shown after all that is stored before it, and a B-frame need not be."""
        if time_s < self.latest_s and self._reorders and not packet.is_keyframe:
            return min(self._recent)
        return self.latest_s - self._period_s / 2

    def _is_stray(self, time_s: float, earliest_s: float, ahead: Iterable[Stored]) -> bool:
        """Whether the packets that follow go on as if there had been no jump."""
        later = [stored.time_s + self._offset_s for stored in ahead if stored.time_s is not None]
        if not later:
            return False
        if time_s < earliest_s:
            return min(later) >= min(self._recent) and statistics.median(later) > self.latest_s
        return statistics.median(later) < time_s - self._leap_s
