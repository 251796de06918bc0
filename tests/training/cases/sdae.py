"""Pretraining an SDAE's second layer: a frozen layer below, noise, and a batch-wide penalty."""

import jax
import numpy as np
import optax

from jvad.nets.sdae import Objective, Sdae, denoising_loss, layers_of
from jvad.training import Outcome, Task
from tests.training.harness import Case

NET, SECOND = Sdae(6, (8, 4)), range(1, 2)


def loss(variables, batch, mode):
    params, objective = mode.constants | variables["params"], Objective(0.1, sparsity=0.1)
    return Outcome(denoising_loss(NET, params, batch, mode.row_keys, SECOND, objective, mode.mean))


def draw(generator):
    return generator.random((8, 6), np.float32)


def case():
    params = jax.jit(NET.init)(jax.random.key(0), np.zeros((1, 6), np.float32))["params"]
    trained, frozen = layers_of(params, SECOND), layers_of(params, range(1))
    return Case(Task(loss, {"params": trained}, optax.adam(0.03), constants=frozen), draw)
