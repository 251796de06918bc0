"""From scores of held-out footage to the threshold for any rate of false alarms."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jvad.events.rules import Levels

MIN_FOOTAGE_S = 30.0
MIN_PEAKS = 6
_PEAK_SPACING_S = 2.0
_COUNTABLE = 3  # a rate is counted, not extrapolated, if the footage should hold this many


class Curve(NamedTuple):
    """The scores of one unbroken stretch."""

    times: np.ndarray
    scores: np.ndarray


@dataclass(frozen=True)
class Tail:
    """Peaks pass `level` at `per_hour`, and each `scale` higher makes them e times rarer."""

    level: float
    scale: float
    per_hour: float


@dataclass(frozen=True)
class Calibration:
    footage_s: float = 0.0
    typical: float = 0.0  # the median peak
    tail: Tail | None = None  # None: uncalibrated
    floor: float | None = None  # no threshold is lower
    even_odds: float | None = None

    def threshold(self, false_alarms_per_hour: float) -> float | None:
        """None where nothing is known, and events can only be ranked."""
        if self.tail is None:
            return self.even_odds
        level = self.tail.level + self.tail.scale * math.log(
            self.tail.per_hour / false_alarms_per_hour
        )
        return level if self.floor is None else max(level, self.floor)

    def levels(self, false_alarms_per_hour: float, release: float) -> Levels | None:
        threshold = self.threshold(false_alarms_per_hour)
        return None if threshold is None else Levels.between(self.typical, threshold, release)

    @property
    def lost_score(self) -> float:
        """For frames in which the camera has lost its view: high, on the method's own scale."""
        if self.tail is not None:
            return self.tail.level + 20 * self.tail.scale
        return 2 * (self.even_odds or self.floor or 0.5)

    def caveat(self, false_alarms_per_hour: float) -> str | None:
        """What a user should know about the threshold, in one line."""
        if self.tail is None:
            return (
                f"Uncalibrated: events are only ranked. Setting a false-alarm rate needs "
                f"{MIN_FOOTAGE_S:.0f} s of held-out normal footage; there was {self.footage_s:.0f} s."
            )
        if self.footage_s * false_alarms_per_hour / 3600 < _COUNTABLE:
            return (
                f"The rate of {false_alarms_per_hour:g} false alarms an hour is extrapolated from "
                f"{self.footage_s / 60:.1f} minutes of held-out footage."
            )
        return None


def peaks(curve: Curve) -> np.ndarray:
    """The highest score of each few seconds, if no neighbouring stretch beats it nearby."""
    stretch = ((curve.times - curve.times[0]) / _PEAK_SPACING_S).astype(int)
    return np.maximum.reduceat(curve.scores, np.flatnonzero(np.diff(stretch, prepend=-1)))


def calibrate(
    curves: Sequence[Curve], idle_below: float | None = None, even_odds: float | None = None
) -> Calibration:
    curves = [curve for curve in curves if len(curve.times) > 1]
    footage_s = float(sum(curve.times[-1] - curve.times[0] for curve in curves))
    if footage_s < MIN_FOOTAGE_S:
        return Calibration(footage_s, 0.0, None, idle_below, even_odds)
    heights = np.concatenate([peaks(curve) for curve in curves])
    level, high = np.quantile(heights, [0.5, 0.85])
    scale = max((high - level) / math.log(0.5 / 0.15), 1e-6)
    tail = Tail(float(level), float(scale), len(heights) / 2 * 3600 / footage_s)
    return Calibration(footage_s, float(level), tail, idle_below, even_odds)
