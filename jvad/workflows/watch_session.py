"""Watching one unbroken connection: from its frames to alerts."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from jvad.detectors.scoring import Scoring
from jvad.events.finding import Event
from jvad.events.rules import Levels
from jvad.phrases import clock
from jvad.progress import warn
from jvad.video.chunks import Clip
from jvad.video.feed import Feed
from jvad.video.region import Region
from jvad.video.source import WHOLE, Frame, Gap, Info, Source, Span
from jvad.workflows.model import View
from jvad.workflows.watch_events import Change, LiveEvents

if TYPE_CHECKING:
    from jvad.workflows.watch_clips import LiveClips

_BATCH = 2  # results a block: fewer answer sooner, but each block repeats its window's overlap


@dataclass(frozen=True)
class Alert:
    """An event has started or ended. At its start, `event` holds what is known so far."""

    type: Change
    event: Event
    clock_time: datetime  # of the event's start
    dropped_frames: int  # since the watch began
    clip: Path | None = None  # at the end, if clips are kept


@dataclass
class Tally:
    """What outlasts a connection."""

    next_frame: int = 0
    time_s: float = 0.0  # of the newest frame
    seen_at_s: float | None = None  # when that came, by this machine's steady clock
    dropped_frames: int = 0


def live_scoring(view: View, clip: Clip) -> Scoring:
    """The scoring of a scan, in the smallest steps."""
    batch = min(_BATCH, view.detector.window.batch)
    return replace(view.scoring(clip), chunk_frames=1, batch=batch)


class Session(Source):
    """A source seen on the watch's own time axis, which runs on across reconnections."""

    def __init__(
        self,
        source: Source,
        tally: Tally,
        clips: "LiveClips | None",
        is_over: Callable[[float], bool],
    ) -> None:
        self.name = source.name
        self._source, self._tally, self._clips, self._is_over = source, tally, clips, is_over
        self._first_frame, self._dropped_before = tally.next_frame, tally.dropped_frames
        away_s = 0.0 if tally.seen_at_s is None else time.monotonic() - tally.seen_at_s
        self._offset_s = tally.time_s + away_s
        self._began_s = time.time()
        self._gap: Gap | None = None

    @property
    def location(self) -> str:
        return self._source.location

    @property
    def info(self) -> Info:
        return self._source.info

    @property
    def fingerprint(self) -> str:
        return self._source.fingerprint

    def frames(
        self, spans: Sequence[Span] = WHOLE, max_fps: float | None = None
    ) -> Iterator[Frame | Gap]:
        tally = self._tally
        for item in self._source.frames(WHOLE, max_fps):
            if isinstance(item, Gap):
                self._gap = replace(item, start_s=(self._gap or item).start_s)
                if isinstance(self._source, Feed):
                    tally.dropped_frames = self._dropped_before + self._source.backlog.dropped
                yield item
                continue
            frame = item._replace(
                number=item.number + self._first_frame, time_s=item.time_s + self._offset_s
            )
            tally.next_frame, tally.time_s = frame.number + 1, frame.time_s
            tally.seen_at_s = time.monotonic()
            if self._is_over(frame.time_s):
                break
            if frame.render:
                self._report_gap()
            if self._clips:
                self._clips.see(frame)
            yield frame
        self._report_gap()

    def alerts(
        self, view: View, region: Region, levels: Levels, scored: Callable[[np.ndarray], None]
    ) -> Iterator[Alert]:
        """`scored` is given the `EVIDENCE` rows as they come."""
        detector, clips = view.detector, self._clips
        events = LiveEvents(self.name, levels, detector.config.events, detector.reasons)
        scoring = live_scoring(view, Clip(self, WHOLE, region))
        try:
            for rows, _, _ in scoring:
                scored(rows)
                yield from (self._alert(*change) for change in events.add(rows))
                if clips:
                    clips.reach(float(rows["time_s"][-1]))
                del scoring.timeline.gaps[:-1]  # they have been reported
            yield from (self._alert(*change) for change in events.finish())
        finally:
            if clips:
                clips.finish()

    def _alert(self, change: Change, event: Event) -> Alert:
        if change == "start":
            epoch_s = self._source.epoch_s if isinstance(self._source, Feed) else self._began_s
            at_s = epoch_s + event.start_s - self._offset_s
            self._started_at = datetime.fromtimestamp(at_s).astimezone()
        clip = None
        if self._clips and change == "start":
            self._clips.start(event.start_s, self._started_at)
        elif self._clips:
            self._clips.reach(event.end_s)
            clip = self._clips.finish()
        return Alert(change, event, self._started_at, self._tally.dropped_frames, clip)

    def _report_gap(self) -> None:
        if gap := self._gap:
            start, end = (clock(time_s + self._offset_s) for time_s in (gap.start_s, gap.end_s))
            warn(f"{self.name}: not analysed from {start} to {end} ({gap.cause}).")
        self._gap = None
