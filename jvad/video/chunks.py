"""Clips, and the chunks of same-sized pictures that they are read as."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from jvad.video.decoding import RATE_TOLERANCE
from jvad.video.region import WHOLE_PICTURE, Region
from jvad.video.source import WHOLE, Gap, Render, Source, Span, fingerprint_of, pause_s, resized

CHUNK_FRAMES = 32
IGNORED_GREY = 128
_SAME_GAP_S = 0.5  # gaps closer than this are listed as one
_CROP_SPARE = 1.5  # a crop is drawn at least this much larger than needed; full size is slow


@dataclass(frozen=True)
class Picture:
    """How a method wants its frames. The crop is stretched to this size."""

    width: int
    height: int
    colour: bool = False
    max_fps: float | None = None  # faster footage is thinned by a whole step; None keeps all


class Chunk(NamedTuple):
    """Consecutive analysed frames of one video, or what a method has made of them."""

    data: np.ndarray  # pictures are uint8 [n, height, width] or RGB [n, height, width, 3]
    frames: np.ndarray  # int64 [n]
    times: np.ndarray  # float64 [n], seconds
    fresh: bool  # does not continue the chunk before: take no motion across the cut


@dataclass
class Timeline:
    """Every frame that was read, analysed or not, and what could not be. Safe between threads."""

    frames: deque[tuple[int, float]] = field(default_factory=deque)
    gaps: list[Gap] = field(default_factory=list)

    def add_gap(self, gap: Gap) -> None:
        """Damage comes a frame at a time, and is kept a stretch at a time."""
        last = self.gaps[-1] if self.gaps else None
        if last and last.cause == gap.cause and gap.start_s <= last.end_s + _SAME_GAP_S:
            self.gaps[-1] = replace(last, end_s=max(gap.end_s, last.end_s))
        else:
            self.gaps.append(gap)


@dataclass(frozen=True, eq=False)
class Clip:
    """Some spans of one video, seen through a region."""

    source: Source
    spans: tuple[Span, ...] = WHOLE
    region: Region = field(default_factory=Region)

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def bounded_spans(self) -> list[Span]:
        """The spans, cut off where the video says that it ends."""
        end_s = self.source.info.duration_s
        return [Span(a, min(b, end_s)) for a, b in self.spans if a < end_s]

    @property
    def duration_s(self) -> float:
        return sum(end_s - start_s for start_s, end_s in self.bounded_spans)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height of the crop, in source pixels."""
        info, (_, _, width, height) = self.source.info, self.region.crop
        return max(round(info.width * width), 1), max(round(info.height * height), 1)

    @property
    def fingerprint(self) -> str:
        return fingerprint_of(self.source.fingerprint, self.spans, self.region.fingerprint)

    def chunks(
        self, picture: Picture, size: int = CHUNK_FRAMES, timeline: Timeline | None = None
    ) -> Iterator[Chunk]:
        """Decode into chunks of at most `size` pictures. A feature file gives its vectors."""
        ignored = self.region.ignored_at(picture.width, picture.height)
        rows: list[tuple[np.ndarray, int, float]] = []
        fresh = True
        for render, number, time_s, cut in self._analysed(picture.max_fps, timeline):
            if cut and rows:
                yield _stacked(rows, fresh)
                rows = []
            if not rows:
                fresh = cut
            rows.append((self._draw(render, picture, ignored), number, time_s))
            if len(rows) == size:
                yield _stacked(rows, fresh)
                rows = []
        if rows:
            yield _stacked(rows, fresh)

    def _analysed(
        self, max_fps: float | None, timeline: Timeline | None
    ) -> Iterator[tuple[Render, int, float, bool]]:
        """The frames to analyse, each with whether a cut comes before it."""
        least_s = RATE_TOLERANCE / max_fps if max_fps else 0.0
        longest_s = pause_s(self.source.info.fps)
        taken_s = seen_s = -math.inf
        expected, cut = 0, True
        for item in self.source.frames(self.spans, max_fps):
            if isinstance(item, Gap):
                if timeline is not None:
                    timeline.add_gap(item)
                cut = True
                continue
            number, time_s, render, broken = item
            cut |= number != expected or time_s - seen_s > longest_s or broken
            expected, seen_s = number + 1, time_s
            if timeline is not None:
                timeline.frames.append((number, time_s))
            if render is not None and (cut or time_s - taken_s >= least_s):
                yield render, number, time_s, cut
                taken_s, cut = time_s, False

    def _draw(self, render: Render, picture: Picture, ignored: np.ndarray | None) -> np.ndarray:
        if self.region.crop == WHOLE_PICTURE or not self.source.has_pictures:
            pixels = render(picture.width, picture.height, picture.colour)
        else:
            pixels = self._draw_crop(render, picture)
        if ignored is not None and self.source.has_pictures:
            pixels = pixels.copy()
            pixels[ignored] = IGNORED_GREY
        return pixels

    def _draw_crop(self, render: Render, picture: Picture) -> np.ndarray:
        """Cut from a larger drawing, inside the crop's edges, so that nothing outside bleeds in."""
        info = self.source.info
        x, y, w, h = self.region.to_source(np.array(WHOLE_PICTURE), info.width, info.height)
        left, top, right, bottom = int(x), int(y), int(x + max(w, 1)), int(y + max(h, 1))
        shrink = max(int(min(w / picture.width, h / picture.height) / _CROP_SPARE), 1)
        width, height = info.width // shrink, info.height // shrink
        rows = slice(-(-top * height // info.height), bottom * height // info.height)
        columns = slice(-(-left * width // info.width), right * width // info.width)
        crop = render(width, height, picture.colour)[rows, columns]
        return resized(crop, picture.width, picture.height, picture.colour)


def _stacked(rows: list[tuple[np.ndarray, int, float]], fresh: bool) -> Chunk:
    pictures, numbers, times = zip(*rows, strict=True)
    return Chunk(np.stack(pictures), np.array(numbers, np.int64), np.array(times), fresh)
