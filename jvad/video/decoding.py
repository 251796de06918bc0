"""From packets to numbered, timed frames, decoding no more than is needed.

Every packet is one frame, decoded or not. That keeps frame numbers true when we pass over the
footage outside the spans asked for, and over frames that nothing refers to and nobody will analyse.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from jvad.errors import InputError
from jvad.threads import cores, has_spare_cores
from jvad.video.clock import REORDER_FRAMES
from jvad.video.damage import Damage
from jvad.video.packets import Packets
from jvad.video.source import MAX_PIXELS, Frame, Gap, Span

RATE_TOLERANCE = 0.9
"""Frames this share of the least interval apart still pass, since timestamps jitter."""

_REORDER_S = 1.0  # a frame is stored at most this far from where it is shown
_MOST_THREADS = 8  # each holds pictures of its own
_EMPTY_BYTES = 16  # a packet this small may only say that the picture stays as it is
_LEAST_STEP_S = 1e-3

Item = Frame | Gap


class _Stamp(NamedTuple):
    time_s: float
    serial: int = 0
    key: bool = False
    joined: bool = False


def upright_size(frame: av.VideoFrame, stream: av.VideoStream) -> tuple[int, int]:
    """Width and height as shown, in square pixels."""
    aspect = stream.sample_aspect_ratio or 1
    width = max(round(frame.width * (aspect if 0.1 <= aspect <= 10 else 1)), 1)
    return (frame.height, width) if _turns(frame) % 2 else (width, frame.height)


class Decoder:
    """One pass over one stream. `threads` decodes several frames at once, and so answers later."""

    def __init__(self, packets: Packets, max_fps: float | None, threads: bool = True) -> None:
        self._packets, self._period_s = packets, packets.period_s
        self._step = math.ceil(RATE_TOLERANCE / (max_fps * self._period_s)) if max_fps else 1
        self._misordered = packets.misordered
        self._scalers: dict[object, VideoReformatter] = defaultdict(VideoReformatter)
        self._waiting: list[_Stamp] = []  # heap of packets whose frames are not out yet
        self._stamps: dict[int, _Stamp] = {}  # the same, by serial
        self._group: list[tuple[_Stamp, av.VideoFrame | None]] = []  # out, and not judged yet
        self._number = self._sent = 0
        self._origin_s: float | None = None
        self._shown_s = -math.inf
        self._damage = Damage(self._period_s)
        self._codec = codec = packets.stream.codec_context
        codec.options = {"max_pixels": str(MAX_PIXELS)}
        codec.thread_type = "AUTO" if threads else "SLICE"
        # More than the cores, so that there is work queued while we scale a picture.
        codec.thread_count = min(2 * cores(), _MOST_THREADS) if has_spare_cores() else 1
        self._lag = codec.thread_count - 1 if threads else 0  # packets by which errors come late
        if self._lag and codec.name == "h264" and codec.has_b_frames:
            # A picture is marked as concealed only if its thread has finished when it comes out.
            codec.reorder_depth = min(codec.reorder_depth + codec.thread_count, REORDER_FRAMES)
        self.size = (0, 0)  # of the first picture, once that is out

    def frames(self, spans: Sequence[Span]) -> Iterator[Item]:
        """The frames inside `spans`, and the gaps that reach into them."""
        ahead = list(reversed(spans))
        for item in self._pass(ahead) if ahead else ():
            if isinstance(item, Gap):
                for span in reversed(ahead):
                    start_s, end_s = max(item.start_s, span.start_s), min(item.end_s, span.end_s)
                    if start_s < end_s - 1e-6:
                        yield Gap(start_s, end_s, item.cause)
                continue
            while ahead and item.time_s >= ahead[-1].end_s - 1e-6:
                ahead.pop()
            if not ahead:
                return
            if item.time_s >= ahead[-1].start_s - 1e-6:
                yield item

    def times(self) -> Iterator[float]:
        """The time of every frame, with almost nothing decoded."""
        return (item.time_s for item in self._pass([Span(math.inf)]) if isinstance(item, Frame))

    def _pass(self, ahead: list[Span]) -> Iterator[Item]:
        """Every frame. Those well before `ahead[-1]`, which the caller moves on, stay undecoded."""
        held: list[tuple[av.Packet, float]] = []  # since the last keyframe, in case a span starts
        skipping = False
        for serial, (packet, time_s, suspect, joined) in enumerate(self._packets):
            assert time_s is not None
            key = packet.is_keyframe
            # The frame comes out with this. PyAV's `opaque` would do too, but decoding threads take
            # the interpreter's lock to free it, and closing the decoder then deadlocks.
            packet.pts = serial
            if suspect:
                self._damage.suspect(serial)
            early = (
                self._origin_s is not None
                and time_s - self._origin_s < ahead[-1].start_s - _REORDER_S
            )
            if early and key:
                if not skipping:
                    yield from self._decode(None)
                    self._codec.flush_buffers()
                yield from self._undecoded_before(_Stamp(time_s - _REORDER_S))
                held, skipping = [], True
            if not packet.is_discard:
                self._stamps[serial] = stamp = _Stamp(time_s, serial, key, joined)
                heapq.heappush(self._waiting, stamp)
            held.append((packet, time_s))
            skipping &= early
            if not skipping:
                for due in held:
                    yield from self._decode(*due)
                held = []
        for due in held if ahead[-1].start_s < math.inf else ():
            yield from self._decode(*due)
        yield from self._decode(None)
        yield from self._undecoded_before(_Stamp(math.inf))
        if self._number and (missing_s := self._packets.missing_s()):
            end_s = self._shown_s + self._period_s
            yield Gap(end_s, end_s + missing_s, "the file is cut short")

    def _decode(self, packet: av.Packet | None, time_s: float = 0.0) -> Iterator[Item]:
        if packet is not None and self._packets.is_torn(packet):
            # Its error would come with the last frames of all the threads, and cost us those.
            self._damage.failed(packet.pts or 0)
            return
        if packet is not None:
            wanted = True
            if self._step > 1 and self._origin_s is not None:
                slot = round((time_s - self._origin_s) / self._period_s)
                wanted = self._misordered or not slot % self._step
                self._codec.skip_frame = "DEFAULT" if wanted else "NONREF"
            self._sent = packet.pts or 0
            if wanted and packet.size > _EMPTY_BYTES:
                self._damage.expect(self._sent)
        # An error takes the place of one frame. At the end, the frames behind it are still to come.
        for _ in range(1 if packet is not None else self._lag + 2):
            try:
                decoded = self._codec.decode(packet)
            except av.EOFError:
                return
            except av.FFmpegError:
                self._damage.failed(self._sent - self._lag)
                continue
            for frame in decoded:
                yield from self._arrived(frame)
            return

    def _arrived(self, frame: av.VideoFrame) -> Iterator[Item]:
        stamp = self._stamps.get(-1 if frame.pts is None else frame.pts)
        # Its time is already given away: the recorder timed B-frames in the order of storing.
        self._misordered |= stamp is None and bool(self._codec.has_b_frames)
        if stamp and (frame.key_frame or not self._misordered or self._origin_s is None):
            yield from self._undecoded_before(stamp)
        if self._waiting and (stamp or self._misordered):
            if not self.size[0]:
                self.size = upright_size(frame, self._packets.stream)
            yield from self._grouped(heapq.heappop(self._waiting), frame)

    def _undecoded_before(self, stamp: _Stamp) -> Iterator[Item]:
        while self._waiting and self._waiting[0] < stamp:
            passed = heapq.heappop(self._waiting)
            if self._origin_s is not None or passed.key:
                yield from self._grouped(passed, None)
            else:  # a recording may start anywhere, and nothing is shown before a keyframe
                del self._stamps[passed.serial]
                self._damage.forget(passed.serial)

    def _grouped(self, stamp: _Stamp, frame: av.VideoFrame | None) -> Iterator[Item]:
        """B-frames wait for the later frame that they are predicted from, and share its damage."""
        del self._stamps[stamp.serial]
        if self._origin_s is None:
            self._origin_s = stamp.time_s
        self._group.append((stamp, frame))
        stored_last = max(s.serial if f is None else f.pts or 0 for s, f in self._group)
        following = next(iter(self._stamps.values()), None)
        if following and following.serial <= stored_last and len(self._group) <= REORDER_FRAMES:
            return
        group, self._group = self._group, []
        spoilt = any(f is not None and f.is_corrupt for _, f in group)
        if self._misordered and following:  # with some of them lost, the others take wrong times
            spoilt |= self._damage.is_loss(following.serial, following.time_s - stamp.time_s)
        for each, picture in group:
            yield from self._shown(each, each.time_s - self._origin_s, picture, spoilt)

    def _shown(
        self, stamp: _Stamp, time_s: float, frame: av.VideoFrame | None, spoilt: bool
    ) -> Iterator[Item]:
        if time_s <= self._shown_s:
            time_s = self._shown_s + _LEAST_STEP_S
        gaps, sound, cut = self._damage.judge(stamp.serial, self._shown_s, time_s, frame, spoilt)
        yield from gaps
        self._number, self._shown_s = self._number + 1, time_s
        draw = partial(self._render, frame) if frame is not None and sound else None
        yield Frame(self._number - 1, time_s, draw, cut or stamp.joined)

    def _render(self, frame: av.VideoFrame, width: int, height: int, colour: bool) -> np.ndarray:
        """Scale and convert in one pass, then turn upright."""
        turns = _turns(frame)
        if turns % 2:
            width, height = height, width
        form = "rgb24" if colour else "gray"
        try:
            small = self._scalers[width, height, form].reformat(
                frame, width, height, form, interpolation="AREA", threads=1
            )
        except av.FFmpegError as error:
            raise InputError(f"Its pictures cannot be converted ({error.strerror}).") from None
        return np.ascontiguousarray(np.rot90(small.to_ndarray(), turns))


def _turns(frame: av.VideoFrame) -> int:
    return round(frame.rotation / 90) % 4
