"""What is really moving: flow, less the camera's shake, where the picture changed."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jvad.detectors.scene.grid import gradients, halved

_CLEAR_CHANGE = 4.0  # grey levels over two frames
_CLEAR_SHIFT = 0.25  # pixels over two frames
_STILL_SHARE = 0.05  # of the picture, added as votes for a camera that did not move


class Motion(NamedTuple):
    """[rows, columns, time] on cells of 2 x 2 pixels."""

    across: Array  # pixels over two frames, faded where nothing changed
    down: Array
    moving: Array  # 0 to 1


@jax.jit
def motion(levels: list[Array], flow: tuple[Array, Array]) -> Motion:
    """For all but the first and last frame."""
    before, now, after = levels[0][..., :-2], levels[0][..., 1:-1], levels[0][..., 2:]
    # Something fast and thin is here only in the middle frame.
    change = halved(jnp.maximum(jnp.abs(after - before), jnp.abs(now - (before + after) / 2) / 2))
    edge = jnp.hypot(*gradients(levels[1][..., 1:-1]))
    sparse = slice(1, None, 4), slice(1, None, 4)
    by_edge = jnp.stack([flow[0][sparse], flow[1][sparse], change[sparse] / (edge[sparse] + 1)])
    shake_x, shake_y, unrest = _common_to_edges(by_edge, edge[sparse])
    across, down = flow[0] - shake_x, flow[1] - shake_y
    # Sensor noise changes the whole picture a little; shake and keyframes change all its edges.
    noise = jnp.maximum(2 * jnp.minimum(change[sparse], 6).mean(axis=(0, 1)) - 3, 0)
    unexplained = change - noise - 3 * unrest * (edge + 2)
    weight = jnp.clip(unexplained / (_CLEAR_CHANGE + noise), 0, 1) ** 2
    shifted = jnp.minimum((across**2 + down**2) / _CLEAR_SHIFT**2, 1)
    return Motion(across * weight, down * weight, weight * shifted)


def _common_to_edges(values: Array, edge: Array) -> Array:
    """[value, time]: the median over the edges of each of [value, rows, columns, time].

    By Weiszfeld's iteration, which is far cheaper than a sort.
    """
    votes = jnp.minimum(edge / 8, 1) ** 2
    for_still = _STILL_SHARE * edge.shape[0] * edge.shape[1]

    def step(_: int, median: Array) -> Array:
        weight = votes / (jnp.abs(values - median[:, None, None]) + 0.1)
        total = weight.sum(axis=(1, 2)) + for_still / (jnp.abs(median) + 0.1)
        return (weight * values).sum(axis=(1, 2)) / total

    median = jax.lax.fori_loop(0, 6, step, jnp.zeros_like(values[:, 0, 0]))
    # What is left of a busy scene's own motion is small, and is no shake.
    return median * jnp.clip(jnp.abs(median) / 0.15 - 1, 0, 1)
