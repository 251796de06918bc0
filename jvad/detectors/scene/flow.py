"""Optical flow by coarse-to-fine Lucas-Kanade, one level a call.

It is a quarter of the cost of OpenCV's quickest dense flow at this resolution, and runs wherever
JAX does. Each step is compiled alone: fused together, XLA recomputes a level for each use of it.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jvad.detectors.scene.grid import blurred, doubled, gradients, halved

LEVELS = 4
_DAMPING = 8.0  # in squared grey levels a pixel: fainter texture says little about motion


def pyramid(pictures: np.ndarray) -> list[Array]:
    """uint8 [time, height, width] as floats [height, width, time], and each half of that."""
    # XLA would fuse the transposition into each level, and take six times as long.
    return _halvings(np.ascontiguousarray(pictures.transpose(1, 2, 0)))


@jax.jit
def _halvings(pictures: Array) -> list[Array]:
    levels = [pictures.astype(jnp.float32)]
    for _ in range(LEVELS - 1):
        levels.append(halved(levels[-1]))
    return levels


def flow(levels: list[Array]) -> tuple[Array, Array]:
    """Pixels moved across and down from each frame's predecessor to its successor.

    One vector for each 2 x 2 pixels, and none for the first and last frame.
    """
    moved = None
    for level in reversed(levels):
        moved = _refined(level, moved)
    assert moved is not None
    return moved


@jax.jit
def _refined(level: Array, coarser: tuple[Array, Array] | None) -> tuple[Array, Array]:
    before, now, after = level[..., :-2], level[..., 1:-1], level[..., 2:]
    gx, gy = gradients(now)
    if coarser is None:
        change, prior_x, prior_y = before - after, jnp.zeros(()), jnp.zeros(())
    else:
        # Shifting by whole pixels needs no interpolation; the linear model takes the remainder.
        dx, dy = (doubled(doubled(jnp.round(half))) for half in coarser)
        change = _shifted(before, -dx, -dy) - _shifted(after, dx, dy) + 2 * (gx * dx + gy * dy)
        # Flat places lean towards half of the coarser flow, which bleeds beyond moving things.
        prior_x, prior_y = (_DAMPING * doubled(half) for half in coarser)
    products = (gx * gx, gx * gy, gy * gy, gx * change, gy * change)
    xx, xy, yy, xt, yt = (blurred(halved(product)) for product in products)
    xx, yy, xt, yt = xx + _DAMPING, yy + _DAMPING, xt + prior_x, yt + prior_y
    determinant = xx * yy - xy * xy
    return (yy * xt - xy * yt) / determinant, (xx * yt - xy * xt) / determinant


def _shifted(x: Array, dx: Array, dy: Array) -> Array:
    rows, columns, count = x.shape
    column = jnp.clip(jnp.arange(columns)[:, None] + dx.astype(jnp.int32), 0, columns - 1)
    row = jnp.clip(jnp.arange(rows)[:, None, None] + dy.astype(jnp.int32), 0, rows - 1)
    place = x.ravel().at[(row * columns + column) * count + jnp.arange(count)]
    return place.get(mode="promise_in_bounds", wrap_negative_indices=False)
