"""Records a live stream, so that a fit can read it as often as it likes."""

import math
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from fractions import Fraction
from itertools import dropwhile
from pathlib import Path

import av

from jvad.cache import cache_folder
from jvad.data.inputs import Inputs
from jvad.errors import require
from jvad.phrases import clock
from jvad.progress import Advance, bar, note
from jvad.video.address import Address, is_stream
from jvad.video.connections import LivePackets, connections
from jvad.video.files import VideoFile
from jvad.video.source import Span

_TICK_S = Fraction(1, 1000)


@contextmanager
def recorded(inputs: Inputs, span: Span) -> Iterator[tuple[Inputs, Span]]:
    """The inputs and span to fit on: as they are, or for a stream a recording of that span."""
    listed = inputs if isinstance(inputs, list | tuple) else [inputs]
    if not any(map(is_stream, listed)):
        yield inputs, span
        return
    require(len(listed) == 1, "A stream cannot be fitted together with other inputs.")
    address = Address(str(listed[0]))
    require(span.end_s < math.inf, f"{address} never ends. Say how long to learn: --end 10:00.")
    length_s = span.end_s - span.start_s
    with tempfile.TemporaryDirectory(dir=cache_folder("recordings")) as folder:
        note(f"Recording {clock(length_s)} of {address}")
        parts: list[VideoFile] = []
        held_s = 0.0
        with (
            bar("Recording", length_s) as advance,
            closing(connections(address, threading.Event())) as attempts,
        ):
            for packets in attempts:
                path, skip_s = Path(folder) / f"{len(parts)}.mkv", 0 if parts else span.start_s
                if copied_s := _copy(packets, path, skip_s, length_s - held_s, advance):
                    parts.append(VideoFile(f"{address} part {len(parts) + 1}", path))
                if (held_s := held_s + copied_s) > length_s - 1:
                    break
        require(parts, f"{address} gave no video.")
        yield parts, Span()


def _copy(
    packets: LivePackets, path: Path, skip_s: float, most_s: float, advance: Advance
) -> float:
    """Copy the packets as they are, from a keyframe on. Returns the seconds copied."""
    first_s, start_s, copied_s = None, None, 0.0
    with av.open(str(path), "w") as file:
        stream = file.add_stream_from_template(packets.stream)
        stored = dropwhile(lambda one: not one.packet.is_keyframe, packets)
        for serial, (packet, time_s, *_) in enumerate(stored):
            assert time_s is not None
            first_s = time_s if first_s is None else first_s
            if start_s is None:
                if not packet.is_keyframe or time_s - first_s < skip_s:
                    continue
                start_s, skipped = time_s, serial
            if time_s - start_s >= most_s:
                return most_s
            # Matroska stores no decoding time, and only checks that it rises.
            packet.stream, packet.time_base, packet.duration = stream, _TICK_S, 0
            packet.dts = serial - skipped
            packet.pts = max(round((time_s - start_s) / _TICK_S), packet.dts)
            file.mux(packet)
            advance(max(time_s - start_s - copied_s, 0))
            copied_s = max(copied_s, time_s - start_s)
    return copied_s
