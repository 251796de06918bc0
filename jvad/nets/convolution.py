"""A 2D convolution whose kernel gradient is quick on a CPU.

XLA's own takes up to five times as long as the convolution. There the gradient is instead
found as matrix products that fit the cache. Other backends keep XLA's.
"""

from functools import partial

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

Features = Float[Array, "picture row column channel"]
Kernel = Float[Array, "row column input output"]
Patches = Float[Array, "down across channel picture row column"]
Padding = tuple[tuple[int, int], tuple[int, int]]

LAYOUT = ("NHWC", "HWIO", "NHWC")
# Enough rows for a matrix product to run at full speed, and few enough to stay in the cache.
_PATCHES_AT_ONCE = 1024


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

    return for_inputs, lax.platform_dependent(cpu=by_patches, default=usual)


convolve = jax.custom_vjp(_plain, nondiff_argnums=(2, 3))
convolve.defvjp(_forward, _backward)


def _kernel_gradient(inputs: Features, slope: Features, padding: Padding, stride: int) -> Kernel:
    """The product of the input's patches and the output's gradient, a few pictures at a time."""
    count, rows, columns, outputs = slope.shape
    most = max(_PATCHES_AT_ONCE // (rows * columns), 1)
    group = max(size for size in range(1, most + 1) if count % size == 0)
    shape = (*(sum(sides) + 1 for sides in padding), inputs.shape[-1], outputs)

    def add(index: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        total, patches = carry
        own, slopes = (lax.dynamic_slice_in_dim(x, index * group, group) for x in (inputs, slope))
        patches = _refilled(patches, own, padding, stride)
        matrices = patches.reshape(-1, group * rows * columns), slopes.reshape(-1, outputs)
        product = jnp.matmul(*matrices, preferred_element_type=total.dtype)
        return total + product.reshape(shape), patches

    patches = jnp.zeros((*shape[:3], group, rows, columns), inputs.dtype)
    total, _ = lax.fori_loop(0, count // group, add, (jnp.zeros(shape), patches))
    return total.astype(slope.dtype)


def _refilled(patches: Patches, inputs: Features, padding: Padding, stride: int) -> Patches:
    """The input's patches, written over the last ones."""
    high, broad, channels, count, rows, columns = patches.shape
    (top, _), (left, _), (height, width) = *padding, inputs.shape[1:3]
    tall, wide = rows + (high - 1) // stride, columns + (broad - 1) // stride
    around = (top, tall * stride - height - top), (left, wide * stride - width - left)
    padded = jnp.pad(inputs, ((0, 0), *around, (0, 0)))
    # With a plane for each channel and phase of the stride, every tap is a plain slice.
    planes = padded.reshape(count, tall, stride, wide, stride, channels).transpose(2, 4, 5, 0, 1, 3)

    def write(tap: Array, patches: Patches) -> Patches:
        down, across = divmod(tap, broad)
        start = (down % stride, across % stride, 0, 0, down // stride, across // stride)
        under = lax.dynamic_slice(planes, start, (1, 1, *patches.shape[2:]))
        return lax.dynamic_update_slice(patches, under, (down, across, 0, 0, 0, 0))

    # A loop copies whole rows, where `vmap` would gather number by number.
    return lax.fori_loop(0, high * broad, write, patches)
