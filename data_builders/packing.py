"""From a clip to its records, a few pictures at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from jvad.data.labels import VideoLabels
from jvad.data.manifest import StoredLabels, StoredVideo
from jvad.data.records import as_jpeg
from jvad.errors import require
from jvad.progress import Advance
from jvad.video.chunks import Chunk, Clip, Picture, Timeline
from jvad.video.source import WHOLE, Frame, Source, Span, fingerprint_of

# A record is read whole, so it is about as long as a training window.
_RECORD_PICTURES = 8
_RECORD_BYTES = 2 << 20  # with larger ones, a third of the time goes on mapping fresh memory
_LAST_SECONDS = 2.0


@dataclass(frozen=True)
class Storage:
    """How pictures are stored. The default keeps every frame as it is."""

    height: int | None = None  # taller pictures are shrunk to this, keeping their shape
    grey: bool = False
    max_fps: float | None = None
    jpeg_quality: int | None = None  # None is lossless

    def __post_init__(self) -> None:
        require(self.height is None or self.height >= 16, "--height must be 16 or more.")
        require(self.max_fps is None or self.max_fps > 0, "--max-fps must be above 0.")
        require(
            self.jpeg_quality is None or 1 <= self.jpeg_quality <= 100,
            "--jpeg must be a quality from 1 to 100, such as 90.",
        )

    def picture(self, clip: Clip, source_is_grey: bool) -> Picture:
        width, height = clip.size
        scale = min((self.height or height) / height, 1)
        size = max(round(width * scale), 1), round(height * scale)
        return Picture(*size, colour=not (self.grey or source_is_grey), max_fps=self.max_fps)


@dataclass(frozen=True)
class Video:
    """A clip to store, with what is known about it."""

    clip: Clip
    labels: VideoLabels = field(default_factory=VideoLabels)

    def check_labels(self) -> None:
        """Refuse labels that do not fit the video, before it is decoded."""
        if self.labels.spans or self.labels.frame_count or self.labels.masks:
            source = self.clip.source
            self.labels.check(source.name, count_frames(source) or None, source.info.duration_s)


def count_frames(source: Source) -> int:
    """Decodes only the very end, since headers miscount. 0 if the video stops well before that."""
    end = source.frames([Span(max(source.info.duration_s - _LAST_SECONDS, 0))])
    return max((item.number + 1 for item in end if isinstance(item, Frame)), default=0)


@dataclass
class Packer:
    """Writes one video's records, and then knows its entry in the manifest."""

    video: Video
    picture: Picture
    jpeg_quality: int | None
    _runs: list[int] = field(default_factory=list)
    _timeline: Timeline = field(default_factory=Timeline)
    _last: tuple[int, float] = (-1, 0.0)
    _evenly_timed: bool = True

    @property
    def picture_bytes(self) -> int:
        return self.picture.width * self.picture.height * (3 if self.picture.colour else 1)

    @property
    def raw_bytes(self) -> float:
        """About how much the pictures take before compression."""
        clip = self.video.clip
        fps = min(clip.source.info.fps, self.picture.max_fps or np.inf)
        return clip.duration_s * fps * self.picture_bytes

    @property
    def record_pictures(self) -> int:
        return min(max(_RECORD_BYTES // self.picture_bytes, 1), _RECORD_PICTURES)

    @property
    def fingerprint(self) -> str:
        """Of everything that the records and the manifest entry are made from."""
        clip, labels = self.video.clip, self.video.labels
        masks = labels.masks and labels.masks.fingerprint
        facts = clip.name, clip.fingerprint, self.picture, self.jpeg_quality
        return fingerprint_of(*facts, self._stored_labels(), masks)

    def records(self, advance: Advance) -> Iterator[dict[str, Any]]:
        """The records in order. `advance` is told the raw bytes of each."""
        self._runs, self._timeline = [], Timeline()
        waiting = None
        for chunk in self.video.clip.chunks(self.picture, self.record_pictures, self._timeline):
            # A record also lists the frames with no picture that follow it, so it must wait.
            if waiting is not None:
                yield self._record(waiting, before=chunk.frames[0])
            waiting = chunk
            advance(chunk.data.nbytes)
        if waiting is not None:
            yield self._record(waiting, before=np.inf)
        if self.video.clip.spans == WHOLE:
            self.video.labels.check(self.video.clip.name, self._last[0] + 1, None)

    def entry(self, shard: str, first_record: int) -> StoredVideo:
        clip, info = self.video.clip, self.video.clip.source.info
        width, height = clip.size
        return StoredVideo(
            name=clip.name,
            fingerprint=self.fingerprint,
            shard=shard,
            first_record=first_record,
            record_pictures=self.record_pictures,
            runs=tuple(self._runs),
            frame_count=self._last[0] + 1,
            width=width,
            height=height,
            fps=info.fps,
            duration_s=self._last[1] + 1 / info.fps,
            started_at=info.started_at,
            gaps=tuple((gap.start_s, gap.end_s, gap.cause) for gap in self._timeline.gaps),
            labels=self._stored_labels(),
            evenly_timed=self._evenly_timed,
        )

    def _record(self, chunk: Chunk, before: float) -> dict[str, Any]:
        if chunk.fresh:
            self._runs.append(0)
        self._runs[-1] += len(chunk.frames)
        fps = self.video.clip.source.info.fps
        held, pictured = {}, set(chunk.frames.tolist())
        while self._timeline.frames and self._timeline.frames[0][0] < before:
            number, time_s = self._timeline.frames.popleft()
            self._evenly_timed &= number == self._last[0] + 1 and abs(time_s - number / fps) < 1e-7
            self._last = number, time_s
            if number not in pictured:
                held[number] = time_s
        labels = self.video.labels
        masks = labels.masks.at(chunk.frames) if labels.masks else np.zeros((0, 0, 0), bool)
        return {
            "video": self.video.clip.name,
            "video_label": labels.label,
            "pixels": self._pixels(chunk.data),
            "mask": masks.view(np.uint8),
            "frame": chunk.frames,
            "time_s": chunk.times,
            "label": labels.at(chunk.frames, chunk.times),
            "held_frame": np.array(list(held), np.int64),
            "held_time_s": np.array(list(held.values()), np.float64),
        }

    def _pixels(self, pictures: np.ndarray) -> np.ndarray | list[bytes]:
        if self.jpeg_quality is not None:
            return [as_jpeg(picture, self.jpeg_quality) for picture in pictures]
        return pictures if self.picture.colour else pictures[..., None]

    def _stored_labels(self) -> StoredLabels:
        labels = self.video.labels
        # Where a span was written down is a path on this machine, and no part of the dataset.
        spans = tuple(replace(span, where="") for span in labels.spans)
        return StoredLabels(
            spans, labels.rest, labels.whole, labels.may_overrun, bool(labels.masks)
        )
