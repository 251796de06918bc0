"""The autoencoder's losses, by hand and against PyTorch."""

import math

import jax
import numpy as np
import pytest

from jvad.nets.sdae import Objective, Sdae, denoising_loss, sparsity_penalty, weight_penalty

NET = Sdae(12, (16, 8, 4))
PATCHES = np.random.default_rng(0).random((10, 12), np.float32)


@pytest.fixture(scope="module")
def params():
    return jax.jit(NET.init)(jax.random.key(0), PATCHES)["params"]


def loss_and_gradients(params, layers, objective):
    def loss(params):
        keys = jax.random.split(jax.random.key(1), len(PATCHES))
        return denoising_loss(NET, params, PATCHES, keys, layers, objective)

    return jax.jit(jax.value_and_grad(loss))(params)


def test_the_decoder_mirrors_the_encoder_with_weights_of_its_own(params):
    for layer, shape in enumerate([(12, 16), (16, 8), (8, 4)]):
        encoder, decoder = (params[f"{half}_{layer}"]["kernel"] for half in ("encoder", "decoder"))
        assert encoder.shape == decoder.T.shape == shape
        assert not np.allclose(encoder, decoder.T)


def test_penalties_by_hand():
    assert weight_penalty({"layer": {"kernel": np.array([3.0, 4.0]), "bias": np.ones(2)}}) == 25
    expected = 0.25 * math.log(0.25 / 0.5) + 0.75 * math.log(0.75 / 0.5)
    assert sparsity_penalty(np.array([0.25, 0.5]), 0.25) == pytest.approx(expected, abs=1e-6)
    assert np.isfinite(sparsity_penalty(np.array([0.0, 1.0]), 0.05))


def test_the_target_is_the_input_without_its_noise(params):
    # Sigmoid outputs miss a clean patch by under 1 a pixel, and a noisy one by about the noise.
    quiet, loud = (loss_and_gradients(params, range(3), Objective(sd, 0))[0] for sd in (0, 100))
    assert quiet != loud < 12


@pytest.mark.parametrize("layers", [range(1, 2), range(3)])
def test_loss_and_gradients_match_pytorch(params, layers):
    torch = pytest.importorskip("torch")
    from benchmarks.twins.sdae import SdaeTwin

    objective, twin = Objective(noise=0, weight_decay=0.01, sparsity=0.1), SdaeTwin(params)
    loss, gradients = loss_and_gradients(params, layers, objective)
    expected = twin.loss(torch.tensor(PATCHES), layers, objective)
    expected.backward()
    assert loss == pytest.approx(expected.item(), rel=1e-5)
    for half in ("encoder", "decoder"):
        twins = getattr(twin, half)[1].weight.grad.T
        np.testing.assert_allclose(gradients[f"{half}_1"]["kernel"], twins, atol=1e-5)
