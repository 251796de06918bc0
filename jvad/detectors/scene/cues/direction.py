"""Going a way that nothing goes: against the traffic, across a lane."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from jvad.detectors.scene.cues import speed
from jvad.detectors.scene.cues.cue import Cue
from jvad.detectors.scene.fields import Fields
from jvad.detectors.scene.usual import Episodes, recurring, softened

_STRAY = 0.18  # of the usual speed, allowed in any direction
_VISITS_TO_KNOW = 3


def measure(fields: Fields) -> list[Array]:
    """Speed to the right, down, to the left and up."""
    return [jnp.maximum(sign * part, 0) for sign in (1, -1) for part in fields.velocity]


def usual(episodes: Episodes) -> np.ndarray:
    any_way = speed.usual(episodes._replace(peaks=episodes.peaks.max(axis=1, keepdims=True)))
    # A place with few visits has no known direction, and one that is taken at all is taken freely.
    unknown = np.exp(-episodes.visits(reach=2) / _VISITS_TO_KNOW)
    taken = 1.3 * recurring(episodes, share=0.05, reach=2)
    return softened(np.maximum(taken, any_way * np.maximum(_STRAY, unknown)))


DIRECTION = Cue("direction", "moving in an unusual direction", 4, measure, usual, least=3.0)
