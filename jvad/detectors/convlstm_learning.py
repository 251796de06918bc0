"""The array side of `convlstm`: its loss and its error maps. Needs no video library."""

from dataclasses import dataclass
from functools import partial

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


@dataclass(frozen=True)
class NetworkConfig:
    window_frames: int = 4
    conv_widths: tuple[int, int] = (32, 32)
    cell_widths: tuple[int, ...] = (32, 16, 32)

    def build(self, dtype: DTypeLike = jnp.float32, axis_name: str | None = None) -> Autoencoder:
        return Autoencoder(self.conv_widths, self.cell_widths, dtype, axis_name)


def make_task(
    network: NetworkConfig,
    mean_image: np.ndarray,
    optimizer: optax.GradientTransformation,
    seed: int,
) -> Task:
    return Task(
        partial(_loss, network), network.build().initial_variables(seed), optimizer, mean_image
    )


def _loss(
    network: NetworkConfig,
    variables: Variables,
    batch: UInt8[Array, "window time height width"],
    mode: Mode,
) -> Outcome:
    windows = batch.swapaxes(0, 1) / 255 - mode.constants
    module = network.build(mode.dtype, mode.axis_name)
    rebuilt, updates = module.apply(variables, windows, mode.training, mutable=["batch_stats"])
    return Outcome(jnp.mean((rebuilt - windows) ** 2), updates=updates)


def residuals(network, dtype, variables, mean_image, pictures):
    frames = pictures / 255 - mean_image
    rebuilt = network.build(dtype).apply(variables, frames, network.window_frames, method="slide")
    return rebuilt - jnp.stack(
        [frames[time : time + rebuilt.shape[1]] for time in range(len(rebuilt))]
    )
