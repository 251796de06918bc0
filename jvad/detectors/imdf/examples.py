"""From labelled footage to anomalous and normal cells."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from jvad.data.labels import ANOMALOUS, NORMAL
from jvad.data.names import some_of
from jvad.detectors.examples import Examples, labelled_examples
from jvad.detectors.footage import Footage
from jvad.detectors.imdf.cells import cut_cells, mask_shares, planes
from jvad.detectors.imdf.config import ImdfConfig
from jvad.detectors.reservoir import Reservoir
from jvad.errors import require
from jvad.estimators.deep_forest import fit_deep_forest
from jvad.estimators.scanning import Images
from jvad.progress import bar, note
from jvad.video.chunks import Clip, Picture

SAMPLE_BLOCK_S = 5.0
_FEWEST_CELLS = 2


class Cells(NamedTuple):
    images: Images
    videos: Int[np.ndarray, " cell"]
    frames: Int[np.ndarray, " cell"]

    @classmethod
    def joined(cls, *parts: "Cells") -> "Cells":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def only(self, chosen: np.ndarray) -> "Cells":
        return Cells(*(array[chosen] for array in self))


def both_classes(footage: Footage) -> Examples:
    """The anomalous and the normal stretches. Labels that leave either empty are refused."""
    vague = [
        name
        for name, labels in footage.labels.items()
        if labels.whole == ANOMALOUS and all(span.label != ANOMALOUS for span in labels.spans)
    ]
    require(
        not vague,
        f"The labels call {some_of(vague)} anomalous, but imdf needs to know in which frames.\n"
        "Give rows of video,start_s,end_s, or use --method arnet or tsn.",
    )
    return labelled_examples(footage, "imdf")


def gather_cells(
    config: ImdfConfig,
    anomalous: Footage,
    normal: Footage,
    picture: Picture,
    rng: np.random.Generator,
) -> tuple[Cells, Cells]:
    """A fair sample of the anomalous cells, and one of the normal cells."""
    names = sorted({clip.name for clip in (*anomalous.clips, *normal.clips)})
    most_suspects = min(config.max_anomalous_cells / config.witness_share, config.max_normal_cells)
    sorter = _Sorter(
        config,
        anomalous=Reservoir(config.max_anomalous_cells, rng),
        suspect=Reservoir(round(most_suspects), rng),
        normal=Reservoir(config.max_normal_cells, rng),
    )
    parts = {ANOMALOUS: anomalous, NORMAL: normal}
    parts = {label: part.sample(config.sample_s, SAMPLE_BLOCK_S) for label, part in parts.items()}
    with bar("Cutting cells", sum(part.duration_s for part in parts.values())) as advance:
        for label, part in parts.items():
            for clip in part.clips:
                sorter.read(part, clip, picture, label, names.index(clip.name))
                advance(clip.duration_s)

    counts = {
        "anomalous": len(sorter.anomalous) + len(sorter.suspect),
        "normal": len(sorter.normal),
    }
    for kind, count in counts.items():
        require(
            count >= _FEWEST_CELLS,
            f"Next to nothing moves in the {kind} footage, and imdf skips still cells.\n"
            "Label more of it, or keep still cells with --set motion.min_moving_share=0.",
        )
    negatives = Cells(*sorter.normal.arrays())
    positives = [Cells(*sorter.anomalous.arrays())] if sorter.anomalous else []
    if sorter.suspect:
        positives.append(_witnesses(config, Cells(*sorter.suspect.arrays()), negatives, rng))
    return Cells.joined(*positives), negatives


def as_training_set(
    positives: Cells, negatives: Cells
) -> tuple[Images, Bool[np.ndarray, " cell"], Int[np.ndarray, " cell"]]:
    """Images, labels and the videos to group folds by."""
    cells = Cells.joined(positives, negatives)
    return cells.images, np.arange(len(cells.images)) < len(positives.images), cells.videos


@dataclass(frozen=True)
class _Sorter:
    """Suspects are the cells of an anomalous frame that has no mask to say which."""

    config: ImdfConfig
    anomalous: Reservoir
    suspect: Reservoir
    normal: Reservoir

    def read(self, footage: Footage, clip: Clip, picture: Picture, label: int, video: int) -> None:
        masks = footage.labels[clip.name].masks
        for chunk in planes(footage.chunks(clip, picture), self.config):
            images, (moving,) = cut_cells(chunk.data, self.config)
            cells = Cells(images, np.full(len(images), video), chunk.frames.repeat(len(images)))
            if label == NORMAL:
                self.normal.add(*cells)
            elif masks is not None and (mask := masks.at(chunk.frames)[0]).any():
                shares = mask_shares(mask, clip, *moving.shape)[moving]
                # Something too small to fill a tenth of any cell still has its best cell.
                enough = min(self.config.cells.min_mask_share, shares.max(initial=0))
                self.anomalous.add(*cells.only((shares >= enough) & (shares > 0)))
                self.normal.add(*cells.only(shares == 0))
            else:
                self.suspect.add(*cells, together=True)


def _witnesses(
    config: ImdfConfig, suspects: Cells, negatives: Cells, rng: np.random.Generator
) -> Cells:
    """The cells that made each frame anomalous, as far as a first forest can tell.

    All suspects inherit their frame's label. Most of them look like normal cells, so those that
    the forest can best tell from normal, out of fold, are the likely cause.
    """
    frames = np.unique(np.column_stack(suspects[1:]), axis=0, return_inverse=True)[1]
    sizes = np.bincount(frames)
    wanted = np.ceil(config.witness_share * sizes).astype(int)
    if np.array_equal(wanted, sizes) or wanted.sum() < _FEWEST_CELLS:
        return suspects
    cascade = replace(config.forest.cascade, pairs=1, max_levels=1)
    first = replace(config.forest, cascade=cascade, stop_on="validation")
    _, growth = fit_deep_forest(*as_training_set(suspects, negatives), first, rng)
    order = np.lexsort((-growth.probabilities[: len(frames)], frames))
    rank = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[frames[order]]
    chosen = np.sort(order[rank < wanted[frames[order]]])
    note(
        f"No masks: taking {len(chosen)} of the anomalous frames' {len(frames)} cells as the cause."
    )
    return suspects.only(chosen)
