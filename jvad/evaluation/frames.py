"""Frame-level and video-level metrics. Frames whose label is unknown take no part."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from jvad.evaluation.curves import Curve, auc, curve, has_both_classes


@dataclass(frozen=True, eq=False)
class LabelledScores:
    """One video's scores beside its truth: 1 anomalous, 0 normal, -1 unknown, for each frame.

    `video_label` is a label given to the video as a whole, if there is one.
    """

    name: str
    scores: np.ndarray
    truth: np.ndarray
    video_label: bool | None = None
    times_s: np.ndarray | None = None  # for plots only

    @cached_property
    def known_scores(self) -> np.ndarray:
        return self.scores[self.truth >= 0]

    @cached_property
    def known_anomalous(self) -> np.ndarray:
        return self.truth[self.truth >= 0] == 1

    @cached_property
    def auc(self) -> float | None:
        return auc(self.known_scores, self.known_anomalous)

    @property
    def anomalous(self) -> bool | None:
        """Whether the video holds an anomaly. It is normal only if all of it is known to be."""
        if self.video_label is not None:
            return self.video_label
        if self.known_anomalous.any():
            return True
        return False if (self.truth == 0).all() else None

    def rescaled(self) -> "LabelledScores":
        """With the scores stretched to span 0 to 1, as many papers do before taking the AUC."""
        stretched = (self.scores - self.scores.min()) / (np.ptp(self.scores) or 1)
        return replace(self, scores=stretched)


def pooled_curve(videos: Sequence[LabelledScores]) -> Curve | None:
    """One curve over the known frames of all the videos, or None where one class is missing."""
    if not videos:
        return None
    anomalous = np.concatenate([video.known_anomalous for video in videos])
    if not has_both_classes(anomalous):
        return None
    return curve(np.concatenate([video.known_scores for video in videos]), anomalous)


def micro_auc(videos: Sequence[LabelledScores]) -> float | None:
    pooled = pooled_curve(videos)
    return pooled.auc if pooled else None


def macro_auc(videos: Sequence[LabelledScores]) -> float | None:
    """The mean of the videos' own AUCs. A video with one class has none, and is skipped."""
    values = [video.auc for video in videos if video.auc is not None]
    return float(np.mean(values)) if values else None


def anomalous_videos(videos: Sequence[LabelledScores]) -> list[LabelledScores]:
    """The videos within which an anomaly has to be located, not merely noticed."""
    return [video for video in videos if video.known_anomalous.any()]


def video_auc(videos: Sequence[LabelledScores]) -> float | None:
    """How well each video's highest score tells anomalous videos from normal ones."""
    known = [video for video in videos if video.anomalous is not None]
    peaks = np.array([video.scores.max() for video in known])
    return auc(peaks, np.array([video.anomalous for video in known], bool))


def false_alarm_rate(videos: Sequence[LabelledScores]) -> float | None:
    """The share of normal videos' frames that score 0.5 or more (Sultani et al. 2018).

    None unless every score lies between 0 and 1: the figure means nothing on another scale.
    """
    normal = [video.scores for video in videos if video.anomalous is False]
    if not normal or any(video.scores.min() < 0 or video.scores.max() > 1 for video in videos):
        return None
    return float(np.mean(np.concatenate(normal) >= 0.5))
