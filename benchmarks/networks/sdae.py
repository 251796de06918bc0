"""AMDN's largest autoencoder, the joint one, at the published size."""

import jax
import numpy as np
import optax
import torch

from benchmarks.comparison import scoring, training
from benchmarks.twins.sdae import SdaeTwin
from jvad.nets.sdae import Objective, Sdae, denoising_loss
from jvad.training import Outcome, Task

INPUT_WIDTH = 15 * 15 * 3
WIDTHS = (2048, 1024, 512, 256)


def comparisons(setup):
    widths, batch, scored = ((32, 16, 8, 4), 8, 16) if setup.tiny else (WIDTHS, 256, 2048)
    net, layers = Sdae(INPUT_WIDTH, widths, dtype=setup.dtype), range(len(widths))
    patches = np.random.default_rng(0).random((scored, INPUT_WIDTH), np.float32)
    variables = jax.jit(net.init)(jax.random.key(0), patches[:1])
    twin = SdaeTwin(variables["params"])

    def loss(variables, batch, mode):
        params = variables["params"]
        return Outcome(denoising_loss(net, params, batch, mode.row_keys, layers, Objective()))

    # Each side draws its own noise, which is far too faint to part their first losses.
    yield training(
        f"sdae train, {batch} patches",
        setup,
        Task(loss, variables, optax.adam(1e-3)),
        patches[:batch],
        twin,
        lambda module, patches: module.loss(patches, layers, Objective()),
        lambda parameters: torch.optim.Adam(parameters, 1e-3, fused=True),
    )
    yield scoring(
        f"sdae score, {scored} patches",
        setup,
        lambda variables, patches: net.apply(variables, patches, method=Sdae.encode),
        (variables, patches),
        twin,
        lambda module, patches: module.encode(patches),
        patches,
    )
