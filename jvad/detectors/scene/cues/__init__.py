"""The cues, and their measures of a block side by side."""

from itertools import accumulate, pairwise

import jax
import jax.numpy as jnp
from jax import Array

from jvad.detectors.scene.cues.appearance import APPEARANCE
from jvad.detectors.scene.cues.direction import DIRECTION
from jvad.detectors.scene.cues.presence import PRESENCE
from jvad.detectors.scene.cues.size import SIZE
from jvad.detectors.scene.cues.speed import SPEED
from jvad.detectors.scene.cues.staying import STAYING
from jvad.detectors.scene.fields import Fields

CUES = (SPEED, DIRECTION, SIZE, APPEARANCE, PRESENCE, STAYING)
_EDGES = pairwise(accumulate((cue.channels for cue in CUES), initial=0))
CHANNELS = {cue: slice(*edges) for cue, edges in zip(CUES, _EDGES, strict=True)}


@jax.jit
def measures(fields: Fields) -> Array:
    """[channel, rows, columns, time], for every cue in turn."""
    return jnp.stack([channel for cue in CUES for channel in cue.measure(fields)])
