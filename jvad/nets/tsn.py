"""The improved temporal segment network (Huang et al. 2022): two streams, consensus, focal loss.

A snippet is a few consecutive frames. The RGB stream sees one of them and the difference stream
the changes between them. Each is its own CBAM-ResNet, and they meet only at their logits.
"""

from dataclasses import dataclass
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float, Int, Key, UInt8

from jvad.errors import require
from jvad.nets.resnet import BLOCKS_PER_STAGE, ResNet, normalize_rgb

Snippets = UInt8[Array, "snippet frame row column 3"]
VideoKeys = Key[Array, " video"]

RGB = "rgb"
DIFFERENCE = "difference"


class StreamOutput(NamedTuple):
    """One stream's view of each snippet. Class 0 is normal and class 1 anomalous."""

    logits: Float[Array, "snippet 2"]
    # The log odds of each place alone (Zhou et al. 2016). Their mean is the snippet's log odds.
    evidence: Float[Array, "snippet row column"]
    # The mean over channels of the last block's output, without and with that block's CBAM.
    plain_heat: Float[Array, "snippet row column"]
    attended_heat: Float[Array, "snippet row column"]


@dataclass(frozen=True)
class NetworkConfig:
    """The shape of the network."""

    depth: int = 18
    cbam: bool = True
    rgb: bool = True
    difference: bool = True
    dropout: float = 0.6
    partial_batch_norm: bool = True  # all batch norms but the first are frozen
    rematerialize: bool = False  # recompute activations in the backward pass, to save memory

    def __post_init__(self) -> None:
        depths = ", ".join(map(str, BLOCKS_PER_STAGE))
        require(self.depth in BLOCKS_PER_STAGE, f"network.depth must be one of {depths}.")
        require(self.streams, "network.rgb and network.difference cannot both be false.")
        require(0 <= self.dropout < 1, "network.dropout must be at least 0 and less than 1.")

    @property
    def streams(self) -> tuple[str, ...]:
        return (RGB,) * self.rgb + (DIFFERENCE,) * self.difference


class Stream(nn.Module):
    """A backbone and a two-class head."""

    config: NetworkConfig
    dtype: DTypeLike
    axis_name: str | None

    @nn.compact
    def __call__(self, pictures: Array, video_keys: VideoKeys | None) -> StreamOutput:
        config, train = self.config, video_keys is not None
        backbone = ResNet(
            depth=config.depth,
            cbam=config.cbam,
            partial_batch_norm=config.partial_batch_norm,
            rematerialize=config.rematerialize,
            dtype=self.dtype,
            axis_name=self.axis_name,
            name="backbone",
        )
        maps = backbone.feature_maps(pictures, train)
        attended = maps.attended.astype(jnp.float32)
        pooled = attended.mean(axis=(1, 2))
        if video_keys is not None:
            pooled = _dropout(pooled, video_keys, config.dropout)
        head = nn.Dense(2, kernel_init=nn.initializers.normal(0.001), name="head")
        return StreamOutput(
            logits=head(pooled),
            evidence=log_odds(head(attended)),
            plain_heat=maps.plain.mean(axis=-1, dtype=jnp.float32),
            attended_heat=attended.mean(axis=-1),
        )


class SegmentNetwork(nn.Module):
    """Snippets to each stream's output."""

    config: NetworkConfig
    dtype: DTypeLike = jnp.float32
    axis_name: str | None = None

    @nn.compact
    def __call__(
        self, snippets: Snippets, video_keys: VideoKeys | None = None
    ) -> dict[str, StreamOutput]:
        """With a key for each video, whose snippets are adjacent, it runs as in training."""
        outputs = {}
        for number, name in enumerate(self.config.streams):
            keys = None if video_keys is None else _fold_in(video_keys, number)
            stream = Stream(self.config, self.dtype, self.axis_name, name=name)
            outputs[name] = stream(_STREAM_INPUTS[name](snippets), keys)
        return outputs


_fold_in = jax.vmap(jax.random.fold_in, (0, None))


def _dropout(features: Float[Array, "snippet channel"], keys: VideoKeys, rate: float) -> Array:
    """A video's mask depends on its own key alone, and so not on which device has the video."""
    size = features.size // len(keys)
    kept = jax.vmap(lambda key: jax.random.bernoulli(key, 1 - rate, (size,)))(keys)
    return features * kept.reshape(features.shape) / (1 - rate)


def middle_frame(snippets: Snippets) -> Float[Array, "snippet row column 3"]:
    """What the RGB stream sees."""
    return normalize_rgb(snippets[:, snippets.shape[1] // 2])


def stacked_differences(snippets: Snippets) -> Float[Array, "snippet row column channel"]:
    """What the difference stream sees: each frame less the one before, in units of full scale."""
    count, _, rows, columns, _ = snippets.shape
    differences = jnp.diff(snippets.astype(jnp.float32), axis=1) / 255
    return jnp.moveaxis(differences, 1, -2).reshape(count, rows, columns, -1)


_STREAM_INPUTS = {RGB: middle_frame, DIFFERENCE: stacked_differences}


def log_odds(logits: Float[Array, "*batch 2"]) -> Float[Array, "*batch"]:
    """Of an anomaly. Its sigmoid is the softmax probability of class 1."""
    return logits[..., 1] - logits[..., 0]


def fuse(outputs: dict[str, StreamOutput], difference_weight: float) -> StreamOutput:
    """The weighted mean of the streams. A stream that is alone has all the weight."""
    if len(outputs) == 1:
        return next(iter(outputs.values()))
    return jax.tree.map(
        lambda rgb, difference: (1 - difference_weight) * rgb + difference_weight * difference,
        outputs[RGB],
        outputs[DIFFERENCE],
    )


def focal_loss(
    logits: Float[Array, "video 2"],
    labels: Int[Array, " video"],
    *,
    anomalous_share: float,
    gamma: float,
) -> Float[Array, " video"]:
    """-alpha (1 - p)^gamma log p (Lin et al. 2017), where alpha is the other class's share.

    The formula printed by Huang et al. has no label in it, so this is the one they cite.
    """
    margin = jnp.where(labels == 1, 1, -1) * log_odds(logits)
    alpha = jnp.where(labels == 1, 1 - anomalous_share, anomalous_share)
    # The power is taken in logs: at p = 1 its gradient would be infinite for gamma < 1.
    return -alpha * jnp.exp(gamma * nn.log_sigmoid(-margin)) * nn.log_sigmoid(margin)


def consensus_loss(
    outputs: dict[str, StreamOutput],
    labels: Int[Array, " video"],
    *,
    anomalous_share: float,
    gamma: float,
) -> dict[str, Float[Array, ""]]:
    """Each stream's focal loss on the mean logits of each video's snippets, which are adjacent.

    The streams share no weights, so descending on the sum trains each as if it were alone.
    """
    losses = {}
    for name, output in outputs.items():
        consensus = output.logits.reshape(len(labels), -1, 2).mean(axis=1)
        losses[name] = focal_loss(
            consensus, labels, anomalous_share=anomalous_share, gamma=gamma
        ).mean()
    return losses
