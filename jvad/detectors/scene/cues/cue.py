"""The interface of a cue."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from jax import Array

from jvad.detectors.scene.fields import Fields
from jvad.detectors.scene.usual import Episodes


@dataclass(frozen=True)
class Cue:
    """One way of being unusual. Its strength is the measure over what is usual at that place."""

    name: str
    reason: str
    channels: int
    measure: Callable[[Fields], Sequence[Array]]  # each channel [rows, columns, time], from 0 up
    usual: Callable[[Episodes], np.ndarray]  # [channel, rows, columns], above 0
    least: float  # the strength that an alarm needs, however steady the normal footage was
    common: bool = False  # varies smoothly in normal footage, where the others are mostly silent
