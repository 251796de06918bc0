"""Every metric of one set of scores, as one typed result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pkgutil import resolve_name
from typing import Any

from msgspec import to_builtins

from jvad.evaluation import bootstrap, frames
from jvad.evaluation.bootstrap import Interval
from jvad.evaluation.events import EventCounts
from jvad.evaluation.frames import LabelledScores
from jvad.evaluation.localisation import Localisation
from jvad.evaluation.splits import CrossValidation
from jvad.store.run import Run


@dataclass(frozen=True)
class Counts:
    """What the metrics were counted on."""

    videos: int
    videos_with_both_classes: int
    anomalous_frames: int
    normal_frames: int
    unknown_frames: int


@dataclass(frozen=True)
class Evaluation:
    """Metrics are fractions, and None where the labels do not define them.

    Intervals are the central 95% of resamples of whole videos.
    """

    name: str
    micro_auc: float | None
    macro_auc: float | None
    anomalous_videos_auc: float | None
    video_auc: float | None
    ap: float | None
    eer: float | None
    rescaled_micro_auc: float | None
    false_alarm_rate: float | None
    intervals: dict[str, Interval | None] = field(repr=False)
    counts: Counts = field(repr=False)
    videos: Sequence[LabelledScores] = field(repr=False, compare=False)
    runs: Mapping[str, Run] = field(default_factory=dict, repr=False, compare=False)  # by video
    events: EventCounts | None = None
    localisation: Localisation | None = None
    cross_validation: CrossValidation | None = None

    @classmethod
    def of(cls, name: str, videos: Sequence[LabelledScores], seed: int = 0) -> "Evaluation":
        """The metrics that need only scores and labels."""
        pooled, anomalous = frames.pooled_curve(videos), frames.anomalous_videos(videos)
        normal_frames, anomalous_frames, unknown_frames = (
            sum(int((video.truth == label).sum()) for video in videos) for label in (0, 1, -1)
        )
        both = sum(video.auc is not None for video in videos)
        return cls(
            name,
            micro_auc=pooled.auc if pooled else None,
            macro_auc=frames.macro_auc(videos),
            anomalous_videos_auc=frames.micro_auc(anomalous),
            video_auc=frames.video_auc(videos),
            ap=pooled.average_precision if pooled else None,
            eer=pooled.equal_error_rate if pooled else None,
            rescaled_micro_auc=frames.micro_auc([video.rescaled() for video in videos]),
            false_alarm_rate=frames.false_alarm_rate(videos),
            intervals={
                "micro_auc": bootstrap.micro_auc_interval(videos, seed),
                "macro_auc": bootstrap.macro_auc_interval(videos, seed),
                "anomalous_videos_auc": bootstrap.micro_auc_interval(anomalous, seed),
            },
            counts=Counts(len(videos), both, anomalous_frames, normal_frames, unknown_frames),
            videos=videos,
        )

    def as_dict(self) -> dict[str, Any]:
        """What `jvad evaluate --json` prints."""
        values = {f.name: to_builtins(getattr(self, f.name)) for f in fields(self) if f.compare}
        return values | {"auc_by_video": {video.name: video.auc for video in self.videos}}

    def _repr_html_(self) -> str:
        # By name, since the report is a layer above this one.
        return resolve_name("jvad.report.notebook:evaluation_html")(self)
