"""Labelled footage as examples for the methods that learn from one label a video."""

from dataclasses import replace
from typing import NamedTuple

from jvad.data.labels import ANOMALOUS, NORMAL, VideoLabels
from jvad.data.names import some_of
from jvad.detectors.footage import Footage
from jvad.errors import require


class Examples(NamedTuple):
    """Each clip is one example: a whole video, or one labelled span of it."""

    anomalous: Footage
    normal: Footage


def labelled_examples(footage: Footage, method: str, shortest_s: float = 0.0) -> Examples:
    """Both classes, or a refusal that names the videos. Unknown frames are in neither."""

    def reading(labels: VideoLabels) -> VideoLabels:
        located = any(span.label == ANOMALOUS for span in labels.spans)
        return (
            replace(labels, rest=ANOMALOUS) if labels.whole == ANOMALOUS and not located else labels
        )

    def of_class(label: int, word: str) -> Footage:
        part = footage.where(reading, lambda truth: truth == label)
        spans = [replace(clip, spans=(span,)) for clip in part.clips for span in clip.spans]
        clips = [clip for clip in spans if clip.duration_s >= shortest_s]
        cause = f"no span of {shortest_s:g} s or more" if spans else "nothing"
        require(
            clips,
            f"{method} needs anomalous and normal examples, but {cause} in "
            f"{some_of([clip.name for clip in footage.clips])} is labelled {word}.\n"
            f"Add {word} videos and their labels, or use a method that needs none: scene.",
        )
        return replace(part, clips=clips)

    return Examples(of_class(ANOMALOUS, "anomalous"), of_class(NORMAL, "normal"))
