"""From scores of held-out footage to the threshold for any rate of false alarms."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jvad.events.rules import Levels

MIN_FOOTAGE_S = 30.0
_TAIL_PEAKS = 10
_CHANCE_OF_LOSS = 0.1  # that a normal peak is cut as an outlier, were the tail exponential
_COUNTABLE = 3  # a rate is counted, not extrapolated, if the footage should hold this many


class Curve(NamedTuple):
    """The scores of one unbroken stretch."""

    times: np.ndarray
    scores: np.ndarray


@dataclass(frozen=True)
class ScoreScale:
    """What a method knows of its own scores, before any calibration."""

    own_threshold: float | None = None  # used when there is too little footage to calibrate
    idle_below: float | None = None  # lower scores mean that nothing is happening
    floor: float | None = None  # no threshold is lower, at any sensitivity


@dataclass(frozen=True)
class Tail:
    """Peaks pass `level` at `per_hour`, and each `scale` higher makes them e times rarer."""

    level: float
    scale: float
    per_hour: float

    def at(self, per_hour: float) -> float:
        """The score that peaks pass this often."""
        return self.level + self.scale * math.log(self.per_hour / per_hour)


@dataclass(frozen=True)
class Calibration:
    footage_s: float = 0.0
    typical: float = 0.0  # the median peak
    tail: Tail | None = None  # None: uncalibrated
    floor: float | None = None  # no threshold is lower
    own_threshold: float | None = None

    def threshold(self, false_alarms_per_hour: float) -> float | None:
        """None where nothing is known, and events can only be ranked."""
        if self.tail is None:
            return self.own_threshold
        level = self.tail.at(false_alarms_per_hour)
        return level if self.floor is None else max(level, self.floor)

    def levels(self, false_alarms_per_hour: float, release: float) -> Levels | None:
        threshold = self.threshold(false_alarms_per_hour)
        return None if threshold is None else Levels.between(self.typical, threshold, release)

    @property
    def lost_score(self) -> float:
        """For frames in which the camera has lost its view: high, on the method's own scale."""
        if self.tail is not None:
            return self.tail.level + 20 * self.tail.scale
        return 2 * (self.own_threshold or self.floor or 0.5)

    def caveat(self, false_alarms_per_hour: float) -> str | None:
        """What a user should know about the threshold, in one line."""
        if self.tail is None:
            return (
                f"Uncalibrated: events are ranked, at no known false-alarm rate. That needs "
                f"{MIN_FOOTAGE_S:.0f} s of held-out footage, and there was {self.footage_s:.0f} s."
            )
        if self.footage_s * false_alarms_per_hour / 3600 < _COUNTABLE:
            return (
                f"The rate of {false_alarms_per_hour:g} false alarms an hour is extrapolated from "
                f"{self.footage_s / 60:.1f} minutes of held-out footage."
            )
        return None


def peaks(curve: Curve) -> np.ndarray:
    """The highest score of each second that beats the seconds beside it: one for each passing."""
    second = (curve.times - curve.times[0]).astype(int)
    highest = np.maximum.reduceat(curve.scores, np.flatnonzero(np.diff(second, prepend=-1)))
    beside = np.r_[-np.inf, highest, -np.inf]
    return highest[(highest > beside[:-2]) & (highest >= beside[2:])].astype(np.float64)


def ordinary(heights: np.ndarray) -> np.ndarray:
    """The peaks, less those far above what the bulk of them leads one to expect.

    The first cut rests on the lower half alone, so it holds with up to half of them anomalous.
    """
    low, middle = np.quantile(heights, [0.1, 0.4])
    kept = heights[heights <= middle + 4 * (middle - low)]
    for _ in range(10):
        middle, high = np.quantile(kept, [0.5, 0.8])
        scale = (high - middle) / math.log(0.5 / 0.2)
        kept = heights[heights <= middle + scale * math.log(len(kept) / 2 / _CHANCE_OF_LOSS)]
    return kept


def fit_tail(heights: np.ndarray, footage_s: float) -> Tail:
    """An exponential tail on the highest ordinary peaks: further out, the more there are."""
    descending = np.sort(ordinary(heights))[::-1]
    count = min(max(round(math.sqrt(len(descending))), _TAIL_PEAKS), len(descending) // 2)
    level = float(descending[count])
    scale = float(descending[: max(count, 1)].mean()) - level
    return Tail(level, max(scale, 1e-3 * abs(level), 1e-9), max(count, 1) * 3600 / footage_s)


def calibrate(curves: Sequence[Curve], scale: ScoreScale = ScoreScale()) -> Calibration:
    """No label is used. Real anomalies among the curves are recognised as outliers."""
    curves = [curve for curve in curves if len(curve.times) > 1]
    footage_s = float(sum(curve.times[-1] - curve.times[0] for curve in curves))
    if footage_s < MIN_FOOTAGE_S:
        return Calibration(
            footage_s, scale.idle_below or 0.0, None, scale.floor, scale.own_threshold
        )
    heights, floor = np.concatenate([peaks(curve) for curve in curves]), scale.floor
    if scale.idle_below is not None:
        # Hours of an empty scene must not make each passer-by an outlier.
        busy = heights[heights > scale.idle_below]
        heights, floor = (
            (busy, floor) if len(busy) >= _TAIL_PEAKS else (heights, scale.own_threshold)
        )
    typical = max(float(np.median(ordinary(heights))), scale.idle_below or -math.inf)
    return Calibration(footage_s, typical, fit_tail(heights, footage_s), floor, scale.own_threshold)
