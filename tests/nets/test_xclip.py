import os

import jax
import numpy as np
import pytest

from jvad.nets.resnet import normalize_rgb
from jvad.nets.xclip import HUB_NAME, XClip, XClipShape, import_xclip

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")


def largest_difference(net, tensors, twin, clips):
    size = net.shape.size
    pictures = np.random.default_rng(0).integers(256, size=(clips, 8, size, size, 3), dtype="u1")
    ours = jax.jit(net.apply)(import_xclip(net, tensors, origin="twin"), normalize_rgb(pictures))
    with torch.no_grad():
        return np.abs(ours - twin(torch.tensor(pictures)).numpy()).max()


def test_a_small_one_equals_transformers():
    from benchmarks.networks.extractors import TINY_XCLIP
    from benchmarks.twins.xclip import XClipTwin

    torch.manual_seed(0)
    twin = XClipTwin.random(TINY_XCLIP)
    tensors = {name: tensor.numpy() for name, tensor in twin.model.state_dict().items()}
    assert largest_difference(XClip(TINY_XCLIP), tensors, twin, clips=2) < 1e-4


@pytest.mark.skipif(not os.environ.get("JVAD_TEST_DOWNLOADS"), reason="downloads 786 MB")
def test_the_pretrained_one_equals_transformers():
    from benchmarks.twins.xclip import XClipTwin
    from jvad.detectors.pretrained import load_tensors

    twin = XClipTwin(transformers.XCLIPModel.from_pretrained(HUB_NAME))
    tensors = load_tensors(HUB_NAME, setting="")
    difference = largest_difference(XClip(XClipShape()), tensors, twin, clips=1)
    print(f"largest difference {difference:.1e}")
    assert difference < 1e-3
