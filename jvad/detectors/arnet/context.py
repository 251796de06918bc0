"""From each clip's own logit to its score, given the clips around it. Not part of the paper.

Trained on video labels, a clip scorer learns much about the scene and only some about the moment.
So its logits are asked two questions. Does anything happen nearby? Their soft maximum says.
Is it now? A logit less the mean around it says, since the scene cancels out.
"""

from dataclasses import dataclass
from typing import TypeVar

import jax
import numpy as np

from jvad.errors import require

Values = TypeVar("Values", np.ndarray, jax.Array)  # a scan uses NumPy, and an export JAX

_PEAK_SHARPNESS = 2.0  # of the soft maximum: 0 would be the mean, and infinity the maximum


@dataclass(frozen=True)
class ContextConfig:
    """With `smooth_clips` and `reach_clips` at 0, a score is the paper's."""

    smooth_clips: int = 2  # logits are blurred over this many clips on each side
    reach_clips: int = 30  # the surroundings, on each side
    contrast: float = 0.8  # the share of the surroundings' mean that is taken off
    gate_logit: float = -0.75  # surroundings that peak below this pull a score down
    gate_slope: float = 4.0

    def __post_init__(self) -> None:
        for name in ("smooth_clips", "reach_clips"):
            require(0 <= getattr(self, name) <= 1000, f"context.{name} must be from 0 to 1000.")
        require(0 <= self.contrast <= 1, "context.contrast must be from 0 to 1.")
        require(self.gate_slope > 0, "context.gate_slope must be above 0.")

    @property
    def margin_clips(self) -> int:
        """How far a score looks each way."""
        return self.smooth_clips + self.reach_clips


def scores_in_context(logits: Values, real: Values, config: ContextConfig) -> Values:
    """Scores from 0 to 1 for all but the first and last `margin_clips` of edge-padded logits.

    Padding, where `real` is false, is blurred in but has no say in the surroundings: if it had,
    a score would depend on how near the clip is to either end of its video.
    """
    xp = logits.__array_namespace__()
    blur, reach = config.smooth_clips, config.reach_clips
    weights = np.exp(-2 * (np.arange(-blur, blur + 1) / max(blur, 1)) ** 2)
    blurred = (_around(logits, blur) * (weights / weights.sum())).sum(axis=1)
    if not reach:
        return xp.exp(_log_sigmoid(blurred))
    around = _around(blurred, reach)
    # The middle always counts, so that a window wholly in the padding has a mean too.
    counted = _around(real[blur : real.size - blur], reach) | (np.arange(-reach, reach + 1) == 0)
    mean = around.mean(axis=1, where=counted)
    total = xp.logaddexp.reduce(xp.where(counted, _PEAK_SHARPNESS * around, -np.inf), axis=1)
    peak = (total - xp.log(counted.sum(axis=1))) / _PEAK_SHARPNESS
    gate = _log_sigmoid(config.gate_slope * (peak - config.gate_logit))
    return xp.exp(_log_sigmoid(around[:, reach] - config.contrast * mean + gate))


def video_scores(logits: Values, config: ContextConfig) -> Values:
    """`scores_in_context` for a whole video at once."""
    xp, margin = logits.__array_namespace__(), config.margin_clips
    positions = xp.arange(logits.size + 2 * margin) - margin
    inside = positions.clip(0, logits.size - 1)
    return scores_in_context(logits[inside], inside == positions, config)


def _around(values: Values, reach: int) -> Values:
    """A row for each value that has `reach` others on both sides: it, in the middle of them."""
    starts = values.__array_namespace__().arange(values.size - 2 * reach)
    return values[starts[:, None] + np.arange(2 * reach + 1)]


def _log_sigmoid(values: Values) -> Values:
    return -values.__array_namespace__().logaddexp(0, -values)
