"""Labels: each frame is anomalous, normal or unknown, with an optional mask."""

from jvad.data.labels.reading import read_labels
from jvad.data.labels.types import ANOMALOUS, NORMAL, UNKNOWN, Labels, Masks, Span, VideoLabels

__all__ = [
    "ANOMALOUS",
    "NORMAL",
    "UNKNOWN",
    "Labels",
    "Masks",
    "Span",
    "VideoLabels",
    "read_labels",
]
