"""One video's events, from its evidence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jvad.camera.watch import REASONS, Condition
from jvad.events.regularity import regularity_spans
from jvad.events.rules import EventConfig, Levels, hysteresis


@dataclass(frozen=True)
class Event:
    """Frames count from 0 and both ends are included. Times are from the video's first frame."""

    video: str
    start_s: float
    end_s: float
    start_frame: int
    end_frame: int
    peak_score: float
    peak_s: float
    peak_frame: int
    box: tuple[int, int, int, int] | None  # x, y, width, height at the peak, upright source pixels
    reason: str


def find_events(
    video: str, rows: np.ndarray, levels: Levels, config: EventConfig, reasons: Sequence[str]
) -> list[Event]:
    """The events in a video's `EVIDENCE` rows, in time order."""
    scores = np.array(rows["score"])
    lost = np.isin(rows["camera"], (Condition.COVERED, Condition.MOVED))
    scores[lost] = np.inf  # a lost view is an event at any sensitivity
    if config.rule == "calibrated" or lost.any():
        spans = hysteresis(rows["time_s"], scores, levels.threshold, levels.release, config.gap_s)
    else:
        spans = np.array(regularity_spans(scores, config.rule, config.regularity, levels.threshold))
    events = []
    for first, last in spans:
        within = np.flatnonzero(scores[first : last + 1] == scores[first : last + 1].max())
        # The middle of a lost view shows it best; a held score's first frame is the analysed one.
        peak = first + within[len(within) // 2 if lost[first + within[0]] else 0]
        events.append(describe(video, rows[first], rows[peak], rows[last], reasons))
    return events


def describe(
    video: str, first: np.void, peak: np.void, last: np.void, reasons: Sequence[str]
) -> Event:
    """The event with these three `EVIDENCE` rows."""
    x, y, width, height = peak["box"].tolist()
    return Event(
        video,
        start_s=float(first["time_s"]),
        end_s=float(last["time_s"]),
        start_frame=int(first["frame"]),
        end_frame=int(last["frame"]),
        peak_score=float(peak["score"]),
        peak_s=float(peak["time_s"]),
        peak_frame=int(peak["frame"]),
        box=(x, y, width, height) if width and height else None,
        reason=REASONS.get(Condition(peak["camera"])) or reasons[peak["reason"]],
    )
