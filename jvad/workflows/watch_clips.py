"""A clip of each live event, starting some seconds before it."""

import math
from collections import deque
from contextlib import ExitStack
from datetime import datetime
from itertools import count
from pathlib import Path

import numpy as np

from jvad.report.drawing import fitted_size
from jvad.video.decoding import RATE_TOLERANCE
from jvad.video.source import Frame, Info
from jvad.video.writing import VideoWriter

_FPS = 15.0
_PIXELS = 640
_LONGEST_S = 120.0
_RISE_S = 3.0  # an event is announced up to about this long after its start
_AHEAD_S = 20.0  # the most by which pictures run ahead of their scores


class LiveClips:
    """`see` runs on the decoding thread, and the rest on the scoring one."""

    def __init__(self, folder: Path, pre_roll_s: float, info: Info) -> None:
        self._folder, self._pre_roll_s = folder, pre_roll_s
        self._size = fitted_size(info.width, info.height, _PIXELS)
        most = round((pre_roll_s + _RISE_S + _AHEAD_S) * _FPS)
        self._recent: deque[tuple[float, np.ndarray]] = deque(maxlen=most)
        self._due_s = self._written_s = self._until_s = -math.inf
        self._files = ExitStack()
        self._writer: VideoWriter | None = None

    def see(self, frame: Frame) -> None:
        if frame.render and frame.time_s >= self._due_s:
            self._due_s = frame.time_s + RATE_TOLERANCE / _FPS
            self._recent.append((frame.time_s, frame.render(*self._size, True)))

    def start(self, start_s: float, clock_time: datetime) -> None:
        stem = f"{clock_time:%Y%m%d-%H%M%S}"
        paths = (self._folder / f"{stem}{f'-{n}' if n > 1 else ''}.mp4" for n in count(1))
        path = next(path for path in paths if not path.exists())
        self._writer = self._files.enter_context(VideoWriter(path, _FPS, preset="ultrafast"))
        self._written_s, self._until_s = start_s - self._pre_roll_s - 1e-6, start_s + _LONGEST_S

    def reach(self, now_s: float) -> None:
        """Write what has been scored, and forget what no clip can need."""
        if self._writer:
            for time_s, picture in self._recent.copy():
                if self._written_s < time_s <= min(now_s, self._until_s):
                    self._writer.write(picture, time_s)
                    self._written_s = time_s
        while self._recent and self._recent[0][0] < now_s - self._pre_roll_s - _RISE_S:
            self._recent.popleft()

    def finish(self) -> Path | None:
        """Close the clip, which only now appears under its name."""
        writer, self._writer = self._writer, None
        self._files.close()
        return writer.path if writer and writer.frames else None
