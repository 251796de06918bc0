"""Reads a run folder. Events, evaluation and the report need nothing else."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name

import numpy as np

from jvad.errors import InputError, require
from jvad.events.finding import Event, find_events
from jvad.events.rules import Levels
from jvad.paths import PathLike
from jvad.store.files import read_record
from jvad.store.layout import VideoFiles
from jvad.store.records import FORMAT, KIND, RECORD, RunRecord, VideoRecord
from jvad.video.source import Source

_RANKED_SHARE = 0.05  # with no calibration, the top of each video's scores is listed


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """The result of a scan."""

    path: Path
    record: RunRecord

    @classmethod
    def open(cls, path: PathLike) -> "Run":
        record = read_record(Path(path) / RECORD, RunRecord, KIND, FORMAT)
        require(record.finished, f"{path}: this scan did not finish. Run the same command again.")
        return cls(Path(path), record)

    @cached_property
    def videos(self) -> list[VideoRecord]:
        """Those that have scores. `record.videos` also lists the skipped."""
        return [video for video in self.record.videos if video.frames]

    @cached_property
    def events(self) -> list[Event]:
        """Strongest first."""
        events = [event for video in self.videos for event in self.events_of(video.name)]
        return sorted(events, key=lambda event: -event.peak_score)

    @property
    def complete(self) -> bool:
        """Whether every input was analysed in full."""
        return all(video.status == "done" for video in self.record.videos)

    @property
    def caveats(self) -> list[str]:
        rate = self.record.false_alarms_per_hour
        lines = (calibration.caveat(rate) for calibration in self.record.calibrations)
        return [line for line in dict.fromkeys(lines) if line]

    def at_rate(self, false_alarms_per_hour: float) -> "Run":
        """The same scores at another sensitivity. Nothing is written."""
        require_rate(false_alarms_per_hour)
        calibrations = self.record.calibrations
        record = replace(
            self.record,
            false_alarms_per_hour=false_alarms_per_hour,
            calibrated=all(calibration.tail for calibration in calibrations),
            threshold=calibrations[0].threshold(false_alarms_per_hour),
        )
        return Run(self.path, record)

    def video(self, name: str) -> VideoRecord:
        require(name in self._by_name, f"{self.path} has no video named {name!r}.")
        return self._by_name[name]

    def evidence(self, name: str) -> np.ndarray:
        """An `EVIDENCE` row for each frame, mapped from disk."""
        return _mapped(VideoFiles(self.path, self.video(name).name).evidence)

    def scores(self, name: str) -> np.ndarray:
        """A score for each frame."""
        return np.array(self.evidence(name)["score"])

    def maps(self, name: str) -> np.ndarray | None:
        """float16 [maps, rows, columns] over `record.crop`, indexed by the evidence's `map`.

        Without `--maps`, only those at the peaks of likely events are kept.
        """
        path = VideoFiles(self.path, name).maps
        return _mapped(path) if path.exists() else None

    def explanation(self, name: str) -> dict[str, np.ndarray]:
        """The method's own pictures of the video's strongest event, by title, if it drew any."""
        path = VideoFiles(self.path, name).explanation
        if not path.exists():
            return {}
        with np.load(path) as stored:
            return dict(stored)

    def source(self, name: str) -> Source | None:
        """The footage, unless it is gone or was never in a file."""
        from jvad.data.inputs import reopen

        video = self.video(name)
        return reopen(name, video.location, video.fps)

    def levels(self, name: str) -> Levels:
        """Where the video's events start and end."""
        calibration = self.record.calibrations[self.video(name).view]
        rate, release = self.record.false_alarms_per_hour, self.record.events.release
        if levels := calibration.levels(rate, release):
            return levels
        typical, high = np.quantile(self.scores(name), [0.5, 1 - _RANKED_SHARE]).tolist()
        floor = -math.inf if calibration.scale.floor is None else calibration.scale.floor
        return Levels.between(typical, max(high, floor), release)

    def events_of(self, name: str) -> list[Event]:
        """One video's events, in time order."""
        record = self.record
        return find_events(
            name, self.evidence(name), self.levels(name), record.events, record.reasons
        )

    @cached_property
    def _by_name(self) -> dict[str, VideoRecord]:
        return {video.name: video for video in self.record.videos}

    def __repr__(self) -> str:
        return f"<Run {self.path}: {len(self.events)} events in {len(self.videos)} videos>"

    def _repr_html_(self) -> str:
        # By name, since the report is a layer above this one.
        return resolve_name("jvad.report:notebook_html")(self)


def require_rate(false_alarms_per_hour: float) -> None:
    require(
        0 < false_alarms_per_hour < math.inf,
        f"--false-alarms-per-hour must be above 0, not {false_alarms_per_hour:g}.",
    )


def _mapped(path: Path) -> np.ndarray:
    try:
        return np.load(path, mmap_mode="r")
    except (OSError, ValueError, EOFError):
        raise InputError(f"{path} is missing or damaged. Delete it and scan again.") from None
