"""Runs any detector over a clip: the one path behind scanning, watching and calibration."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import cv2
import numpy as np

from jvad.camera.watch import Camera, Condition
from jvad.detectors.contract import Detector
from jvad.detectors.footage import Footage
from jvad.events.calibration import Curve
from jvad.events.evidence import EVIDENCE
from jvad.progress import bar
from jvad.video.background import in_background
from jvad.video.chunks import CHUNK_FRAMES, Chunk, Clip, Timeline
from jvad.video.windows import blocks

_RELIT_S = 1.0  # an event that peaks this soon after a jump in lighting is named after it


class Scored(NamedTuple):
    """Consecutive frames. `rows["map"]` indexes this piece's own `maps`."""

    rows: np.ndarray  # EVIDENCE [n]
    maps: np.ndarray | None
    fresh: bool


@dataclass
class Scoring:
    """One pass of a detector over a clip. Iterate it for a row for every frame, in order."""

    detector: Detector
    clip: Clip
    camera: Camera | None = None
    lost_score: float = 0.0  # given to frames in which the camera has lost its view
    chunk_frames: int = CHUNK_FRAMES
    batch: int | None = None  # in place of the detector's: smaller answers sooner
    timeline: Timeline = field(default_factory=Timeline)

    def __post_init__(self) -> None:
        self._conditions = [(-np.inf, Condition.USUAL)]  # from each time on

    def __iter__(self) -> Iterator[Scored]:
        return self._every_frame(self.analysed())

    def analysed(self) -> Iterator[Scored]:
        """Rows for the analysed frames alone."""
        for piece in smoothed(
            self._raw(), self.detector.config.smooth_s, self.detector.median_share
        ):
            self._mark_camera(piece.rows)
            yield piece

    def _pictures(self) -> Iterator[Chunk]:
        chunks = self.clip.chunks(self.detector.picture, self.chunk_frames, self.timeline)
        if self.camera is None or not self.clip.source.has_pictures:
            yield from chunks
            return
        for chunk, condition in self.camera.follow(chunks):
            if chunk.fresh:
                self._conditions.append((chunk.times[0], condition))
            yield chunk

    def _raw(self) -> Iterator[Scored]:
        detector = self.detector
        window = replace(detector.window, batch=self.batch or detector.window.batch)
        carry = None
        with closing(in_background(detector.encode(self._pictures(), self.clip.source))) as encoded:
            for block in blocks(encoded, window):
                carry, scores = detector.score(detector.start() if block.fresh else carry, block)
                count = len(block.frames)
                rows = np.zeros(count, EVIDENCE)
                rows["frame"], rows["time_s"] = block.frames, block.centre_times
                rows["score"], rows["map"] = np.asarray(scores.score)[:count], -1
                if scores.reason is not None:
                    rows["reason"] = np.asarray(scores.reason)[:count]
                maps = None
                if scores.maps is not None:
                    maps = np.asarray(scores.maps, np.float32)[:count]
                    rows["box"] = self._in_source(np.array([peak_box(one) for one in maps]))
                    rows["map"] = np.arange(count)
                yield Scored(rows, maps, block.fresh)

    def _in_source(self, boxes: np.ndarray) -> np.ndarray:
        info = self.clip.source.info
        return self.clip.region.to_source(boxes, info.width, info.height)

    def _mark_camera(self, rows: np.ndarray) -> None:
        """A piece never spans a cut, so one condition holds for all of it."""
        index = bisect_right(self._conditions, rows["time_s"][0], key=lambda entry: entry[0]) - 1
        del self._conditions[:index]
        since_s, condition = self._conditions[0]
        if condition == Condition.RELIT:
            rows["camera"][rows["time_s"] < since_s + _RELIT_S] = condition
        elif condition != Condition.USUAL:
            rows["camera"], rows["score"] = condition, self.lost_score
            rows["box"] = self._in_source(np.array([0, 0, 1, 1]))

    def _every_frame(self, pieces: Iterable[Scored]) -> Iterator[Scored]:
        """A frame that was not analysed holds the row before it, or at the start the one after."""
        waiting, last = self.timeline.frames, None
        for piece in pieces:
            due = []
            while waiting and waiting[0][0] <= piece.rows["frame"][-1]:
                due.append(waiting.popleft())
            yield _held(due, piece if last is None else _joined(last, piece))._replace(
                fresh=piece.fresh
            )
            last = _part(piece, slice(-1, None))
        if waiting and last is not None:
            yield _held(list(waiting), last)._replace(fresh=False)


def curves(detector: Detector, footage: Footage) -> list[Curve]:
    """The scores of each unbroken stretch of held-out footage, as `Fitted.held_out` wants them."""
    stretches: list[list[np.ndarray]] = []
    with bar("Calibrating", footage.duration_s) as advance:
        for clip in footage.clips:
            for piece in Scoring(detector, clip, footage.camera).analysed():
                if piece.rows["camera"][0] in (Condition.USUAL, Condition.RELIT):
                    stretches += [[]] * piece.fresh
                    stretches[-1].append(piece.rows)
            advance(clip.duration_s)
    return [Curve((rows := np.concatenate(s))["time_s"], rows["score"]) for s in stretches]


def peak_box(heat: np.ndarray) -> tuple[float, float, float, float]:
    """The patch around a map's peak that stands well above its low point, in fractions."""
    low, high, _, peak = cv2.minMaxLoc(heat)
    if high <= low:
        return 0.0, 0.0, 0.0, 0.0
    above = (heat >= low + 0.6 * (high - low)).astype(np.uint8)
    x, y, width, height = cv2.floodFill(above, None, peak, 2, flags=8)[3]  # type: ignore[call-overload]
    rows, columns = heat.shape
    return x / columns, y / rows, width / columns, height / rows


def moving_mean(
    times: np.ndarray, scores: np.ndarray, reach_s: float, median_share: float = 0.0
) -> np.ndarray:
    """The mean of the scores within `reach_s` of each, blended with their median.

    The median keeps the start and end of an event sharp; the mean keeps a trace of a brief one.
    """
    first = np.searchsorted(times, times - reach_s - 1e-6)
    stop = np.searchsorted(times, times + reach_s + 1e-6)
    totals = np.r_[0, np.cumsum(scores, dtype=np.float64)]
    mean = (totals[stop] - totals[first]) / (stop - first)
    if not median_share:
        return mean
    index = first[:, None] + np.arange((stop - first).max())
    ranked = np.sort(np.where(index < stop[:, None], scores.take(index, mode="clip"), np.inf))
    middle = np.take_along_axis(ranked, (stop - first - [[1], [0]]).T // 2, axis=1).mean(axis=1)
    return mean + median_share * (middle - mean)


def smoothed(
    pieces: Iterable[Scored], reach_s: float, median_share: float = 0.0
) -> Iterator[Scored]:
    """`moving_mean` over a stream, never across a cut. A row is held back until it is complete."""
    if not reach_s:
        yield from pieces
        return
    held, sent = None, 0  # the first `sent` held rows are only context for the others

    def means(piece: Scored, start: int, stop: int) -> Iterator[Scored]:
        if stop > start:
            rows = piece.rows.copy()
            rows["score"] = moving_mean(rows["time_s"], rows["score"], reach_s, median_share)
            yield _part(Scored(rows, piece.maps, piece.fresh and not start), slice(start, stop))

    for piece in pieces:
        if held is not None and piece.fresh:
            yield from means(held, sent, len(held.rows))
        held, sent = (piece, 0) if held is None or piece.fresh else (_joined(held, piece), sent)
        times = held.rows["time_s"]
        ready = max(int(np.searchsorted(times, times[-1] - reach_s - 1e-6)), sent)
        yield from means(held, sent, ready)
        keep = int(np.searchsorted(times, times[ready] - reach_s - 1e-6))
        held = _part(held, slice(keep, None))._replace(fresh=held.fresh and not ready)
        sent = ready - keep
    if held is not None:
        yield from means(held, sent, len(held.rows))


def _indexed(rows: np.ndarray, maps: np.ndarray | None, fresh: bool) -> Scored:
    """A piece with a map for each row, or none."""
    if maps is not None:
        rows["map"] = np.arange(len(rows))
    return Scored(rows, maps, fresh)


def _part(piece: Scored, part: slice) -> Scored:
    maps = None if piece.maps is None else piece.maps[part]
    return _indexed(piece.rows[part].copy(), maps, piece.fresh)


def _joined(first: Scored, second: Scored) -> Scored:
    maps = None if first.maps is None else np.concatenate([first.maps, second.maps])
    return _indexed(np.concatenate([first.rows, second.rows]), maps, first.fresh)


def _held(frames: list[tuple[int, float]], known: Scored) -> Scored:
    numbers, times = zip(*frames, strict=True)
    rows = known.rows[np.maximum(np.searchsorted(known.rows["frame"], numbers, "right") - 1, 0)]
    rows["frame"], rows["time_s"] = numbers, times
    return known._replace(rows=rows)
