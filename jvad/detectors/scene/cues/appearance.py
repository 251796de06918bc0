"""Looking unlike what passes here: much brighter, much darker, or with other edges."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from jvad.detectors.scene.cues.cue import Cue
from jvad.detectors.scene.fields import Fields, by_place
from jvad.detectors.scene.grid import gradients
from jvad.detectors.scene.usual import Episodes, anywhere, recurring, softened, when_visited

_FAINTEST = 4.0  # grey levels


def measure(fields: Fields) -> list[Array]:
    """Brightness above and below the background's, and the upright and level edges that move."""
    contrast = fields.foreground.contrast * fields.moving
    edges = (fields.moving * jnp.abs(gradient) for gradient in gradients(fields.grey))
    return [by_place(x) for x in (jnp.maximum(contrast, 0), jnp.maximum(-contrast, 0), *edges)]


def usual(episodes: Episodes) -> np.ndarray:
    # Clothes differ, so what is seen at all in the neighbourhood counts as usual.
    seen = softened(recurring(episodes, share=0.05, reach=4))
    return np.maximum(when_visited(episodes, _FAINTEST), np.maximum(seen, anywhere(episodes) / 2))


APPEARANCE = Cue("appearance", "looks unlike what passes here", 4, measure, usual, least=3.0)
