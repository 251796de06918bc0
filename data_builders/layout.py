"""Builders that read a folder on disk: finding its parts, and saying where to get missing ones."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from data_builders.base import Splits, VideoBuilder
from data_builders.packing import Video
from jvad.data.labels import NORMAL, Labels, VideoLabels, read_labels
from jvad.data.labels.benchmarks import visible
from jvad.errors import InputError, require
from jvad.paths import PathLike
from jvad.progress import note, warn
from jvad.video.chunks import Clip
from jvad.video.source import DEFAULT_FPS, Source
from jvad.video.stills import FrameFolder

_SEARCH_DEPTH = 4


class SourceBuilder(VideoBuilder):
    """`source` is the unpacked dataset, or a folder a few levels above it.

    `labels` replaces the dataset's own test labels, and `fps` times its folders of frames.
    """

    download: ClassVar[str] = ""
    official_counts: ClassVar[tuple[int, int] | None] = None  # of training and test videos
    default_fps: ClassVar[float] = DEFAULT_FPS

    def __init__(
        self,
        *,
        source: PathLike,
        labels: PathLike | None = None,
        fps: float | None = None,
        **options: Any,
    ) -> None:
        self.source = Path(source)
        require(self.source.exists(), f"{source}: no such file or folder.\n{self.download}".strip())
        require(fps is None or 0 < fps < 1e4, "--fps must be above 0, and below 10000.")
        self.given_labels = None if labels is None else read_labels(Path(labels))
        self.fps, self._fps_is_assumed = fps or self.default_fps, fps is None
        super().__init__(**options)

    @abstractmethod
    def list_videos(self) -> Splits:
        """The videos of each split, with their labels."""

    def splits(self) -> Splits:
        splits = self.list_videos()
        if not any(splits.values()):
            raise self.missing("videos")
        sources = (video.clip.source for videos in splits.values() for video in videos)
        if self._fps_is_assumed and any(isinstance(source, FrameFolder) for source in sources):
            note(f"Folders of frames are taken as {self.fps:g} frames/s; --fps changes that.")
        counts = len(splits.get("train", ())), len(splits.get("test", ()))
        if (official := self.official_counts) and official != counts:
            warn(
                f"{self.source} has {counts[0]} training and {counts[1]} test videos, not the "
                f"official {official[0]} and {official[1]}: results will not match published ones."
            )
        return splits

    def search(self, pattern: str) -> list[Path]:
        """The matches nearest to the source, which may itself be the pattern's first part."""
        first, _, rest = pattern.partition("/")
        if self.source.resolve().match(first):
            return visible(self.source.glob(rest)) if rest else [self.source]
        for depth in range(_SEARCH_DEPTH):
            if found := visible(self.source.glob("*/" * depth + pattern)):
                return found
        return []

    def find(self, pattern: str) -> Path:
        if not (found := self.search(pattern)):
            raise self.missing(pattern)
        require(len(found) == 1, f"{self.source} holds several {pattern}. Give just one's folder.")
        return found[0]

    def missing(self, what: str) -> InputError:
        return InputError(f"{self.source}: found no {what} there.\n{self.download}".strip())


def normal(sources: Sequence[Source]) -> list[Video]:
    return [Video(Clip(source), VideoLabels.of_whole(NORMAL)) for source in sources]


def labelled(sources: Sequence[Source], labels: Labels) -> list[Video]:
    """Each source with its labels. A copy that lacks some videos is warned about, not refused."""
    if not sources:
        return []
    matched = labels.match([source.name for source in sources], strict=False)
    return [Video(Clip(source), matched[source.name]) for source in sources]
