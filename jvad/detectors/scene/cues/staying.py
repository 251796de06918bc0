"""Something that stops and stays: a bag left behind, a stalled car, someone who has fallen."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from jvad.detectors.scene.background import ABSORB_S
from jvad.detectors.scene.cues.cue import Cue
from jvad.detectors.scene.fields import Fields, by_place
from jvad.detectors.scene.usual import Episodes, anywhere, recurring, softened

_PAUSE = 0.55  # anything may pause anywhere: a third of a place for a second


def measure(fields: Fields) -> list[Array]:
    """The root of seconds times the share of the place, so a small thing must stay longer."""
    dwell_s, new_edges = fields.foreground.dwell_s, fields.foreground.new_edges
    # The ground that a parked car uncovers differs from the background too, but has fewer edges.
    came = by_place(jnp.where(dwell_s > 0, new_edges, 0)) > 0
    return [jnp.sqrt(by_place(dwell_s)) * came]


def usual(episodes: Episodes) -> np.ndarray:
    # Where people stand about, they do not keep to the same spots.
    loitering = np.maximum(0.7 * anywhere(episodes), _PAUSE)
    occasions = episodes.counted_once(2 * ABSORB_S, reach=4)
    return softened(np.maximum(recurring(occasions, share=0.05, reach=2), loitering))


STAYING = Cue("staying", "something stopped and stayed", 1, measure, usual, least=3.0)
