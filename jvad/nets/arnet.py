"""AR-Net and its two losses (Wan et al. 2020, arXiv:2104.07268).

Videos of any length share one padded shape, and `valid` marks their real clips.
"""

import math

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float, Int, Key

_DROPOUT_LEVELS = 256


class ClipScorer(nn.Module):
    """A clip's feature vector to its logit. Clips are scored one by one, so none has a position."""

    hidden_width: int
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(
        self, features: Float[Array, "*clip width"], kept: Float[Array, "*clip hidden"] | None = None
    ) -> Float[Array, "*clip"]:
        """`kept` comes from `dropout_factors`. It is an argument so that a pass can be repeated."""
        xavier = nn.initializers.xavier_uniform()
        hidden = nn.Dense(self.hidden_width, dtype=self.dtype, kernel_init=xavier, name="hidden")
        # Ranking clips needs more digits than bfloat16 has, and this layer costs next to nothing.
        output = nn.Dense(1, dtype=jnp.float32, kernel_init=xavier, name="output")
        active = nn.relu(hidden(features))
        return output(active if kept is None else active * kept)[..., 0]


def dropout_factors(
    key: Key[Array, ""], shape: tuple[int, ...], rate: float, dtype: DTypeLike = jnp.float32
) -> Array:
    """0 for a dropped unit, and for a kept one the factor that preserves the mean.

    Each unit takes one random byte where `bernoulli` takes four, which on a CPU cost more than
    the rest of a small step. The rate is therefore rounded to 1/256.
    """
    count = math.prod(shape)
    words = jax.random.bits(key, (-(-count // 4),), jnp.uint32)
    draws = jax.lax.bitcast_convert_type(words, jnp.uint8).reshape(-1)[:count].reshape(shape)
    dropped = min(round(rate * _DROPOUT_LEVELS), _DROPOUT_LEVELS - 1)
    factor = _DROPOUT_LEVELS / (_DROPOUT_LEVELS - dropped)
    return jnp.where(draws >= dropped, factor, 0).astype(dtype)


def top_clips(
    logits: Float[Array, "video clip"], valid: Bool[Array, "video clip"], alpha: int
) -> tuple[Int[Array, "video top"], Bool[Array, "video top"]]:
    """Each video's k = ceil(length / alpha) highest clips: their indices, and which places count.

    There are as many places as a video with no padding would fill.
    """
    places = -(-logits.shape[-1] // alpha)
    _, indices = jax.lax.top_k(jnp.where(valid, logits, -jnp.inf), places)
    return indices, jnp.arange(places) * alpha < valid.sum(axis=-1, keepdims=True)


def dynamic_mil_loss(
    top_logits: Float[Array, "video top"], counted: Bool[Array, "video top"], anomalous: bool
) -> Float[Array, " video"]:
    """The cross-entropy of each top clip against the video's label, summed over the video."""
    losses = optax.sigmoid_binary_cross_entropy(top_logits, jnp.float32(anomalous))
    return jnp.sum(losses, axis=-1, where=counted)


def k_max_mil_loss(
    top_logits: Float[Array, "video top"], counted: Bool[Array, "video top"], anomalous: bool
) -> Float[Array, " video"]:
    """The cross-entropy of the top clips' mean score: the baseline that the dynamic loss replaces."""
    log_likelihoods = nn.log_sigmoid(top_logits if anomalous else -top_logits)
    return jnp.log(counted.sum(axis=-1)) - nn.logsumexp(log_likelihoods, axis=-1, where=counted)


def center_loss(
    scores: Float[Array, "video clip"], valid: Bool[Array, "video clip"], *, unbiased: bool = False
) -> Float[Array, " video"]:
    """The spread of each video's clip scores about their own mean."""
    spread = jnp.var(scores, axis=-1, where=valid)
    length = valid.sum(axis=-1)
    return spread * length / jnp.maximum(length - 1, 1) if unbiased else spread
