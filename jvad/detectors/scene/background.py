"""A running picture of the empty scene, and how long each place has differed from it."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jvad.detectors.scene.grid import gradients

_DIFFERENT = 14.0  # grey levels
_SETTLE_S = 1.0  # a place is known once it has been still this long
_DRIFT_S = 4.0  # the time over which slow changes of light are followed
_ARRIVAL_S = 3.0  # what stays must have moved there, at most this long before
ABSORB_S = 30.0  # what stays longer becomes the background


class Background(NamedTuple):
    """The carry: [rows, columns] on cells of 2 x 2 pixels."""

    grey: Array
    settled_s: Array  # counts up to `_SETTLE_S`, then stays
    dwell_s: Array
    arriving_s: Array  # counts down from the last traffic nearby


class Foreground(NamedTuple):
    """[rows, columns, time]."""

    contrast: Array  # grey levels above the background; 0 where it is the same or not known
    dwell_s: Array  # how long something has stood here
    new_edges: Array  # above 0 where something came, below where something left


@jax.jit
def follow(
    background: Background, grey: Array, moving: Array, traffic: Array, step_s: Array
) -> tuple[Background, Foreground]:
    """Advance over frames [rows, columns, time], each `step_s` after the one before."""

    def advance(state: Background, frame: tuple[Array, ...]) -> tuple[Background, tuple]:
        now, is_moving, has_traffic, dt = frame
        known, difference = state.settled_s >= _SETTLE_S, now - state.grey
        differs = known & (jnp.abs(difference) > _DIFFERENT)
        arriving_s = jnp.where(has_traffic, _ARRIVAL_S, state.arriving_s - dt)
        arrived = (arriving_s > 0) | (state.dwell_s > 0)
        # Movement nearby pauses the count; the bare background showing through undoes it quickly.
        dwell_s = jnp.where(
            differs, state.dwell_s + dt * (arrived & ~has_traffic), state.dwell_s - 4 * dt
        )
        renew = ~known | (dwell_s > ABSORB_S) | (differs & ~arrived & ~is_moving)
        drifted = state.grey + jnp.where(differs, 0, difference * jnp.minimum(dt / _DRIFT_S, 1))
        state = Background(
            grey=jnp.where(renew, now, drifted),
            settled_s=jnp.where(known, _SETTLE_S, jnp.where(is_moving, 0, state.settled_s + dt)),
            dwell_s=jnp.where(renew, 0, jnp.maximum(dwell_s, 0)),
            arriving_s=arriving_s,
        )
        return state, (differs * difference, differs * state.dwell_s)

    frames = (jnp.moveaxis(x, -1, 0) for x in (grey, moving > 0.5, traffic, step_s))
    background, seen = jax.lax.scan(advance, background, tuple(frames))
    contrast, dwell_s = (jnp.moveaxis(x, 0, -1) for x in seen)
    edges, empty = (sum(g**2 for g in gradients(x)) for x in (grey, grey - contrast))
    return background, Foreground(contrast, dwell_s, jnp.asarray(edges - empty))
