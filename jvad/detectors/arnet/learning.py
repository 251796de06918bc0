"""Training AR-Net on bags of features. Needs no video library, so it runs on a bare GPU image."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import traverse_util
from jaxtyping import Array, Float

from jvad.detectors.arnet.bags import Bag, Bags, Draw
from jvad.detectors.arnet.scaling import scaled
from jvad.errors import require
from jvad.nets.arnet import (
    ClipScorer,
    center_loss,
    dropout_factors,
    dynamic_mil_loss,
    k_max_mil_loss,
    top_clips,
    with_gradient,
)
from jvad.paths import PathLike
from jvad.training import LoopConfig, Mode, Outcome, SeededBatches, Task, train

Arrays = Mapping[str, np.ndarray]

TRAINING = LoopConfig(steps=600)


@dataclass(frozen=True)
class LearningConfig:
    """The network, its losses and its optimiser."""

    hidden_width: int = 128  # 0: as wide as the features
    dropout: float = 0.5
    initial_gain: float = 0.4  # times Xavier's weights; noise would drown in large random ones
    components: int = 512  # of the standardised features; 0 takes features as they are
    # One random offset is added to all of a video's clips. It hides what scene the video shows,
    # and leaves how its clips differ. This is its deviation as a share of a vector's length.
    scene_noise: float = 0.07
    dynamic_mil: bool = True  # false: the k-max baseline, one cross-entropy a video
    alpha: int = 4  # one clip in this many counts as a video's top
    center_weight: float = 0.0  # it flattens the logits, and the context does its job
    center_counts_padding: bool = False  # as the authors' code does
    pairs: int = 16  # a batch is this many anomalous videos and as many normal ones
    max_clips: int = 128  # of one video in one batch
    learning_rate: float = 1e-3
    cosine_decay: bool = True
    weight_decay: float = 1e-2  # added to the gradient
    resident_mb: int = 1024  # features up to this size stay on the device; more stay on disk

    def __post_init__(self) -> None:
        for name in ("alpha", "pairs", "max_clips"):
            require(getattr(self, name) >= 1, f"learning.{name} must be at least 1.")
        for name in ("hidden_width", "components", "scene_noise", "center_weight", "resident_mb"):
            require(getattr(self, name) >= 0, f"learning.{name} must not be negative.")
        require(0 <= self.dropout < 1, "learning.dropout must be at least 0 and below 1.")
        require(self.weight_decay >= 0, "learning.weight_decay must not be negative.")
        for name in ("learning_rate", "initial_gain"):
            require(getattr(self, name) > 0, f"learning.{name} must be above 0.")
        require(
            self.components or not self.scene_noise,
            "learning.scene_noise needs learning.components. Set the noise to 0 to do without.",
        )


def learn(
    examples: Sequence[Bag],
    config: LearningConfig,
    training: LoopConfig,
    *,
    seed: int,
    folder: PathLike | None = None,
) -> dict[str, np.ndarray]:
    """The arrays that `clip_logits` needs, from the last step."""
    bags = Bags(examples, config.pairs, config.max_clips, config.components)
    task = make_task(bags, config, training.steps, seed)
    batches = SeededBatches(bags.draw, seed, partial(load_batch, bags, config))
    trained = train(task, batches, training, seed=seed, folder=folder, name="Training AR-Net")
    return traverse_util.flatten_dict(trained.variables, sep="/") | bags.scaling


def clip_logits(arrays: Arrays, features: Float[Array, "*clip width"]) -> Float[Array, "*clip"]:
    """Each clip's own logit, before any context."""
    params = traverse_util.unflatten_dict(dict(arrays), sep="/")["params"]
    scorer = ClipScorer(len(params["hidden"]["bias"]))
    return jnp.asarray(scorer.apply({"params": params}, scaled(arrays, features)))


def make_task(bags: Bags, config: LearningConfig, steps: int, seed: int) -> Task:
    scorer = ClipScorer(config.hidden_width or bags.width)
    variables = jax.jit(scorer.init)(jax.random.key(seed), np.zeros(bags.width, np.float32))
    variables = jax.tree.map(lambda weights: config.initial_gain * np.asarray(weights), variables)
    rate = config.learning_rate
    optimizer = optax.chain(
        optax.add_decayed_weights(config.weight_decay),
        optax.adam(optax.cosine_decay_schedule(rate, steps) if config.cosine_decay else rate),
    )
    constants = {
        "noise": np.float32(config.scene_noise * bags.stored_width**0.5),
        "table": bags.table() if _resident(bags, config) else None,
    }
    return Task(partial(_loss, config), variables, optimizer, constants)


def load_batch(bags: Bags, config: LearningConfig, draw: Draw) -> dict[str, np.ndarray]:
    batch = {"lengths": draw.lengths, "longest": draw.longest}
    if _resident(bags, config):
        return batch | {"rows": bags.rows(draw)}
    return batch | {"features": bags.read(draw)}


def _resident(bags: Bags, config: LearningConfig) -> bool:
    return bags.size_bytes <= config.resident_mb * 1e6


def _loss(config: LearningConfig, variables: Any, batch: Any, mode: Mode) -> Outcome:
    features = _inputs(config, batch, mode)
    pairs, _, clips, width = features.shape
    features = features.reshape(pairs, 2 * clips, width)  # a row: anomalous clips, then normal
    valid = jnp.arange(clips) < batch["lengths"][..., None]
    anomalous_valid, normal_valid = valid[:, 0], valid[:, 1]
    scorer = ClipScorer(len(variables["params"]["hidden"]["bias"]), mode.dtype).bind(variables)

    def read_out(embedded: Array, numbers: Array) -> Array:
        factors = partial(dropout_factors, width=scorer.hidden_width, rate=config.dropout)
        return scorer.read_out(embedded, jax.vmap(factors)(mode.row_keys, numbers))

    # Of an anomalous video only the top clips get a gradient, so the backward pass skips the rest.
    numbers = jnp.tile(jnp.arange(2 * clips), (pairs, 1))
    embedded = jax.lax.stop_gradient(scorer.embed(features))
    found = read_out(embedded[:, :clips], numbers[:, :clips])
    top, anomalous_counted = top_clips(jax.lax.stop_gradient(found), anomalous_valid, config.alpha)
    wanted = jnp.concatenate([top, numbers[:, clips:]], axis=1)
    pick = partial(jnp.take_along_axis, indices=wanted[..., None], axis=1, mode="promise_in_bounds")
    embedded = with_gradient(variables["params"]["hidden"], pick(features), pick(embedded))
    logits = read_out(embedded, wanted)
    anomalous_top, normal = logits[:, :-clips], logits[:, -clips:]

    top, normal_counted = top_clips(normal, normal_valid, config.alpha)
    per_video = dynamic_mil_loss if config.dynamic_mil else k_max_mil_loss
    losses = per_video(anomalous_top, anomalous_counted, True)
    losses += per_video(jnp.take_along_axis(normal, top, axis=1), normal_counted, False)
    if config.dynamic_mil:  # a mean over clips, so that long videos weigh more
        mil = mode.sum(losses) / (mode.sum(anomalous_counted) + mode.sum(normal_counted))
    else:
        mil = mode.mean(losses) / 2

    if quirk := config.center_counts_padding:
        normal_valid = jnp.arange(clips) < batch["longest"][:, None]
    center = mode.mean(center_loss(jax.nn.sigmoid(normal), normal_valid, unbiased=quirk))
    return Outcome(mil + config.center_weight * center, {"mil": mil, "center": center})


def _inputs(config: LearningConfig, batch: Any, mode: Mode) -> Float[Array, "pair 2 clip width"]:
    table = mode.constants["table"]
    features = batch["features"] if table is None else table[batch["rows"]]
    *_, clips, width = features.shape
    if config.scene_noise:
        keys = jax.vmap(jax.random.fold_in, (0, None))(mode.row_keys, 1)  # not dropout's
        noise = jax.vmap(lambda key: jax.random.normal(key, (2, 1, width)))(keys)
        features += mode.constants["noise"] * noise
    if config.center_counts_padding:
        valid = jnp.arange(clips) < batch["lengths"][..., None]
        features = jnp.where(valid[..., None], features, 0)
    return features.astype(mode.dtype)
