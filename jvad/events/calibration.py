"""From scores of held-out footage to the threshold for any rate of false alarms."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from jvad.events.rules import Levels

MIN_FOOTAGE_S = 30.0
_TAIL_PEAKS = 10
_TRUSTED_S = 400.0  # beyond this much footage, the tail outweighs the method's own threshold
_QUARTILE = 0.6745  # standard deviations
_COUNTABLE = 3  # a rate is counted, not extrapolated, if the footage should hold this many
_FLOAT32 = np.finfo(np.float32)


class Curve(NamedTuple):
    """The scores of one unbroken stretch."""

    times: np.ndarray
    scores: np.ndarray


@dataclass(frozen=True)
class ScoreScale:
    """What a method knows of its own scores, before any calibration."""

    own_threshold: float | None = None  # stands in, or has a say, when footage is short
    idle_below: float | None = None  # lower scores mean that nothing is happening
    floor: float | None = None  # no threshold is lower, at any sensitivity
    ceiling: float | None = None  # nor higher: for scores that saturate
    # For probabilities. They bunch at zero, which would make every other normal peak an outlier.
    # Out of the repr, so that stored models keep their fingerprints and their runs resume.
    tail_in_log_odds: bool = field(default=False, repr=False)

    def to_tail(self, scores: np.ndarray | float) -> np.ndarray:
        if not self.tail_in_log_odds:
            return np.asarray(scores)
        inside = np.clip(np.float64(scores), _FLOAT32.tiny, 1 - _FLOAT32.epsneg)
        return np.log(inside / (1 - inside))

    def from_tail(self, level: float) -> float:
        return float(np.exp(-np.logaddexp(0, -level))) if self.tail_in_log_odds else level


@dataclass(frozen=True)
class Tail:
    """Peaks pass `typical` + x at `per_hour` * exp(-(x / spread)**2).

    That is the shape of a normal tail. An exponential one, taken from minutes out to an hour,
    sets thresholds that real events do not reach.
    """

    typical: float  # the median peak
    spread: float
    per_hour: float

    def at(self, per_hour: float) -> float:
        """The score that peaks pass this often."""
        return self.typical + self.spread * math.sqrt(max(math.log(self.per_hour / per_hour), 0))


@dataclass(frozen=True)
class Calibration:
    footage_s: float = 0.0
    tail: Tail | None = None  # None: uncalibrated
    scale: ScoreScale = ScoreScale()

    def threshold(self, false_alarms_per_hour: float) -> float | None:
        """None where nothing is known, and events can only be ranked."""
        if self.tail is None:
            return self.scale.own_threshold
        level = self.scale.from_tail(self.tail.at(false_alarms_per_hour))
        return float(np.clip(level, self.scale.floor, self.scale.ceiling))

    def levels(self, false_alarms_per_hour: float, release: float) -> Levels | None:
        threshold = self.threshold(false_alarms_per_hour)
        if threshold is None:
            return None
        typical = self.scale.from_tail(self.tail.typical) if self.tail else self.scale.floor or 0.0
        return Levels.between(typical, threshold, release)

    @property
    def lost_score(self) -> float:
        """For frames in which the camera has lost its view: high, on the method's own scale."""
        if self.tail is not None:
            never_reached = self.scale.from_tail(self.tail.at(1e-12))
            return max(never_reached, 2 * (self.scale.own_threshold or -math.inf))
        return 2 * (self.scale.own_threshold or self.scale.floor or 0.5)

    def caveat(self, false_alarms_per_hour: float) -> str | None:
        """What a user should know about the threshold, in one line."""
        if self.tail is None:
            return (
                f"Uncalibrated: events are ranked, at no known false-alarm rate. That needs "
                f"{MIN_FOOTAGE_S:.0f} s of held-out footage, and there was {self.footage_s:.0f} s."
            )
        if (
            self.scale.ceiling is not None
            and self.scale.from_tail(self.tail.at(false_alarms_per_hour)) > self.scale.ceiling
        ):
            return (
                f"Normal footage reaches this method's highest threshold, {self.scale.ceiling:g}: "
                f"expect more false alarms than {false_alarms_per_hour:g} an hour."
            )
        if self.footage_s * false_alarms_per_hour / 3600 < _COUNTABLE:
            return (
                f"The false-alarm rate, {false_alarms_per_hour:g} an hour, is extrapolated from "
                f"{self.footage_s / 60:.1f} minutes of held-out footage."
            )
        return None


def peaks(curve: Curve) -> np.ndarray:
    """The highest score of each second that beats the seconds beside it: one for each passing."""
    second = (curve.times - curve.times[0]).astype(int)
    highest = np.maximum.reduceat(curve.scores, np.flatnonzero(np.diff(second, prepend=-1)))
    beside = np.r_[-np.inf, highest, -np.inf]
    return highest[(highest > beside[:-2]) & (highest >= beside[2:])].astype(np.float64)


def outlier_level(heights: np.ndarray) -> float:
    """Above this a peak is too far from the bulk to be one of them.

    The first estimate rests on the lower half alone, so it holds with a third of them anomalous.
    """
    reach = 3 + math.log(len(heights)) / 2  # more footage holds higher normal peaks
    low, middle = np.quantile(heights, [0.1, 0.4])
    level = middle + 3 * (middle - low)
    for _ in range(3):
        low, middle, high = np.quantile(heights[heights <= level], [0.25, 0.5, 0.75])
        level = middle + reach * (high - low) / 2 / _QUARTILE
    return float(level)


def fit_tail(heights: np.ndarray, footage_s: float) -> Tail:
    """Fitted to the highest peaks that are no outliers: further out, the more there are."""
    limit = outlier_level(heights)
    descending = np.sort(heights[heights <= limit])[::-1]
    count = max(min(max(round(math.sqrt(len(descending))), _TAIL_PEAKS), len(descending) // 2), 1)
    typical = float(np.median(descending))
    squares = (descending[: count + 1] - typical) ** 2
    squares[0] = squares[:2].min()  # one odd moment must not set the threshold
    variance = max(float(squares[:count].mean() - squares[-1]), (1e-3 * typical) ** 2, 1e-18)
    per_hour = count * 3600 / footage_s * math.exp(min(squares[-1] / variance, 20))
    # What we have just called an outlier must be an event at the default rate.
    widest = (limit - typical) / math.sqrt(max(math.log(per_hour), 1))
    return Tail(typical, max(min(math.sqrt(variance), widest), 1e-9), per_hour)


def calibrate(curves: Sequence[Curve], scale: ScoreScale) -> Calibration:
    """No label is used. Real anomalies among the curves are recognised as outliers."""
    curves = [curve for curve in curves if len(curve.times) > 1]
    footage_s = float(sum(curve.times[-1] - curve.times[0] for curve in curves))
    if footage_s < MIN_FOOTAGE_S:
        return Calibration(footage_s, None, scale)
    heights = np.concatenate([peaks(curve) for curve in curves])
    if scale.idle_below is not None and (heights > scale.idle_below).sum() >= _TAIL_PEAKS:
        # Hours of an empty scene must not make each passer-by an outlier.
        heights = heights[heights > scale.idle_below]
    tail = fit_tail(scale.to_tail(heights), footage_s)
    own = -math.inf if scale.own_threshold is None else float(scale.to_tail(scale.own_threshold))
    if tail.at(1) < own:
        # Minutes of even footage hide what an hour holds; the method knows a real alarm's size.
        level = tail.at(1) + (own - tail.at(1)) * min(_TRUSTED_S / footage_s, 1)
        per_hour = max(tail.per_hour, math.e)
        spread = (level - tail.typical) / math.sqrt(math.log(per_hour))
        tail = Tail(tail.typical, spread, per_hour)
    return Calibration(footage_s, tail, scale)
