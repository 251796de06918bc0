import re

import jax
import numpy as np
import pytest

from jvad.errors import InputError
from jvad.nets.i3d import I3D, convolve_by_frame, convolve_in_blocks, import_i3d


@pytest.fixture(scope="module")
def twin():
    torch = pytest.importorskip("torch")
    from benchmarks.twins.i3d import I3DTwin

    torch.manual_seed(0)
    return I3DTwin(2).eval()


def tensors_of(twin):
    return {name: tensor.numpy() for name, tensor in twin.state_dict().items()}


def test_features_equal_the_twins(twin):
    import torch

    # Odd sides, where SAME padding differs from symmetric padding at some layers and not others.
    clips = np.random.default_rng(0).uniform(-1, 1, (2, 16, 34, 45, 2)).astype(np.float32)
    ours = jax.jit(I3D().apply)(import_i3d(2, tensors_of(twin), origin="twin"), clips)
    with torch.no_grad():
        theirs = twin(torch.tensor(clips).permute(0, 4, 1, 2, 3)).numpy()
    assert ours.shape == (2, 1024)
    np.testing.assert_allclose(ours, theirs, atol=1e-3, rtol=1e-4)
    assert np.abs(theirs[0] - theirs[1]).max() > 0.05


def test_both_published_namings_give_the_same_weights(twin):
    branches = {"b0": "0", "b1a": "1.0", "b1b": "1.1", "b2a": "2.0", "b2b": "2.1", "b3b": "3.1"}
    renamed = {}
    for name, tensor in tensors_of(twin).items():
        name = re.sub(r"\.(b\d\w?)\.", lambda m: f".branch_{branches[m[1]]}.", name.lower())
        renamed[name.replace(".bn.", ".batch3d.").replace("logits", "conv3d_0c_1x1")] = tensor
    assert "mixed_3b.branch_1.1.conv3d.weight" in renamed
    assert "Mixed_3b.b1b.conv3d.weight" in tensors_of(twin)
    first, second = (import_i3d(2, tensors, origin="x") for tensors in (tensors_of(twin), renamed))
    jax.tree.map(np.testing.assert_array_equal, first, second)


def test_flow_weights_are_refused_for_rgb(twin):
    with pytest.raises(InputError, match=r"(?s)flow\.pt.*wrong shape.*Conv3d_1a_7x7"):
        import_i3d(3, tensors_of(twin), origin="flow.pt")


@pytest.mark.parametrize("convolve", [convolve_by_frame, convolve_in_blocks])
@pytest.mark.parametrize(("window", "stride"), [(7, 2), (3, 1)])
def test_rearranged_convolutions_are_exact(convolve, window, stride):
    generator = np.random.default_rng(0)
    x = generator.standard_normal((2, 8, 9, 12, 3), np.float32)
    kernel = generator.standard_normal((window, window, window, 3, 4), np.float32)
    expected = jax.lax.conv_general_dilated(
        x, kernel, (stride,) * 3, "SAME", dimension_numbers=("NDHWC", "DHWIO", "NDHWC")
    )
    found = jax.jit(convolve, static_argnums=2)(x, kernel, stride)
    np.testing.assert_allclose(found, expected, atol=1e-3)
