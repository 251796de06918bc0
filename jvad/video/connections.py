"""Staying connected to a live stream."""

import threading
import time
from collections.abc import Generator, Iterator

import av

from jvad.errors import InputError
from jvad.progress import note, warn
from jvad.video.address import SILENCE_S, Address
from jvad.video.files import video_stream
from jvad.video.packets import Packets, container_s, declared_fps, is_untimed

_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.5, 10.0
_PATIENCE_S = 10.0  # an address that has never answered by then is more likely wrong than down
_REFUSALS = (av.HTTPUnauthorizedError, av.HTTPForbiddenError)


class LivePackets(Packets):
    """The packets of one connection. They end when it fails, or when told to."""

    attempts = 1

    def __init__(self, stream: av.VideoStream, stop: threading.Event) -> None:
        super().__init__(stream, declared_fps(stream))
        self.is_recording = bool(container_s(stream))  # a file on a web server, say
        self.hung_up = False
        self._stop = stop
        self._times_arrival = is_untimed(stream)

    def read_streams(self) -> list[av.stream.Stream]:
        """All, or a camera that still sends sound would keep us waiting for pictures for ever."""
        return list(self.stream.container.streams)

    def demuxed(self) -> Iterator[av.Packet | None]:
        index, heard_s = self.stream.index, time.monotonic()
        for packet in super().demuxed():
            if self._stop.is_set():
                self.hung_up = True
            is_video = packet is None or packet.stream_index == index
            if self.hung_up or (not is_video and time.monotonic() - heard_s > SILENCE_S):
                return
            yield packet
            heard_s = time.monotonic() if is_video else heard_s

    def written_s(self, packet: av.Packet) -> float | None:
        return time.monotonic() if self._times_arrival else super().written_s(packet)

    def missing_s(self) -> float:
        return super().missing_s() if self.is_recording and not self.hung_up else 0.0


def connections(address: Address, stop: threading.Event) -> Generator[LivePackets]:
    """Each connection in turn, for ever, with longer and longer waits between failures."""
    wait_s, began_s = _FIRST_WAIT_S, time.monotonic()
    answered, cause = False, None
    while not stop.is_set():
        try:
            packets = _connect(address, stop)
        except (av.FFmpegError, _NoVideo) as error:
            hopeless = isinstance(error, _REFUSALS) or time.monotonic() - began_s > _PATIENCE_S
            before, cause = cause, _worded(address, error)
            if hopeless and not answered:
                raise InputError(f"{cause} Check the address, the user and the password.") from None
            if cause != before:
                warn(f"{cause} Trying again.")
        else:
            answered, cause, began_s = True, None, time.monotonic()
            note(f"Connected to {address}")
            with packets.stream.container:
                yield packets
            if packets.is_recording or stop.is_set():
                return
            warn(f"{address}: the stream has stopped. Reconnecting.")
            if time.monotonic() - began_s > _LONGEST_WAIT_S:
                wait_s = _FIRST_WAIT_S
        stop.wait(wait_s)
        wait_s = min(2 * wait_s, _LONGEST_WAIT_S)


class _NoVideo(InputError):
    """A camera that is starting up may answer before it has a picture."""


def _connect(address: Address, stop: threading.Event) -> LivePackets:
    container = address.open()
    try:
        return LivePackets(video_stream(container, address), stop)
    except InputError as error:
        container.close()
        raise _NoVideo(error) from None


def _worded(address: Address, error: Exception) -> str:
    """Never FFmpeg's own message, which quotes the password."""
    if isinstance(error, av.FFmpegError):
        return f"{address}: {'No answer' if isinstance(error, av.ExitError) else error.strerror}."
    return str(error)
