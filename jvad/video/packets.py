"""A video stream's packets, read past damage, and what is missing from them."""

from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path
from typing import cast

import av

from jvad.video.clock import Clock, Stored
from jvad.video.source import DEFAULT_FPS

_FRAMING_BYTES = 256  # more than this between two packets was passed over as unreadable
_SLACK_S = 0.25  # muxers round the length that they declare
_SYNC_BYTES = ((0, 188), (0, 192), (4, 192), (0, 204))  # where a transport stream has a "G"
_CHECKED_BYTES = 4 << 20
_MATROSKA, _MP4 = "matroska,webm", "mov,mp4,m4a,3gp,3g2,mj2"
_PASSES_OVER_DAMAGE = {_MATROSKA, "avi", "flv"}  # these say nothing of what they skip
_UNTIMED = {"h264", "hevc", "jpeg_pipe", "mjpeg", "mpjpeg"}


def is_untimed(stream: av.VideoStream) -> bool:
    """Whether this is bare video, for which FFmpeg makes timestamps up."""
    return stream.container.format.name in _UNTIMED


def plausible_fps(*rates: float | None) -> float:
    """The first of the rates that a camera can have."""
    return next((float(r) for r in rates if r and 1 / 3600 <= r <= 1000), DEFAULT_FPS)


def container_s(stream: av.VideoStream) -> float:
    """How long the stream's container says that it is, or 0."""
    return (cast(av.container.InputContainer, stream.container).duration or 0) / av.time_base


def declared_fps(stream: av.VideoStream) -> float:
    return plausible_fps(stream.guessed_rate, stream.average_rate)  # type: ignore[arg-type]


class Packets:
    """One pass over one stream. A file is read to its end whatever is wrong with it."""

    attempts = 1000  # read errors in a row after which the rest is given up

    def __init__(self, stream: av.VideoStream, fps: float) -> None:
        self.stream, self.period_s = stream, 1 / fps
        self._format = stream.container.format.name
        self._tick = (stream.time_base or 1).as_integer_ratio()
        self._indexed = len(stream.index_entries)
        codec = stream.codec_context
        self._clock = Clock(self.period_s, bool(codec.has_b_frames))
        # These formats time frames in the order of storing, though B-frames are shown in another.
        self.misordered = (
            (is_untimed(stream) or self._format in ("asf", "avi"))
            and codec.name in ("h264", "hevc")
            and bool(codec.has_b_frames)
        )
        self._is_timed = not is_untimed(stream)
        self._count = 0
        self._shift = 0  # frames of an AVI that were passed over
        self._ends_s = 0.0  # where the longest track has got to
        self._given_up = False

    def __iter__(self) -> Iterator[Stored]:
        return self._clock.mended(self._stored())

    def missing_s(self) -> float:
        """Once all is read: how much more the file says that it holds."""
        end_s = self._clock.latest_s + self.period_s
        stream = self.stream
        if self._format == _MP4:
            declared_s = self._seconds((stream.start_time or 0) + (stream.duration or 0))
            is_short = self._count < self._indexed
            return max(declared_s - end_s, self.period_s) if is_short else 0.0
        if self._format == "avi":
            # Its length counts the empty frames with which recorders pad the end.
            is_whole = self._count == self._indexed
            missing_s = 0.0 if is_whole else self._seconds(stream.frames) - end_s
        elif self._format in (_MATROSKA, "flv") and (declared_s := container_s(stream)):
            # Its length is that of the longest track, and a last frame may be shown for long.
            missing_s = 0.0 if self._ends_s > declared_s - _SLACK_S else declared_s - end_s
        else:
            missing_s = 0.0
        if missing_s > 1.5 * self.period_s:
            return missing_s
        return self.period_s if self._given_up else 0.0

    def is_torn(self, packet: av.Packet) -> bool:
        """Whether the file ends inside it. Other formats flag packets that still decode."""
        return packet.is_corrupt and self._format in (_MP4, "avi", "flv")

    def read_streams(self) -> list[av.stream.Stream]:
        """The others are read only where they tell something about damage."""
        is_all = self._format in _PASSES_OVER_DAMAGE
        return list(self.stream.container.streams) if is_all else [self.stream]

    def demuxed(self) -> Iterator[av.Packet | None]:
        """The packets of those streams, with None for each failure to read one."""
        container = cast(av.container.InputContainer, self.stream.container)
        failures = 0
        while failures < self.attempts:
            try:
                for packet in container.demux(*self.read_streams()):
                    if packet.size:
                        failures = 0
                        yield packet
                return
            except av.FFmpegError:
                failures += 1
                yield None
            except IndexError:  # PyAV, at the end of a file in which damage made up a new stream
                return
        self._given_up = True

    def written_s(self, packet: av.Packet) -> float | None:
        """The time that the recorder gave it."""
        if not self._is_timed:
            return None
        ticks = packet.dts if self.misordered else packet.pts
        if ticks is None and self._format == "avi":
            ticks = packet.dts
        return None if ticks is None else self._seconds(ticks + self._shift)

    def _stored(self) -> Iterator[Stored]:
        watches_bytes, index = self._format in _PASSES_OVER_DAMAGE, self.stream.index
        read_to, previous, suspect = None, None, False
        for packet in self.demuxed():
            if packet is None:
                suspect = True
                continue
            if watches_bytes and packet.pos is not None:
                suspect |= read_to is not None and packet.pos - read_to > _FRAMING_BYTES
                read_to = packet.pos + packet.size
                ticks, tick = (packet.pts or 0) + (packet.duration or 0), packet.time_base
                self._ends_s = max(self._ends_s, ticks * tick.numerator / tick.denominator)
            if packet.stream_index != index:
                continue
            if suspect and self._format == "avi":
                suspect = self._realign(packet)
            elif self._format == "mpegts" and previous is not None:
                suspect |= self._lost_sync(previous, packet)
            elif not self._count and self._indexed and self._format in ("avi", _MP4):
                # Damage can hide that it is a keyframe, and it would be dropped unlisted.
                packet.is_keyframe |= self.stream.index_entries[0].is_keyframe
            self._count, previous = self._count + 1, packet
            yield Stored(packet, self.written_s(packet), suspect or packet.is_corrupt)
            suspect = False

    def _realign(self, packet: av.Packet) -> bool:
        """An AVI is timed by counting frames, so after losing some, ask its index where we are."""
        entries, position = self.stream.index_entries, packet.pos or 0
        before = bisect_left(entries, position, hi=self._indexed, key=lambda entry: entry.pos) - 1
        if before < 0 or packet.dts is None or position - entries[before].pos > _FRAMING_BYTES:
            return False
        shift, self._shift = self._shift, entries[before].timestamp - packet.dts
        return shift != self._shift

    def _lost_sync(self, previous: av.Packet, packet: av.Packet) -> bool:
        """Whether a leap in a transport stream's time is over rubbish, and so no mere pause."""
        if previous.dts is None or packet.dts is None or previous.pos is None or packet.pos is None:
            return False
        if self._seconds(packet.dts - previous.dts) < 1.5 * self.period_s:
            return False
        if not (path := Path(self.stream.container.name)).is_absolute():
            return False  # a stream's address
        with path.open("rb") as file:
            file.seek(previous.pos)
            between = file.read(min(max(packet.pos - previous.pos, 0), _CHECKED_BYTES))
        return all(between[first::size].strip(b"G") for first, size in _SYNC_BYTES)

    def _seconds(self, ticks: int) -> float:
        return ticks * self._tick[0] / self._tick[1]
