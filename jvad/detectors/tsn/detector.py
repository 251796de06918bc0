"""The improved temporal segment network (Huang et al. 2022) as a detector.

It trains on the consensus of a few snippets from each labelled video, and then scores single
snippets. A score is the log odds of an anomaly, so 0 is the classifier's own threshold.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

import jax
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from jvad.data.names import some_of
from jvad.detectors.contract import (
    Detector,
    FitContext,
    Fitted,
    MethodConfig,
    Scores,
    ScoringFunction,
    Supervision,
)
from jvad.detectors.examples import labelled_examples
from jvad.detectors.footage import Footage
from jvad.detectors.pretrained import load_tensors
from jvad.detectors.scoring import curves
from jvad.detectors.tsn.learning import LearningConfig, segment_task
from jvad.detectors.tsn.picture import attention_rows, spread_snippets
from jvad.detectors.tsn.snippets import SnippetConfig, video_batches
from jvad.errors import require
from jvad.events.calibration import MIN_FOOTAGE_S, ScoreScale
from jvad.nets.resnet_weights import HUB_NAMES, import_resnet
from jvad.nets.tsn import (
    DIFFERENCE,
    RGB,
    NetworkConfig,
    SegmentNetwork,
    StreamOutput,
    fuse,
    log_odds,
)
from jvad.nets.tsn_weights import initial_variables
from jvad.nets.weights import Variables
from jvad.progress import note
from jvad.training import LoopConfig, compute_dtype, train
from jvad.video.chunks import Clip, Picture
from jvad.video.windows import Block, Window

_SNIPPETS_AT_ONCE = 8
_SHORTEST_EXAMPLE_S = 0.2  # anything shorter shows no motion
_CALIBRATION_S, _CALIBRATION_BLOCK_S = 600.0, 20.0
_REASONS = {
    RGB: "looks like the anomalous examples",
    DIFFERENCE: "moves like the anomalous examples",
}


@dataclass(frozen=True)
class TsnConfig(MethodConfig):
    """The defaults suit a laptop. `--config paper` is the published size."""

    smooth_s: float = 0.4
    watch_camera: bool = False
    weights: str = "imagenet"  # or "random", a hub name, a safetensors file or its folder
    network: NetworkConfig = NetworkConfig()
    snippets: SnippetConfig = SnippetConfig()
    learning: LearningConfig = LearningConfig()
    training: LoopConfig = LoopConfig(steps=100, log_every_steps=5)
    difference_weight: float = 0.5  # its share of the fused logits
    score_every_frames: int = 3  # counted after thinning to `snippets.max_fps`
    held_out: float = 0.2  # of the normal footage, to set the threshold on
    max_footage_s: float = 1800.0  # of all examples together; longer ones are sampled evenly

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 <= self.difference_weight <= 1, "difference_weight must be between 0 and 1.")
        require(self.score_every_frames >= 1, "score_every_frames must be at least 1.")
        require(0 <= self.held_out <= 0.5, "held_out must be between 0 and 0.5.")
        require(self.max_footage_s > 0, "max_footage_s must be above 0.")
        require(
            self.weights != "imagenet" or self.network.depth in HUB_NAMES,
            f"There are no ImageNet weights of depth {self.network.depth}. Set weights=random.",
        )


class Tsn(Detector[TsnConfig]):
    config_type = TsnConfig
    supervision = Supervision.VIDEOS
    reasons = tuple(_REASONS.values())
    score_scale = ScoreScale(own_threshold=0.0)

    @classmethod
    def fit(cls, config: TsnConfig, footage: Footage, context: FitContext) -> Fitted:
        anomalous, normal = labelled_examples(footage, "tsn", _SHORTEST_EXAMPLE_S)
        normal, held = _hold_out(normal, config.held_out)
        imagenet = _pretrained_backbone(config)
        clips = [*anomalous.clips, *normal.clips]
        labels = np.repeat([1, 0], [len(anomalous.clips), len(normal.clips)])
        note(f"Examples: {len(anomalous.clips)} anomalous, {len(normal.clips)} normal.")

        from jvad.data.shards import prepared_videos

        snippets = config.snippets
        uncropped = _picture(snippets, snippets.uncropped_width, snippets.uncropped_height)
        stored = [_sampled(clip, config.max_footage_s / len(clips), snippets) for clip in clips]
        videos = prepared_videos(context.shards(stored, uncropped), "train")
        empty = [clip.name for clip, video in zip(clips, videos, strict=True) if not video.runs]
        require(
            not empty,
            f"No picture could be read in a labelled part of {some_of(empty)}. "
            "Repair the video, or leave that label out.",
        )
        task = segment_task(
            config.network,
            config.learning,
            initial_variables(config.network, snippets.frames, context.seed, imagenet),
            steps=config.training.steps,
            anomalous_share=0.5 if config.learning.balanced else float(labels.mean()),
        )
        batches = video_batches(videos, labels, snippets, config.learning, context.seed)
        trained = train(task, batches, config.training, seed=context.seed, folder=context.workspace)
        detector = cls(config, flatten_dict(trained.variables, sep="/"))
        return Fitted(detector, curves(detector, held.sample(_CALIBRATION_S, _CALIBRATION_BLOCK_S)))

    @property
    def picture(self) -> Picture:
        snippets = self.config.snippets
        return _picture(snippets, snippets.width, snippets.height)

    @property
    def window(self) -> Window:
        frames = self.config.snippets.frames
        return Window(
            frames // 2, (frames - 1) // 2, self.config.score_every_frames, _SNIPPETS_AT_ONCE
        )

    def score(self, carry: None, block: Block) -> tuple[None, Scores]:
        frames = self.config.snippets.frames
        starts = np.arange(0, len(block.data) - frames + 1, self.config.score_every_frames)
        return None, self._scores(self._outputs(block.data[starts[:, None] + np.arange(frames)]))

    def scoring_function(self) -> ScoringFunction:
        snippets = self.config.snippets
        return ScoringFunction(
            lambda pictures: self._scores(self._network(pictures)),
            f"n, {snippets.frames}, {snippets.height}, {snippets.width}, 3",
            "uint8",
            f"snippets of {snippets.frames} consecutive RGB pictures; a result is for picture "
            f"{snippets.frames // 2} of its snippet",
        )

    def explain(self, clip: Clip) -> Mapping[str, np.ndarray]:
        """Frames from across the clip, their feature heat map, and the same after CBAM."""
        snippets = spread_snippets(
            clip, self.picture, self.config.snippets.frames, _SNIPPETS_AT_ONCE
        )
        if not len(snippets):
            return {}
        fused = fuse(self._outputs(snippets), self.config.difference_weight)
        return attention_rows(snippets, fused, self.config.network.cbam)

    def _scores(self, outputs: dict[str, StreamOutput]) -> Scores:
        """In NumPy or in JAX, as the outputs are."""
        fused = fuse(outputs, self.config.difference_weight)
        xp = fused.logits.__array_namespace__()
        surest = xp.stack([log_odds(output.logits) for output in outputs.values()]).argmax(axis=0)
        reasons = xp.array([self.reasons.index(_REASONS[stream]) for stream in outputs])
        return Scores(log_odds(fused.logits), fused.evidence, reasons[surest])

    def _outputs(self, snippets: np.ndarray) -> dict[str, StreamOutput]:
        return jax.device_get(self._network(snippets))

    @cached_property
    def _network(self) -> Callable[[np.ndarray], dict[str, StreamOutput]]:
        network = SegmentNetwork(self.config.network, compute_dtype(self.config.training.precision))
        variables = jax.device_put(unflatten_dict(dict(self.arrays), sep="/"))
        return partial(jax.jit(network.apply), variables)


def _picture(snippets: SnippetConfig, width: int, height: int) -> Picture:
    return Picture(width, height, colour=True, max_fps=snippets.max_fps or None)


def _pretrained_backbone(config: TsnConfig) -> Variables | None:
    if config.weights == "random":
        return None
    depth = config.network.depth
    source = HUB_NAMES[depth] if config.weights == "imagenet" else config.weights
    tensors = load_tensors(source, setting="--set weights=PATH")
    return import_resnet(depth, tensors, origin=f"{source} as ResNet-{depth}")


def _hold_out(normal: Footage, share: float) -> tuple[Footage, Footage]:
    """The part to learn from, and the part to calibrate on if that is long enough to be of use."""
    kept, held = normal.split(share)
    if held.duration_s < MIN_FOOTAGE_S:
        return normal, replace(normal, clips=[])
    return kept, held


def _sampled(clip: Clip, most_s: float, snippets: SnippetConfig) -> Clip:
    """Blocks from all over a long example, each of two snippets, and at least one a segment."""
    fps = min(clip.source.info.fps, snippets.max_fps or np.inf)
    block_s = 2 * snippets.frames / fps
    return Footage([clip]).sample(max(most_s, snippets.segments * block_s), block_s).clips[0]
