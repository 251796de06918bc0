"""One connection to a live stream, as a source that can be read once."""

import math
import threading
import time
from collections.abc import Iterator, Sequence
from typing import Self

from jvad.video.backlog import Backlog
from jvad.video.connections import LivePackets
from jvad.video.decoding import Decoder
from jvad.video.source import WHOLE, Frame, Gap, Info, Source, Span

_BACKLOG_S = 2.0
_BACKLOG_BYTES = 256 << 20
_FEWEST, _MOST = 8, 128  # frames in the backlog


class Feed(Source):
    """Use it in a `with` block. A thread reads and decodes, so the camera never waits for us."""

    def __init__(self, name: str, packets: LivePackets, max_fps: float | None) -> None:
        self.name = name
        self.first: Frame | None = None  # with a picture; None if the connection gave none
        self.epoch_s = 0.0  # the Unix time at which, by the newest frame, the stream's time was 0
        self._packets = packets
        self._decoder = Decoder(packets, max_fps, threads=False)
        frame_bytes = max(2 * packets.stream.width * packets.stream.height, 1)
        capacity = int(min(_BACKLOG_S / packets.period_s, _BACKLOG_BYTES / frame_bytes, _MOST))
        self.backlog = Backlog(max(capacity, _FEWEST), packets.period_s, not packets.is_recording)
        self._started = threading.Event()
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._read, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        try:
            self._started.wait()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._packets.hung_up = True
        self.backlog.close()
        self._thread.join()
        if self._failure:
            raise self._failure

    @property
    def location(self) -> str:
        return self.name

    @property
    def info(self) -> Info:
        return Info(*self._decoder.size, 1 / self._packets.period_s, math.inf)

    @property
    def fingerprint(self) -> str:
        return ""

    def frames(
        self, spans: Sequence[Span] = WHOLE, max_fps: float | None = None
    ) -> Iterator[Frame | Gap]:
        """Whatever comes next. A camera cannot be asked for spans."""
        return iter(self.backlog)

    def _read(self) -> None:
        try:
            for item in self._decoder.frames(WHOLE):
                if isinstance(item, Frame):
                    self.epoch_s = time.time() - item.time_s
                    if self.first is None and item.render:
                        self.first = item
                        self._started.set()
                if self.first:
                    self.backlog.put(item)
        except Exception as error:
            self._failure = error
        finally:
            self.backlog.close()
            self._started.set()
