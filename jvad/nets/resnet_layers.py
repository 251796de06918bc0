"""ResNet's convolution and pooling, arranged so that their gradients are fast.

They compute what `nn.Conv` and `nn.max_pool` do. With those, XLA spends half of a training step on
a CPU in the kernels' gradients and in the pooling's.
"""

import flax.linen as nn
import jax.numpy as jnp
from jax import lax
from jax.typing import DTypeLike
from jaxtyping import Array

from jvad.nets.convolution import Features, centred, convolve


class Convolution(nn.Module):
    """A square convolution with no bias, padded by half its window on every side."""

    channels: int
    window: int
    stride: int
    dtype: DTypeLike

    @nn.compact
    def __call__(self, inputs: Features) -> Features:
        shape = (self.window, self.window, inputs.shape[-1], self.channels)
        kernel = self.param("kernel", nn.initializers.lecun_uniform(), shape).astype(self.dtype)
        return convolve(inputs.astype(self.dtype), kernel, centred(kernel), self.stride)


def max_pool(features: Features) -> Features:
    """3 x 3 at stride 2. Of equal values the first takes the gradient, as in PyTorch."""
    for axis in (2, 1):
        shape = features.shape
        pairs = _padded(features, axis, 0, shape[axis] % 2)
        pairs = pairs.reshape(*shape[:axis], -1, 2, *shape[axis + 1 :])
        middle, after = jnp.unstack(pairs, axis=axis + 1)
        before = _padded(after, axis, 1, -1)
        features = jnp.where(middle > before, middle, before)
        features = jnp.where(after > features, after, features)
    return features


def _padded(features: Array, axis: int, before: int, after: int) -> Array:
    padding = [(before, after, 0) if index == axis else (0, 0, 0) for index in range(4)]
    return lax.pad(features, jnp.array(-jnp.inf, features.dtype), padding)
