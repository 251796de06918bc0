"""The stacked denoising autoencoder of AMDN (Xu et al. 2015, arXiv:1510.01553), and its losses."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, cast

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float, Key

from jvad.errors import require

Activation = Literal["sigmoid", "tanh"]
Params = dict[str, Any]


class Sdae(nn.Module):
    """Dense encoder layers, and a mirrored decoder with weights of its own.

    Any run of layers is an autoencoder by itself: one for pretraining, all for fine-tuning. Every
    layer's input and output lie in the activation's range, the patches included.
    """

    input_width: int
    widths: tuple[int, ...]
    activation: Activation = "sigmoid"
    dtype: DTypeLike = jnp.float32

    def setup(self) -> None:
        self.encoder = [self._dense(width) for width in self.widths]
        self.decoder = [self._dense(width) for width in (self.input_width, *self.widths[:-1])]

    def __call__(
        self, inputs: Float[Array, "row width"], start: int = 0, stop: int | None = None
    ) -> tuple[Float[Array, "row code"], Float[Array, "row width"]]:
        """The code and the reconstruction of layer `start`'s input, by layers `start:stop`."""
        code = hidden = self.encode(inputs, start, stop)
        for layer in reversed(self.decoder[start:stop]):
            hidden = self._activate(layer(hidden))
        return code, hidden.astype(jnp.float32)

    def encode(
        self, inputs: Float[Array, "row width"], start: int = 0, stop: int | None = None
    ) -> Float[Array, "row code"]:
        """By default the bottleneck, which is the feature that the SVM sees."""
        for layer in self.encoder[start:stop]:
            inputs = self._activate(layer(inputs))
        return inputs.astype(jnp.float32)

    def _dense(self, width: int) -> nn.Dense:
        return nn.Dense(width, dtype=self.dtype, kernel_init=nn.initializers.glorot_uniform())

    def _activate(self, values: Array) -> Array:
        return nn.sigmoid(values) if self.activation == "sigmoid" else nn.tanh(values)


@dataclass(frozen=True)
class Objective:
    """What the loss adds to the reconstruction error."""

    noise: float = 0.017  # standard deviation of the Gaussian corruption
    weight_decay: float = 1e-4
    sparsity: float = 0.0  # weight of the sparsity penalty, for sigmoid units
    sparsity_target: float = 0.05

    def __post_init__(self) -> None:
        for name in ("noise", "weight_decay", "sparsity"):
            require(getattr(self, name) >= 0, f"{name} must not be negative.")
        require(0 < self.sparsity_target < 1, "sparsity_target must be between 0 and 1.")


def layers_of(params: Params, layers: range) -> Params:
    """The parameters of some layers, in both halves."""
    names = [f"{half}_{layer}" for half in ("encoder", "decoder") for layer in layers]
    return {name: params[name] for name in names}


def denoising_loss(
    net: Sdae,
    params: Params,
    patches: Float[Array, "row width"],
    row_keys: Key[Array, " row"],
    layers: range,
    objective: Objective,
    batch_mean: Callable[..., Array] = jnp.mean,
) -> Float[Array, ""]:
    """How badly `layers` restore their input from a noisy copy. Layers below them only feed them.

    `batch_mean` must average over all devices where each sees only part of the batch.
    """
    variables: Any = {"params": params}
    clean = jnp.asarray(net.apply(variables, patches, 0, layers.start, method=Sdae.encode))
    noise = jax.vmap(lambda key: jax.random.normal(key, clean.shape[1:]))(row_keys)
    noisy = clean + objective.noise * noise
    code, restored = cast(
        tuple[Array, Array], net.apply(variables, noisy, layers.start, layers.stop)
    )
    loss = jnp.sum((restored - clean) ** 2, axis=1).mean()
    loss += objective.weight_decay * weight_penalty(layers_of(params, layers))
    if objective.sparsity:
        activity = batch_mean(code, axis=0)
        loss += objective.sparsity * sparsity_penalty(activity, objective.sparsity_target)
    return loss


def weight_penalty(params: Params) -> Float[Array, ""]:
    """The squared Frobenius norms of the kernels, summed. Biases go free."""
    return jax.tree.reduce(jnp.add, [jnp.sum(layer["kernel"] ** 2) for layer in params.values()])


def sparsity_penalty(mean_activity: Float[Array, " unit"], target: float) -> Float[Array, ""]:
    """The Bernoulli KL divergence of each sigmoid unit's mean activity from `target`, summed."""
    activity = jnp.clip(mean_activity, 1e-6, 1 - 1e-6)
    on = target * jnp.log(target / activity)
    off = (1 - target) * jnp.log((1 - target) / (1 - activity))
    return jnp.sum(on + off)
