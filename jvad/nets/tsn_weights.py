"""Where a segment network starts from: ImageNet backbones, with fresh attention and heads."""

import jax
import jax.numpy as jnp
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from jvad.nets.tsn import DIFFERENCE, NetworkConfig, SegmentNetwork
from jvad.nets.weights import VariablePath, Variables


def initial_variables(
    config: NetworkConfig, snippet_frames: int, seed: int, imagenet: Variables | None
) -> Variables:
    """The variables before training. `imagenet` is from `import_resnet`; None starts at random."""
    loaded = {} if imagenet is None else _in_each_stream(imagenet, config, snippet_frames)

    def fresh(key: jax.Array) -> dict[VariablePath, jax.Array]:
        snippets = jnp.zeros((1, snippet_frames, 32, 32, 3), jnp.uint8)
        everything = flatten_dict(SegmentNetwork(config).init(key, snippets))
        return {path: value for path, value in everything.items() if path not in loaded}

    # Under `jit`, whatever the checkpoint replaces is never computed.
    drawn = jax.device_get(jax.jit(fresh)(jax.random.key(seed % 2**32)))
    variables = unflatten_dict({**drawn, **loaded})
    if config.difference:
        # Differences are about a hundredth the size of pictures. A running variance that began at
        # the pictures' would take hundreds of steps to come down to theirs.
        statistics = variables["batch_stats"][DIFFERENCE]["backbone"]
        statistics["bn1"] = jax.tree.map(np.zeros_like, statistics["bn1"])
    return variables


def cross_modal_kernel(rgb_kernel: np.ndarray, channels: int) -> np.ndarray:
    """A first kernel for other inputs: the mean over red, green and blue (Wang et al. 2016)."""
    return rgb_kernel.mean(axis=2, keepdims=True).repeat(channels, axis=2)


def _in_each_stream(
    imagenet: Variables, config: NetworkConfig, snippet_frames: int
) -> dict[VariablePath, np.ndarray]:
    loaded = {
        (collection, stream, "backbone", *path): value
        for (collection, *path), value in flatten_dict(imagenet).items()
        for stream in config.streams
    }
    if config.difference:
        stem = ("params", DIFFERENCE, "backbone", "conv1", "kernel")
        loaded[stem] = cross_modal_kernel(loaded[stem], 3 * (snippet_frames - 1))
    return loaded
