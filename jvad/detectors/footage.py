"""The footage that a method is fitted on: sampling it, and holding some of it out."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from jvad.camera.watch import Camera, Condition
from jvad.data.labels import ANOMALOUS, NORMAL, UNKNOWN, VideoLabels
from jvad.events.spans import runs
from jvad.video.chunks import Chunk, Clip, Picture
from jvad.video.source import Span


@dataclass(frozen=True, eq=False)
class Footage:
    clips: Sequence[Clip]
    labels: Mapping[str, VideoLabels] = field(default_factory=dict)  # by video name
    camera: Camera | None = None

    @property
    def duration_s(self) -> float:
        return sum(clip.duration_s for clip in self.clips)

    def chunks(self, clip: Clip, picture: Picture) -> Iterator[Chunk]:
        """A clip's pictures as scoring will see them, less any where the camera lost its view."""
        if self.camera is None:
            return clip.chunks(picture)
        followed = self.camera.follow(clip.chunks(picture))
        return (chunk for chunk, state in followed if state in (Condition.USUAL, Condition.RELIT))

    def sample(self, most_s: float, block_s: float) -> "Footage":
        """At most about `most_s` of it, in blocks spread evenly over the whole."""
        if self.duration_s <= most_s:
            return self
        pieces = self._pieces(block_s)
        count = math.ceil(len(pieces) * most_s / self.duration_s)
        return self._made_of([pieces[i] for i in _spread(count, len(pieces))])

    def split(self, held_out: float = 0.2) -> tuple["Footage", "Footage"]:
        """The part to fit on, and the part held out: whole videos if there are enough of them.

        Otherwise blocks of time are held out. A few seconds of footage is not split at all.
        """
        if len(self.clips) * held_out >= 1:
            pieces = [(i, span) for i, clip in enumerate(self.clips) for span in clip.spans]
            chosen = set(_spread(round(len(self.clips) * held_out), len(self.clips)))
            held = [index in chosen for index, _ in pieces]
        else:
            pieces = self._pieces(float(np.clip(self.duration_s * held_out / 2, 2, 60)))
            chosen = set(_spread(round(len(pieces) * held_out), len(pieces)))
            held = [index in chosen for index in range(len(pieces))]
        fit, rest = ([p for p, h in zip(pieces, held, strict=True) if h == k] for k in (0, 1))
        return self._made_of(fit), self._made_of(rest)

    def normal(self) -> "Footage":
        """Without what is labelled anomalous."""
        return self.where(lambda labels: labels, lambda truth: truth != ANOMALOUS)

    def harmless(self) -> "Footage":
        """Only the spans that were themselves labelled normal, as a review does."""
        return self.where(lambda own: VideoLabels(own.spans), lambda truth: truth == NORMAL)

    def unreviewed(self) -> "Footage":
        """Without the spans that have a label of their own."""
        return self.where(lambda own: VideoLabels(own.spans), lambda truth: truth == UNKNOWN)

    def where(
        self,
        reading: Callable[[VideoLabels], VideoLabels],
        wanted: Callable[[np.ndarray], np.ndarray],
    ) -> "Footage":
        pieces = []
        for index, clip in enumerate(self.clips):
            labels = reading(self.labels.get(clip.name, VideoLabels()))
            # With no spans, one frame speaks for all, and the video need not be read.
            times = clip.source.timestamps() if labels.spans else np.zeros(1)
            bounds = np.r_[times, math.inf].tolist()
            for first, last in runs(wanted(labels.at(np.arange(len(times)), times))):
                both = (
                    Span(max(a, bounds[first]), min(b, bounds[last + 1])) for a, b in clip.spans
                )
                pieces += [(index, span) for span in both if span.start_s < span.end_s]
        return self._made_of(pieces)

    def _pieces(self, block_s: float) -> list[tuple[int, Span]]:
        pieces = []
        for index, clip in enumerate(self.clips):
            for start_s, end_s in clip.bounded_spans:
                count = max(round((end_s - start_s) / block_s), 1)
                edges = np.linspace(start_s, end_s, count + 1).tolist()
                pieces += [(index, Span(*edges[i : i + 2])) for i in range(count)]
        return pieces

    def _made_of(self, pieces: list[tuple[int, Span]]) -> "Footage":
        spans: dict[int, list[Span]] = {}
        for index, span in pieces:
            spans.setdefault(index, []).append(span)
        clips = [replace(self.clips[index], spans=tuple(own)) for index, own in spans.items()]
        return replace(self, clips=clips)


def _spread(count: int, total: int) -> list[int]:
    """`count` of `range(total)`, each in the middle of an equal share."""
    return [int((index + 0.5) * total / count) for index in range(count)]
