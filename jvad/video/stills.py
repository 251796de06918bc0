"""Footage with no timestamps: folders of numbered pictures, and arrays."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import cv2
import numpy as np
from natsort import natsorted

from jvad.errors import InputError, require
from jvad.video.source import (
    DEFAULT_FPS,
    WHOLE,
    Frame,
    Gap,
    Info,
    Source,
    Span,
    evenly_timed,
    file_stamps,
    fingerprint_of,
    require_size,
    resized,
)

PICTURE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff"}

# We report unreadable pictures ourselves, by name.
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


def read_picture(path: Path) -> np.ndarray | None:
    """The picture as grey or RGB uint8, or None if the file is not one."""
    try:
        picture = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYCOLOR)
    except (OSError, cv2.error):
        return None
    if picture is None:
        return None
    require_size(picture.shape[1], picture.shape[0], path)
    return picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)


def numbered_pictures(folder: Path) -> list[Path]:
    """The pictures with a number in their name, in natural order: 2 comes before 10."""
    return natsorted(
        (
            path
            for path in folder.iterdir()
            if path.suffix.lower() in PICTURE_SUFFIXES
            and not path.name.startswith(".")
            and any(character.isdigit() for character in path.stem)
        ),
        key=lambda path: path.stem,
    )


@dataclass(frozen=True)
class FrameFolder(Source):
    """A folder of numbered pictures. An unreadable one keeps its number, so labels do not shift."""

    name: str
    path: Path
    fps: float = DEFAULT_FPS

    @property
    def location(self) -> str:
        return str(self.path.absolute())

    @cached_property
    def info(self) -> Info:
        files = numbered_pictures(self.path)
        for path in files:
            if (picture := read_picture(path)) is not None:
                return Info(picture.shape[1], picture.shape[0], self.fps, len(files) / self.fps)
        raise InputError(f"{self.path}: none of its pictures can be read.")

    @property
    def fingerprint(self) -> str:
        return fingerprint_of(file_stamps(numbered_pictures(self.path)), self.fps)

    def frames(
        self, spans: Sequence[Span] = WHOLE, max_fps: float | None = None
    ) -> Iterator[Frame | Gap]:
        files = numbered_pictures(self.path)
        for number, time_s in evenly_timed(len(files), self.fps, spans):
            picture = read_picture(files[number])
            if picture is None:
                yield Gap(time_s, time_s + 1 / self.fps, f"{files[number].name} cannot be read")
            yield Frame(number, time_s, None if picture is None else partial(resized, picture))

    def timestamps(self) -> np.ndarray:
        return np.arange(len(numbered_pictures(self.path))) / self.fps


@dataclass(frozen=True, eq=False)
class ArrayVideo(Source):
    """Frames in memory: [time, height, width] or RGB [time, height, width, 3].

    Values are uint8, or floats from 0 to 1.
    """

    name: str
    array: np.ndarray
    fps: float = DEFAULT_FPS

    def __post_init__(self) -> None:
        array = self.array
        require(
            array.size and (array.ndim == 3 or (array.ndim == 4 and array.shape[3] in (1, 3))),
            f"{self.name}: expected [time, height, width] or [time, height, width, 3], "
            f"not {list(array.shape)}.",
        )
        require_size(array.shape[2], array.shape[1], self.name)
        require(
            array.dtype == np.uint8
            or (array.dtype.kind == "f" and array.min() >= 0 and array.max() <= 1),
            f"{self.name}: frames must be uint8, or floats from 0 to 1 with no NaN; "
            f"these are {array.dtype}. Convert them first.",
        )

    @property
    def location(self) -> str:
        return ""

    @property
    def info(self) -> Info:
        count, height, width = self.array.shape[:3]
        return Info(width, height, self.fps, count / self.fps)

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for picture in self.array:
            digest.update(picture.tobytes())
        return fingerprint_of(digest.hexdigest(), self.array.shape, self.fps)

    def frames(
        self, spans: Sequence[Span] = WHOLE, max_fps: float | None = None
    ) -> Iterator[Frame | Gap]:
        for number, time_s in evenly_timed(len(self.array), self.fps, spans):
            yield Frame(number, time_s, partial(self._render, number))

    def _render(self, number: int, width: int, height: int, colour: bool) -> np.ndarray:
        picture = self.array[number]
        if picture.dtype != np.uint8:
            picture = np.rint(picture * 255).astype(np.uint8)
        return resized(np.ascontiguousarray(picture), width, height, colour)
