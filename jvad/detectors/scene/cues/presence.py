"""Movement where nobody goes: the lawn, the tracks, the far side of a fence."""

import cv2
import numpy as np
from jax import Array

from jvad.detectors.scene.cues.cue import Cue
from jvad.detectors.scene.fields import Fields
from jvad.detectors.scene.usual import VISITED, Episodes, recurring, softened

_FLICKER = 0.06  # the share of a place that may move without anything being there
_LINGER_S = 6.5
_STRAY_PLACES = (2.2, 5.0)  # at the top of the picture, which is far away, and at the bottom


def measure(fields: Fields) -> list[Array]:
    return [fields.activity]


def usual(episodes: Episodes) -> np.ndarray:
    # Where anything goes at all, how much of it moves is the other cues' business.
    seen = recurring(episodes.counted_once(_LINGER_S, reach=3), share=0.0, reach=1)
    # People stray from the paths, so the allowance fades with the distance from them.
    paths = seen[0] > VISITED
    distance = cv2.distanceTransform((~paths).astype(np.uint8), cv2.DIST_L2, 3)
    stray = np.linspace(*_STRAY_PLACES, len(paths))[:, None]
    strayed = seen.max() * paths.any() * np.exp(-0.5 * (np.minimum(distance, 99) / stray) ** 2)
    return softened(np.maximum(np.maximum(2 * seen, strayed), _FLICKER))


PRESENCE = Cue("presence", "movement where there is usually none", 1, measure, usual, least=2.0)
