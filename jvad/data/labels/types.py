"""The one type that every label file loads into."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Literal, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jvad.data.names import match_names, some_of
from jvad.errors import InputError, require
from jvad.progress import warn

ANOMALOUS, NORMAL, UNKNOWN = 1, 0, -1
# Times are written to the millisecond, so a span must hold the frames that it was rounded from.
_ROUNDING_S = 0.00051
# People round the end of a video up to the next second.
_END_SLACK_S = 1.0


class Masks(Protocol):
    """Which pixels of one video are anomalous. Nothing is read until asked for."""

    @property
    def frame_count(self) -> int: ...

    @property
    def fingerprint(self) -> str:
        """Changes whenever the masks may have."""
        ...

    def at(self, frames: ArrayLike) -> NDArray[np.bool_]:
        """`[frame, height, width]` masks of the numbered frames, over the whole picture."""
        ...


@dataclass(frozen=True)
class Span:
    """A labelled stretch, both ends included: in frames from 0, or in seconds from the start."""

    start: float
    end: float
    label: int = ANOMALOUS
    unit: Literal["frame", "s"] = "frame"
    where: str = field(default="", compare=False)
    box: tuple[int, int, int, int] | None = None
    """x, y, width and height in source pixels, where a reviewed event had them."""


@dataclass(frozen=True)
class VideoLabels:
    """What is known about one video. The default knows nothing."""

    spans: tuple[Span, ...] = ()
    rest: int = UNKNOWN
    """What a frame in no span is."""
    whole: int = UNKNOWN
    """A label given to the video as a whole. An anomalous one does not say which frames."""
    masks: Masks | None = None
    frame_count: int | None = None
    """The video's length according to a file that labels frame by frame."""
    may_overrun: bool = False
    """Whether the dataset's own evaluator cuts spans short at the end of the video."""

    @classmethod
    def of_whole(cls, label: int) -> "VideoLabels":
        return cls(whole=label, rest=NORMAL if label == NORMAL else UNKNOWN)

    @classmethod
    def of_frames(cls, labels: ArrayLike, where: str = "") -> "VideoLabels":
        """From one 1, 0 or -1 (unknown) for each frame."""
        values = np.asarray(labels, np.int8)
        rest = UNKNOWN if (values == UNKNOWN).any() else NORMAL
        edges = np.flatnonzero(np.diff(values, prepend=2, append=2)).tolist()
        runs = pairwise(edges)
        spans = [Span(start, stop - 1, int(values[start]), where=where) for start, stop in runs]
        return cls(tuple(s for s in spans if s.label != rest), rest, frame_count=len(values))

    @property
    def label(self) -> int:
        """Whether the video holds an anomaly anywhere: 1, 0, or -1 where that is not known."""
        if self.whole == ANOMALOUS or any(span.label == ANOMALOUS for span in self.spans):
            return ANOMALOUS
        return self.rest

    def at(self, frames: ArrayLike, times_s: ArrayLike) -> NDArray[np.int8]:
        """1, 0 or -1 (unknown) for each frame. Where spans overlap, an anomalous one wins."""
        positions = {"frame": np.asarray(frames), "s": np.asarray(times_s)}
        labels = np.full(positions["frame"].shape, self.rest, np.int8)
        for span in sorted(self.spans, key=lambda span: span.label):
            position = positions[span.unit]
            inside = (position >= span.start - _ROUNDING_S) & (position <= span.end + _ROUNDING_S)
            labels[inside] = span.label
        return labels

    def check(self, video: str, frame_count: int | None, duration_s: float | None) -> None:
        """Refuse labels made for a video of another length. Pass None for a length not known."""
        counts = {"labels": self.frame_count, "masks": self.masks and self.masks.frame_count}
        for kind, count in counts.items():
            require(
                not count or frame_count in (None, count),
                f"{video} has {frame_count} frames, but there are {kind} for {count}. "
                "Use the copy of the video that was labelled.",
            )
        for span in () if self.may_overrun else self.spans:
            where = span.where or "Labels"
            if span.unit == "frame" and frame_count is not None and span.end >= frame_count:
                raise InputError(
                    f"{where}: the span ends at frame {span.end:.0f}, but {video} has "
                    f"{frame_count} frames.\nFrames count from 0, so its last is {frame_count - 1}."
                )
            if span.unit == "s" and duration_s is not None and span.end > duration_s + _END_SLACK_S:
                raise InputError(
                    f"{where}: the span ends at {span.end:.1f} s, but {video} lasts "
                    f"{duration_s:.1f} s.\nGive the time into the video, not the time of day."
                )


@dataclass(frozen=True)
class Labels:
    """A label file's contents, by the names that it uses."""

    origin: str
    videos: Mapping[str, VideoLabels]
    others: VideoLabels | None
    """What a video with no row is. None makes it an error."""
    masks: Mapping[str, Masks] = field(default_factory=dict)
    """Masks kept apart from the rows, under names of their own."""

    def unmatched(self, names: Iterable[str]) -> list[str]:
        """The names in the file that mean none of these videos."""
        meant = match_names(self.videos, names, self.origin)
        return [row for row in self.videos if row not in meant]

    def match(self, names: Iterable[str], strict: bool) -> dict[str, VideoLabels]:
        """The labels of each named video.

        A row that matches no video is refused if `strict`, and otherwise listed in a warning.
        A file none of whose rows match is always refused.
        """
        names = list(names)
        meant = match_names(self.videos, names, self.origin)
        if stray := [row for row in self.videos if row not in meant]:
            problem = f"{self.origin}: no video matches {some_of(stray, 3 if strict else 10)}."
            require(
                meant and not strict,
                f"{problem}\nThe videos are {some_of(names)}. Correct or delete those rows.",
            )
            warn(f"{problem} Those rows are left out.")
        rows: dict[str, list[VideoLabels]] = defaultdict(list)
        for row, video in meant.items():
            rows[video].append(self.videos[row])
        if self.others is None and (missing := [name for name in names if name not in rows]):
            raise InputError(f"{self.origin} has no row for {some_of(missing)}. Label every video.")
        labels = dict.fromkeys(names, self.others or VideoLabels())
        labels |= {name: merged(rows[name], f"{self.origin}: {name!r}") for name in rows}
        for key, video in match_names(self.masks, names, self.origin).items():
            labels[video] = replace(labels[video], masks=self.masks[key])
        return labels


def merged(parts: Sequence[VideoLabels], where: str) -> VideoLabels:
    """One video's labels from the several rows that speak of it."""
    if len(parts) == 1:
        return parts[0]
    spans = tuple(span for part in parts for span in part.spans)
    wholes = {part.whole for part in parts}
    require(
        NORMAL not in wholes or all(part.label != ANOMALOUS for part in parts),
        f"{where} is labelled both anomalous and wholly normal. Keep one of the two.",
    )
    return replace(parts[0], spans=spans, rest=max(part.rest for part in parts), whole=max(wholes))
