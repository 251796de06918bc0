"""What `run.json` holds."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from jvad.events.calibration import Calibration
from jvad.events.rules import EventConfig
from jvad.video.region import WHOLE_PICTURE, Box
from jvad.video.source import Gap

KIND, FORMAT, RECORD = "jvad run", 1, "run.json"


@dataclass(frozen=True, kw_only=True)
class VideoRecord:
    name: str
    location: str  # empty for an array
    status: Literal["done", "damaged", "skipped"] = "done"
    problem: str | None = None  # why it was skipped, or what else the user should know
    not_analysed: list[Gap] = field(default_factory=list)
    view: int = 0
    width: int = 0
    height: int = 0
    fps: float = 0.0
    frames: int = 0  # scored
    duration_s: float = 0.0  # scored
    started_at: datetime | None = None
    peak_score: float | None = None
    footage: str = ""  # fingerprint of the footage alone
    fingerprint: str = ""  # of the footage, the model and the settings that it was scored with


@dataclass(frozen=True, kw_only=True)
class RunRecord:
    kind: str = KIND
    format: int = FORMAT
    finished: bool = False
    method: str = ""
    model: str = ""
    model_fingerprint: str = ""
    start_s: float = 0.0
    end_s: float | None = None
    crop: Box = WHOLE_PICTURE  # what the maps cover, in fractions of the picture
    maps: bool = False
    reasons: list[str] = field(default_factory=list)
    events: EventConfig = EventConfig()
    false_alarms_per_hour: float = 1.0
    calibrated: bool = False
    threshold: float | None = None  # of the first view
    calibrations: list[Calibration] = field(default_factory=list)  # one a view
    videos: list[VideoRecord] = field(default_factory=list)
