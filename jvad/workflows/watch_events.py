"""Events as they happen, found by the very rule that finds them in a saved run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from jvad.events.evidence import EVIDENCE
from jvad.events.finding import Event, find_events
from jvad.events.rules import EventConfig, Levels

Change = Literal["start", "end"]
_MOST_ROWS = 4096


class LiveEvents:
    """Keeps the rows that can still be part of an event, and asks `find_events` about them."""

    def __init__(
        self, name: str, levels: Levels, config: EventConfig, reasons: Sequence[str]
    ) -> None:
        self._name, self._levels, self._reasons = name, levels, reasons
        self._config = replace(config, rule="calibrated")
        self._rows = np.zeros(0, EVIDENCE)
        self._open: Event | None = None

    def add(self, rows: np.ndarray) -> Iterator[tuple[Change, Event]]:
        """An event starts as it passes the threshold, and ends once nothing can be joined to it."""
        rows = self._rows = np.concatenate([self._rows, rows])
        rising = self._rising()
        horizon_s = rising.start_s if rising else rows["time_s"][-1]
        for event in self._find(self._levels, self._config):
            if self._open is None:
                yield "start", event
            self._open = event
            is_last_row = event.end_frame == rows["frame"][-1]
            if not is_last_row and horizon_s - event.end_s >= self._config.gap_s:
                yield from self.finish()
        unsettled = [span for span in (self._open, rising) if span]
        frames = rows["frame"]
        kept = frames >= (unsettled[0].start_frame if unsettled else frames[-1] + 1)
        if len(rows) > _MOST_ROWS:  # a covered camera can be one event for days
            for span in unsettled:
                outside = (frames <= span.start_frame) | (frames >= span.end_frame)
                kept &= outside | np.isin(frames, [other.peak_frame for other in unsettled])
        self._rows = rows[kept]

    def finish(self) -> Iterator[tuple[Change, Event]]:
        """End the open event, if there is one."""
        event, self._open = self._open, None
        if event:
            yield "end", event

    def _rising(self) -> Event | None:
        """The stretch above the release level that reaches the newest row."""
        release = self._levels.release
        spans = self._find(Levels(release, release), replace(self._config, gap_s=0))
        return spans[-1] if spans and spans[-1].end_frame == self._rows["frame"][-1] else None

    def _find(self, levels: Levels, config: EventConfig) -> list[Event]:
        return find_events(self._name, self._rows, levels, config, self._reasons)
