"""Preparing footage as TFDS shards: for the user, and in the cache for a method to train from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import fspath
from pathlib import Path

from data_builders import builder_class
from jvad import cache
from jvad.data.labels import ANOMALOUS
from jvad.data.manifest import FORMAT_VERSION, read_manifest
from jvad.data.shards import PreparedVideo, prepared_videos
from jvad.paths import PathLike
from jvad.progress import warn
from jvad.video.chunks import Clip, Picture
from jvad.video.source import fingerprint_of


@dataclass(frozen=True)
class SplitSummary:
    videos: int
    frames: int
    duration_s: float
    anomalous_videos: int
    masked_videos: int

    @classmethod
    def of(cls, videos: Sequence[PreparedVideo]) -> "SplitSummary":
        return cls(
            len(videos),
            sum(video.stored.frame_count for video in videos),
            sum(video.info.duration_s for video in videos),
            sum(video.labels.label == ANOMALOUS for video in videos),
            sum(video.labels.masks is not None for video in videos),
        )


@dataclass(frozen=True)
class Prepared:
    """A prepared dataset. It can be given wherever a path to one can."""

    folder: str
    splits: Mapping[str, SplitSummary]
    built: bool  # False: it was there already, made from the same inputs
    problems: tuple[str, ...]  # input that was skipped or damaged

    def __fspath__(self) -> str:
        return self.folder


def prepare(
    dataset: str,
    source: PathLike,
    out: PathLike,
    *,
    labels: PathLike | None = None,
    fps: float | None = None,
    height: int | None = None,
    grey: bool = False,
    max_fps: float | None = None,
    jpeg: int | None = None,
    workers: int | None = None,
) -> Prepared:
    """Write a benchmark in its official layout, or a `folder` of videos, as a TFDS dataset.

    `labels` replaces the dataset's own, and `fps` times folders of frames. Pictures are stored as
    they are, unless shrunk to a `height`, made `grey`, thinned to `max_fps` or given a `jpeg`
    quality. By default there are as many `workers` as cores, or as fit in 1.5 GB of memory.
    """
    builder_type = builder_class(dataset)

    from data_builders.packing import Storage
    from data_builders.publishing import build_into

    storage = Storage(height, grey, max_fps, jpeg)
    builder, built = build_into(
        out,
        lambda data_dir: builder_type(
            source=source,
            labels=labels,
            fps=fps,
            storage=storage,
            workers=workers,
            data_dir=data_dir,
        ),
    )
    splits = {split: prepared_videos(out, split) for split in read_manifest(out).splits}
    damaged = [
        f"{video.name}: {len(gaps)} stretches could not be read, the first at {gaps[0][0]:.1f} s."
        for videos in splits.values()
        for video in videos
        if (gaps := video.stored.gaps)
    ]
    for problem in (problems := (*builder.skipped, *damaged)):
        warn(problem)
    summaries = {split: SplitSummary.of(videos) for split, videos in splits.items()}
    return Prepared(fspath(out), summaries, built, problems)


def cached_shards(clips: Sequence[Clip], picture: Picture) -> Path:
    """The clips drawn as `picture`, in order, as the train split of a dataset in the cache."""
    from data_builders.clips import Clips
    from data_builders.publishing import build_into

    key = fingerprint_of(FORMAT_VERSION, [(clip.name, clip.fingerprint) for clip in clips], picture)
    entry = cache.cache_folder("shards") / key
    _, built = build_into(entry, lambda where: Clips(clips=clips, picture=picture, data_dir=where))
    cache.used(entry)
    if built:
        cache.trim("shards")
    return entry
