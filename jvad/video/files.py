"""Video files, through PyAV."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import islice
from pathlib import Path

import av
import numpy as np

from jvad.errors import InputError, require
from jvad.video.decoding import Decoder
from jvad.video.packets import Packets, container_s, declared_fps, is_untimed, plausible_fps
from jvad.video.source import (
    MAX_PIXELS,
    WHOLE,
    Frame,
    Gap,
    Info,
    Source,
    Span,
    file_stamps,
    fingerprint_of,
    require_size,
)

BARE_SUFFIXES = {".264", ".265", ".h264", ".h265", ".hevc", ".mjpeg", ".mjpg"}
VIDEO_SUFFIXES = {
    *BARE_SUFFIXES,
    *(".3gp", ".asf", ".avi", ".dav", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg"),
    *(".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv", ".y4m"),
}

# FFmpeg goes by content, not by suffix, and some of its formats are lists of other files or
# addresses to open. These hold their own pictures.
_OPENING = {
    "format_whitelist": "apng,asf,av1,avi,dhav,dv,flv,gif,h263,h264,hevc,hxvs,ifv,ivf,jpeg_pipe,"
    "luodat,lvf,m4v,matroska,mjpeg,mov,mpeg,mpegts,mpegvideo,mpjpeg,mxf,mxg,nc,nut,obu,ogg,rm,"
    "vc1,vvc,wtv,yuv4mpegpipe",
    "protocol_whitelist": "file",
}
_TIMED_PACKETS = 48
_RATE_SLACK = 1.25  # a declared rate further than this from the timestamps' own is wrong
_COUNTED_BYTES = 64 << 20  # a file this small is quick to read through
_LONGEST_S = 366 * 86_400.0


@dataclass(frozen=True)
class VideoFile(Source):
    name: str
    path: Path
    fps: float | None = None  # for bare H.264, H.265 or MJPEG, which have no timestamps

    @property
    def location(self) -> str:
        return str(self.path.absolute())

    @cached_property
    def info(self) -> Info:
        info = self._declared
        if math.isnan(info.duration_s):
            with self._opened() as stream:
                last_s = max(Decoder(Packets(stream, info.fps), None).times(), default=0.0)
            info = replace(info, duration_s=last_s + 1 / info.fps)
        require(info.duration_s <= _LONGEST_S, f"{self.path}: its timestamps span over a year.")
        return info

    @property
    def fingerprint(self) -> str:
        stamps = file_stamps([self.path])
        if self.path.suffix.lower() in BARE_SUFFIXES:
            with suppress(InputError):
                return fingerprint_of(stamps, self._declared.fps)
        return fingerprint_of(stamps)

    def frames(
        self, spans: Sequence[Span] = WHOLE, max_fps: float | None = None
    ) -> Iterator[Frame | Gap]:
        with self._opened() as stream:
            yield from Decoder(Packets(stream, self._declared.fps), max_fps).frames(spans)

    def timestamps(self) -> np.ndarray:
        with self._opened() as stream:
            return np.fromiter(Decoder(Packets(stream, self._declared.fps), None).times(), float)

    @cached_property
    def _declared(self) -> Info:
        """What the start of the file tells. The duration is NaN where it has to be counted."""
        with self._opened() as stream:
            packets = _Noted(stream, declared_fps(stream))
            decoder = Decoder(packets, None, threads=False)
            frames = decoder.frames(WHOLE)
            require(
                any(decoder.size[0] for _ in frames), f"{self.path}: no frame of it can be decoded."
            )
            fps = (self.fps if is_untimed(stream) else packets.true_fps()) or declared_fps(stream)
            started_at = _recorded_start(stream.container.metadata)
            return Info(*decoder.size, fps, self._declared_s(stream, fps), started_at)

    def _declared_s(self, stream: av.VideoStream, fps: float) -> float:
        container, size = stream.container, self.path.stat().st_size
        duration_s = container_s(stream)
        if is_untimed(stream) or not 0 < duration_s * fps < size:
            return math.nan
        if container.format.flags & av.format.Flags.ts_discont.value:  # type: ignore[operator]
            # Its length is the last timestamp less the first: nonsense after a join or a wrap.
            bits_a_pixel = 8 * size / (duration_s * fps * max(stream.width * stream.height, 1))
            return duration_s if size > _COUNTED_BYTES and 0.003 < bits_a_pixel < 1 else math.nan
        return duration_s

    @contextmanager
    def _opened(self) -> Iterator[av.VideoStream]:
        try:
            require(self.path.stat().st_size, f"{self.path}: the file is empty.")
            with av.open(
                self.location,
                container_options=_OPENING,
                options={"max_pixels": str(MAX_PIXELS)},
                metadata_errors="replace",
            ) as container:
                yield video_stream(container, self.path)
        except av.ArgumentError:
            raise InputError(
                f"{self.path}: not a video file. If it is a playlist, name the videos themselves."
            ) from None
        except (av.InvalidDataError, av.EOFError):
            raise InputError(
                f"{self.path}: not readable as a video. It may be damaged, or still being written."
            ) from None
        except (av.FFmpegError, OSError) as error:
            raise InputError(
                f"{self.path}: cannot be read as a video ({error.strerror})."
            ) from None


def video_stream(container: av.container.InputContainer, where: object) -> av.VideoStream:
    """The first stream of moving pictures. Cover art is stored as a video stream too."""
    art = av.stream.Disposition.attached_pic
    streams = [stream for stream in container.streams.video if not stream.disposition & art]
    require(streams, f"{where}: it holds no video.")
    require(streams[0].codec_context, f"{where}: its codec is unknown. Export it as MP4 or AVI.")
    require_size(streams[0].width, streams[0].height, where)
    return streams[0]


class _Noted(Packets):
    """Remembers its first timestamps."""

    def __init__(self, stream: av.VideoStream, fps: float) -> None:
        super().__init__(stream, fps)
        self._times_s: list[float] = []

    def written_s(self, packet: av.Packet) -> float | None:
        time_s = super().written_s(packet)
        if time_s is not None and len(self._times_s) < _TIMED_PACKETS:
            self._times_s.append(time_s)
        return time_s

    def true_fps(self) -> float | None:
        """The rate of the timestamps, if it contradicts the declared one."""
        for _ in islice(self, _TIMED_PACKETS):
            pass
        times_s, reach = np.sort(self._times_s), 6  # over several frames, since they come in bursts
        if len(times_s) < 3 * reach:
            return None
        period_s = float(np.median(times_s[reach:] - times_s[:-reach])) / reach
        if not period_s or 1 / _RATE_SLACK < period_s / self.period_s < _RATE_SLACK:
            return None
        return plausible_fps(round(1 / period_s, 4), 1 / self.period_s)


def _recorded_start(metadata: dict[str, str]) -> datetime | None:
    try:
        started_at = datetime.fromisoformat(metadata["creation_time"])
    except (KeyError, ValueError):
        return None
    return started_at if 1980 < started_at.year < 2200 else None  # an unset clock writes its epoch
