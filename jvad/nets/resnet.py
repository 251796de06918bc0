"""ResNet-18, 50 and 101 (He et al. 2016) without the classifier, with or without CBAM.

Layers follow timm and torchvision: the stride of a bottleneck is on its 3 x 3 convolution, and
padding is symmetric.
"""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float, Shaped

from jvad.nets.cbam import CBAM
from jvad.nets.convolution import Features
from jvad.nets.resnet_layers import Convolution, max_pool

# Depth 6 has no published weights. It is for quick trials from random ones.
BLOCKS_PER_STAGE = {6: (1, 1), 18: (2, 2, 2, 2), 50: (3, 4, 6, 3), 101: (3, 4, 23, 3)}

_BOTTLENECKS_FROM = 50
_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_STD = (0.229, 0.224, 0.225)


def normalize_rgb(pictures: Shaped[Array, "*batch 3"]) -> Float[Array, "*batch 3"]:
    """From RGB in 0 to 255 to what ImageNet weights expect."""
    return (pictures / 255 - jnp.array(_IMAGENET_MEAN)) / jnp.array(_IMAGENET_STD)


def feature_width(depth: int) -> int:
    """The number of channels that a ResNet of this depth puts out."""
    return 32 * 2 ** len(BLOCKS_PER_STAGE[depth]) * (4 if depth >= _BOTTLENECKS_FROM else 1)


class FeatureMaps(NamedTuple):
    """A block's output, and what it would have been without the block's CBAM."""

    attended: Features
    plain: Features


class Block(nn.Module):
    """One residual block. CBAM sits after its last batch norm and before the skip is added."""

    width: int
    stride: int
    bottleneck: bool
    cbam: bool
    update_statistics: bool
    dtype: DTypeLike
    axis_name: str | None

    @nn.compact
    def __call__(self, inputs: Features) -> FeatureMaps:
        def unit(x: Array, channels: int, window: int, stride: int, suffix: str) -> Array:
            x = Convolution(channels, window, stride, self.dtype, name=f"conv{suffix}")(x)
            return _batch_norm(self.update_statistics, self.dtype, self.axis_name, f"bn{suffix}")(x)

        if self.bottleneck:
            x = nn.relu(unit(inputs, self.width, 1, 1, "1"))
            x = nn.relu(unit(x, self.width, 3, self.stride, "2"))
            residual = unit(x, 4 * self.width, 1, 1, "3")
        else:
            x = nn.relu(unit(inputs, self.width, 3, self.stride, "1"))
            residual = unit(x, self.width, 3, 1, "2")

        skip = inputs
        if self.stride != 1 or inputs.shape[-1] != residual.shape[-1]:
            skip = unit(inputs, residual.shape[-1], 1, self.stride, "_skip")
        gated = CBAM(self.dtype, name="cbam")(residual) if self.cbam else residual
        return FeatureMaps(nn.relu(gated + skip), nn.relu(residual + skip))


class ResNet(nn.Module):
    """Normalised pictures to features.

    Attributes:
        partial_batch_norm: in training, only the first batch norm uses the batch's statistics.
        rematerialize: keep only each block's input for the backward pass, and recompute the rest.
        axis_name: under `pmap`, the devices that share batch statistics.
    """

    depth: int = 18
    cbam: bool = False
    partial_batch_norm: bool = True
    rematerialize: bool = False
    dtype: DTypeLike = jnp.float32
    axis_name: str | None = None

    def __call__(self, pictures: Features, train: bool = False) -> Float[Array, "picture channel"]:
        """The mean of the last feature map over the picture."""
        return self.feature_maps(pictures, train).attended.mean(axis=(1, 2), dtype=jnp.float32)

    @nn.compact
    def feature_maps(self, pictures: Features, train: bool = False) -> FeatureMaps:
        """The last block's maps, at 1/32 of the picture's size from depth 18 on."""
        x = Convolution(64, 7, 2, self.dtype, name="conv1")(pictures)
        x = nn.relu(_batch_norm(train, self.dtype, self.axis_name, "bn1")(x))
        x = max_pool(x)

        block = nn.remat(Block) if self.rematerialize and train else Block
        for stage, count in enumerate(BLOCKS_PER_STAGE[self.depth]):
            for index in range(count):
                maps = block(
                    width=64 * 2**stage,
                    stride=2 if stage > 0 and index == 0 else 1,
                    bottleneck=self.depth >= _BOTTLENECKS_FROM,
                    cbam=self.cbam,
                    update_statistics=train and not self.partial_batch_norm,
                    dtype=self.dtype,
                    axis_name=self.axis_name,
                    name=f"layer{stage + 1}_{index}",
                )(x)
                x = maps.attended
        return maps


def _batch_norm(update: bool, dtype: DTypeLike, axis_name: str | None, name: str) -> nn.BatchNorm:
    return nn.BatchNorm(
        not update, momentum=0.9, epsilon=1e-5, dtype=dtype, axis_name=axis_name, name=name
    )
