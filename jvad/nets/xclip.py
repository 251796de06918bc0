"""The video encoder of X-CLIP (Ni et al. 2022, arXiv:2208.02816), for inference.

A vision transformer whose frames exchange one message token a layer, then a small transformer
over the frames. It computes what `XCLIPModel.get_video_features` does in `transformers`.
"""

import re
from dataclasses import dataclass

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from jvad.nets.weights import Tensors, VariablePath, Variables, fill_variables, torch_name

HUB_NAME = "microsoft/xclip-base-patch32"

Tokens = Float[Array, "*sequence token width"]


@dataclass(frozen=True)
class XClipShape:
    """The defaults are those of `HUB_NAME`."""

    frames: int = 8
    size: int = 224
    patch: int = 32
    width: int = 768
    layers: int = 12
    heads: int = 12
    output_width: int = 512
    output_heads: int = 8


class Attention(nn.Module):
    heads: int
    dtype: DTypeLike

    @nn.compact
    def __call__(self, tokens: Tokens, queries: int) -> Tokens:
        """What the first `queries` tokens gather from all of them."""
        width = tokens.shape[-1]

        def project(inputs: Array, name: str) -> Array:
            projected = nn.Dense(width, dtype=self.dtype, name=name)(inputs)
            return projected.reshape(*inputs.shape[:-1], self.heads, -1)

        query = project(tokens[..., :queries, :], "q_proj")
        key, value = project(tokens, "k_proj"), project(tokens, "v_proj")
        gathered = jax.nn.dot_product_attention(query, key, value)
        merged = gathered.reshape(*gathered.shape[:-2], width)
        return nn.Dense(width, dtype=self.dtype, name="out_proj")(merged)


class Layer(nn.Module):
    """A pre-norm transformer layer. With `frames`, a clip's frames also pass messages."""

    heads: int
    dtype: DTypeLike
    frames: int | None = None

    @nn.compact
    def __call__(self, tokens: Tokens, kept: int) -> Tokens:
        """The first `kept` tokens after this layer. The others are only looked at."""
        width = tokens.shape[-1]
        if self.frames:
            tokens = jnp.concatenate([tokens, self._messages(tokens, self.frames)], axis=1)
        attention = Attention(self.heads, self.dtype, name="self_attn")
        tokens = tokens[:, :kept] + attention(_norm(self.dtype, "layer_norm1")(tokens), kept)
        hidden = _norm(self.dtype, "layer_norm2")(tokens)
        hidden = nn.Dense(4 * width, dtype=self.dtype, name="fc1")(hidden)
        hidden = hidden * nn.sigmoid(1.702 * hidden)  # CLIP's "quick" GELU
        return tokens + nn.Dense(width, dtype=self.dtype, name="fc2")(hidden)

    def _messages(self, tokens: Tokens, frames: int) -> Tokens:
        width = tokens.shape[-1]
        messages = nn.Dense(width, dtype=self.dtype, name="message_fc")(tokens[:, 0])
        messages = messages.reshape(-1, frames, width)
        attention = Attention(self.heads, self.dtype, name="message_attn")
        messages += attention(_norm(self.dtype, "message_ln")(messages), frames)
        return messages.reshape(-1, 1, width)


class XClip(nn.Module):
    """Clips, normalised as for ImageNet, to one vector each."""

    shape: XClipShape = XClipShape()
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, clips: Float[Array, "clip frame size size 3"]) -> Float[Array, "clip width"]:
        shape = self.shape
        tokens = _norm(jnp.float32, "pre_layernorm")(self._embed(clips))
        for index in range(shape.layers):
            # Only the class token is read after the last layer.
            kept = 1 if index == shape.layers - 1 else tokens.shape[1]
            tokens = Layer(shape.heads, self.dtype, shape.frames, name=f"layer_{index}")(
                tokens, kept
            )
        project = nn.Dense(shape.output_width, False, self.dtype, name="visual_projection")
        frames = project(_norm(self.dtype, "post_layernorm")(tokens[:, 0]))
        frames = frames.reshape(len(clips), shape.frames, -1)
        order = self.param("frame_embedding", nn.initializers.normal(), (1, *frames.shape[1:]))
        mixed = Layer(shape.output_heads, self.dtype, name="mit")(frames + order, shape.frames)
        return (mixed + frames).mean(axis=1, dtype=jnp.float32)

    def _embed(self, clips: Array) -> Tokens:
        patch, width = self.shape.patch, self.shape.width
        side = self.shape.size // patch
        normal = nn.initializers.normal()
        # The patches do not overlap, so their convolution is one matrix product.
        patches = clips.reshape(-1, side, patch, side, patch, 3).swapaxes(2, 3)
        embed = nn.DenseGeneral(
            width, (-3, -2, -1), use_bias=False, dtype=self.dtype, name="patch_embedding"
        )
        tokens = embed(patches).reshape(-1, side * side, width)
        first = jnp.tile(self.param("class_embedding", normal, (width,)), (len(tokens), 1, 1))
        places = self.param("position_embedding", normal, (side * side + 1, width))
        return jnp.concatenate([first, tokens], axis=1) + places


def _norm(dtype: DTypeLike, name: str) -> nn.LayerNorm:
    return nn.LayerNorm(epsilon=1e-5, dtype=dtype, name=name)


_RENAMES = (
    (r"\.(fc[12])\.", r".mlp.\1."),
    (r"^layer_(\d+)\.", r"vision_model.encoder.layers.\1."),
    (r"^mit\.", "mit.encoder.layers.0."),
    (r"^frame_embedding", "mit.position_embedding"),
    (r"^(pre|post)_layernorm", r"vision_model.\1_layernorm"),
    (r"^position_embedding", "position_embedding.weight"),
    (r"^(class|patch|position)_embedding", r"vision_model.embeddings.\1_embedding"),
)
_TEXT_SIDE = ("text_*", "prompts_*", "logit_scale", "*.position_ids")


def import_xclip(net: XClip, tensors: Tensors, *, origin: str) -> Variables:
    """The variables of `net` from a `transformers` checkpoint. Only its text side goes unused."""
    shape = net.shape
    clip = jax.ShapeDtypeStruct((1, shape.frames, shape.size, shape.size, 3), jnp.float32)
    template = jax.eval_shape(net.init, jax.random.key(0), clip)
    return fill_variables(template, tensors, origin=origin, name_of=_hub_name, unused=_TEXT_SIDE)


def _hub_name(path: VariablePath) -> str:
    name = torch_name(path)
    for pattern, replacement in _RENAMES:
        name = re.sub(pattern, replacement, name)
    return name
