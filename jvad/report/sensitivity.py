"""The stops of the page's sensitivity control, and the events on show at each."""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from jvad.events.finding import Event, find_events
from jvad.events.rules import Levels
from jvad.report.spans import threshold
from jvad.store.run import Run

_STRICTER = (0.001, 0.01, 0.1, 0.3)
_LOOSER = (3, 10, 30, 100)
_RANKED_SHARES = (0.1, 0.25, 0.5)
_HIGH_SHARE = 0.05
_MOST_EXTRA_EVENTS = 2000


@dataclass(frozen=True)
class Stop:
    label: str
    thresholds: dict[str, float | None]  # by video


@dataclass(frozen=True)
class Sensitivity:
    """`events` are the run's own, in their order, then the weaker ones that looser stops add.

    An event keeps its extent from stop to stop, so that a verdict on it stays valid.
    """

    stops: list[Stop]  # strictest first
    own_stop: int
    events: list[Event]
    first_stop: dict[Event, int]


def sensitivity(run: Run) -> Sensitivity:
    control = _by_rate(run) if run.record.calibrated else _by_rank(run)
    has_weaker = len(control.events) > len(run.events)
    return control if run.record.calibrated and has_weaker else _with_high_points(run, control)


def _by_rate(run: Run) -> Sensitivity:
    rate = run.record.false_alarms_per_hour
    stricter = [run.at_rate(rate * factor) for factor in _STRICTER]
    first_stop = dict.fromkeys(run.events, len(stricter))
    for index, strict in reversed(list(enumerate(stricter))):
        kept = _Moments(strict.events)
        first_stop |= {event: index for event in run.events if kept.touches(event)}
    stops, events = [_rate_stop(each) for each in (*stricter, run)], list(run.events)
    for loose in (run.at_rate(rate * factor) for factor in _LOOSER):
        known = _Moments(events)
        added = [event for event in loose.events if not known.touches(event)]
        if len(events) + len(added) > len(run.events) + _MOST_EXTRA_EVENTS:
            break
        first_stop |= dict.fromkeys(added, len(stops))
        events += added
        stops.append(_rate_stop(loose))
    return Sensitivity(stops, len(stricter), events, first_stop)


def _by_rank(run: Run) -> Sensitivity:
    """With no calibration there is no rate to offer, only a shorter list."""
    events, names = run.events, [video.name for video in run.videos]
    counts = sorted({math.ceil(share * len(events)) for share in _RANKED_SHARES} - {len(events)})
    stops = [Stop(f"the top {n}", dict.fromkeys(names, events[n - 1].peak_score)) for n in counts]
    stops.append(Stop("uncalibrated", {name: threshold(run, name) for name in names}))
    first_stop = {event: bisect_left(counts, rank) for rank, event in enumerate(events, 1)}
    return Sensitivity(stops, len(counts), events, first_stop)


def _with_high_points(run: Run, control: Sensitivity) -> Sensitivity:
    """One more stop where no rate gives any, so that a quiet run still has something to check."""
    known, record = _Moments(control.events), run.record
    added, thresholds = [], dict(control.stops[-1].thresholds)
    for name, own in thresholds.items():
        typical, high = np.quantile(run.scores(name), [0.5, 1 - _HIGH_SHARE]).tolist()
        if own is not None and high < own:
            levels = Levels.between(typical, high, record.events.release)
            found = find_events(name, run.evidence(name), levels, record.events, record.reasons)
            added += [event for event in found if not known.touches(event)]
            thresholds[name] = high
    if not 0 < len(added) <= _MOST_EXTRA_EVENTS:
        return control
    return Sensitivity(
        [*control.stops, Stop("every video's highest moments", thresholds)],
        control.own_stop,
        control.events + sorted(added, key=lambda event: -event.peak_score),
        control.first_stop | dict.fromkeys(added, len(control.stops)),
    )


def _rate_stop(run: Run) -> Stop:
    thresholds = {video.name: threshold(run, video.name) for video in run.videos}
    return Stop(_rate_in_words(run.record.false_alarms_per_hour), thresholds)


def _rate_in_words(per_hour: float) -> str:
    if per_hour >= 1:
        return f"about {per_hour:,.4g} false alarm{'' if per_hour == 1 else 's'} an hour"
    hours = 1 / per_hour
    wait = f"{hours:.2g} hours" if hours < 48 else f"{hours / 24:,.0f} days"
    return f"about 1 false alarm in {wait}"


class _Moments:
    """Events that do not overlap each other, indexed by video and time."""

    def __init__(self, events: list[Event]) -> None:
        self._spans = sorted((event.video, event.end_frame, event.start_frame) for event in events)

    def touches(self, event: Event) -> bool:
        index = bisect_left(self._spans, (event.video, event.start_frame))
        following = self._spans[index : index + 1]
        return any(name == event.video and start <= event.end_frame for name, _, start in following)
