"""Sources that put right what is odd about a benchmark's files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import cv2

from jvad.errors import require
from jvad.progress import warn
from jvad.video.files import VideoFile
from jvad.video.source import (
    DEFAULT_FPS,
    WHOLE,
    Frame,
    Gap,
    Info,
    Source,
    Span,
    fingerprint_of,
    resized,
)
from jvad.video.stills import FrameFolder


@dataclass(frozen=True)
class MendedFrames(FrameFolder):
    """Repeats the frame before an unreadable one, as work on UCSD's Test017/142.tif does."""

    def frames(
        self, spans: Sequence[Span] = WHOLE, max_fps: float | None = None
    ) -> Iterator[Frame | Gap]:
        render = None
        for item in super().frames(spans, max_fps):
            if isinstance(item, Frame):
                render = item.render or render
                yield item._replace(render=render)
            elif render is None:
                yield item
            elif spans == WHOLE:
                warn(f"{self.path}: {item.cause}, so the frame before it is repeated.")


@dataclass(frozen=True)
class Excerpt(Source):
    """Frames `first` up to `stop` of an evenly timed video, as a video of its own."""

    name: str
    whole: Source
    first: int
    stop: int

    @property
    def location(self) -> str:
        return self.whole.location

    @property
    def info(self) -> Info:
        return replace(self.whole.info, duration_s=(self.stop - self.first) / self.whole.info.fps)

    @property
    def fingerprint(self) -> str:
        return fingerprint_of(self.whole.fingerprint, self.first, self.stop)

    def frames(
        self, spans: Sequence[Span] = WHOLE, max_fps: float | None = None
    ) -> Iterator[Frame | Gap]:
        fps = self.whole.info.fps
        origin_s = self.first / fps
        # The times only save decoding, with a margin: frame numbers decide what belongs here.
        around = Span(max(origin_s - 1, 0), self.stop / fps + 1)
        for item in self.whole.frames([around], max_fps):
            if isinstance(item, Gap):
                if 0 <= (start_s := item.start_s - origin_s) < self.info.duration_s:
                    yield Gap(start_s, item.end_s - origin_s, item.cause)
            elif self.first <= item.number < self.stop:
                number = item.number - self.first
                if any(start_s <= number / fps < end_s for start_s, end_s in spans):
                    yield Frame(number, number / fps, item.render)


@dataclass(frozen=True)
class UntimedVideo(VideoFile):
    """A file read in order through OpenCV, ignoring its timestamps.

    ShanghaiTech's training videos are reported to be misread by PyAV, and OpenCV is what other
    projects read them with.
    """

    @cached_property
    def info(self) -> Info:
        capture = cv2.VideoCapture(self.location, cv2.CAP_FFMPEG)
        readable, picture = capture.read()
        require(readable, f"{self.path}: cannot be read as a video. Download it again.")
        fps = capture.get(cv2.CAP_PROP_FPS) or DEFAULT_FPS
        duration_s = capture.get(cv2.CAP_PROP_FRAME_COUNT) / fps
        return Info(picture.shape[1], picture.shape[0], fps, duration_s)

    timestamps = Source.timestamps

    def frames(
        self, spans: Sequence[Span] = WHOLE, max_fps: float | None = None
    ) -> Iterator[Frame | Gap]:
        capture, number = cv2.VideoCapture(self.location, cv2.CAP_FFMPEG), 0
        while (decoded := capture.read())[0]:
            time_s = number / self.info.fps
            if any(start_s <= time_s < end_s for start_s, end_s in spans):
                rgb = cv2.cvtColor(decoded[1], cv2.COLOR_BGR2RGB)
                yield Frame(number, time_s, partial(resized, rgb))
            number += 1
