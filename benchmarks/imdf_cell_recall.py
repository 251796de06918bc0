"""Recall and false alarms over single cells, for cross-validations of `imdf`.

    python -m benchmarks.imdf_cell_recall DIR... --labels FILE

Each DIR is a `rows/ROW/seedN` folder of `jvad bench`. A cell is anomalous if the mask covers a
tenth of it and normal if none, and is flagged when its probability is above one half.
"""

import argparse
from pathlib import Path

import numpy as np

import jvad
from jvad.data.labels import Labels, read_labels
from jvad.detectors.imdf.cells import mask_shares
from jvad.evaluation.curves import auc
from jvad.video.chunks import Clip
from jvad.video.region import Region


def cells_of(folder: Path, labels: Labels) -> tuple[np.ndarray, np.ndarray]:
    """The probabilities of the anomalous cells and of the normal ones, over all folds."""
    runs = {
        video.name: run
        for run in map(jvad.Run.open, sorted(folder.glob("fold*/run")))
        for video in run.videos
    }
    probabilities, shares = [], []
    for name, own in labels.match(runs, strict=False).items():
        run, rows = runs[name], runs[name].evidence(name)
        maps = run.maps(name)[rows["map"]].astype(np.float32)
        clip = Clip(run.source(name), region=Region(run.record.crop))
        probabilities.append(maps)
        shares += [mask_shares(mask, clip, *maps.shape[1:]) for mask in own.masks.at(rows["frame"])]
    probabilities, shares = np.concatenate(probabilities), np.stack(shares)
    return probabilities[shares >= 0.1], probabilities[shares == 0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--labels", type=Path, required=True)
    options = parser.parse_args()
    for folder in options.folders:
        anomalous, normal = cells_of(folder, read_labels(options.labels))
        both = np.r_[anomalous, normal]
        print(
            f"{folder}: recall {np.mean(anomalous > 0.5):.1%} of {len(anomalous)} cells, "
            f"false alarms {np.mean(normal > 0.5):.2%} of {len(normal)}, "
            f"cell AUC {auc(both, np.arange(len(both)) < len(anomalous)):.1%}"
        )


if __name__ == "__main__":
    main()
