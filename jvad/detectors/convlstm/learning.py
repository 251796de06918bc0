"""The network's side of `convlstm`: what it is shown, its loss and its errors.

Needs no video library, so it runs on a bare accelerator image.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, get_args

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.typing import DTypeLike
from jaxtyping import Array, Float, UInt8

from jvad.errors import require
from jvad.nets.convlstm import SHRINK, Autoencoder
from jvad.training import Mode, Outcome, Task
from jvad.training.step import Variables

Target = Literal["frames", "next_change"]

CELL_PIXELS = 4  # the side of one cell of an error map
_CHANGE_UNIT = 8.0  # grey levels; brings the change made by a moving object near 1
_CHANGE_CONTRAST = 3.0  # in pictures for people


@dataclass(frozen=True)
class NetworkConfig:
    """`frames` is the paper's task: rebuild the window, less the mean image.

    `next_change` shows the network the differences between frames and has it give the next one.
    An autoencoder rebuilds a fast object as well as a slow one; it cannot foresee it as well.
    """

    target: Target = "next_change"
    window_frames: int = 5
    conv_widths: tuple[int, int] = (32, 32)
    cell_widths: tuple[int, ...] = (32, 32)

    def __post_init__(self) -> None:
        require(self.target in get_args(Target), "network.target must be frames or next_change.")
        least = 4 if self.predicts else 1
        require(
            self.window_frames >= least,
            f"network.window_frames must be at least {least} when the target is {self.target}.",
        )
        require(
            self.cell_widths and min(*self.conv_widths, *self.cell_widths) >= 1,
            "network.conv_widths and network.cell_widths must list widths of at least 1.",
        )

    @property
    def predicts(self) -> bool:
        return self.target == "next_change"

    def build(self, dtype: DTypeLike = jnp.float32, axis_name: str | None = None) -> Autoencoder:
        # One change does not tell a speed, so nothing is asked of the first step.
        warm_up_steps = int(self.predicts)
        return Autoencoder(self.conv_widths, self.cell_widths, warm_up_steps, dtype, axis_name)


@dataclass(frozen=True)
class LearningConfig:
    batch_size: int = 8
    crop_pixels: int = 64  # train on squares of this side around what moves; 0 for whole frames
    learning_rate: float = 5e-3  # of Adam
    cosine_decay: bool = True  # after a short warm-up

    def __post_init__(self) -> None:
        require(self.batch_size >= 1, "learning.batch_size must be at least 1.")
        require(
            self.crop_pixels >= 0 and self.crop_pixels % SHRINK == 0,
            f"learning.crop_pixels must be 0 or a multiple of {SHRINK}.",
        )
        require(self.learning_rate > 0, "learning.learning_rate must be above 0.")

    def optimizer(self, steps: int) -> optax.GradientTransformation:
        if not self.cosine_decay:
            return optax.adam(self.learning_rate)
        return optax.adam(
            optax.warmup_cosine_decay_schedule(0, self.learning_rate, steps // 20, steps)
        )


def crop_at_motion(side: int, window: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """A square of a window [time, height, width], most likely around something that moves.

    Most of a view is still and teaches nothing. The network is convolutional, so what it learns
    on a square holds for the whole picture.
    """
    change = np.abs(window[-1].astype(np.int32) - window[0]).ravel()
    weights = np.cumsum(change + 1e-3)
    pixel = np.searchsorted(weights, generator.random() * weights[-1])
    shape = np.array(window.shape[1:])
    size = np.minimum(side, shape)
    centre = np.unravel_index(pixel, window.shape[1:]) + generator.integers(-size // 4, size // 4)
    top, left = np.clip(centre - size // 2, 0, shape - size)
    return window[:, top : top + size[0], left : left + size[1]]


def make_task(
    network: NetworkConfig,
    mean_image: np.ndarray,
    optimizer: optax.GradientTransformation,
    seed: int,
) -> Task:
    """Its batches are uint8 [window, time, height, width]. The mean image is in grey levels."""
    variables = network.build().initial_variables(seed)
    return Task(partial(_loss, network), variables, optimizer, mean_image)


@partial(jax.jit, static_argnums=(0, 1))
def cell_errors(
    network: NetworkConfig,
    dtype: DTypeLike,
    variables: Variables,
    mean_image: Float[Array, "height width"],
    pictures: UInt8[Array, "frame height width"],
) -> Float[Array, "window row column"]:
    """For each window of consecutive pictures, its mean squared error in grey levels, by cell."""
    signal, unit = _signal(network, pictures, mean_image)
    count = pictures.shape[0] - network.window_frames + 1
    shown = signal[:-1] if network.predicts else signal
    steps = shown.shape[0] - count + 1
    outputs: Any = network.build(dtype).apply(variables, shown, steps, method="slide")
    last_start = signal.shape[0] - count
    starts = range(last_start - len(outputs) + 1, last_start + 1)
    squares = jnp.square(outputs - jnp.stack([signal[start : start + count] for start in starts]))
    cells = squares.mean(axis=0).reshape(
        count, -1, CELL_PIXELS, pictures.shape[2] // CELL_PIXELS, CELL_PIXELS
    )
    return cells.mean(axis=(2, 4)) * unit**2


@partial(jax.jit, static_argnums=(0, 1))
def target_and_output(
    network: NetworkConfig,
    dtype: DTypeLike,
    variables: Variables,
    mean_image: Float[Array, "height width"],
    window: UInt8[Array, "time height width"],
) -> Float[Array, "2 height width"]:
    """What a window's last step should give and what it gives, as pictures in grey levels."""
    signal, unit = _signal(network, window, mean_image)
    shown = signal[:-1] if network.predicts else signal
    outputs = jnp.asarray(network.build(dtype).apply(variables, shown[:, None]))
    pair = jnp.stack([signal[-1], outputs[-1, 0]]) * unit
    return 128 + _CHANGE_CONTRAST * pair if network.predicts else mean_image + pair


def _loss(network: NetworkConfig, variables: Variables, batch: Array, mode: Mode) -> Outcome:
    signal, _ = _signal(network, batch.swapaxes(0, 1), mode.constants)
    shown = signal[:-1] if network.predicts else signal
    module = network.build(mode.dtype, mode.axis_name)
    outputs, updates = module.apply(variables, shown, mode.training, mutable=["batch_stats"])
    return Outcome(jnp.mean(jnp.square(outputs - signal[-len(outputs) :])), updates=updates)


def _signal(network: NetworkConfig, pictures: Array, mean_image: Array) -> tuple[Array, float]:
    """What the network works on, along the first axis, and the grey levels in one unit of it."""
    levels = pictures.astype(jnp.float32)
    if network.predicts:
        return jnp.diff(levels, axis=0) / _CHANGE_UNIT, _CHANGE_UNIT
    return (levels - mean_image) / 255, 255.0
