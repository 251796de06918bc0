"""Fitting AMDN, and scoring with it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import jax
import jax.numpy as jnp
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict
from jaxtyping import Array, Float

from jvad.detectors.amdn.autoencoders import features, train_autoencoders
from jvad.detectors.amdn.config import STREAMS, AmdnConfig, Stream
from jvad.detectors.amdn.patches import Patches, PatchGrid
from jvad.detectors.amdn.sampling import SAMPLE_BLOCK_S, sample_frames, sample_patches
from jvad.detectors.amdn.usual_speed import usual_speed
from jvad.detectors.contract import (
    Detector,
    EitherArray,
    FitContext,
    Fitted,
    Scores,
    ScoringFunction,
)
from jvad.detectors.footage import Footage
from jvad.detectors.motion_fields import motion_fields, speed
from jvad.detectors.scoring import curves
from jvad.estimators.fusion import fusion_weights, subspace_energy
from jvad.estimators.svm import OneClassSvm, fit_svm
from jvad.events.calibration import ScoreScale
from jvad.nets.sdae import Params
from jvad.progress import note
from jvad.video.chunks import Chunk, Picture
from jvad.video.source import Source
from jvad.video.windows import Block, Window

_PATCHES_A_CALL = 512  # one shape, so one compilation, however many patches move
_STILL_SCORE = -1.0  # a skipped patch counts as a standard deviation more usual than the mean


@dataclass(frozen=True, eq=False)
class Amdn(Detector[AmdnConfig]):
    """A score is a weighted sum of the streams' standard deviations above normal patches."""

    config_type = AmdnConfig
    reasons = ("unusual appearance", "unusual motion", "unusual appearance and motion")
    one_view = True
    score_scale = ScoreScale(idle_below=0.0, floor=0.0)

    @classmethod
    def fit(cls, config: AmdnConfig, footage: Footage, context: FitContext) -> Fitted:
        rng, patching = np.random.default_rng(context.seed), config.patches
        widest_px = patching.shrink * max(patching.size_px, *patching.appearance_sizes_px)
        picture = config.motion.picture(*footage.clips[0].size, patching.shrink, widest_px)
        seen, held_out = footage.split()
        held_out = held_out.sample(config.sample_s, SAMPLE_BLOCK_S)

        frames = sample_frames(config, seen, picture, rng)
        speeds = np.stack([speed(fields.astype(np.float32)) for fields in frames])
        grid = PatchGrid(patching, usual_speed(speeds, patching))
        patches = sample_patches(config, frames, grid, config.sample_patches, rng, many_scales=True)
        del speeds
        params = train_autoencoders(config, patches, context.seed, context.workspace)
        arrays = _fit_svms(config, params, patches[: config.svm.patches])
        arrays["usual_speed"] = grid.usual_speed

        # The streams' scores have scales of their own, which the weights must not have to undo.
        if held_out.clips:
            frames = sample_frames(config, held_out, picture, rng)
        patches = sample_patches(config, frames, grid, config.svm.patches, rng, many_scales=False)
        scores = cls(config, arrays).stream_scores(patches)
        scales = {"score_mean": scores.mean(axis=0), "score_spread": scores.std(axis=0).clip(1e-4)}
        detector = cls(config, arrays | scales)
        return Fitted(detector, curves(detector, held_out))

    @property
    def picture(self) -> Picture:
        height, width = (side * self.config.patches.shrink for side in self._grid.usual_speed.shape)
        return Picture(width, height, max_fps=self.config.motion.max_fps)

    @property
    def window(self) -> Window:
        return Window()

    def encode(self, chunks: Iterator[Chunk], source: Source) -> Iterator[Chunk]:
        return motion_fields(chunks, self.config.motion, self.config.patches.shrink)

    def score(self, carry: None, block: Block) -> tuple[None, Scores]:
        grid = self._grid
        moving = np.stack([grid.moving(f, self.config.motion.min_moving_share) for f in block.data])
        moving[len(block.frames) :] = False
        patches = np.concatenate([*map(grid.cut, block.data, moving)])
        standard = np.full((*moving.shape, len(self.config.streams)), _STILL_SCORE, np.float32)
        standard[moving] = self._standardised(self.stream_scores(patches))
        return None, self._fused(standard)

    def scoring_function(self) -> ScoringFunction:
        def standard(fields: Array) -> Array:
            patches, moving = self._grid.cut_all(fields, self.config.motion.min_moving_share)
            scores = self._standardised(self._score_patches(patches)).reshape(*moving.shape, -1)
            return jnp.where(moving[..., None], scores, _STILL_SCORE)

        height, width = self._grid.usual_speed.shape
        return ScoringFunction(
            lambda fields: self._fused(jax.lax.map(standard, fields)),
            f"n, {height}, {width}, 4",
            "float32",
            "motion fields: grey level, DIS flow in x and y (picture heights a second) and change "
            "of grey level; a result is for one field",
        )

    def stream_scores(self, patches: Patches) -> Float[np.ndarray, "patch stream"]:
        """Each stream's SVM score, before standardising and fusion."""
        return _in_calls(self._score_patches, patches)

    def _standardised(self, scores: EitherArray) -> EitherArray:
        return (scores - self.arrays["score_mean"]) / self.arrays["score_spread"]

    def _fused(self, standard: Float[np.ndarray, "frame row column stream"]) -> Scores:
        """In NumPy or in JAX, as the scores are. The reason is the peak's strongest stream."""
        xp, count = standard.__array_namespace__(), standard.shape[0]
        shares = standard * self.arrays["fusion_weights"]
        fused = shares.sum(axis=-1)
        peaks = fused.reshape(count, -1).argmax(axis=1)
        strongest = shares.argmax(axis=-1).reshape(count, -1)[xp.arange(count), peaks]
        reasons = xp.array([*map(STREAMS.index, self.config.streams)])[strongest]
        return Scores(fused.max(axis=(1, 2)), self._grid.as_map(fused), reasons)

    @cached_property
    def _grid(self) -> PatchGrid:
        return PatchGrid(self.config.patches, self.arrays["usual_speed"])

    @cached_property
    def _score_patches(self) -> Callable[[Patches], Array]:
        stored = unflatten_dict(dict(self.arrays), sep="/")
        streams = {
            stream: (stored[stream]["net"], OneClassSvm(**stored[stream]["svm"]))
            for stream in self.config.streams
        }
        return partial(_svm_scores, self.config, jax.device_put(streams))


@partial(jax.jit, static_argnums=0)
def _svm_scores(
    config: AmdnConfig, streams: dict[Stream, tuple[Params, OneClassSvm]], patches: Patches
) -> Float[Array, "patch stream"]:
    scores = []
    for stream in config.streams:
        params, svm = streams[stream]
        score = svm.log_score if config.svm.log_score else svm.score
        scores.append(score(features(config, stream, params, patches)))
    return jnp.stack(scores, axis=1)


def _fit_svms(
    config: AmdnConfig, params: dict[Stream, Params], patches: Patches
) -> dict[str, np.ndarray]:
    """Each stream's encoder and SVM, and the weights that fuse them, as arrays to store."""
    stored, energies = {}, []
    for stream in config.streams:
        encoder = {name: layer for name, layer in params[stream].items() if "encoder" in name}
        codes = _in_calls(partial(jax.jit(partial(features, config, stream)), encoder), patches)
        svm = fit_svm(codes, config.svm.nu, config.svm.sharpness)
        stored[stream] = {"net": encoder, "svm": svm._asdict()}
        energies.append(subspace_energy(codes, config.fusion.dimensions))
    weights = np.full(len(energies), 1 / len(energies))
    if config.fusion.weights == "learned":
        weights = fusion_weights(np.array(energies), config.fusion.regularisation)
    listed = (f"{stream} {weight:.2f}" for stream, weight in zip(stored, weights, strict=True))
    note(f"Fusion weights: {', '.join(listed)}")
    return flatten_dict(stored, sep="/") | {"fusion_weights": weights.astype(np.float32)}


def _in_calls(function: Callable[[Patches], Array], patches: Patches) -> np.ndarray:
    calls = max(-(-len(patches) // _PATCHES_A_CALL), 1)
    padded = np.zeros((calls * _PATCHES_A_CALL, *patches.shape[1:]), patches.dtype)
    padded[: len(patches)] = patches
    return np.concatenate([function(part) for part in np.split(padded, calls)])[: len(patches)]
