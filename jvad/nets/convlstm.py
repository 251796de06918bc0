"""The spatiotemporal autoencoder of Chong and Tay (ISNN 2017), as Cai and Yang use it.

Two strided convolutions shrink each frame to an eighth, a stack of ConvLSTM cells runs over the
window from a zero state, and two transposed convolutions rebuild each frame.
"""

from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from jvad.nets.convlstm_convolutions import convolve, convolve_transposed, on_cpu
from jvad.nets.convolution import Features

SHRINK = 8  # of each side, from the picture to the cells

Frames = Float[Array, "frame height width"]
Windows = Float[Array, "time window height width"]


class Resample(nn.Module):
    """A strided convolution or its transpose, with a bias."""

    features: int
    size: int
    stride: int
    transposed: bool = False
    start_variance: float = 1.0  # of the kernel, as a share of Glorot's

    @nn.compact
    def __call__(self, pictures: Features) -> Features:
        channels = (pictures.shape[-1], self.features)
        shape = (self.size, self.size, *(channels[::-1] if self.transposed else channels))
        start = nn.initializers.variance_scaling(self.start_variance, "fan_avg", "uniform")
        kernel = self.param("kernel", start, shape)
        bias = self.param("bias", nn.initializers.zeros, (self.features,))
        operation = convolve_transposed if self.transposed else convolve
        result = operation(pictures, kernel.astype(pictures.dtype), self.stride)
        return result + bias.astype(pictures.dtype)


class Cell(nn.Module):
    """A ConvLSTM layer without peepholes. Gates are ordered input, forget, candidate, output.

    The input's part of the gates does not depend on the state, so `drive` finds it for all frames
    in one convolution, and overlapping windows can share it.
    """

    inputs: int
    features: int

    def setup(self) -> None:
        gates, start = 4 * self.features, nn.initializers.glorot_uniform()
        self.input_kernel = self.param("input_kernel", start, (3, 3, self.inputs, gates))
        self.state_kernel = self.param("state_kernel", start, (3, 3, self.features, gates))
        self.bias = self.param("bias", _open_forget_gate, (gates,))

    def drive(self, pictures: Features) -> Features:
        return convolve(pictures, self.input_kernel.astype(pictures.dtype))

    def __call__(self, drives: list[Features]) -> Features:
        """From each time's drive to the outputs of all times, joined on the first axis."""
        kernel, bias = (x.astype(drives[0].dtype) for x in (self.state_kernel, self.bias))
        outputs: list[Features] = []
        memory: Features | float = 0.0
        # Unrolled: inside `scan`, XLA's CPU convolutions lose their fast path.
        for drive in drives:
            # The first state is zero, and needs no convolution.
            gates = drive + convolve(outputs[-1], kernel) if outputs else drive
            admit, keep, candidate, emit = jnp.split(gates + bias, 4, axis=-1)
            added = _sigmoid(admit) * jnp.tanh(candidate)
            memory = _sigmoid(keep) * memory + added if outputs else added
            outputs.append(_sigmoid(emit) * jnp.tanh(memory))
        return jnp.concatenate(outputs)


class Autoencoder(nn.Module):
    """The defaults are the paper's: 1,068,865 parameters."""

    conv_widths: tuple[int, int] = (128, 64)
    cell_widths: tuple[int, ...] = (64, 32, 64)
    warm_up_steps: int = 0  # the first steps of a window only set the state, and give no output
    dtype: DTypeLike = jnp.float32
    axis_name: str | None = None

    def setup(self) -> None:
        outer, inner = self.conv_widths
        self.shrink = [Resample(outer, 11, 4), Resample(inner, 5, 2)]
        inputs = (inner, *self.cell_widths[:-1])
        self.cells = [Cell(*pair) for pair in zip(inputs, self.cell_widths, strict=True)]
        # Most of what is to be rebuilt is near zero, so the output starts there.
        last = Resample(1, 11, 4, transposed=True, start_variance=0.01)
        self.enlarge = [Resample(outer, 5, 2, transposed=True), last]
        self.norms = [
            nn.BatchNorm(momentum=0.9, epsilon=1e-3, dtype=self.dtype, axis_name=self.axis_name)
            for _ in range(3)
        ]

    def __call__(self, windows: Windows, training: bool = False) -> Windows:
        """Rebuild windows that have nothing in common. Sides must divide by `SHRINK`."""
        drives = self._encode(windows.reshape(-1, *windows.shape[2:]), training)
        states = self._recur(jnp.split(drives, len(windows)))
        frames = self._decode(states.reshape(-1, *states.shape[2:]), training)
        return frames.reshape(-1, *windows.shape[1:])

    def slide(self, frames: Frames, window_frames: int) -> Windows:
        """Rebuild every window of consecutive frames, encoding each frame only once."""
        count = frames.shape[0] - window_frames + 1
        drives = self._in_groups(Autoencoder._encode, frames[:, None])[:, 0]
        states = self._recur([drives[time : time + count] for time in range(window_frames)])
        return self._in_groups(Autoencoder._decode, states.swapaxes(0, 1)).swapaxes(0, 1)

    @nn.nowrap
    def initial_variables(self, seed: int) -> dict[str, Any]:
        """They suit any picture size and any length of window."""
        smallest = jnp.zeros((self.warm_up_steps + 1, 1, SHRINK, SHRINK))
        return jax.jit(self.init)(jax.random.key(seed), smallest)

    def _in_groups(self, method: Callable[..., Array], groups: Array) -> Array:
        """A method's results for groups of pictures: on a CPU, one group at a time.

        The outer layers' activations are the largest, and this keeps them in the CPU's cache.
        """
        if not on_cpu():
            results = method(self, groups.reshape(-1, *groups.shape[2:]), False)
            return results.reshape(*groups.shape[:2], *results.shape[1:])
        in_turn = nn.scan(
            lambda module, _, group: (None, method(module, group, False)), variable_broadcast=True
        )
        return in_turn(self, None, groups)[1]

    def _encode(self, frames: Frames, training: bool) -> Features:
        pictures = frames[..., None].astype(self.dtype)
        for layer, norm in zip(self.shrink, self.norms[:2], strict=True):
            pictures = nn.relu(norm(layer(pictures), not training))
        return self.cells[0].drive(pictures)

    def _recur(self, drives: list[Features]) -> Float[Array, "time window height width channel"]:
        pictures = self.cells[0](drives)
        for cell in self.cells[1:]:
            pictures = cell(jnp.split(cell.drive(pictures), len(drives)))
        return pictures.reshape(len(drives), -1, *pictures.shape[1:])[self.warm_up_steps :]

    def _decode(self, pictures: Features, training: bool) -> Frames:
        pictures = nn.relu(self.norms[2](self.enlarge[0](pictures), not training))
        return self.enlarge[1](pictures)[..., 0].astype(jnp.float32)


def _sigmoid(x: Array) -> Array:
    """Through `tanh`, which is one operation on every backend and cannot overflow."""
    return 0.5 * jnp.tanh(0.5 * x) + 0.5


def _open_forget_gate(_: Array, shape: tuple[int]) -> Array:
    return jnp.repeat(jnp.array([0.0, 1.0, 0.0, 0.0]), shape[0] // 4)
