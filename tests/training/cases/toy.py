"""A regression that uses all that the engine offers: batch norm, noise, constants, row weights."""

import flax.linen as nn
import jax
import numpy as np
import optax

from jvad.training import Outcome, Task
from tests.training.harness import Case


class Regressor(nn.Module):
    axis_name: str | None = None

    @nn.compact
    def __call__(self, inputs, training):
        hidden = nn.Dense(8, use_bias=False)(inputs)
        hidden = nn.BatchNorm(not training, momentum=0.5, axis_name=self.axis_name)(hidden)
        return nn.Dense(1)(nn.tanh(hidden))[:, 0]


def loss(variables, batch, mode):
    inputs = mode.constants[batch["row"]]
    noise = jax.vmap(lambda key: jax.random.normal(key, (3,)))(mode.row_keys)
    outputs, updates = Regressor(mode.axis_name).apply(
        variables, inputs + 0.1 * noise, mode.training, mutable=["batch_stats"]
    )
    errors = (outputs - inputs.sum(axis=1)) ** 2
    weighted = mode.sum(batch["weight"] * errors) / mode.sum(batch["weight"])
    return Outcome(weighted, {"unweighted": errors.mean()}, updates)


def draw(generator):
    return {"row": generator.integers(64, size=8), "weight": generator.random(8, np.float32)}


def case():
    table = np.random.default_rng(0).normal(size=(64, 3)).astype(np.float32)
    variables = jax.jit(Regressor().init, static_argnums=2)(jax.random.key(0), table, False)
    return Case(Task(loss, variables, optax.adam(0.03), constants=table), draw)
