"""Stills, clips and the usual look of a place, all taken in one pass over a video."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from jvad.report.drawing import draw_box, fitted_size
from jvad.store.files import replacing
from jvad.store.run import Run
from jvad.video.decoding import RATE_TOLERANCE
from jvad.video.source import Frame, Source, Span
from jvad.video.writing import VideoWriter

CLIP_FPS = 12.5
_CLIP_PIXELS = 640
_STILL_PIXELS = 960
_NEAR_S = 0.25  # a frame may come with no picture, and then its nearest neighbour serves


class Shot(Protocol):
    """Is given the frames of its span that have a picture, and is then finished."""

    span: Span

    def add(self, frame: Frame) -> None: ...

    def finish(self) -> None: ...


def footage(run: Run, name: str, sources: Mapping[str, Source] | None = None) -> Source | None:
    """The video as it was scanned. None if it has no pictures, is gone, or has changed since."""
    source = (sources or {}).get(name) or run.source(name)
    usable = source and source.has_pictures and source.fingerprint == run.video(name).footage
    return source if usable else None


def take(source: Source, shots: Sequence[Shot]) -> None:
    """Decode what the shots need, and no more."""
    waiting = sorted(shots, key=lambda shot: shot.span, reverse=True)
    spans: list[Span] = []
    for start_s, end_s in (shot.span for shot in reversed(waiting)):
        if spans and start_s <= spans[-1].end_s:
            spans[-1] = Span(spans[-1].start_s, max(end_s, spans[-1].end_s))
        else:
            spans.append(Span(max(start_s, 0), end_s))
    active: list[Shot] = []
    try:
        for frame in source.frames(spans, CLIP_FPS) if spans else ():
            if not isinstance(frame, Frame) or frame.render is None:
                continue
            while waiting and waiting[-1].span.start_s <= frame.time_s:
                active.append(waiting.pop())
            for shot in list(active):
                if frame.time_s < shot.span.end_s:
                    shot.add(frame)
                else:
                    active.remove(shot)
                    shot.finish()
    except BaseException as error:
        for shot in active:
            if isinstance(shot, ClipShot):
                shot.abandon(error)
        raise
    for shot in active:
        shot.finish()


class StillShot:
    """Hands `use` the RGB picture nearest to a time."""

    def __init__(
        self, time_s: float, size: tuple[int, int], use: Callable[[np.ndarray], None]
    ) -> None:
        self.span = Span(time_s - _NEAR_S, time_s + _NEAR_S)
        self._time_s, self._size, self._use = time_s, fitted_size(*size, _STILL_PIXELS), use
        self._best: Frame | None = None

    def add(self, frame: Frame) -> None:
        best = self._best
        if best is None or abs(frame.time_s - self._time_s) < abs(best.time_s - self._time_s):
            self._best = frame

    def finish(self) -> None:
        best, self._best = self._best, None
        if best and best.render:
            self._use(best.render(*self._size, True))


class ClipShot:
    """Writes a span as a small video, with the box of each frame that has one in `boxes`."""

    def __init__(
        self, path: Path, span: Span, size: tuple[int, int], boxes: Mapping[int, Sequence[int]]
    ) -> None:
        self.span = span
        self._path, self._size, self._boxes = path, size, boxes
        self._open = ExitStack()
        self._writer: VideoWriter | None = None
        self._due_s = -np.inf

    def add(self, frame: Frame) -> None:
        if frame.time_s < self._due_s or frame.render is None:
            return
        self._due_s = frame.time_s + RATE_TOLERANCE / CLIP_FPS
        picture = frame.render(*fitted_size(*self._size, _CLIP_PIXELS), True)
        if box := self._boxes.get(frame.number):
            picture = picture.copy()  # it may be the caller's own array
            draw_box(picture, box, self._size)
        self._writer = self._writer or self._open.enter_context(
            VideoWriter(self._path, CLIP_FPS, crf=26, preset="ultrafast")
        )
        self._writer.write(picture, frame.time_s)

    def finish(self) -> None:
        self._open.close()
        self._writer = None

    def abandon(self, error: BaseException) -> None:
        self._open.__exit__(type(error), error, None)


def median_shots(path: Path, times_s: Sequence[float], size: tuple[int, int]) -> list[Shot]:
    """Shots that end by writing the median of their pictures, which leaves out whatever moves."""
    pictures: list[np.ndarray] = []

    def collect(picture: np.ndarray) -> None:
        # An insertion sort of whole pictures: far quicker than sorting each pixel's few values.
        for index, lower in enumerate(pictures):
            pictures[index], picture = np.minimum(lower, picture), np.maximum(lower, picture)
        pictures.append(picture)
        if len(pictures) == len(times_s):
            write_picture(path, pictures[len(pictures) // 2])
            pictures.clear()

    return [StillShot(time_s, size, collect) for time_s in times_s]


def write_picture(path: Path, picture: np.ndarray) -> None:
    """Write RGB in the format that the suffix names."""
    bgr = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    quality = [cv2.IMWRITE_JPEG_QUALITY, 88] if path.suffix == ".jpg" else []
    with replacing(path, binary=True) as file:
        file.write(cv2.imencode(path.suffix, bgr, quality)[1].tobytes())
