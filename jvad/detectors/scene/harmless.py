"""Learning from a review: what was marked harmless no longer raises an alarm there."""

from collections.abc import Sequence

import numpy as np

from jvad.detectors.scene.cues import CHANNELS, DIRECTION, SPEED
from jvad.detectors.scene.sample import Stretch, decoded
from jvad.detectors.scene.usual import nearby, softened

_NOTICED = 0.8  # the strength from which a channel had a part in the event
_MARGIN = 1.2  # the next one will not be exactly the same
_REACH = 3  # nor take exactly the same path


def allowing(levels: np.ndarray, harmless: Sequence[Stretch]) -> np.ndarray:
    """Alarm levels raised just over what the harmless footage reached, around where it did.

    One example is enough. Each channel is raised alone, so allowing a bicycle's speed does not
    allow a van's size.
    """
    if not harmless:
        return levels
    reached = decoded(np.max([stretch.codes.max(axis=0) for stretch in harmless], axis=0))
    noticed = np.where(reached > _NOTICED * levels, reached, 0)
    raised = np.maximum(levels, _MARGIN * softened(nearby(noticed, _REACH)))
    # Direction is measured as speed each way, so it must follow where more speed is allowed.
    speed, ways = CHANNELS[SPEED], CHANNELS[DIRECTION]
    if np.isfinite(levels[speed]).all():
        raised[ways] = np.maximum(raised[ways], levels[ways] * raised[speed] / levels[speed])
    return raised
