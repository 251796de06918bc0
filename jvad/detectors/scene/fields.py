"""What the cues look at: a block of pictures reduced to motion and foreground."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jvad.detectors.scene.background import Background, Foreground, follow
from jvad.detectors.scene.flow import flow, pyramid
from jvad.detectors.scene.grid import doubled, pooled, summed_in_time
from jvad.detectors.scene.motion import Motion, motion
from jvad.video.windows import Window

REACH = 3
"""Frames needed on each side: flow looks one away, and five flows are averaged."""

WINDOW = Window(before=REACH, after=REACH, batch=32)

_FLOWS = 2 * REACH - 1
_TRAFFIC = 0.08


class Fields(NamedTuple):
    """[rows, columns, time]. A cell is 2 x 2 pixels, and a place 2 x 2 cells."""

    velocity: tuple[Array, Array]  # by place: pixels a second, times the share that moves
    speed_now: Array  # by place: the same from one flow, not five
    activity: Array  # by place: the share that moves
    grey: Array  # by cell
    moving: Array  # by cell
    foreground: Foreground  # by cell


def by_place(cells: Array) -> Array:
    """The mean over about a distant person's size: 10 x 10 pixels."""
    return pooled(cells, 5, stride=2)


def no_background(width: int, height: int) -> Background:
    return Background(*(jnp.asarray(np.zeros((height // 2, width // 2), np.float32)),) * 4)


def observe(
    background: Background, pictures: np.ndarray, times: np.ndarray
) -> tuple[Background, Fields]:
    """Fields for all but the first and last `REACH` of the pictures."""
    levels = pyramid(pictures)
    elapsed = (times - times[0]).astype(np.float32)
    velocity, speed_now, activity, *frames = _averaged(
        motion(levels, flow(levels)), levels[1], elapsed
    )
    background, foreground = follow(background, *frames)
    return background, Fields(velocity, speed_now, activity, frames[0], frames[1], foreground)


@jax.jit
def _averaged(moved: Motion, grey: Array, times: Array) -> tuple:
    """Vectors are averaged, not speeds, so that swinging limbs and jitter cancel out."""
    # Padding repeats a frame and its time, and so counts for nothing.
    span_s = times[2:] - times[:-2]
    placed = [by_place(x) for x in moved]
    across, down, moving = (summed_in_time(x, _FLOWS) for x in placed)
    speed = jnp.hypot(placed[0], placed[1]) / jnp.maximum(span_s, 1e-3)
    total_s = jnp.maximum(summed_in_time(span_s, _FLOWS), 1e-3)
    activity = moving / _FLOWS
    return (
        (across / total_s, down / total_s),
        speed[..., REACH - 1 : 1 - REACH],
        activity,
        grey[..., REACH:-REACH],
        moved.moving[..., REACH - 1 : 1 - REACH],
        doubled(activity > _TRAFFIC),
        jnp.diff(times)[REACH - 1 : -REACH],
    )
