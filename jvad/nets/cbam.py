"""Convolutional block attention (Woo et al. 2018): a gate on each channel, then on each place."""

import flax.linen as nn
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array

from jvad.nets.convolution import Features

_REDUCTION = 16
_WINDOW = 7


class CBAM(nn.Module):
    """Both gates in turn. Fresh, it is the identity, so it can be added to a pretrained network.

    The gates are 2 * sigmoid and their last layers start at zero. That equals the published
    sigmoid gates after a batch norm with four times the scale and shift. The spatial gate has a
    bias where the authors' code has a batch norm, which partial batch norm would freeze at zero.
    """

    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, features: Features) -> Features:
        channels = features.shape[-1]
        zeros = nn.initializers.zeros

        pooled = _mean_and_max(features, axis=(1, 2), stack_axis=0)
        uniform = nn.initializers.lecun_uniform()
        squeeze = nn.Dense(
            channels // _REDUCTION, kernel_init=uniform, dtype=self.dtype, name="squeeze"
        )
        hidden = nn.relu(squeeze(pooled))
        logits = nn.Dense(channels, kernel_init=zeros, dtype=self.dtype, name="excite")(hidden)
        features *= 2 * nn.sigmoid(logits.sum(axis=0))[:, None, None, :]

        pooled = _mean_and_max(features, axis=(3,), stack_axis=-1)
        spatial = nn.Conv(
            1, (_WINDOW, _WINDOW), kernel_init=zeros, dtype=self.dtype, name="spatial"
        )
        return features * (2 * nn.sigmoid(spatial(pooled)))


def _mean_and_max(features: Array, axis: tuple[int, ...], stack_axis: int) -> Array:
    return jnp.stack([features.mean(axis), features.max(axis)], stack_axis)
