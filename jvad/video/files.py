"""Video files, through PyAV."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

import av
import numpy as np

from jvad.errors import InputError, require
from jvad.video.decoding import Decoder, nominal_fps
from jvad.video.source import WHOLE, Frame, Gap, Info, Source, Span, file_stamps, fingerprint_of

VIDEO_SUFFIXES = {
    *(".264", ".265", ".3gp", ".asf", ".avi", ".dav", ".flv", ".h264", ".h265", ".hevc", ".m2ts"),
    *(".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv"),
    *(".ts", ".vob", ".webm", ".wmv", ".y4m"),
}


@dataclass(frozen=True)
class VideoFile(Source):
    name: str
    path: Path

    @property
    def location(self) -> str:
        return str(self.path.absolute())

    @cached_property
    def info(self) -> Info:
        with self._opened() as stream:
            container = stream.container
            first = next(container.decode(stream), None)
            if first is None:
                raise InputError(f"{self.path}: no frame of it can be decoded.")
            width = round(first.width * (stream.sample_aspect_ratio or 1))
            size = (
                (first.height, width) if round(first.rotation / 90) % 2 else (width, first.height)
            )
            fps = nominal_fps(stream)
            if container.duration:
                duration_s = container.duration / av.time_base
            else:
                duration_s = sum(1 for _ in container.demux(stream)) / fps
            return Info(*size, fps, duration_s, _recorded_start(container.metadata))

    @property
    def fingerprint(self) -> str:
        return fingerprint_of(file_stamps([self.path]))

    def frames(
        self, spans: Sequence[Span] = WHOLE, max_fps: float | None = None
    ) -> Iterator[Frame | Gap]:
        with self._opened() as stream:
            yield from Decoder(stream, max_fps).frames(stream.container.demux(stream), spans)

    def timestamps(self) -> np.ndarray:
        with self._opened() as stream:
            return Decoder(stream, None).timestamps(stream.container.demux(stream))

    @contextmanager
    def _opened(self) -> Iterator[av.VideoStream]:
        require(self.path.stat().st_size, f"{self.path}: the file is empty.")
        try:
            with av.open(self.location, metadata_errors="replace") as container:
                # FFmpeg can draw any text file as a video of a terminal.
                is_video = container.streams.video and container.format.name != "tty"
                require(is_video, f"{self.path}: this file holds no video.")
                yield container.streams.video[0]
        except av.FFmpegError as error:
            raise InputError(
                f"{self.path}: cannot be read as a video ({error.strerror})."
            ) from None


def _recorded_start(metadata: dict[str, str]) -> datetime | None:
    try:
        started_at = datetime.fromisoformat(metadata["creation_time"])
    except (KeyError, ValueError):
        return None
    return started_at if started_at.year > 1980 else None  # an unset clock writes its epoch
