from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jvad.nets.convlstm import Autoencoder
from jvad.nets.convlstm_convolutions import convolve, convolve_transposed

PAPER = Autoencoder()


def random(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def random_variables(module):
    """Unlike fresh ones, these have biases and statistics that a wrong wiring would show."""
    generator = np.random.default_rng(0)

    def fill(path, like):
        noise = generator.normal(size=like.shape).astype(np.float32)
        if like.ndim == 4:
            return noise / np.float32(np.sqrt(like.size / like.shape[-1]))
        return 0.1 * noise + (path[-1].key in ("scale", "var"))

    return jax.tree.map_with_path(fill, jax.eval_shape(partial(module.initial_variables, 0)))


def assert_near(actual, expected, tolerance=1e-4, name=""):
    assert actual.shape == expected.shape
    assert np.abs(actual - expected).max() <= tolerance * np.abs(expected).max(), name


def test_the_paper_has_this_many_parameters():
    assert sum(x.size for x in jax.tree.leaves(random_variables(PAPER)["params"])) == 1_068_865


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
@pytest.mark.parametrize(
    ("size", "stride", "channels"), [(3, 1, 20), (5, 2, 20), (5, 2, 3), (11, 4, 1)]
)
def test_each_fast_form_is_the_plain_convolution(monkeypatch, backend, size, stride, channels):
    monkeypatch.setattr(jax, "default_backend", lambda: backend)
    pictures, kernel = random(2, 8, 12, channels), random(size, size, channels, 6, seed=1)
    coarse = random(2, 8 // stride, 12 // stride, 6, seed=2)

    def plain(pictures, kernel):
        layout = ("NHWC", "HWIO", "NHWC")
        return jax.lax.conv_general_dilated(
            pictures, kernel, (stride,) * 2, "SAME", None, None, layout
        )

    @partial(jax.jit, static_argnums=0)
    def with_gradients(function, pictures, kernel, coarse):
        result, back = jax.vjp(function, pictures, kernel)
        return result, *back(coarse)

    expected = with_gradients(plain, pictures, kernel, coarse)
    actual = with_gradients(partial(convolve, stride=stride), pictures, kernel, coarse)
    for ours, reference in zip(actual, expected, strict=True):
        assert_near(ours, reference, 1e-5)
    assert_near(
        jax.jit(partial(convolve_transposed, stride=stride))(coarse, kernel), expected[1], 1e-5
    )


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
def test_sliding_equals_rebuilding_each_window(monkeypatch, backend):
    monkeypatch.setattr(jax, "default_backend", lambda: backend)
    module, frames = Autoencoder((4, 4), (4, 2)), random(5, 16, 24)
    variables = random_variables(module)
    windows = np.stack([frames[time : time + 3] for time in range(3)])
    slid = jax.jit(partial(module.apply, window_frames=3, method="slide"))(variables, frames)
    assert_near(slid, jax.jit(module.apply)(variables, windows), 1e-5)


def test_the_paper_network_agrees_with_pytorch():
    torch = pytest.importorskip("torch")
    from benchmarks.twins.convlstm import AutoencoderTwin, twin_arrays

    variables, windows = random_variables(PAPER), random(3, 2, 32, 24)

    def loss(params):
        rebuilt, _ = PAPER.apply(
            {**variables, "params": params}, windows, True, mutable=["batch_stats"]
        )
        return jnp.mean((rebuilt - windows) ** 2), rebuilt

    gradients, rebuilt = jax.jit(jax.grad(loss, has_aux=True))(variables["params"])
    twin, tensor = AutoencoderTwin().load(variables), torch.tensor(windows)
    assert_near(jax.jit(PAPER.apply)(variables, windows), twin.eval()(tensor).detach().numpy())
    twin_rebuilt = twin.train()(tensor)
    assert_near(rebuilt, twin_rebuilt.detach().numpy())
    torch.nn.functional.mse_loss(twin_rebuilt, tensor).backward()
    ours = twin_arrays({"params": gradients})
    for name, parameter in twin.named_parameters():
        if name in ("shrink.0.bias", "shrink.1.bias", "enlarge.0.bias"):
            assert np.abs(ours[name]).max() < 1e-6  # the batch norm after it cancels it
        else:
            assert_near(ours[name], parameter.grad.numpy(), name=name)
