"""The streams' autoencoders: what each sees of a patch, and how they are trained."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.typing import DTypeLike
from jaxtyping import Array, ArrayLike, Float

from jvad.detectors.amdn.config import STREAMS, AmdnConfig, Stream
from jvad.detectors.amdn.patches import Patches
from jvad.nets.sdae import Objective, Params, Sdae, denoising_loss, layers_of
from jvad.training import Mode, Outcome, SeededBatches, Task, train

_CHANNELS = {"appearance": slice(3, 4), "motion": slice(1, 3), "joint": slice(0, 3)}


def network(config: AmdnConfig, stream: Stream, dtype: DTypeLike = jnp.float32) -> Sdae:
    settings, channels = config.autoencoder, _CHANNELS[stream]
    widths = settings.joint_widths if stream == "joint" else settings.widths
    input_width = config.patches.size_px**2 * (channels.stop - channels.start)
    return Sdae(input_width, widths, settings.activation, dtype)


def stream_input(config: AmdnConfig, stream: Stream, patches: ArrayLike) -> Float[Array, "patch _"]:
    """A stream's channels, flattened and scaled to the range of the activation."""
    pixels = jnp.asarray(patches)[..., _CHANNELS[stream]]
    unit = pixels.reshape(len(pixels), -1) / 255
    return unit if config.autoencoder.activation == "sigmoid" else 2 * unit - 1


def features(
    config: AmdnConfig, stream: Stream, params: Params, patches: ArrayLike
) -> Float[Array, "patch feature"]:
    """The bottleneck, in full float32: an SVM fitted on a GPU must meet the same on a CPU."""
    with jax.default_matmul_precision("highest"):
        inputs = stream_input(config, stream, patches)
        return jnp.asarray(
            network(config, stream).apply({"params": params}, inputs, method="encode")
        )


def train_autoencoders(
    config: AmdnConfig, patches: Patches, seed: int, workspace: str
) -> dict[Stream, Params]:
    """Pretrain one layer at a time, from the input up, and then fine-tune all of them.

    The streams share their batches and steps, which saves compilations, but no weight or gradient.
    """

    settings = config.autoencoder

    def stage(name: str, layers: range, objective: Objective, steps: int) -> None:
        def loss(variables: Params, batch: Array, mode: Mode) -> Outcome:
            losses: dict[str, Array] = {}
            for stream in config.streams:
                keys = jax.vmap(jax.random.fold_in, (0, None))(mode.row_keys, STREAMS.index(stream))
                losses[stream] = denoising_loss(
                    network(config, stream, mode.dtype),
                    mode.constants[stream] | variables["params"][stream],
                    stream_input(config, stream, batch),
                    keys,
                    layers,
                    objective,
                    mode.mean,
                )
            return Outcome(jnp.stack([*losses.values()]).sum(), losses)

        learning, frozen = (
            {stream: layers_of(params[stream], part) for stream in config.streams}
            for part in (layers, range(layers.start))
        )
        task = Task(loss, {"params": learning}, optax.adam(settings.learning_rate), frozen)
        stage_seed = int(seeds.integers(2**31))
        batches = SeededBatches(
            lambda rng: rng.integers(len(patches), size=settings.batch_patches),
            stage_seed,
            load=lambda rows: patches[rows],
        )
        loop, folder = (
            replace(config.training, steps=steps),
            f"{workspace}/{name.replace(' ', '_')}",
        )
        trained = train(task, batches, loop, seed=stage_seed, folder=folder, name=name.capitalize())
        for stream in config.streams:
            params[stream] |= trained.variables["params"][stream]

    params, seeds = _initial_params(config, seed), np.random.default_rng(seed)
    depth = len(settings.widths)
    for layer in range(depth if settings.pretraining_steps else 0):
        only = range(layer, layer + 1)
        stage(
            f"pretraining layer {layer + 1}", only, settings.objective, settings.pretraining_steps
        )
    stage(
        "fine-tuning", range(depth), replace(settings.objective, sparsity=0), config.training.steps
    )
    return params


def _initial_params(config: AmdnConfig, seed: int) -> dict[Stream, Params]:
    def of(stream: Stream, key: Array) -> Params:
        net = network(config, stream)
        key = jax.random.fold_in(key, STREAMS.index(stream))
        return dict(net.init(key, jnp.zeros((1, net.input_width)))["params"])

    def of_all(key: Array) -> dict[Stream, Params]:
        return {stream: of(stream, key) for stream in config.streams}

    # It runs once, and optimising it takes seconds.
    options = {"xla_backend_optimization_level": 0}
    return jax.jit(of_all, compiler_options=options)(jax.random.key(seed))
