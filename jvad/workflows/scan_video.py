"""Scoring one video into a run folder: the task that threads and cluster workers share."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from jvad.camera.watch import Condition
from jvad.detectors.scoring import Scoring
from jvad.errors import InputError
from jvad.progress import Advance, bar
from jvad.store.files import write_record
from jvad.store.layout import VideoFiles
from jvad.store.records import VideoRecord
from jvad.store.resuming import whole_video
from jvad.store.writing import write_scores
from jvad.threads import crowded_items, in_threads
from jvad.video.chunks import Clip
from jvad.video.source import Source, fingerprint_of
from jvad.workflows.model import Model

_LENIENT_PER_HOUR = 60.0  # maps are kept for peaks that would be events at this rate
_OTHER_VIEW = "It does not show the view that the model was fitted on. Fit a model on this camera."


@dataclass(frozen=True)
class VideoScan:
    """How a run scores its videos."""

    model: Model
    run: Path
    all_maps: bool

    def finished(self, clip: Clip) -> VideoRecord | None:
        """The clip's record, if the run already holds its scores."""
        record = whole_video(VideoFiles(self.run, clip.name))
        if record is None or record.fingerprint != self._fingerprint(clip):
            return None
        return replace(record, location=clip.source.location)

    def __call__(self, clip: Clip, advance: Advance) -> VideoRecord:
        """Score the clip. `advance` is told the seconds gone through."""
        files, source = VideoFiles(self.run, clip.name), clip.source
        try:
            record = VideoRecord(
                name=clip.name,
                location=source.location,
                footage=source.fingerprint,  # before reading, in case it is still being recorded
                fingerprint=self._fingerprint(clip),
                view=self.model.view_of(clip),
                width=source.info.width,
                height=source.info.height,
                fps=source.info.fps,
                started_at=source.info.started_at,
            )
            record = self._scored(clip, files, record, advance)
        except InputError as error:
            return skipped(source, str(error))
        write_record(files.record, record)
        return record

    def _fingerprint(self, clip: Clip) -> str:
        return fingerprint_of(clip.fingerprint, self.model.record.fingerprint, self.all_maps)

    def _scored(
        self, clip: Clip, files: VideoFiles, record: VideoRecord, advance: Advance
    ) -> VideoRecord:
        view = self.model.views[record.view]
        scoring = view.scoring(clip)
        tally = _Tally(clip.spans[0].start_s, advance)
        lenient = view.calibration.threshold(_LENIENT_PER_HOUR)
        maps_above = None if self.all_maps else -np.inf if lenient is None else lenient
        written = write_scores(files, tally.counting(scoring), maps_above)
        gaps = scoring.gaps
        if not written.frames:
            cause = f" ({gaps[0].cause})" if gaps else ""
            raise InputError(f"{record.location or clip.name}: no frame could be analysed{cause}.")
        return replace(
            record,
            status="damaged" if gaps else "done",
            problem=_OTHER_VIEW if tally.elsewhere > 0.9 * written.frames else None,
            not_analysed=gaps,
            frames=written.frames,
            duration_s=written.duration_s + 1 / record.fps,
            peak_score=written.peak_score,
        )


ScoreAll = Callable[[VideoScan, Sequence[Clip]], list[VideoRecord]]


def score_all(task: VideoScan, clips: Sequence[Clip], among: Sequence[Clip]) -> list[VideoRecord]:
    """On this machine's cores. `among` are all of the run's clips, those already done included."""
    # Decoding threads shift the edges of damage, so a resumed run must give each clip the same.
    crowded = crowded_items({clip: clip.duration_s for clip in among})
    with bar("Scanning", sum(clip.duration_s for clip in clips)) as advance:
        return in_threads(task, clips, advance, crowded=crowded)


def skipped(source: Source, problem: str) -> VideoRecord:
    return VideoRecord(
        name=source.name, location=source.location, status="skipped", problem=problem
    )


@dataclass
class _Tally:
    reached_s: float
    advance: Advance
    elsewhere: int = 0  # frames that show another view

    def counting(self, scoring: Scoring) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
        for rows, maps, _ in scoring:
            self.elsewhere += int((rows["camera"] == Condition.MOVED).sum())
            self.advance(rows["time_s"][-1] - self.reached_s)
            self.reached_s = rows["time_s"][-1]
            yield rows, maps
