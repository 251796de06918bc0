"""Fitting the imbalanced deep forest on footage, and scoring with it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from jaxtyping import Float

from jvad.detectors.contract import Detector, FitContext, Fitted, Scores, Supervision
from jvad.detectors.footage import Footage
from jvad.detectors.imdf.cells import Planes, cut_cells, picture_of, planes
from jvad.detectors.imdf.config import ImdfConfig
from jvad.detectors.imdf.examples import SAMPLE_BLOCK_S, as_training_set, both_classes, gather_cells
from jvad.detectors.reservoir import Reservoir
from jvad.detectors.scoring import curves
from jvad.estimators.deep_forest import DeepForest, fit_deep_forest
from jvad.events.calibration import MIN_FOOTAGE_S, ScoreScale
from jvad.progress import note
from jvad.video.chunks import Chunk, Clip, Picture
from jvad.video.source import Source
from jvad.video.windows import Block, Window

_SUREST = 0.999  # a unanimous forest would have infinite odds
_SHOWN_FRAMES = 6


@dataclass(frozen=True, eq=False)
class Imdf(Detector[ImdfConfig]):
    """A map holds each cell's probability, and a score is the log odds of the highest."""

    config_type = ImdfConfig
    supervision = Supervision.FRAMES
    reasons = ("like the labelled anomalies",)
    score_scale = ScoreScale(own_threshold=0.0, idle_below=-4.0, floor=-4.0, ceiling=3.0)

    @classmethod
    def fit(cls, config: ImdfConfig, footage: Footage, context: FitContext) -> Fitted:
        rng, size = np.random.default_rng(context.seed), config.cells.size_px
        tiled = config.motion.picture(*footage.clips[0].size, size)
        grid = (1, 1) if config.cells.whole_frame else (tiled.height // size, tiled.width // size)
        picture = picture_of(grid, config)
        anomalous, normal = both_classes(footage)
        seen, held_out = normal.split()
        if held_out.duration_s < MIN_FOOTAGE_S:
            # Too little to calibrate on, and better spent on the forest.
            seen, held_out = normal, replace(normal, clips=[])

        images, labels, videos = as_training_set(
            *gather_cells(config, anomalous, seen, picture, rng)
        )
        forest, growth = fit_deep_forest(images, labels, videos, config.forest, rng)
        measure = (
            "out-of-fold AUC" if config.forest.stop_on == "validation" else "training accuracy"
        )
        note(
            f"{labels.sum()} anomalous and {(~labels).sum()} normal cells. The cascade keeps "
            f"{len(forest.levels)} of {len(growth.quality)} levels, and its {measure} on cells is "
            f"{growth.quality[len(forest.levels) - 1]:.3f}."
        )
        detector = cls(config, forest.to_arrays() | {"grid": np.array(grid)})
        return Fitted(detector, curves(detector, held_out.sample(config.sample_s, SAMPLE_BLOCK_S)))

    @property
    def picture(self) -> Picture:
        return picture_of(self.arrays["grid"], self.config)

    @property
    def window(self) -> Window:
        return Window(batch=32)

    def encode(self, chunks: Iterator[Chunk], source: Source) -> Iterator[Chunk]:
        return planes(chunks, self.config)

    def score(self, carry: None, block: Block) -> tuple[None, Scores]:
        maps = np.zeros((len(block.data), *self.arrays["grid"]), np.float32)
        maps[: len(block.frames)] = self._probabilities(block.data[: len(block.frames)])
        highest = maps.max(axis=(1, 2)).clip(1 - _SUREST, _SUREST)
        return None, Scores(np.log(highest / (1 - highest)), maps)

    def explain(self, clip: Clip) -> Mapping[str, np.ndarray]:
        """A few frames with the numbers of their flagged cells, which is how the paper locates."""
        pictures = Reservoir(_SHOWN_FRAMES, np.random.default_rng(0))
        with_grey = replace(self.config.cells, channels=(*self.config.cells.channels, "grey"))
        for chunk in planes(clip.chunks(self.picture), replace(self.config, cells=with_grey)):
            pictures.add(chunk.data)
        if not pictures:
            return {}
        (frames,) = pictures.arrays()
        flagged = self._probabilities(np.delete(frames, -2, axis=-1)) > 0.5
        return {"Flagged cells, by number": np.stack([*map(_numbered, frames[..., -2], flagged)])}

    def _probabilities(self, frames: Planes) -> Float[np.ndarray, "frame row column"]:
        images, moving = cut_cells(frames, self.config)
        probabilities = np.zeros(moving.shape, np.float32)
        probabilities[moving] = self._forest.predict(images)
        return probabilities

    @cached_property
    def _forest(self) -> DeepForest:
        return DeepForest.from_arrays(self.config.forest, self.arrays)


def _numbered(grey: np.ndarray, flagged: np.ndarray) -> np.ndarray:
    picture, size = np.dstack([grey] * 3), len(grey) // len(flagged)
    for number in np.flatnonzero(flagged).tolist():
        top, left = (index * size for index in divmod(number, flagged.shape[1]))
        cv2.rectangle(picture, (left, top, size, size), (255, 64, 64))
        cv2.putText(
            picture, str(number), (left + 2, top + 11), cv2.FONT_HERSHEY_PLAIN, 0.8, (255, 255, 0)
        )
    return picture
