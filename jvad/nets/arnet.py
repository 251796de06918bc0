"""AR-Net and its two losses (Wan et al. 2020, arXiv:2104.07268).

Videos of any length share one padded shape, and `valid` marks their real clips.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float, Int, Key


class ClipScorer(nn.Module):
    """A clip's feature vector to its logit. Clips are scored one by one, so none has a position."""

    hidden_width: int
    dtype: DTypeLike = jnp.float32

    def setup(self) -> None:
        xavier = nn.initializers.xavier_uniform()
        self.hidden = nn.Dense(self.hidden_width, dtype=self.dtype, kernel_init=xavier)
        # Ranking clips needs more digits than bfloat16 has, and this layer costs next to nothing.
        self.output = nn.Dense(1, dtype=jnp.float32, kernel_init=xavier)

    def __call__(self, features: Float[Array, "*clip width"]) -> Float[Array, "*clip"]:
        return self.read_out(self.embed(features))

    def embed(self, features: Float[Array, "*clip width"]) -> Float[Array, "*clip hidden"]:
        return self.hidden(features)

    def read_out(
        self, embedded: Float[Array, "*clip hidden"], kept: Array | float = 1.0
    ) -> Float[Array, "*clip"]:
        """`kept` comes from `dropout_factors`. It is an argument so that a pass can be repeated."""
        return self.output(nn.relu(embedded) * kept)[..., 0]


@jax.custom_vjp
def with_gradient(hidden: dict[str, Array], features: Array, embedded: Array) -> Array:
    """`embedded`, the known result of `embed(features)`, with its gradient for that layer alone.

    So every clip can be scored once, and only those that matter go through the backward pass.
    """
    return embedded


def _hidden_gradient(features: Array, slope: Array) -> tuple[dict[str, Array], None, None]:
    features, slope = (x.reshape(-1, x.shape[-1]) for x in (features, slope))
    # XLA would fold the transposition into the product, and on a CPU then use a slower kernel.
    columns, slope = jax.lax.optimization_barrier((features.T, slope))
    kernel = jnp.matmul(columns, slope, preferred_element_type=jnp.float32)
    return {"kernel": kernel, "bias": slope.sum(axis=0, dtype=jnp.float32)}, None, None


with_gradient.defvjp(lambda _, features, embedded: (embedded, features), _hidden_gradient)


def dropout_factors(
    key: Key[Array, ""], clips: Int[Array, " clip"], width: int, rate: float
) -> Float[Array, "clip width"]:
    """0 for a dropped unit, and for a kept one the factor that preserves the mean.

    Each draw is a hash of the key, the clip's number and the unit. So any clip's mask can be made
    again and is never stored, and it costs a CPU far less than `jax.random.bernoulli` does.
    """
    first, second = jax.random.bits(key, (2,), jnp.uint32)
    units = clips.astype(jnp.uint32)[:, None] * width + jnp.arange(width, dtype=jnp.uint32)
    draws = _mixed(_mixed(units + first) ^ second)
    return jnp.where(draws >= jnp.uint32(int(rate * 2**32)), 1 / (1 - rate), 0)


def _mixed(words: Array) -> Array:
    """MurmurHash3's finaliser: every bit of the input flips about half of the output's."""
    words = (words ^ (words >> 16)) * jnp.uint32(0x85EBCA6B)
    words = (words ^ (words >> 13)) * jnp.uint32(0xC2B2AE35)
    return words ^ (words >> 16)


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
    """The cross-entropy of the top clips' mean score: the paper's baseline."""
    log_likelihoods = nn.log_sigmoid(top_logits if anomalous else -top_logits)
    return jnp.log(counted.sum(axis=-1)) - nn.logsumexp(log_likelihoods, axis=-1, where=counted)


def center_loss(
    scores: Float[Array, "video clip"], valid: Bool[Array, "video clip"], *, unbiased: bool = False
) -> Float[Array, " video"]:
    """The spread of each video's clip scores about their own mean."""
    spread = jnp.var(scores, axis=-1, where=valid)
    length = valid.sum(axis=-1)
    return spread * length / jnp.maximum(length - 1, 1) if unbiased else spread
