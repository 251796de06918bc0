"""Sparse sampling: a snippet from each of a video's equal segments, cropped and flipped alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from jvad.detectors.tsn.learning import LearningConfig, VideoBatch
from jvad.errors import require
from jvad.training import SeededBatches

# Of the room that a crop leaves, how much is to its left and how much above it.
_CORNERS_AND_CENTRE = ((0, 0), (1, 0), (0, 1), (1, 1), (0.5, 0.5))


@dataclass(frozen=True)
class SnippetConfig:
    """What the network is shown of a video."""

    segments: int = 4
    frames: int = 6  # in a snippet; they give one difference fewer
    max_fps: float = 10.0  # faster footage is thinned; 0 keeps every frame
    width: int = 160
    height: int = 96
    # Training crops come from a picture of this size. Scoring sees the whole frame.
    uncropped_width: int = 180
    uncropped_height: int = 108
    # A crop's sides, as shares of those of the largest crop that has the network's proportions.
    crop_scales: tuple[float, ...] = (1.0, 0.875)
    flip: bool = True

    def __post_init__(self) -> None:
        require(self.segments >= 1, "snippets.segments must be at least 1.")
        require(self.frames >= 2, "snippets.frames must be at least 2.")
        require(self.max_fps >= 0, "snippets.max_fps must not be negative.")
        for name in ("width", "height", "uncropped_width", "uncropped_height"):
            require(getattr(self, name) >= 16, f"snippets.{name} must be at least 16.")
        require(
            self.crop_scales and all(0.1 <= scale <= 1 for scale in self.crop_scales),
            "snippets.crop_scales must be a list of numbers from 0.1 to 1.",
        )


class Pictures(Protocol):
    """A video with random access, such as a `PreparedVideo`."""

    @property
    def runs(self) -> list[range]:
        """The stretches of positions that have no cut inside."""
        ...

    def pictures(self, positions: np.ndarray, /) -> np.ndarray: ...


class Crop(NamedTuple):
    left: int
    top: int
    width: int
    height: int
    flipped: bool


def snippet_positions(
    runs: Sequence[range], config: SnippetConfig, generator: np.random.Generator
) -> np.ndarray:
    """[segment, frame]: a random snippet from each segment. None crosses a cut.

    A video that is too short for its segments repeats snippets, and one that is too short for a
    snippet repeats its last frame.
    """
    usable = [run for run in runs if len(run) >= config.frames] or [max(runs, key=len)]
    counts = np.array([max(len(run) - config.frames + 1, 1) for run in usable])
    shares = (np.arange(config.segments) + generator.random(config.segments)) / config.segments
    chosen = (shares * counts.sum()).astype(int)
    which = np.searchsorted(counts.cumsum(), chosen, side="right")
    first, last = np.array([(run[0], run[-1]) for run in usable])[which].T
    starts = first + chosen - (counts.cumsum() - counts)[which]
    return np.minimum(starts[:, None] + np.arange(config.frames), last[:, None])


def draw_crop(config: SnippetConfig, generator: np.random.Generator) -> Crop:
    """Scale jitter, with the sides' scales at most one step apart, at a corner or the centre."""
    scales = sorted(config.crop_scales)
    pairs = [(a, b) for i, a in enumerate(scales) for j, b in enumerate(scales) if abs(i - j) <= 1]
    zoom = min(config.uncropped_width / config.width, config.uncropped_height / config.height)
    size = np.round(generator.choice(pairs) * zoom * (config.width, config.height))
    room = (config.uncropped_width, config.uncropped_height) - size
    left, top = generator.choice(_CORNERS_AND_CENTRE) * room
    flipped = config.flip and generator.random() < 0.5
    return Crop(int(left), int(top), int(size[0]), int(size[1]), flipped)


def draw_snippets(
    video: Pictures, config: SnippetConfig, generator: np.random.Generator
) -> np.ndarray:
    """uint8 [segment, frame, row, column, 3], all with the same crop and flip."""
    positions = snippet_positions(video.runs, config, generator)
    left, top, width, height, flipped = draw_crop(config, generator)
    cropped = video.pictures(positions.ravel())[:, top : top + height, left : left + width]
    pictures = [cv2.resize(picture, (config.width, config.height)) for picture in cropped]
    if flipped:
        pictures = [cv2.flip(picture, 1) for picture in pictures]
    return np.reshape(pictures, (*positions.shape, config.height, config.width, 3))


def video_batches(
    videos: Sequence[Pictures],
    labels: np.ndarray,
    snippets: SnippetConfig,
    learning: LearningConfig,
    seed: int,
) -> SeededBatches:
    """Endless `VideoBatch`es. Each host reads only its own rows."""
    size = learning.batch_videos

    def draw(generator: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        if learning.balanced:
            anomalous = (size + int(generator.integers(2))) // 2
            groups = [(labels == 1, anomalous), (labels == 0, size - anomalous)]
        else:
            groups = [(labels >= 0, size)]
        chosen = [np.resize(generator.permutation(np.flatnonzero(g)), n) for g, n in groups]
        return np.concatenate(chosen), generator.integers(2**63, size=size)

    def load(rows: tuple[np.ndarray, np.ndarray]) -> VideoBatch:
        drawn = [
            draw_snippets(videos[index], snippets, np.random.default_rng(row_seed))
            for index, row_seed in zip(*rows, strict=True)
        ]
        return VideoBatch(np.stack(drawn), labels[rows[0]].astype(np.int32))

    return SeededBatches(draw, seed, load)
