"""What a method is. Everything else, from decoding to events, is shared.

clip -> chunks of `picture` -> `encode` -> blocks of `window` -> `score` -> boxes, smoothing
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from jvad.detectors.footage import Footage
from jvad.errors import require
from jvad.events.calibration import Curve, ScoreScale
from jvad.events.rules import EventConfig
from jvad.video.chunks import Chunk, Clip, Picture
from jvad.video.source import Source
from jvad.video.windows import Block, Window

Config = TypeVar("Config", bound="MethodConfig")
EitherArray = Any  # NumPy's in a scan, and JAX's in an export


@dataclass(frozen=True)
class MethodConfig:
    """The settings that every method has. Subclasses add theirs, and may change these defaults."""

    smooth_s: float = 0.0  # scores are averaged over this long on each side
    watch_camera: bool = True  # even out lighting, and report a covered or moved camera as such
    events: EventConfig = EventConfig()

    def __post_init__(self) -> None:
        require(0 <= self.smooth_s <= 60, "smooth_s must be between 0 and 60.")


class Supervision(Enum):
    """What a method learns from."""

    NORMAL = "normal footage"  # spans labelled anomalous are cut out before `fit` sees them
    FRAMES = "frame spans or masks"
    VIDEOS = "one label a video"


class Scores(NamedTuple):
    """One result for each of a block's `window.batch` windows. Higher is more unusual."""

    score: EitherArray  # [batch]
    maps: EitherArray | None = None  # [batch, rows, columns] over the whole picture; gives the box
    reason: EitherArray | None = None  # [batch], indices into `Detector.reasons`


class ScoringFunction(NamedTuple):
    """A neural method's scoring as one pure JAX function of one array, which can be exported."""

    apply: Callable[[EitherArray], Scores]
    shape: str  # of the array, where n results come out: "n + 3, 128, 192"
    dtype: str
    takes: str  # what the array holds, and which part of it each result is for


@dataclass(frozen=True)
class FitContext:
    """What a fit may use besides its footage."""

    seed: int
    workspace: str  # kept across an interruption: checkpoints go here, and `logs/` joins the model
    shards: Callable[[Sequence[Clip], Picture], Path]  # prepares clips as a cached TFDS dataset


class Fitted(NamedTuple):
    detector: "Detector"
    held_out: Sequence[Curve]  # scores of normal footage that it was not fitted on; may be empty


@dataclass(frozen=True, eq=False)
class Detector(ABC, Generic[Config]):
    """A fitted method: its config and its arrays, and nothing else, so that saving it is shared.

    Subclasses add no fields. They keep what they derive, such as a jitted function, in a
    `cached_property`, and change nothing while scoring: threads share one detector.
    """

    config: Config
    arrays: Mapping[str, np.ndarray]  # text, such as a fingerprint, is a 0-d string array

    config_type: ClassVar[type[MethodConfig]]
    supervision: ClassVar[Supervision] = Supervision.NORMAL
    reasons: ClassVar[tuple[str, ...]] = ("unusual for this footage",)
    reads_features: ClassVar[bool] = False  # takes feature files as well as video
    one_view: ClassVar[bool] = False  # is tied to places in a view, so each camera gets its own
    median_share: ClassVar[float] = 0.0  # of its smoothing; the rest is a mean
    score_scale: ClassVar[ScoreScale] = ScoreScale()

    @classmethod
    @abstractmethod
    def fit(cls, config: Config, footage: Footage, context: FitContext) -> Fitted:
        """Learn from the footage. See `Footage.split` and `scoring.curves` for `held_out`."""

    @property
    @abstractmethod
    def picture(self) -> Picture:
        """The size, colour and rate to decode at."""

    @property
    @abstractmethod
    def window(self) -> Window:
        """The encoded items that one score needs. With `smooth_s`, this sets the delay."""

    def check(self, source: Source) -> None:
        """Raise `InputError` if this model cannot score the source. Called before any work."""

    def encode(self, chunks: Iterator[Chunk], source: Source) -> Iterator[Chunk]:
        """Work done once a frame, not once a window: flow, features. May use `blocks` itself."""
        return chunks

    def start(self) -> Any:
        """The carry at the start of a video, and after a cut."""
        return None

    @abstractmethod
    def score(self, carry: Any, block: Block) -> tuple[Any, Scores]:
        """Score a block. Its shape follows `window`, but live use has a smaller `batch`."""

    def scoring_function(self) -> ScoringFunction | None:
        """The arithmetic of `score` for any number of results, if JAX can do all of it."""
        return None

    def explain(self, clip: Clip) -> Mapping[str, np.ndarray]:
        """Titled rows of pictures [n, height, width(, 3)] that show how the method sees a clip."""
        return {}
