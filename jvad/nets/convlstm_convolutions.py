"""Plain, strided and transposed convolutions with SAME padding, in the forms that XLA runs fast.

Each form computes the same function of the same kernel. Two facts shape them:

- XLA's CPU backend is near the arithmetic limit only for a convolution of stride 1. A transposed
  one is 4 to 8 times slower.
- No backend is fast on a picture of one channel.

A convolution of stride s is a sum of stride-1 convolutions, one for each of the s x s phases of the
pixel grid, each with its own share of the kernel's taps.
"""

from itertools import product

import jax
import jax.numpy as jnp

from jvad.nets import convolution
from jvad.nets.convolution import LAYOUT, Features, Kernel, Padding, adjoint, centred

_FEW_CHANNELS = 16  # up to here, one wide product with some zeros beats many narrow ones


def convolve(pictures: Features, kernel: Kernel, stride: int = 1) -> Features:
    """As `lax.conv` with SAME padding, for sides that the stride divides."""
    if stride == 1:
        return convolution.convolve(pictures, kernel, centred(kernel))
    if pictures.shape[-1] <= _FEW_CHANNELS:
        folded, padding = _fold_kernel(kernel, stride)
        return convolution.convolve(_space_to_depth(pictures, stride), folded, padding)
    if not on_cpu():
        return jax.lax.conv_general_dilated(
            pictures, kernel, (stride, stride), "SAME", dimension_numbers=LAYOUT
        )
    count, height, width, channels = pictures.shape
    grid = pictures.reshape(count, height // stride, stride, width // stride, stride, channels)
    phases = [phase for row in jnp.unstack(grid, axis=2) for phase in jnp.unstack(row, axis=3)]
    pairs = zip(phases, _phase_kernels(kernel, stride), strict=True)
    first, *others = (convolution.convolve(phase, *taps) for phase, taps in pairs)
    return sum(others, first)


def convolve_transposed(pictures: Features, kernel: Kernel, stride: int) -> Features:
    """The adjoint of `convolve`: it enlarges, from the kernel's last axis to the one before."""
    if kernel.shape[2] <= _FEW_CHANNELS:
        return _depth_to_space(
            convolution.convolve(pictures, *adjoint(*_fold_kernel(kernel, stride))), stride
        )
    if not on_cpu():
        return jax.lax.conv_transpose(
            pictures, kernel, (stride, stride), "SAME", None, LAYOUT, transpose_kernel=True
        )
    phases = [
        convolution.convolve(pictures, *adjoint(*taps)) for taps in _phase_kernels(kernel, stride)
    ]
    return _depth_to_space(jnp.concatenate(phases, axis=-1), stride)


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def _fold_kernel(kernel: Kernel, stride: int) -> tuple[Kernel, Padding]:
    """The stride-1 kernel that does the same after `_space_to_depth`."""
    size, _, inputs, outputs = kernel.shape
    reach = (size - stride) // 2
    before = -reach % stride
    after = -(before + size) % stride
    taps, taps_before = (before + size + after) // stride, (before + reach) // stride
    padded = jnp.pad(kernel, ((before, after), (before, after), (0, 0), (0, 0)))
    grid = padded.reshape(taps, stride, taps, stride, inputs, outputs)
    folded = grid.transpose(0, 2, 1, 3, 4, 5).reshape(taps, taps, -1, outputs)
    return folded, ((taps_before, taps - 1 - taps_before),) * 2


def _phase_kernels(kernel: Kernel, stride: int) -> list[tuple[Kernel, Padding]]:
    """The taps that fall on each phase, with their padding, in the order of `_space_to_depth`."""
    size = len(kernel)
    reach = (size - stride) // 2
    shares = []
    for phase in range(stride):
        first = (phase + reach) % stride
        before = (phase + reach) // stride
        after = len(range(first, size, stride)) - 1 - before
        shares.append((first, (before, after)))
    return [
        (
            jax.lax.slice(kernel, (top, left, 0, 0), kernel.shape, (stride, stride, 1, 1)),
            (rows, columns),
        )
        for (top, rows), (left, columns) in product(shares, repeat=2)
    ]


def _space_to_depth(pictures: Features, stride: int) -> Features:
    count, height, width, channels = pictures.shape
    grid = pictures.reshape(count, height // stride, stride, width // stride, stride, channels)
    return grid.swapaxes(2, 3).reshape(count, height // stride, width // stride, -1)


def _depth_to_space(pictures: Features, stride: int) -> Features:
    count, height, width, _ = pictures.shape
    grid = pictures.reshape(count, height, width, stride, stride, -1)
    return grid.swapaxes(2, 3).reshape(count, height * stride, width * stride, -1)
