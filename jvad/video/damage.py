"""Which decoded pictures to distrust. Errors smear onward, and the smear would look like motion."""

import math
from typing import NamedTuple

import av

from jvad.video.source import Gap

_DISTRUST_S = 2.0  # with no keyframe by then, what is left of the smear stands still
_NEAR_PACKETS = 20  # how far from unreadable data its missing frames may show
_SILENT_FRAMES = 4  # fewer may be normal: some codecs store hidden frames, or one field a packet
_CAUSE = "damaged"


class Verdict(NamedTuple):
    gaps: tuple[Gap, ...]
    sound: bool
    cut: bool  # the picture snaps back to the truth here


_SOUND = Verdict((), True, False)


class Damage:
    """Is told what happens to packets, by serial number, and judges frames as they are shown."""

    def __init__(self, period_s: float) -> None:
        self._period_s = period_s
        self._suspect_until = -1
        self._expected: set[int] = set()
        self._silent = 0
        self._failed: list[int] = []  # packets that did not decode, not yet accounted for
        self._smeared_by: int | None = None
        self._distrust_until_s = -math.inf

    def suspect(self, serial: int) -> None:
        self._suspect_until = serial + _NEAR_PACKETS

    def expect(self, serial: int) -> None:
        self._expected.add(serial)

    def forget(self, serial: int) -> None:
        self._expected.discard(serial)
        self._take_failed(serial)

    def failed(self, serial: int) -> None:
        self._failed.append(serial)

    def is_loss(self, serial: int, step_s: float) -> bool:
        """Whether this step in time, up to this packet, is over frames that could not be read."""
        return serial <= self._suspect_until and 1.75 < step_s / self._period_s < 1e9

    def judge(
        self,
        serial: int,
        previous_s: float,
        time_s: float,
        frame: av.VideoFrame | None,
        spoilt: bool,
    ) -> Verdict:
        absent = frame is None and serial in self._expected
        self._expected.discard(serial)
        self._silent = self._silent + absent if frame is None else 0
        gaps: tuple[Gap, ...] = ()
        if self.is_loss(serial, time_s - previous_s):
            gaps = (Gap(previous_s + self._period_s, time_s, _CAUSE),)
            self._smear(serial - 1, time_s)
        if failed := self._take_failed(serial if frame is None else serial - 1):
            if frame is None or not frame.key_frame:
                self._smear(max(failed), time_s)
            else:
                gaps += (Gap(max(previous_s, 0), time_s, _CAUSE),)
        if spoilt or (absent and self._silent >= _SILENT_FRAMES):
            self._smear(serial, time_s)
        if self._smeared_by is None:
            return Verdict(gaps, True, False) if gaps else _SOUND
        if frame is not None and frame.key_frame and serial > self._smeared_by:
            self._smeared_by = None
            return Verdict(gaps, True, True)
        if time_s < self._distrust_until_s:
            return Verdict((*gaps, Gap(time_s, time_s + self._period_s, _CAUSE)), False, False)
        return Verdict(gaps, True, False)

    def _take_failed(self, last: int) -> list[int]:
        taken = [serial for serial in self._failed if serial <= last]
        self._failed = [serial for serial in self._failed if serial > last]
        return taken

    def _smear(self, serial: int, time_s: float) -> None:
        self._smeared_by, self._distrust_until_s = serial, time_s + _DISTRUST_S
