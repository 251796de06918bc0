"""The `scene` method: what is usual at each place in one view, by six cues."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jvad.detectors.contract import Detector, FitContext, Fitted, MethodConfig, Scores
from jvad.detectors.footage import Footage
from jvad.detectors.scene.background import Background
from jvad.detectors.scene.cues import CHANNELS, CUES, measures
from jvad.detectors.scene.fields import WINDOW, no_background, observe
from jvad.detectors.scene.flow import LEVELS
from jvad.detectors.scene.fusion import fused
from jvad.detectors.scene.harmless import allowing
from jvad.detectors.scene.learning import MEDIAN_SHARE, learn
from jvad.detectors.scene.sample import measure_footage
from jvad.errors import require
from jvad.events.calibration import ScoreScale
from jvad.video.chunks import Picture
from jvad.video.windows import Block, Window

_SAMPLE_BLOCK_S = 40.0


@dataclass(frozen=True)
class SceneConfig(MethodConfig):
    smooth_s: float = 0.8
    side_pixels: int = 156  # frames are analysed at about this squared, in their own shape
    max_fps: float = 15.0
    sample_s: float = 1200.0  # the most footage to learn from
    cues: tuple[str, ...] = tuple(cue.name for cue in CUES)

    def __post_init__(self) -> None:
        super().__post_init__()
        require(64 <= self.side_pixels <= 1024, "side_pixels must be from 64 to 1024.")
        require(0 < self.max_fps < math.inf, "max_fps must be above 0.")
        require(self.sample_s >= 1, "sample_s must be at least 1.")
        names = [cue.name for cue in CUES]
        require(self.cues and {*self.cues} <= {*names}, f"cues must be some of {names}.")


class Scene(Detector[SceneConfig]):
    """Its arrays are the `picture`'s size and each cue's alarm levels [channel, rows, columns]."""

    config_type = SceneConfig
    reasons = tuple(cue.reason for cue in CUES)
    median_share = MEDIAN_SHARE
    one_view = True
    score_scale = ScoreScale(own_threshold=1.0, idle_below=0.3, floor=0.8)

    @classmethod
    def fit(cls, config: SceneConfig, footage: Footage, context: FitContext) -> Fitted:
        size = _analysed_size(*footage.clips[0].size, config.side_pixels)
        picture = Picture(*size, max_fps=config.max_fps)
        harmless = footage.harmless()
        # A few harmless oddities would blunt the whole view; `allowing` excuses just those.
        ordinary = (
            footage.unreviewed() if 0 < harmless.duration_s < footage.duration_s / 2 else footage
        )
        stretches, excused = (
            measure_footage(part.sample(config.sample_s, _SAMPLE_BLOCK_S), picture)
            for part in (ordinary, harmless)
        )
        require(stretches, f"{footage.clips[0].name}: no frame could be read to learn from.")
        cues = [cue for cue in CUES if cue.name in config.cues]
        levels, held_out = learn(stretches, cues, config.smooth_s)
        levels = allowing(levels, excused)
        arrays = {cue.name: levels[CHANNELS[cue]] for cue in cues}
        return Fitted(cls(config, {**arrays, "picture": np.array(size)}), held_out)

    @property
    def picture(self) -> Picture:
        width, height = self.arrays["picture"].tolist()
        return Picture(width, height, max_fps=self.config.max_fps)

    @property
    def window(self) -> Window:
        return WINDOW

    def start(self) -> Background:
        return no_background(self.picture.width, self.picture.height)

    def score(self, carry: Any, block: Block) -> tuple[Background, Scores]:
        carry, fields = observe(carry, block.data, block.times)
        return carry, Scores(*map(np.asarray, _scored(measures(fields), self._sensitivities)))

    @cached_property
    def _sensitivities(self) -> Array:
        """1 over each level; 0 for a cue that the model does not use."""
        places = self.arrays[self.config.cues[0]].shape[1:]
        levels = [self.arrays.get(c.name, np.full((c.channels, *places), np.inf)) for c in CUES]
        return jnp.asarray(1 / np.concatenate(levels).astype(np.float32))


@jax.jit
def _scored(measured: Array, sensitivities: Array) -> tuple[Array, Array, Array]:
    """The strongest cue at the strongest place gives the score and the reason."""
    strength = measured * sensitivities[..., None]
    heat, cue = fused(jnp.stack([strength[CHANNELS[cue]].max(axis=0) for cue in CUES]))
    by_place = heat.reshape(-1, heat.shape[-1])
    reason = jnp.take_along_axis(cue.reshape(by_place.shape), by_place.argmax(axis=0)[None], 0)[0]
    return by_place.max(axis=0), heat.transpose(2, 0, 1), reason


def _analysed_size(width: int, height: int, side_pixels: int) -> tuple[int, int]:
    """The same area for every camera, with sides that the flow's pyramid can halve."""
    stretch, unit = min(max(math.sqrt(width / height), 0.4), 2.5), 2**LEVELS
    across, down = (max(round(side_pixels * s / unit), 2) * unit for s in (stretch, 1 / stretch))
    return across, down
