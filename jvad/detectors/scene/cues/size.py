"""Larger than usual: a vehicle on a footpath, a crowd, someone right at the lens."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from jvad.detectors.scene.cues.cue import Cue
from jvad.detectors.scene.fields import Fields
from jvad.detectors.scene.grid import halved, pooled
from jvad.detectors.scene.usual import Episodes, anywhere, when_visited


def measure(fields: Fields) -> list[Array]:
    """The share of a wide window, and of a wider one, that is filled by something passing."""
    foreground = fields.foreground
    # The plain inside of a thing shows no flow, and flow's halo would fatten everything.
    differs = halved(((foreground.contrast != 0) & (foreground.dwell_s < 1)).astype(jnp.float32))
    filled = pooled(differs * (pooled(fields.activity, 7) > 0.02), 9)
    return [share**1.5 for share in (filled, pooled(filled, 11))]  # favours one thing over several


def usual(episodes: Episodes) -> np.ndarray:
    # Whatever is common elsewhere in the view may turn up at a quiet place too.
    return np.maximum(when_visited(episodes, least=0.015), 0.6 * anywhere(episodes))


SIZE = Cue("size", "larger than usual here", 2, measure, usual, least=2.5)
