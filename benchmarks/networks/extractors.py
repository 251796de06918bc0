"""The clip encoders of `jvad extract`, with random weights, from uint8 pictures on the device."""

import numpy as np
import torch

from benchmarks import comparison
from benchmarks.twins.i3d import I3DTwin
from benchmarks.twins.xclip import XClipTwin
from jvad.nets.i3d import I3D, import_i3d
from jvad.nets.resnet import normalize_rgb
from jvad.nets.xclip import XClip, XClipShape, import_xclip

TINY_XCLIP = XClipShape(size=64, width=32, layers=2, heads=2, output_width=16, output_heads=2)


def comparisons(setup):
    torch.manual_seed(0)
    clips = 32 if setup.device == "cuda" else 2  # the batches that `jvad extract` uses
    yield _xclip(setup, clips)
    yield _i3d(setup, clips)


def _pictures(*shape):
    return np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)


def _tensors(module):
    return {name: tensor.numpy() for name, tensor in module.state_dict().items()}


def _xclip(setup, clips):
    net = XClip(TINY_XCLIP if setup.tiny else XClipShape(), setup.dtype)
    twin = XClipTwin.random(net.shape)
    pictures = _pictures(clips, net.shape.frames, net.shape.size, net.shape.size)
    return comparison.scoring(
        "xclip extract",
        setup,
        lambda variables, pictures: net.apply(variables, normalize_rgb(pictures)),
        (import_xclip(net, _tensors(twin.model), origin="twin"), pictures),
        twin,
        lambda twin, pictures: twin(pictures),
        pictures,
    )


def _i3d(setup, clips):
    twin, size = I3DTwin(3), 32 if setup.tiny else 224
    pictures = _pictures(clips, 16, size, size)
    return comparison.scoring(
        "i3d extract",
        setup,
        lambda variables, pictures: I3D(setup.dtype).apply(variables, pictures / 127.5 - 1),
        (import_i3d(3, _tensors(twin), origin="twin"), pictures),
        twin,
        # The permuted view is channels-last, which is PyTorch's faster layout.
        lambda twin, pictures: twin(pictures.permute(0, 4, 1, 2, 3) / 127.5 - 1),
        pictures,
    )
