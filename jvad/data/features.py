"""Feature files: a `.npy` array of one vector a clip, read as a video whose frames are known.

`jvad extract` writes a record beside each array that says how it was made and which frames each
clip covers. An array from another tool has none, and its clips are spread evenly.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import ClassVar

import msgspec
import numpy as np

from jvad.errors import InputError, require
from jvad.video.region import WHOLE_PICTURE, Box, Region
from jvad.video.source import (
    DEFAULT_FPS,
    WHOLE,
    Frame,
    Gap,
    Info,
    Source,
    Span,
    file_stamps,
    fingerprint_of,
)

CLIP_FRAMES = 16
RECORD_SUFFIX = ".jvad.json"
FORMAT = 1
_CROP_COUNTS = (10, 5, 1)
_CLIPS_CHECKED_AT_ONCE = 1024


@dataclass(frozen=True)
class Provenance:
    """All that decides what a feature vector means."""

    extractor: str
    weights_sha256: str
    size: int
    max_fps: float
    weights: str  # where they were found, which may change

    def matches(self, other: "Provenance") -> bool:
        return str(self) == str(other)

    def __str__(self) -> str:
        return (
            f"{self.extractor} at {self.size} pixels and up to {self.max_fps:g} frames/s "
            f"(weights {self.weights_sha256[:12]})"
        )


@dataclass(frozen=True)
class Stretch:
    """Clips with no cut among them: where each starts, and then where the next would."""

    frames: list[int]
    times_s: list[float]


@dataclass(frozen=True)
class StoredRegion:
    """A `Region`, with its mask as the lengths of alternate runs of kept and ignored pixels."""

    crop: Box = WHOLE_PICTURE
    mask_width: int = 0
    mask_runs: tuple[int, ...] = ()

    @classmethod
    def of(cls, region: Region) -> "StoredRegion":
        if region.ignored is None:
            return cls(region.crop)
        changes = np.flatnonzero(np.diff(region.ignored.ravel(), prepend=False))
        runs = np.diff(changes, prepend=0, append=region.ignored.size)
        return cls(region.crop, region.ignored.shape[1], tuple(runs.tolist()))

    @property
    def region(self) -> Region:
        if not self.mask_runs:
            return Region(self.crop)
        ignored = np.repeat(np.arange(len(self.mask_runs)) % 2 == 1, self.mask_runs)
        return Region(self.crop, ignored.reshape(-1, self.mask_width))


@dataclass(frozen=True, kw_only=True)
class FeatureRecord:
    """`NAME.jvad.json`."""

    format: int = FORMAT
    provenance: Provenance
    region: StoredRegion
    video: str  # its location when it was read
    video_fingerprint: str
    info: Info
    stretches: list[Stretch]
    gaps: list[Gap]


@dataclass(frozen=True, eq=False)
class FeatureFile(Source):
    """A clip's first frame renders its vectors, [crop, width], and its other frames nothing."""

    name: str
    path: Path
    fps: float = DEFAULT_FPS
    frame_count: int | None = None  # of the video, to spread the clips over; else 16 a clip

    has_pictures: ClassVar[bool] = False

    @property
    def location(self) -> str:
        return str(self.path.absolute())

    @cached_property
    def info(self) -> Info:
        duration_s = self.stretches[-1].times_s[-1]
        if self.record is None:
            return Info(1, 1, self.fps, duration_s)
        video = self.record.info
        return Info(video.width, video.height, video.fps, duration_s, video.started_at)

    @property
    def fingerprint(self) -> str:
        paths = [self.path, record_path(self.path)] if self.record else [self.path]
        return fingerprint_of(file_stamps(paths), self.fps, self.frame_count)

    @cached_property
    def record(self) -> FeatureRecord | None:
        return read_record(self.path)

    @property
    def region(self) -> Region | None:
        """The part of the picture that the features show, where that is known."""
        return self.record.region.region if self.record else None

    def open(self) -> np.ndarray:
        """The vectors, [clip, crop, width], mapped from disk."""
        try:
            stored = np.lib.format.open_memmap(self.path, mode="r")
        except (OSError, ValueError) as error:
            raise InputError(
                f"{self.path}: cannot be read as a NumPy array ({error}). Write it again with "
                "`numpy.save` or `jvad extract`."
            ) from None
        vectors = _by_clip(stored)
        if vectors is None or not vectors.size or vectors.dtype.kind != "f":
            raise InputError(
                f"{self.path}: features are floats of shape [clips, width], or [clips, 10, width] "
                f"with ten crops; this is {stored.dtype} {list(stored.shape)}."
            )
        return vectors

    def require_finite(self) -> None:
        """Reads the whole file."""
        vectors = self.open()
        for start in range(0, len(vectors), _CLIPS_CHECKED_AT_ONCE):
            finite = np.isfinite(vectors[start : start + _CLIPS_CHECKED_AT_ONCE]).all(axis=(1, 2))
            require(
                finite.all(),
                f"{self.path}: clip {start + finite.argmin()} of {self.name!r} holds a NaN or an "
                "infinity. Extract that video's features again.",
            )

    @cached_property
    def stretches(self) -> list[Stretch]:
        clips = len(self.open())
        count, fps = self.frame_count or clips * CLIP_FRAMES, self.fps
        if record := self.record:
            if sum(len(stretch.frames) - 1 for stretch in record.stretches) == clips:
                return record.stretches
            # The array has been pooled since, as many methods do into 32 segments.
            count, fps = record.stretches[-1].frames[-1], record.info.fps
        require(
            count >= clips,
            f"{self.path}: {clips} clips cannot cover only {count} frames. Correct --frames.",
        )
        starts = -(-np.arange(clips + 1) * count // clips)
        return [Stretch(starts.tolist(), (starts / fps).tolist())]

    def clips_in(self, spans: Sequence[Span]) -> np.ndarray:
        """The indices of the clips that the spans touch."""
        starts = np.concatenate([stretch.times_s[:-1] for stretch in self.stretches])
        ends = np.concatenate([stretch.times_s[1:] for stretch in self.stretches])
        touched = [(starts < end_s - 1e-6) & (ends > start_s + 1e-6) for start_s, end_s in spans]
        return np.flatnonzero(np.any(touched, axis=0))

    def frames(
        self, spans: Sequence[Span] = WHOLE, max_fps: float | None = None
    ) -> Iterator[Frame | Gap]:
        vectors = self.open()
        gaps = self.record.gaps if self.record else []
        cuts = {stretch.frames[0] for stretch in self.stretches[1:]}
        for start_s, end_s in spans:
            due = [gap for gap in gaps if gap.start_s < end_s and gap.end_s > start_s]
            for index, numbers, times in self._clips(Span(start_s, end_s)):
                while due and due[0].start_s < times[0]:
                    yield due.pop(0)
                render = partial(_render, vectors, index)
                yield Frame(numbers[0], times[0], render, cut=numbers[0] in cuts)
                yield from (Frame(n, t, None) for n, t in zip(numbers[1:], times[1:], strict=True))
            yield from due

    def _clips(self, span: Span) -> Iterator[tuple[int, list[int], list[float]]]:
        """Each clip that has frames in the span, with their numbers and times."""
        bounds = [
            (*stretch.frames[i : i + 2], *stretch.times_s[i : i + 2])
            for stretch in self.stretches
            for i in range(len(stretch.frames) - 1)
        ]
        for index in self.clips_in([span]).tolist():
            first, stop, first_s, stop_s = bounds[index]
            numbers = np.arange(first, stop)
            times = first_s + (numbers - first) * (stop_s - first_s) / (stop - first)
            inside = (times >= span.start_s - 1e-6) & (times < span.end_s - 1e-6)
            if inside.any():
                yield index, numbers[inside].tolist(), times[inside].tolist()


def record_path(features: Path) -> Path:
    return features.with_suffix(RECORD_SUFFIX)


def read_record(features: Path) -> FeatureRecord | None:
    """The record beside a feature file, if there is one."""
    path = record_path(features)
    if not path.exists():
        return None
    try:
        fields = msgspec.json.decode(path.read_bytes(), type=dict)
        record = msgspec.convert(fields, FeatureRecord) if fields.get("format") == FORMAT else None
    except (OSError, msgspec.DecodeError) as error:
        raise InputError(f"{path} is damaged ({error}). Extract the features again.") from None
    require(record, f"{path} is not in a format that this jvad reads. Upgrade jvad.")
    return record


def _by_clip(stored: np.ndarray) -> np.ndarray | None:
    """Tools put the crops before or after the clips, and only their number tells which."""
    if stored.ndim == 2:
        return stored[:, None]
    for crops in _CROP_COUNTS if stored.ndim == 3 else ():
        if crops in stored.shape[:2]:
            return stored if stored.shape[1] == crops else stored.swapaxes(0, 1)
    return None


def _render(vectors: np.ndarray, index: int, *_picture: object) -> np.ndarray:
    return np.array(vectors[index], np.float32)
