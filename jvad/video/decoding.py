"""From the packets of a PyAV stream to numbered, timed frames, decoding no more than is needed.

Every packet is one frame, decoded or not. That keeps frame numbers true when we pass over the
footage outside the spans asked for, and over frames that nothing refers to and nobody will analyse.
"""

import heapq
import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from jvad.video.source import DEFAULT_FPS, Frame, Gap, Span

RATE_TOLERANCE = 0.9
"""Frames this share of the least interval apart still pass, since timestamps jitter."""

_REORDER_S = 1.0  # a frame is stored at most this far from where it is shown


class _Stamp(NamedTuple):
    time_s: float
    serial: int


def nominal_fps(stream: av.VideoStream) -> float:
    return float(stream.guessed_rate or stream.average_rate or DEFAULT_FPS)


def render(
    scaler: VideoReformatter, frame: av.VideoFrame, width: int, height: int, colour: bool
) -> np.ndarray:
    """Scale and convert in one pass, then turn upright."""
    turns = round(frame.rotation / 90) % 4
    if turns % 2:
        width, height = height, width
    small = scaler.reformat(
        frame, width, height, "rgb24" if colour else "gray", interpolation="AREA", threads=1
    )
    return np.ascontiguousarray(np.rot90(small.to_ndarray(), turns))


class Decoder:
    """One pass over one stream."""

    def __init__(self, stream: av.VideoStream, max_fps: float | None) -> None:
        self._stream = stream
        self._period_s = 1 / nominal_fps(stream)
        self._step = math.ceil(RATE_TOLERANCE / (max_fps * self._period_s)) if max_fps else 1
        self._scaler = VideoReformatter()
        self._waiting: list[_Stamp] = []  # heap of packets whose frames are not out yet
        self._number = 0
        self._origin_s: float | None = None
        stream.codec_context.copy_opaque = True
        stream.thread_type = "AUTO"

    def frames(self, packets: Iterable[av.Packet], spans: Sequence[Span]) -> Iterator[Frame | Gap]:
        """The frames inside `spans`."""
        ahead = list(reversed(spans))
        for item in self._pass(packets, ahead):
            time_s = item.start_s if isinstance(item, Gap) else item.time_s
            while ahead and time_s >= ahead[-1].end_s - 1e-6:
                ahead.pop()
            if not ahead:
                return
            if time_s >= ahead[-1].start_s - 1e-6:
                yield item

    def timestamps(self, packets: Iterable[av.Packet]) -> np.ndarray:
        """The time of every frame, with almost nothing decoded."""
        items = self._pass(packets, [Span(math.inf)])
        return np.array([item.time_s for item in items if isinstance(item, Frame)])

    def _pass(self, packets: Iterable[av.Packet], ahead: list[Span]) -> Iterator[Frame | Gap]:
        """Every frame. Those well before `ahead[-1]`, which the caller moves on, are not decoded."""
        held: list[av.Packet] = []  # since the last keyframe, in case a span starts before the next
        skipping = False
        for serial, packet in enumerate(packet for packet in packets if packet.size):
            stamp = self._stamp(packet, serial)
            early = (
                self._origin_s is not None
                and stamp.time_s - self._origin_s < ahead[-1].start_s - _REORDER_S
            )
            if early and packet.is_keyframe:
                if not skipping:
                    yield from self._decode(None)
                    self._stream.codec_context.flush_buffers()
                yield from self._undecoded_before(_Stamp(stamp.time_s - _REORDER_S, 0))
                held, skipping = [], True
            if not packet.is_discard:
                heapq.heappush(self._waiting, stamp)
            held.append(packet)
            skipping &= early
            if not skipping:
                for due in held:
                    yield from self._decode(due)
                held = []
        for last in [*held, None]:
            yield from self._decode(last)
        yield from self._undecoded_before(_Stamp(math.inf, 0))

    def _stamp(self, packet: av.Packet, serial: int) -> _Stamp:
        time_s = (
            serial * self._period_s if packet.pts is None else float(packet.pts * packet.time_base)
        )
        packet.opaque = stamp = _Stamp(time_s, serial)
        return stamp

    def _decode(self, packet: av.Packet | None) -> Iterator[Frame | Gap]:
        codec = self._stream.codec_context
        if packet is not None and self._step > 1 and self._origin_s is not None:
            slot = round((packet.opaque.time_s - self._origin_s) / self._period_s)
            codec.skip_frame = "NONREF" if slot % self._step else "DEFAULT"
        try:
            decoded = codec.decode(packet)
        except av.FFmpegError:
            if packet is not None and self._origin_s is not None:
                time_s = packet.opaque.time_s - self._origin_s
                yield Gap(time_s, time_s + self._period_s, "damaged")
            return
        for frame in decoded:
            yield from self._undecoded_before(frame.opaque)
            if self._waiting:
                yield self._next_frame(frame)

    def _undecoded_before(self, stamp: _Stamp) -> Iterator[Frame]:
        while self._waiting and self._waiting[0] < stamp:
            if self._origin_s is None:  # nothing can be shown before the first keyframe
                heapq.heappop(self._waiting)
            else:
                yield self._next_frame(None)

    def _next_frame(self, frame: av.VideoFrame | None) -> Frame:
        time_s = heapq.heappop(self._waiting).time_s
        if self._origin_s is None:
            self._origin_s = time_s
        self._number += 1
        draw = None if frame is None else partial(render, self._scaler, frame)
        return Frame(self._number - 1, time_s - self._origin_s, draw)
