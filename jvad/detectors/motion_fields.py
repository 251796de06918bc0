"""Brightness and motion at every pixel: what `amdn` and `imdf` cut their patches from."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from jaxtyping import Bool, Float

from jvad.errors import require
from jvad.video.chunks import Chunk, Picture
from jvad.video.flow import dense_flow
from jvad.video.windows import Window, blocks

Fields = Float[np.ndarray, "*frame height width 4"]
"""Grey level, velocity in x and y (picture heights a second), and change of grey level."""
GREY, VELOCITY, CHANGE = 0, slice(1, 3), 3

MIN_SIDE_PX = 32  # optical flow needs this much
_FULL_TRUST_CHANGE = 4.0
_MOVING_CHANGE = 8.0  # above the noise of a decent camera and of its codec


@dataclass(frozen=True)
class MotionConfig:
    max_pixels: int = 360 * 240  # a larger picture is shrunk to this area
    max_fps: float = 30.0  # motion is measured across two frames at no more than this rate
    every_frames: int = 2  # and at every so many of those frames
    weigh_by_change: bool = True  # flow bleeds from a mover into the still ground around it
    min_moving_share: float = 0.04  # a patch with fewer moving pixels is skipped; 0 skips none

    def __post_init__(self) -> None:
        require(self.max_pixels >= MIN_SIDE_PX**2, f"max_pixels must be at least {MIN_SIDE_PX**2}.")
        require(self.max_fps > 0, "max_fps must be positive.")
        require(self.every_frames >= 1, "every_frames must be at least 1.")
        require(0 <= self.min_moving_share <= 1, "min_moving_share must be between 0 and 1.")

    def picture(self, width: int, height: int, step_px: int, min_side_px: int = 0) -> Picture:
        """For footage of this size: nearly its shape, and a whole number of steps each way."""
        scale = min(math.sqrt(self.max_pixels / (width * height)), 1)
        fewest = math.ceil(max(min_side_px, MIN_SIDE_PX) / step_px)
        columns, rows = (max(int(s * scale / step_px + 0.5), fewest) for s in (width, height))
        return Picture(columns * step_px, rows * step_px, max_fps=self.max_fps)


def motion_fields(
    chunks: Iterable[Chunk], config: MotionConfig, shrink: int = 1, with_flow: bool = True
) -> Iterator[Chunk]:
    """Grey pictures as `Fields`, measured at full size and then averaged over `shrink` squares."""
    # One result a block, so that live footage waits for one frame only.
    for block in blocks(chunks, Window(before=1, after=1, stride=config.every_frames, batch=1)):
        elapsed_s = block.times[2] - block.times[0] if with_flow else 0
        yield block.as_chunk(_fields(block.data, elapsed_s, config, shrink)[None])


def moving_pixels(fields: Fields) -> Bool[np.ndarray, "*frame height width"]:
    return fields[..., CHANGE] > _MOVING_CHANGE


def speed(fields: Fields) -> Float[np.ndarray, "*frame height width"]:
    return np.sqrt(fields[..., 1] ** 2 + fields[..., 2] ** 2)


def _fields(pictures: np.ndarray, elapsed_s: float, config: MotionConfig, shrink: int) -> Fields:
    earlier, now, later = pictures
    height, width = now.shape

    def shrunk(plane: np.ndarray) -> np.ndarray:
        return cv2.resize(plane, (width // shrink, height // shrink), interpolation=cv2.INTER_AREA)

    change = shrunk(cv2.absdiff(earlier, later)).astype(np.float32)
    velocity = [np.zeros_like(change)] * 2
    if elapsed_s > 0:
        scale = np.float32(1 / (height * elapsed_s))
        if config.weigh_by_change:
            scale = scale * np.minimum(change / _FULL_TRUST_CHANGE, 1) ** 2
        flow = shrunk(dense_flow(earlier[None], later[None])[0])
        velocity = [component * scale for component in cv2.split(flow)]
    return cv2.merge([shrunk(now).astype(np.float32), *velocity, change])
