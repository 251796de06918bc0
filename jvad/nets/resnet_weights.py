"""ImageNet weights for `ResNet`, from a checkpoint with timm's or torchvision's names."""

import re

import jax
import jax.numpy as jnp

from jvad.nets.resnet import ResNet
from jvad.nets.weights import Tensors, VariablePath, Variables, fill_variables, torch_name

HUB_NAMES = {
    18: "timm/resnet18.a1_in1k",
    50: "timm/resnet50.a1_in1k",
    101: "timm/resnet101.a1_in1k",
}


def import_resnet(depth: int, tensors: Tensors, *, origin: str) -> Variables:
    """The variables of `ResNet(depth)`. Only the classifier and the step counters go unused."""
    picture = jax.ShapeDtypeStruct((1, 32, 32, 3), jnp.float32)
    shapes = jax.eval_shape(ResNet(depth).init, jax.random.key(0), picture)
    return fill_variables(
        shapes, tensors, origin=origin, name_of=timm_name, unused=("fc.*", "*.num_batches_tracked")
    )


def timm_name(path: VariablePath) -> str:
    """What timm calls a variable of `ResNet`."""
    name = re.sub(r"(layer\d)_", r"\1.", torch_name(path))
    return name.replace("conv_skip", "downsample.0").replace("bn_skip", "downsample.1")
