"""Tiling a picture into equal cells, numbered from 0 in reading order."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np
from jaxtyping import Bool, Float, UInt8

from jvad.detectors.imdf.config import ImdfConfig
from jvad.detectors.motion_fields import CHANGE, GREY, motion_fields, moving_pixels, speed
from jvad.video.chunks import Chunk, Clip, Picture
from jvad.video.region import WHOLE_PICTURE

_TOP_SPEED = 2.0  # picture heights a second

Planes = UInt8[np.ndarray, "frame height width plane"]
"""The configured channels, and last whether each pixel moves."""


def picture_of(grid: Iterable[int], config: ImdfConfig) -> Picture:
    """What to decode for a grid of this many rows and columns."""
    height, width = (int(cells) * config.cells.size_px * config.cells.shrink for cells in grid)
    return Picture(width, height, max_fps=config.motion.max_fps)


def planes(chunks: Iterable[Chunk], config: ImdfConfig) -> Iterator[Chunk]:
    """Grey pictures as `Planes`."""
    cells = config.cells
    for chunk in motion_fields(chunks, config.motion, cells.shrink, "speed" in cells.channels):
        (fields,) = chunk.data
        channels = {
            "grey": fields[..., GREY],
            # The root spends the 8 bits on the slow speeds of people far away.
            "speed": 255 * np.sqrt(np.minimum(speed(fields) / _TOP_SPEED, 1)),
            "change": fields[..., CHANGE],
        }
        wanted = [*(channels[name] for name in cells.channels), moving_pixels(fields)]
        yield chunk._replace(data=cv2.merge([plane.astype(np.uint8) for plane in wanted])[None])


def cut_cells(
    frames: Planes, config: ImdfConfig
) -> tuple[UInt8[np.ndarray, "cell size size channel"], Bool[np.ndarray, "frame row column"]]:
    """The cells in which something moves, and which those are."""
    size = config.cells.size_px
    count, height, width, depth = frames.shape
    tiles = frames.reshape(count, height // size, size, width // size, size, depth).swapaxes(2, 3)
    least = 0 if config.cells.whole_frame else config.motion.min_moving_share
    moving = tiles[..., -1].mean(axis=(3, 4)) >= least
    return tiles[..., :-1][moving], moving


def mask_shares(
    mask: Bool[np.ndarray, "height width"], clip: Clip, rows: int, columns: int
) -> Float[np.ndarray, "row column"]:
    """How much of each cell a mask of the whole source picture covers."""
    x, y, width, height = clip.region.to_source(np.array(WHOLE_PICTURE), *mask.shape[::-1]).astype(
        int
    )
    cropped = mask[y : y + max(height, 1), x : x + max(width, 1)].astype(np.float32)
    return cv2.resize(cropped, (columns, rows), interpolation=cv2.INTER_AREA)
