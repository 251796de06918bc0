"""What every kind of footage has in common: a name, a size, and frames with times."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import ClassVar, NamedTuple

import cv2
import numpy as np

from jvad.errors import require

DEFAULT_FPS = 30.0
MAX_PIXELS = 8192 * 8192  # twice 8K video

Render = Callable[[int, int, bool], np.ndarray]
"""(width, height, colour) -> the upright uint8 picture: [height, width], or RGB with a last 3."""


class Span(NamedTuple):
    """Seconds from a video's first frame. The start is included and the end is not."""

    start_s: float = 0.0
    end_s: float = math.inf


WHOLE = (Span(),)


class Frame(NamedTuple):
    """One frame. It is drawn on request, so that a frame nobody analyses costs no conversion."""

    number: int
    time_s: float
    render: Render | None  # None: there is no picture, and the frame holds its neighbour's score
    cut: bool = False  # its picture does not continue the one before


@dataclass(frozen=True)
class Gap:
    """A stretch that could not be analysed."""

    start_s: float
    end_s: float
    cause: str


@dataclass(frozen=True)
class Info:
    """What is known without reading the footage through. The size is upright, in square pixels."""

    width: int
    height: int
    fps: float
    duration_s: float
    started_at: datetime | None = None


class Source(ABC):
    """One video. Subclasses are frozen dataclasses that hold no open file."""

    name: str
    has_pictures: ClassVar[bool] = True  # False: `render` returns a feature vector as it is

    @property
    @abstractmethod
    def location(self) -> str:
        """Where to find it again, fit for logs and files: no password."""

    @property
    @abstractmethod
    def info(self) -> Info:
        """Raises `InputError` if this is no readable video."""

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """Changes whenever the content may have."""

    @abstractmethod
    def frames(
        self, spans: Sequence[Span] = WHOLE, max_fps: float | None = None
    ) -> Iterator[Frame | Gap]:
        """The frames inside the sorted, disjoint `spans`, numbered as in the whole video.

        `max_fps` is a hint: frames beyond that rate may come without a picture.
        """

    def timestamps(self) -> np.ndarray:
        """The time of every frame."""
        return np.array([item.time_s for item in self.frames() if isinstance(item, Frame)])


def pause_s(fps: float) -> float:
    """A longer wait for the next frame than this is a break in the footage."""
    return max(1.0, 4 / fps)


def require_size(width: int, height: int, where: object) -> None:
    require(
        width * height <= MAX_PIXELS,
        f"{where}: its pictures of {width} x {height} are beyond the limit of "
        f"{MAX_PIXELS / 1e6:.0f} million pixels. Scale it down first.",
    )


def evenly_timed(count: int, fps: float, spans: Sequence[Span]) -> Iterator[tuple[int, float]]:
    """Numbers and times inside `spans`, for footage that has no timestamps of its own."""
    for start_s, end_s in spans:
        first, stop = (math.ceil(min(bound * fps - 1e-6, count)) for bound in (start_s, end_s))
        yield from ((number, number / fps) for number in range(first, stop))


def resized(picture: np.ndarray, width: int, height: int, colour: bool) -> np.ndarray:
    """A grey or RGB uint8 picture at the size and colour asked for."""
    if picture.ndim == 3 and picture.shape[2] == 1:
        picture = picture[..., 0]
    if picture.ndim == 3 and not colour:
        picture = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    if picture.shape[:2] != (height, width):
        # Area averaging enlarges into blocks, which optical flow takes for texture.
        method = cv2.INTER_AREA if width <= picture.shape[1] else cv2.INTER_LINEAR
        picture = cv2.resize(picture, (width, height), interpolation=method)
    return cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB) if colour and picture.ndim == 2 else picture


def fingerprint_of(*facts: object) -> str:
    """A short digest of values whose `repr` is stable."""
    return hashlib.sha256(repr(facts).encode(errors="backslashreplace")).hexdigest()[:16]


def file_stamps(paths: Iterable[Path]) -> list[tuple[str, int, int]]:
    """Names, sizes and modification times: enough to notice a change without reading."""
    stamps = []
    for path in paths:
        with suppress(OSError):  # reading it will say what is wrong
            stamps.append((path.name, (stat := path.stat()).st_size, stat.st_mtime_ns))
    return stamps
