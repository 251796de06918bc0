"""The regularity score and its two event rules (Cai and Yang, after Chong and Tay 2017).

Both rules rescale each video by its own scores. So they need the whole video, and they find an
event even in one where nothing happens, unless they are given a `floor`.
"""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from jvad.errors import require
from jvad.events.spans import merged, runs

Form = Literal["range", "peak"]
Rule = Literal["adaptive", "fixed"]


@dataclass(frozen=True)
class RegularityConfig:
    form: Form = "range"  # divide by max - min, as the authors' code does, or by max, as printed
    factor: float = 0.8  # adaptive rule: the threshold as a share of the video's mean regularity
    deviations: float = 0.0  # adaptive rule: lower it by this many standard deviations
    fixed_threshold: float = 0.5  # fixed rule
    group_frames: int = 50  # dips closer than this are one event
    use_floor: bool = True  # an event must also peak above what normal footage scores

    def __post_init__(self) -> None:
        require(self.form in get_args(Form), "regularity.form must be range or peak.")
        require(0 < self.factor <= 1, "regularity.factor must be above 0 and at most 1.")
        require(self.deviations >= 0, "regularity.deviations must not be negative.")
        require(0 < self.fixed_threshold < 1, "regularity.fixed_threshold must be between 0 and 1.")
        require(self.group_frames >= 1, "regularity.group_frames must be at least 1.")


def regularity(scores: np.ndarray, form: Form = "range") -> np.ndarray:
    """Each frame's regularity in [0, 1], from one video's scores. A flat curve is all 1."""
    scores = np.asarray(scores, np.float64)
    if scores.size == 0 or np.ptp(scores) == 0:
        return np.ones_like(scores)
    # The larger of the two keeps the result in range for methods whose scores can be negative.
    scale = np.ptp(scores) if form == "range" else max(scores.max(), np.ptp(scores))
    return 1 - (scores - scores.min()) / scale


def regularity_threshold(curve: np.ndarray, rule: Rule, config: RegularityConfig) -> float:
    """The regularity below which a frame is irregular."""
    if rule == "fixed":
        return config.fixed_threshold
    return float(config.factor * curve.mean() - config.deviations * curve.std())


def regularity_spans(
    scores: np.ndarray, rule: Rule, config: RegularityConfig, floor: float | None = None
) -> list[tuple[int, int]]:
    """One video's events in time order, as first and last indices into its scores."""
    if len(scores) == 0:
        return []
    curve = regularity(scores, config.form)
    dips = runs(curve < regularity_threshold(curve, rule, config))
    events = merged(dips, np.arange(len(curve)), config.group_frames)
    spans = [(first, last) for first, last in events.tolist()]
    if floor is None or not config.use_floor:
        return spans
    return [(first, last) for first, last in spans if np.max(scores[first : last + 1]) > floor]
