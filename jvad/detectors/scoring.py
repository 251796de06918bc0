"""Runs any detector over a clip: the one path behind scanning, watching and calibration."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace

import numpy as np

from jvad.camera.watch import Camera, Condition
from jvad.detectors.boxes import peak_box
from jvad.detectors.contract import Detector, Scores
from jvad.detectors.footage import Footage
from jvad.detectors.scored import Scored
from jvad.detectors.smoothing import smoothed
from jvad.events.calibration import Curve
from jvad.events.evidence import EVIDENCE
from jvad.progress import bar
from jvad.video.background import in_background
from jvad.video.chunks import CHUNK_FRAMES, Chunk, Clip, Timeline
from jvad.video.source import Gap
from jvad.video.windows import Block, blocks

_RELIT_S = 1.0  # an event that peaks this soon after a jump in lighting is named after it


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
        self._unscored = Timeline()  # apart, since the decoding thread writes to the other

    def __iter__(self) -> Iterator[Scored]:
        return self._every_frame(self.analysed())

    @property
    def gaps(self) -> list[Gap]:
        """What could not be analysed so far, in time order."""
        return sorted([*self.timeline.gaps, *self._unscored.gaps], key=lambda gap: gap.start_s)

    def analysed(self) -> Iterator[Scored]:
        """Rows for the analysed frames alone."""
        detector = self.detector
        for piece in smoothed(self._raw(), detector.config.smooth_s, detector.median_share):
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
        carry, fresh = None, True
        with closing(in_background(detector.encode(self._pictures(), self.clip.source))) as encoded:
            for block in blocks(encoded, window):
                fresh |= block.fresh
                carry, scores = detector.score(detector.start() if fresh else carry, block)
                piece = self._piece(block, scores, fresh)
                finite = np.isfinite(piece.rows["score"])
                fresh = not finite.all()  # what spoilt a score may have spoilt the carry too
                if fresh:
                    self._list_unscored(piece.rows["time_s"][~finite], window.stride)
                    piece = piece.part(finite)
                if len(piece.rows):
                    yield piece

    def _piece(self, block: Block, scores: Scores, fresh: bool) -> Scored:
        count = len(block.frames)
        rows = np.zeros(count, EVIDENCE)
        rows["frame"], rows["time_s"] = block.frames, block.centre_times
        rows["score"], rows["map"] = np.asarray(scores.score)[:count], -1
        if scores.reason is not None:
            rows["reason"] = np.asarray(scores.reason)[:count]
        if scores.maps is None:
            return Scored(rows, None, fresh)
        maps = np.asarray(scores.maps, np.float32)[:count]
        if not np.isfinite(maps).all():
            maps = np.nan_to_num(maps)
        rows["box"] = self._in_source(np.array([peak_box(one) for one in maps]))
        rows["map"] = np.arange(count)
        return Scored(rows, maps, fresh)

    def _list_unscored(self, times: np.ndarray, stride: int) -> None:
        length_s = stride / self.clip.source.info.fps
        for time_s in times.tolist():
            self._unscored.add_gap(Gap(time_s, time_s + length_s, "the score is not a number"))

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
            yield (piece if last is None else last.followed_by(piece)).held_over(due, piece.fresh)
            last = piece.part(slice(-1, None))
        if waiting and last is not None:
            yield last.held_over(list(waiting), fresh=False)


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
