"""Larger than usual: a vehicle on a footpath, a crowd, someone right at the lens."""

import numpy as np
from jax import Array

from jvad.detectors.scene.cues.cue import Cue
from jvad.detectors.scene.fields import Fields
from jvad.detectors.scene.grid import halved, pooled
from jvad.detectors.scene.usual import Episodes, when_visited


def measure(fields: Fields) -> list[Array]:
    """The share of a wide window that is filled. The power favours one solid thing over several."""
    return [pooled(halved(fields.body), 9) ** 1.5]


def usual(episodes: Episodes) -> np.ndarray:
    return when_visited(episodes, least=0.015)


SIZE = Cue("size", "larger than usual here", 1, measure, usual, least=2.5)
