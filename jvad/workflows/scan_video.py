"""Scoring one video into a run folder: the task that threads and cluster workers share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from jvad.camera.watch import Condition
from jvad.detectors.scoring import Scoring
from jvad.errors import InputError
from jvad.store.files import write_record
from jvad.store.layout import VideoFiles
from jvad.store.records import VideoRecord
from jvad.store.writing import finished_video, write_scores
from jvad.video.chunks import Clip
from jvad.video.source import Gap, fingerprint_of
from jvad.workflows.model import Model

_LENIENT_PER_HOUR = 60.0  # maps are kept for peaks that would be events at this rate
_OTHER_VIEW = "It does not show the view that the model was fitted on. Fit a model on this camera."


@dataclass(frozen=True)
class VideoScan:
    """How a run scores its videos."""

    model: Model
    run: Path
    all_maps: bool

    def __call__(self, clip: Clip, advance: Callable[[float], None]) -> VideoRecord:
        """Score the clip unless that is already done. `advance` is told the seconds gone through."""
        files = VideoFiles(self.run, clip.name)
        fingerprint = fingerprint_of(clip.fingerprint, self.model.record.fingerprint, self.all_maps)
        if record := finished_video(files, fingerprint):
            advance(clip.duration_s)
            return replace(record, location=clip.source.location)
        info = clip.source.info
        record = VideoRecord(
            name=clip.name,
            location=clip.source.location,
            view=self.model.view_of(clip),
            width=info.width,
            height=info.height,
            fps=info.fps,
            started_at=info.started_at,
            footage=clip.source.fingerprint,
            fingerprint=fingerprint,
        )
        try:
            record = self._scored(clip, files, record, advance)
        except InputError as error:
            return replace(record, status="skipped", problem=str(error))
        write_record(files.record, record)
        return record

    def _scored(
        self, clip: Clip, files: VideoFiles, record: VideoRecord, advance: Callable[[float], None]
    ) -> VideoRecord:
        view = self.model.views[record.view]
        scoring = view.scoring(clip)
        tally = _Tally(clip.spans[0].start_s, advance)
        lenient = view.calibration.threshold(_LENIENT_PER_HOUR)
        maps_above = None if self.all_maps else -np.inf if lenient is None else lenient
        written = write_scores(files, tally.counting(scoring), maps_above)
        if not written.frames:
            raise InputError(f"{clip.source.location or clip.name}: no frame could be analysed.")
        gaps = _joined(scoring.timeline.gaps)
        return replace(
            record,
            status="damaged" if gaps else "done",
            problem=_OTHER_VIEW if tally.elsewhere > 0.9 * written.frames else None,
            not_analysed=gaps,
            frames=written.frames,
            duration_s=written.duration_s + 1 / record.fps,
            peak_score=written.peak_score,
        )


@dataclass
class _Tally:
    reached_s: float
    advance: Callable[[float], None]
    elsewhere: int = 0  # frames that show another view

    def counting(self, scoring: Scoring) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
        for rows, maps, _ in scoring:
            self.elsewhere += np.count_nonzero(rows["camera"] == Condition.MOVED)
            self.advance(rows["time_s"][-1] - self.reached_s)
            self.reached_s = rows["time_s"][-1]
            yield rows, maps


def _joined(gaps: list[Gap]) -> list[Gap]:
    joined: list[Gap] = []
    for gap in sorted(gaps, key=lambda gap: gap.start_s):
        if joined and gap.cause == joined[-1].cause and gap.start_s <= joined[-1].end_s + 0.5:
            joined[-1] = replace(joined[-1], end_s=max(gap.end_s, joined[-1].end_s))
        else:
            joined.append(gap)
    return joined
