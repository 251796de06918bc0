"""A 2D convolution whose kernel gradient is quick on a CPU.

XLA's own takes up to five times as long as the convolution on a large map. There the gradient is
found as matrix products that fit the cache. Other backends keep XLA's.
"""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

Features = Float[Array, "picture row column channel"]
Kernel = Float[Array, "row column input output"]
Padding = tuple[tuple[int, int], tuple[int, int]]

LAYOUT = ("NHWC", "HWIO", "NHWC")
# Enough rows for a matrix product to run at full speed, and few enough to stay in the cache.
_PATCHES_AT_ONCE = 1024
# Up to this size XLA's own kernel gradient is as fast.
_SMALL_MAP_PLACES = 64


def centred(kernel: Kernel) -> Padding:
    """Half the window on every side."""
    return ((len(kernel) // 2,) * 2,) * 2


def adjoint(kernel: Kernel, padding: Padding) -> tuple[Kernel, Padding]:
    """Of a convolution of stride 1."""
    (top, bottom), (left, right) = padding
    return kernel[::-1, ::-1].swapaxes(2, 3), ((bottom, top), (right, left))


def _plain(inputs: Features, kernel: Kernel, padding: Padding, stride: int = 1) -> Features:
    """The padding on an axis must add up to one less than the window."""
    return lax.conv_general_dilated(
        inputs, kernel, (stride, stride), padding, dimension_numbers=LAYOUT
    )


def _forward(
    inputs: Features, kernel: Kernel, padding: Padding, stride: int
) -> tuple[Features, tuple[Features, Kernel]]:
    return _plain(inputs, kernel, padding, stride), (inputs, kernel)


def _backward(
    padding: Padding, stride: int, saved: tuple[Features, Kernel], slope: Features
) -> tuple[Features, Kernel]:
    inputs, kernel = saved
    plain = partial(_plain, padding=padding, stride=stride)
    (for_inputs,) = jax.linear_transpose(lambda x: plain(x, kernel), inputs)(slope)

    def usual() -> Kernel:
        return jax.linear_transpose(partial(plain, inputs), kernel)(slope)[0]

    def by_patches() -> Kernel:
        if stride > 1 or inputs.shape[-1] <= slope.shape[-1]:
            return _kernel_gradient(inputs, slope, padding, stride)
        # Patches are copies, so take them from the side with fewer channels.
        _, mirrored = adjoint(kernel, padding)
        return adjoint(_kernel_gradient(slope, inputs, mirrored, 1), mirrored)[0]

    if slope.shape[1] * slope.shape[2] <= _SMALL_MAP_PLACES and len(kernel) > 1:
        return for_inputs, usual()
    return for_inputs, lax.platform_dependent(cpu=by_patches, default=usual)


convolve = jax.custom_vjp(_plain, nondiff_argnums=(2, 3))
convolve.defvjp(_forward, _backward)


def _kernel_gradient(inputs: Features, slope: Features, padding: Padding, stride: int) -> Kernel:
    """The product of the input's patches and the output's gradient, a few pictures at a time."""
    count, rows, columns, outputs = slope.shape
    most = max(_PATCHES_AT_ONCE // (rows * columns), 1)
    group = max(size for size in range(1, most + 1) if count % size == 0)
    shape = (*(sum(sides) + 1 for sides in padding), inputs.shape[-1], outputs)

    def add(total: Array, part: tuple[Array, ...]) -> tuple[Array, None]:
        patches = _patch_columns(part[0], rows, columns, padding, stride)
        slopes = part[1].reshape(-1, outputs)
        product = jnp.matmul(patches, slopes, preferred_element_type=total.dtype)
        return total + product.reshape(shape), None

    parts = tuple(x.reshape(-1, group, *x.shape[1:]) for x in (inputs, slope))
    return lax.scan(add, jnp.zeros(shape), parts)[0].astype(slope.dtype)


def _patch_columns(
    inputs: Features, rows: int, columns: int, padding: Padding, stride: int
) -> Float[Array, "tap*channel picture*row*column"]:
    """The patch under each of `rows` x `columns` outputs, as a column."""
    count, height, width, channels = inputs.shape
    (top, bottom), (left, right) = padding
    tall, wide = rows + (top + bottom) // stride, columns + (left + right) // stride
    around = (top, tall * stride - height - top), (left, wide * stride - width - left)
    padded = jnp.pad(inputs, ((0, 0), *around, (0, 0)))
    # With a plane for each channel and phase of the stride, every tap is a contiguous slice. The
    # barrier stops XLA from repeating the transposition for each tap.
    planes = padded.reshape(count, tall, stride, wide, stride, channels)
    planes = lax.optimization_barrier(planes.transpose(2, 4, 5, 0, 1, 3))

    def tap(down: Array, across: Array) -> Array:
        start = (down % stride, across % stride, 0, 0, down // stride, across // stride)
        return lax.dynamic_slice(planes, start, (1, 1, channels, count, rows, columns))

    taps = jax.vmap(tap)(*np.indices((top + 1 + bottom, left + 1 + right)).reshape(2, -1))
    return taps.reshape(-1, count * rows * columns)
