import os

import flax.linen as nn
import jax
import numpy as np
import pytest

from jvad.detectors.pretrained import load_tensors
from jvad.errors import InputError
from jvad.nets.convolution import centred, convolve
from jvad.nets.resnet import ResNet, feature_width, normalize_rgb
from jvad.nets.resnet_layers import max_pool
from jvad.nets.resnet_weights import HUB_NAMES, import_resnet
from jvad.nets.tsn import RGB, NetworkConfig
from jvad.nets.tsn_weights import initial_variables

downloads = pytest.mark.skipif(
    os.environ.get("JVAD_TEST_DOWNLOADS") != "1", reason="set JVAD_TEST_DOWNLOADS=1"
)


def noise(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def value_and_gradients(function, *arguments):
    @jax.jit
    def both(*arguments):
        value, backward = jax.vjp(function, *arguments)
        return value, *backward(noise(*value.shape))

    return both(*arguments)


@pytest.mark.parametrize(
    ("window", "stride", "rows", "columns"),
    [(7, 2, 45, 52), (3, 1, 9, 20), (3, 2, 21, 18), (1, 2, 7, 8), (3, 1, 4, 4)],
)
def test_convolution_has_the_gradients_of_flax(window, stride, rows, columns):
    layer = nn.Conv(4, (window, window), stride, window // 2, use_bias=False)
    arguments = noise(6, rows, columns, 3), noise(window, window, 3, 4)
    ours = value_and_gradients(lambda x, k: convolve(x, k, centred(k), stride), *arguments)
    flax = value_and_gradients(lambda x, k: layer.apply({"params": {"kernel": k}}, x), *arguments)
    for found, expected in zip(ours, flax, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize(("rows", "columns"), [(8, 7), (5, 6)])
def test_pooling_has_the_gradients_of_flax_even_with_ties(rows, columns):
    features = noise(2, rows, columns, 3).round()
    ours = value_and_gradients(max_pool, features)
    flax = value_and_gradients(lambda x: nn.max_pool(x, (3, 3), (2, 2), [(1, 1)] * 2), features)
    for found, expected in zip(ours, flax, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-6)


def generated_checkpoint(depth):
    """A twin in which no two batch norms are alike, and its tensors under timm's names."""
    torch = pytest.importorskip("torch")
    from benchmarks.twins.resnet import ResNetTwin, tensors_of

    torch.manual_seed(0)
    twin = ResNetTwin(depth).eval().requires_grad_(False)
    for module in twin.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            for tensor in (module.weight, module.running_var):
                tensor.uniform_(0.5, 1.5)
            for tensor in (module.bias, module.running_mean):
                tensor.normal_(0, 0.1)
    return twin, tensors_of(twin) | {"fc.weight": noise(1, 1), "fc.bias": noise(1)}


def twin_features(twin, pictures):
    import torch

    with torch.no_grad():
        return twin(torch.tensor(np.asarray(pictures)).permute(0, 3, 1, 2)).numpy()


@pytest.mark.parametrize("depth", [18, 101])
def test_generated_weights_give_the_features_of_pytorch(depth):
    twin, tensors = generated_checkpoint(depth)
    pictures = noise(2, 45, 64, 3)
    features = jax.jit(ResNet(depth).apply)(import_resnet(depth, tensors, origin="twin"), pictures)
    assert features.shape == (2, feature_width(depth))
    np.testing.assert_allclose(features, twin_features(twin, pictures), rtol=1e-3, atol=1e-4)


def test_weights_of_another_depth_are_refused():
    _, tensors = generated_checkpoint(6)
    with pytest.raises(InputError, match=r"small: (.|\n)* missing \(layer1\.1\."):
        import_resnet(18, tensors, origin="small")


@downloads
@pytest.mark.parametrize("depth", [18, 50])
def test_published_weights_give_the_features_of_pytorch_with_and_without_fresh_cbam(depth):
    torch = pytest.importorskip("torch")
    from benchmarks.twins.resnet import ResNetTwin

    tensors = load_tensors(HUB_NAMES[depth], setting="")
    twin = ResNetTwin(depth).eval()
    twin.load_state_dict({k: torch.tensor(v) for k, v in tensors.items() if "fc." not in k})
    pictures = normalize_rgb(np.random.default_rng(0).integers(256, size=(2, 224, 224, 3)))
    expected = twin_features(twin, pictures)

    imagenet = import_resnet(depth, tensors, origin="hub")
    start = initial_variables(NetworkConfig(depth, difference=False), 6, 0, imagenet)
    with_cbam = {collection: tree[RGB]["backbone"] for collection, tree in start.items()}
    for cbam, variables in ((False, imagenet), (True, with_cbam)):
        features = jax.jit(ResNet(depth, cbam).apply)(variables, pictures)
        difference = np.abs(features - expected).max()
        print(f"ResNet-{depth}, CBAM {cbam}: {difference:.1e} on values to {expected.max():.1f}")
        assert difference < 1e-3
