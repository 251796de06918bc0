"""Movement where nobody goes: the lawn, the tracks, the far side of a fence."""

import numpy as np
from jax import Array

from jvad.detectors.scene.cues.cue import Cue
from jvad.detectors.scene.fields import Fields
from jvad.detectors.scene.usual import Episodes, recurring, softened

_FLICKER = 0.06  # the share of a place that may move without anything being there


def measure(fields: Fields) -> list[Array]:
    return [fields.activity]


def usual(episodes: Episodes) -> np.ndarray:
    # Where anything goes at all, how much of it moves is the other cues' business.
    return softened(np.maximum(2 * recurring(episodes, share=0.0, reach=2), _FLICKER))


PRESENCE = Cue(
    "presence", "movement where there is usually none", 1, measure, usual, least=2.0, caution=1.1
)
