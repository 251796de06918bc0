"""ResNet's convolution and pooling, arranged so that their gradients are fast.

They compute what `nn.Conv` and `nn.max_pool` do. With those, XLA spends half of a training step on
a CPU in the kernels' gradients and in the pooling's.
"""

from functools import partial

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.typing import DTypeLike
from jaxtyping import Array, Float

Features = Float[Array, "picture row column channel"]
Kernel = Float[Array, "window window channel output"]

# Enough rows for a matrix product to run at full speed, and few enough to stay in the cache.
_PATCHES_AT_ONCE = 1024
# Up to this size XLA's own kernel gradient is as fast.
_SMALL_MAP_PLACES = 64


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
        return convolve(inputs.astype(self.dtype), kernel, self.stride)


def _convolve(inputs: Features, kernel: Kernel, stride: int) -> Features:
    padding = [(len(kernel) // 2,) * 2] * 2
    return lax.conv_general_dilated(
        inputs, kernel, (stride, stride), padding, dimension_numbers=("NHWC", "HWIO", "NHWC")
    )


def _forward(inputs: Features, kernel: Kernel, stride: int) -> tuple[Features, tuple[Array, Array]]:
    return _convolve(inputs, kernel, stride), (inputs, kernel)


def _backward(stride: int, saved: tuple[Array, Array], slope: Features) -> tuple[Features, Kernel]:
    inputs, kernel = saved
    (for_inputs,) = jax.linear_transpose(lambda x: _convolve(x, kernel, stride), inputs)(slope)

    def usual() -> Kernel:
        return jax.linear_transpose(lambda k: _convolve(inputs, k, stride), kernel)(slope)[0]

    if slope.shape[1] * slope.shape[2] <= _SMALL_MAP_PLACES and len(kernel) > 1:
        return for_inputs, usual()
    by_patches = partial(_kernel_gradient, inputs, slope, len(kernel), stride)
    return for_inputs, lax.platform_dependent(cpu=by_patches, default=usual)


convolve = jax.custom_vjp(_convolve, nondiff_argnums=(2,))
convolve.defvjp(_forward, _backward)


def _kernel_gradient(inputs: Features, slope: Features, window: int, stride: int) -> Kernel:
    """The product of the input's patches and the output's gradient, a few pictures at a time."""
    count, rows, columns, outputs = slope.shape
    most = max(_PATCHES_AT_ONCE // (rows * columns), 1)
    group = max(size for size in range(1, most + 1) if count % size == 0)

    def add(total: Array, part: tuple[Array, ...]) -> tuple[Array, None]:
        patches = _patch_columns(part[0], rows, columns, window, stride)
        slopes = part[1].reshape(-1, outputs)
        return total + jnp.matmul(patches, slopes, preferred_element_type=total.dtype), None

    parts = tuple(x.reshape(-1, group, *x.shape[1:]) for x in (inputs, slope))
    total, _ = lax.scan(add, jnp.zeros((window * window * inputs.shape[-1], outputs)), parts)
    return total.reshape(window, window, -1, outputs).astype(slope.dtype)


def _patch_columns(
    inputs: Features, rows: int, columns: int, window: int, stride: int
) -> Float[Array, "window*window*channel picture*row*column"]:
    """The patch under each of `rows` x `columns` outputs, as a column."""
    count, height, width, channels = inputs.shape
    reach, spare = window // 2, (window - 1) // stride
    below = (rows + spare) * stride - height - reach
    right = (columns + spare) * stride - width - reach
    padded = jnp.pad(inputs, ((0, 0), (reach, below), (reach, right), (0, 0)))
    # With a plane for each channel and phase of the stride, every tap is a contiguous slice. The
    # barrier stops XLA from repeating the transposition for each tap.
    planes = padded.reshape(count, rows + spare, stride, columns + spare, stride, channels)
    planes = lax.optimization_barrier(planes.transpose(2, 4, 5, 0, 1, 3))

    def tap(down: Array, across: Array) -> Array:
        start = (down % stride, across % stride, 0, 0, down // stride, across // stride)
        return lax.dynamic_slice(planes, start, (1, 1, channels, count, rows, columns))

    taps = jax.vmap(tap)(*np.indices((window, window)).reshape(2, -1))
    return taps.reshape(-1, count * rows * columns)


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
