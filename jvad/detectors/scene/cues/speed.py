"""Faster than usual: running, a bicycle among walkers."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from jvad.detectors.scene.cues.cue import Cue
from jvad.detectors.scene.fields import Fields
from jvad.detectors.scene.grid import pooled
from jvad.detectors.scene.usual import Episodes, when_visited, without_repeat_offenders

_SLOWEST = 0.3  # pixels a second


def measure(fields: Fields) -> list[Array]:
    """Over a window wider than a walker, so that a bicycle's length counts."""
    # Something fast crosses a place in fewer frames than are averaged, and is seen best in one.
    return [pooled(jnp.maximum(jnp.hypot(*fields.velocity), 0.7 * fields.speed_now), 3)]


def usual(episodes: Episodes) -> np.ndarray:
    return when_visited(without_repeat_offenders(episodes), _SLOWEST)


SPEED = Cue("speed", "faster than usual here", 1, measure, usual, least=1.2, common=True)
