"""Plain, strided and transposed convolutions with SAME padding, in the forms that XLA runs fast.

Each form computes the same function of the same kernel. Two facts shape them:

- XLA's CPU backend is near the arithmetic limit only for a forward convolution of stride 1. Its
  kernel gradient is 4 to 8 times slower, and so is any transposed convolution.
- No backend is fast on a picture of one channel.

A convolution of stride s is a sum of stride-1 convolutions, one for each of the s x s phases of the
pixel grid, each with its own share of the kernel's taps.
"""

from functools import partial
from itertools import product

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

Pictures = Float[Array, "picture height width channel"]
Kernel = Float[Array, "row column input output"]
Padding = tuple[tuple[int, int], tuple[int, int]]

_LAYOUT = ("NHWC", "HWIO", "NHWC")
_FEW_CHANNELS = 16  # up to here, one wide product with some zeros beats many narrow ones


def convolve(pictures: Pictures, kernel: Kernel, stride: int = 1) -> Pictures:
    """As `lax.conv` with SAME padding, for sides that the stride divides."""
    if stride == 1:
        return _unit_stride(pictures, kernel, ((len(kernel) // 2,) * 2,) * 2)
    if pictures.shape[-1] <= _FEW_CHANNELS:
        folded, padding = _fold_kernel(kernel, stride)
        return _unit_stride(_space_to_depth(pictures, stride), folded, padding)
    if not on_cpu():
        return jax.lax.conv_general_dilated(
            pictures, kernel, (stride, stride), "SAME", dimension_numbers=_LAYOUT
        )
    count, height, width, channels = pictures.shape
    grid = pictures.reshape(count, height // stride, stride, width // stride, stride, channels)
    phases = [phase for row in jnp.unstack(grid, axis=2) for phase in jnp.unstack(row, axis=3)]
    pairs = zip(phases, _phase_kernels(kernel, stride), strict=True)
    first, *others = (_unit_stride(phase, *taps) for phase, taps in pairs)
    return sum(others, first)


def convolve_transposed(pictures: Pictures, kernel: Kernel, stride: int) -> Pictures:
    """The adjoint of `convolve`: it enlarges, from the kernel's last axis to the one before."""
    if kernel.shape[2] <= _FEW_CHANNELS:
        return _depth_to_space(
            _unit_stride(pictures, *_adjoint(*_fold_kernel(kernel, stride))), stride
        )
    if not on_cpu():
        return jax.lax.conv_transpose(
            pictures, kernel, (stride, stride), "SAME", None, _LAYOUT, transpose_kernel=True
        )
    phases = [_unit_stride(pictures, *_adjoint(*taps)) for taps in _phase_kernels(kernel, stride)]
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


def _space_to_depth(pictures: Pictures, stride: int) -> Pictures:
    count, height, width, channels = pictures.shape
    grid = pictures.reshape(count, height // stride, stride, width // stride, stride, channels)
    return grid.swapaxes(2, 3).reshape(count, height // stride, width // stride, -1)


def _depth_to_space(pictures: Pictures, stride: int) -> Pictures:
    count, height, width, _ = pictures.shape
    grid = pictures.reshape(count, height, width, stride, stride, -1)
    return grid.swapaxes(2, 3).reshape(count, height * stride, width * stride, -1)


def _adjoint(kernel: Kernel, padding: Padding) -> tuple[Kernel, Padding]:
    (top, bottom), (left, right) = padding
    return kernel[::-1, ::-1].swapaxes(2, 3), ((bottom, top), (right, left))


def _unit_stride(pictures: Pictures, kernel: Kernel, padding: Padding) -> Pictures:
    return (_with_own_gradient if on_cpu() else _plain)(pictures, kernel, padding)


def _plain(pictures: Pictures, kernel: Kernel, padding: Padding) -> Pictures:
    return jax.lax.conv_general_dilated(
        pictures, kernel, (1, 1), padding, dimension_numbers=_LAYOUT
    )


@partial(jax.custom_vjp, nondiff_argnums=(2,))
def _with_own_gradient(pictures: Pictures, kernel: Kernel, padding: Padding) -> Pictures:
    return _plain(pictures, kernel, padding)


def _forward(
    pictures: Pictures, kernel: Kernel, padding: Padding
) -> tuple[Pictures, tuple[Pictures, Kernel]]:
    return _plain(pictures, kernel, padding), (pictures, kernel)


def _backward(
    padding: Padding, saved: tuple[Pictures, Kernel], gradient: Pictures
) -> tuple[Pictures, Kernel]:
    pictures, kernel = saved
    adjoint, adjoint_padding = _adjoint(kernel, padding)
    # Shifting is copying, so shift the side with fewer channels.
    if pictures.shape[-1] <= gradient.shape[-1]:
        of_kernel = _correlate(pictures, gradient, padding)
    else:
        of_kernel, _ = _adjoint(_correlate(gradient, pictures, adjoint_padding), padding)
    return _plain(gradient, adjoint, adjoint_padding), of_kernel


_with_own_gradient.defvjp(_forward, _backward)


def _correlate(moved: Pictures, still: Pictures, padding: Padding) -> Kernel:
    """A kernel's gradient as matrix products, one for each tap.

    A loop compiles sooner than its unrolled form, and holds only one shifted copy at a time.
    """
    channels = moved.shape[-1]
    rows, columns = (before + 1 + after for before, after in padding)
    padded = jnp.pad(moved, ((0, 0), *padding, (0, 0)))
    flat = still.reshape(-1, still.shape[-1])

    def tap(corner: Array) -> Array:
        shifted = jax.lax.dynamic_slice(padded, (0, corner[0], corner[1], 0), moved.shape)
        return shifted.reshape(-1, channels).T @ flat

    corners = jnp.array(list(product(range(rows), range(columns))))
    return jax.lax.map(tap, corners).reshape(rows, columns, channels, -1)
