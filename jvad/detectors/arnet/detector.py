"""AR-Net (Wan et al. 2020): a small network on clip features, learnt from one label a video.

The network and the losses are the paper's. By default the features are standardised and noised in
training, and a clip is scored against its surroundings; `configs/paper/arnet.toml` turns that off.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar

import jax
import numpy as np

from jvad.data.features import FeatureFile
from jvad.data.labels import VideoLabels
from jvad.detectors.arnet.bags import Bag
from jvad.detectors.arnet.context import ContextConfig, scores_in_context, video_scores
from jvad.detectors.arnet.features import FeatureKind, as_features
from jvad.detectors.arnet.learning import TRAINING, LearningConfig, clip_logits, learn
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
from jvad.detectors.extractors.config import ExtractorConfig
from jvad.detectors.extractors.extractor import Extractor, picture_of
from jvad.detectors.footage import Footage
from jvad.detectors.scoring import curves
from jvad.errors import InputError, require
from jvad.events.calibration import ScoreScale
from jvad.training import LoopConfig
from jvad.video.chunks import Chunk, Clip, Picture
from jvad.video.source import Source
from jvad.video.windows import Block, Window, blocks

_KIND = "features"  # the one array that is not the network's
_FILE_CLIPS_AT_ONCE = 32
_CALIBRATION_S, _CALIBRATION_BLOCK_S = 4 * 3600, 120


@dataclass(frozen=True)
class ArNetConfig(MethodConfig):
    watch_camera: bool = False  # one model serves many cameras
    held_out: float = 0.1  # the share of the normal footage that sets the threshold instead
    extractor: ExtractorConfig = ExtractorConfig()
    learning: LearningConfig = LearningConfig()
    training: LoopConfig = TRAINING
    context: ContextConfig = ContextConfig()

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 <= self.held_out <= 0.5, "held_out must be from 0 to 0.5.")
        require(not self.watch_camera, "arnet cannot watch the camera: leave watch_camera false.")


@dataclass(frozen=True, eq=False)
class ArNet(Detector[ArNetConfig]):
    config_type: ClassVar = ArNetConfig
    supervision: ClassVar = Supervision.VIDEOS
    reasons: ClassVar = ("like the videos labelled anomalous",)
    reads_features: ClassVar = True
    score_scale = ScoreScale(own_threshold=0.5, ceiling=0.95, tail_in_log_odds=True)

    @classmethod
    def fit(cls, config: ArNetConfig, footage: Footage, context: FitContext) -> Fitted:
        for clip in footage.clips:
            if isinstance(clip.source, FeatureFile) and (labels := footage.labels.get(clip.name)):
                _check_length(clip.source, labels)
        examples = labelled_examples(footage, "arnet")
        both = [*examples.anomalous.clips, *examples.normal.clips]
        clips, kind = as_features(both, config.extractor)
        if kind.provenance:
            config = replace(config, extractor=config.extractor.making(kind.provenance))
        count = len(examples.anomalous.clips)
        normal, held = Footage(clips[count:]).split(config.held_out)
        bags = [_bag(clip, anomalous=True) for clip in clips[:count]]
        bags += [_bag(clip, anomalous=False) for clip in normal.clips]
        arrays = learn(
            [bag for bag in bags if len(bag.clips)],
            config.learning,
            config.training,
            seed=context.seed,
            folder=context.workspace,
        )
        detector = cls(config, {**arrays, _KIND: kind.to_array()})
        return Fitted(detector, curves(detector, held.sample(_CALIBRATION_S, _CALIBRATION_BLOCK_S)))

    @property
    def picture(self) -> Picture:
        return picture_of(self.config.extractor)

    @property
    def window(self) -> Window:
        margin = self.config.context.margin_clips
        return Window(before=margin, after=margin, batch=_FILE_CLIPS_AT_ONCE)

    def check(self, source: Source) -> None:
        if isinstance(source, FeatureFile):
            self._kind.check(source)
            return
        wanted = self._kind.provenance
        require(
            wanted,
            f"{source.location or source.name}: this model was fitted on another tool's features, "
            "so it cannot read video.\nGive it features from that tool, or fit on the videos.",
        )
        require(
            str(self._extractor.provenance) == str(wanted),
            f"The model was fitted on features of {wanted}, but its settings now give "
            f"{self._extractor.provenance}.\nName its weights as extractor.weights in model.json.",
        )

    def encode(self, chunks: Iterator[Chunk], source: Source) -> Iterator[Chunk]:
        """To one logit a clip: the mean over its crops."""
        batch = _FILE_CLIPS_AT_ONCE
        if source.has_pictures:
            live = math.isinf(source.info.duration_s)
            chunks, batch = self._extractor.features(chunks, live=live), 1
        for block in blocks(chunks, Window(batch=batch)):
            yield block.as_chunk(np.asarray(self._logits(block.data)).mean(axis=1))

    def score(self, carry: Any, block: Block) -> tuple[Any, Scores]:
        return None, Scores(scores_in_context(block.data, _real(block), self.config.context))

    def scoring_function(self) -> ScoringFunction:
        maker = self._kind.provenance or "the tool that made those it was fitted on"
        return ScoringFunction(
            lambda clips: Scores(
                video_scores(self._logits(clips).mean(axis=1), self.config.context)
            ),
            f"n, crops, {self._kind.width}",
            "float32",
            f"the features of every clip of one video, in order, from {maker}; "
            "a result is for one clip",
        )

    @cached_property
    def _kind(self) -> FeatureKind:
        return FeatureKind.from_array(self.arrays[_KIND])

    @cached_property
    def _extractor(self) -> Extractor:
        return Extractor(self.config.extractor)

    @cached_property
    def _logits(self) -> Callable[[np.ndarray], jax.Array]:
        arrays = {name: array for name, array in self.arrays.items() if name != _KIND}
        return partial(jax.jit(clip_logits), jax.device_put(arrays))


def _check_length(file: FeatureFile, labels: VideoLabels) -> None:
    try:
        if labels.spans:
            labels.check(file.name, file.stretches[-1].frames[-1], file.info.duration_s)
    except InputError as error:
        if file.record or file.frame_count:
            raise
        cause = str(error).splitlines()[0]
        raise InputError(f"{cause}\nThat counts 16 frames a clip: give --frames CSV.") from None


def _bag(clip: Clip, *, anomalous: bool) -> Bag:
    file = clip.source
    assert isinstance(file, FeatureFile)
    return Bag(clip.name, anomalous, file.open, file.clips_in(clip.spans))


def _real(block: Block) -> np.ndarray:
    """Padding repeats the time of the first or the last clip, on its outer side."""
    changes = np.flatnonzero(np.diff(block.times))
    real = np.zeros(len(block.times), bool)
    real[changes] = real[changes + 1] = True
    return real
