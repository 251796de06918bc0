"""`convlstm`: an autoencoder learns normal footage, and where it errs, something is unusual."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
from flax import traverse_util
from jax.typing import DTypeLike

from jvad.detectors.contract import (
    Detector,
    FitContext,
    Fitted,
    MethodConfig,
    Scores,
    ScoringFunction,
)
from jvad.detectors.convlstm.errors import ErrorConfig, scores_and_maps, usual_errors
from jvad.detectors.convlstm.learning import (
    CELL_PIXELS,
    LearningConfig,
    NetworkConfig,
    cell_errors,
    crop_at_motion,
    make_task,
    target_and_output,
)
from jvad.detectors.footage import Footage
from jvad.detectors.scoring import curves
from jvad.errors import require
from jvad.nets.convlstm import SHRINK
from jvad.progress import bar
from jvad.training import LoopConfig, compute_dtype, train
from jvad.video.chunks import Clip, Picture
from jvad.video.windows import Block, Window, blocks

if TYPE_CHECKING:
    from jvad.data.shards import PreparedVideo

_SAMPLED_BLOCK_S = 10.0
_MEAN_PICTURES = 2048  # about this many make the mean image
_VALIDATION_BATCHES = 8
_EXPLAINED_STRIDE = 4  # frames from one explained window to the next
_USUAL_PICTURES, _USUAL_STRETCH_PICTURES = 1536, 32  # the sample that gives the usual errors

TRAINING = LoopConfig(steps=1500, validate_every_steps=250)


@dataclass(frozen=True)
class ConvLstmConfig(MethodConfig):
    smooth_s: float = 0.15
    size: tuple[int, int] = (192, 128)  # width and height that frames are shrunk to
    keep_shape: bool = True  # as many pixels as `size`, in the footage's own proportions
    max_fps: float = 30.0  # faster footage is thinned; 0 keeps every frame
    max_footage_s: float = 1200.0  # of longer footage, an even sample is used
    held_out: float = 0.2  # the share kept for validation and for setting the threshold
    network: NetworkConfig = NetworkConfig()
    learning: LearningConfig = LearningConfig()
    error: ErrorConfig = ErrorConfig()
    training: LoopConfig = TRAINING

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            all(side >= SHRINK and side % SHRINK == 0 for side in self.size),
            f"size must be a width and a height that are multiples of {SHRINK}.",
        )
        require(self.max_fps >= 0, "max_fps must not be negative.")
        require(self.max_footage_s > 0, "max_footage_s must be above 0.")
        require(0 <= self.held_out <= 0.5, "held_out must be between 0 and 0.5.")
        require(
            self.network.predicts or not self.learning.crop_pixels,
            "network.target = frames learns whole pictures. Set learning.crop_pixels to 0.",
        )


class ConvLstm(Detector[ConvLstmConfig]):
    """Arrays: the network's variables under their Linen paths, `mean_image`, `usual_errors`."""

    config_type = ConvLstmConfig
    reasons = ("unfamiliar to the autoencoder",)
    one_view = True

    @classmethod
    def fit(cls, config: ConvLstmConfig, footage: Footage, context: FitContext) -> Fitted:
        sample = footage.sample(config.max_footage_s, _SAMPLED_BLOCK_S)
        fitted_on, held_out = sample.split(config.held_out)
        detector = cls(config, _learn(config, fitted_on, held_out, context))
        if config.error.by_place:
            usual = usual_errors(detector._sample_errors(fitted_on), config.error)
            detector = cls(config, {**detector.arrays, "usual_errors": usual})
        return Fitted(detector, curves(detector, held_out))

    @property
    def picture(self) -> Picture:
        height, width = self.arrays["mean_image"].shape
        return Picture(width, height, max_fps=self.config.max_fps or None)

    @property
    def window(self) -> Window:
        length = self.config.network.window_frames
        batch = 16 if jax.default_backend() == "cpu" else 64
        return Window(before=length // 2, after=(length - 1) // 2, batch=batch)

    def score(self, carry: Any, block: Block) -> tuple[Any, Scores]:
        return carry, self._scores(np.asarray(self._cell_errors(block.data)))

    def scoring_function(self) -> ScoringFunction:
        window, picture = self.window, self.picture
        return ScoringFunction(
            lambda pictures: self._scores(self._cell_errors(pictures)),
            f"n + {window.before + window.after}, {picture.height}, {picture.width}",
            "uint8",
            f"consecutive grey pictures; result i is for picture i + {window.before}",
        )

    def _scores(self, errors: Any) -> Scores:
        return Scores(*scores_and_maps(errors, self.arrays["usual_errors"], self.config.error))

    def explain(self, clip: Clip) -> Mapping[str, np.ndarray]:
        single = replace(self.window, stride=_EXPLAINED_STRIDE, batch=1)
        windows = [block.data for block in blocks(clip.chunks(self.picture), single)]
        if not windows:
            return {}
        pairs = np.array([target_and_output(*self._network, window) for window in windows])
        target, output = pairs.clip(0, 255).astype(np.uint8).swapaxes(0, 1)
        rows = {"Input": np.array(windows)[:, -1]}
        if self.config.network.predicts:
            rows |= {"Change": target, "Foreseen change": output}
        else:
            rows |= {"Reconstruction": output}
        return {**rows, "Error": np.abs(pairs[:, 0] - pairs[:, 1])}

    @cached_property
    def _network(self) -> tuple[NetworkConfig, DTypeLike, dict[str, Any], jax.Array]:
        """The leading arguments of the compiled functions, with the arrays on the device."""
        dtype = compute_dtype(self.config.training.precision)
        tree = jax.device_put(traverse_util.unflatten_dict(dict(self.arrays), sep="/"))
        variables = {name: tree[name] for name in ("params", "batch_stats")}
        return self.config.network, dtype, variables, tree["mean_image"]

    @cached_property
    def _cell_errors(self) -> Callable[[np.ndarray], jax.Array]:
        return partial(cell_errors, *self._network)

    def _sample_errors(self, footage: Footage) -> np.ndarray:
        """The errors of short stretches from all over the footage."""
        fps = min(footage.clips[0].source.info.fps, self.picture.max_fps or math.inf)
        sample = footage.sample(_USUAL_PICTURES / fps, _USUAL_STRETCH_PICTURES / fps)
        errors = []
        with bar("Measuring the usual errors", sample.duration_s) as advance:
            for clip in sample.clips:
                for block in blocks(sample.chunks(clip, self.picture), self.window):
                    errors.append(np.asarray(self._cell_errors(block.data))[: len(block.frames)])
                advance(clip.duration_s)
        return np.concatenate(errors)


def _learn(
    config: ConvLstmConfig, fitted_on: Footage, held_out: Footage, context: FitContext
) -> dict[str, np.ndarray]:
    """The arrays of a trained detector to which all places are still alike."""
    # Scanning needs neither grain nor the shards.
    from jvad.data.sampling import Windows, training_batches, validation_batches
    from jvad.data.shards import prepared_videos

    picture = _picture_for(config, *fitted_on.clips[0].size)
    shards = context.shards([*fitted_on.clips, *held_out.clips], picture)
    videos, count = prepared_videos(shards, "train"), len(fitted_on.clips)
    learning, length = config.learning, config.network.window_frames
    seen, unseen = Windows(videos[:count], length), Windows(videos[count:], length)
    crop = partial(crop_at_motion, learning.crop_pixels) if learning.crop_pixels else None
    batches = training_batches(seen, learning.batch_size, context.seed, crop)
    validation = partial(validation_batches, unseen, learning.batch_size, _VALIDATION_BATCHES)
    mean_image = _mean_image(videos[:count])
    optimizer = learning.optimizer(config.training.steps)
    trained = train(
        make_task(config.network, mean_image, optimizer, context.seed),
        batches,
        config.training,
        seed=context.seed,
        validation=validation if len(unseen) else None,
        folder=context.workspace,
        name="Training the autoencoder",
    )
    alike = np.ones([side // CELL_PIXELS for side in mean_image.shape], np.float32)
    variables = traverse_util.flatten_dict(trained.variables, sep="/")
    return {**variables, "mean_image": mean_image, "usual_errors": alike}


def _picture_for(config: ConvLstmConfig, source_width: int, source_height: int) -> Picture:
    width, height = config.size
    if config.keep_shape:
        scale = math.sqrt(width * height / (source_width * source_height))
        width, height = (
            SHRINK * max(round(side * scale / SHRINK), 1) for side in (source_width, source_height)
        )
    return Picture(width, height, max_fps=config.max_fps or None)


def _mean_image(videos: Sequence["PreparedVideo"]) -> np.ndarray:
    step = max(sum(video.picture_count for video in videos) // _MEAN_PICTURES, 1)
    pictures = [
        video.pictures(range(0, video.picture_count, step))
        for video in videos
        if video.picture_count
    ]
    return np.concatenate(pictures).mean(axis=0).astype(np.float32)
