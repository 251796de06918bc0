"""Grouping a video's scores into events."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from jvad.errors import require
from jvad.events.regularity import RegularityConfig
from jvad.events.spans import merged, runs


@dataclass(frozen=True)
class EventConfig:
    """`adaptive` and `fixed` are the ConvLSTM paper's rules, on each video's regularity curve."""

    rule: Literal["calibrated", "adaptive", "fixed"] = "calibrated"
    gap_s: float = 2.0  # events closer than this are one
    release: float = 0.5  # where an event ends: 0 at a typical normal peak, 1 at the threshold
    regularity: RegularityConfig = RegularityConfig()

    def __post_init__(self) -> None:
        require(self.gap_s >= 0, "events.gap_s cannot be negative.")
        require(0 <= self.release <= 1, "events.release must be between 0 and 1.")


@dataclass(frozen=True)
class Levels:
    """An event must pass `threshold`, and lasts while it is above `release`."""

    threshold: float
    release: float

    @classmethod
    def between(cls, typical: float, threshold: float, release: float) -> "Levels":
        return cls(threshold, min(typical + release * (threshold - typical), threshold))


def hysteresis(
    times: np.ndarray, scores: np.ndarray, threshold: float, release: float, gap_s: float
) -> np.ndarray:
    """Index spans [events, 2] that stay above `release`, pass `threshold`, and are then merged."""
    spans = runs(scores > min(release, threshold))
    if len(spans):
        spans = spans[np.maximum.reduceat(scores, spans[:, 0]) > threshold]
    return merged(spans, times, gap_s)
