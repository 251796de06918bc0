"""AR-Net's accuracy: the paper's recipe, its loss ablation and the defaults, over several seeds.

python -m benchmarks.arnet_accuracy DATA... --out DIR [--jobs N] [--seeds N]
"""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.arnet_runs import (
    PAPER_CONTEXT,
    PAPER_LEARNING,
    PAPER_STEPS,
    Run,
    arguments,
    features,
    fit_missing,
)
from jvad.data.labels import read_labels
from jvad.data.names import read_frame_counts
from jvad.detectors.arnet.context import ContextConfig, video_scores
from jvad.evaluation.curves import auc

ROTATIONS = 5
COLUMNS = ("micro AUC", "anomalous videos", "rotated micro", "rotated anomalous", "false alarms")
ABLATIONS = {
    "paper": {},
    "paper, no centre loss": {"center_weight": 0},
    "paper, k-max MIL": {"dynamic_mil": False},
    "paper, k-max MIL, no centre loss": {"dynamic_mil": False, "center_weight": 0},
}


@cache
def frame_labels(data: Path) -> dict[str, np.ndarray]:
    names = list(features(data, "test"))
    labels = read_labels(data / "test_labels.csv").match(names, strict=True)
    counts = read_frame_counts(data / "test_frames.csv", names)
    return {n: labels[n].at(frames := np.arange(counts[n]), frames / 30) == 1 for n in names}


def measure(
    data: Path, logits: dict[str, np.ndarray], context: ContextConfig, rotation: int | None = None
) -> tuple[float, float, float]:
    """Micro AUC, that over anomalous videos only, and the share of normal videos' frames over 0.5.

    A `rotation` seeds a circular shift of each video and its labels, which moves its anomaly away
    from the middle. Clips are scored one by one, so shifting logits is shifting features.
    """
    generator, truths, scores = np.random.default_rng(rotation), frame_labels(data), {}
    for name, own in logits.items():
        shift = 0 if rotation is None else generator.integers(len(own))
        by_clip = np.roll(video_scores(np.roll(own, shift), context), -shift)
        scores[name] = by_clip[np.arange(len(truths[name])) * len(own) // len(truths[name])]

    def joined(names: list[str]) -> tuple[np.ndarray, np.ndarray]:
        return np.concatenate([scores[n] for n in names]), np.concatenate(
            [truths[n] for n in names]
        )

    anomalous = [name for name in scores if truths[name].any()]
    normal_scores, _ = joined([name for name in scores if name not in anomalous])
    return auc(*joined(list(scores))), auc(*joined(anomalous)), np.mean(normal_scores >= 0.5)


def figures(run: Run, folder: Path, context: ContextConfig) -> list[float]:
    logits = run.logits(folder)
    micro, anomalous, false_alarms = measure(run.data, logits, context)
    rotated = np.mean([measure(run.data, logits, context, r) for r in range(ROTATIONS)], axis=0)
    return [micro, anomalous, *rotated[:2], false_alarms]


def main() -> None:
    parser = arguments(__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--paper-steps", type=int, default=PAPER_STEPS)
    parser.add_argument("--only", default="", help="a pattern that a recipe's name must hold")
    given = parser.parse_args()
    rows, seeds = [], range(given.seeds)
    for data in given.data:
        for name, changes in ABLATIONS.items():
            paper = Run(data, replace(PAPER_LEARNING, **changes), given.paper_steps)
            rows.append((name, paper, PAPER_CONTEXT))
        rows += [("defaults, no context", Run(data), PAPER_CONTEXT)]
        rows += [("defaults", Run(data), ContextConfig())]
    rows = [row for row in rows if re.search(given.only, row[0])]
    fit_missing([replace(run, seed=s) for _, run, _ in rows for s in seeds], given.out, given.jobs)

    print("| data | recipe |", " | ".join(COLUMNS), "|")
    for name, run, context in rows:
        found = 100 * np.array([figures(replace(run, seed=s), given.out, context) for s in seeds])
        cells = (f"{column.mean():.2f} ± {column.std():.2f}" for column in found.T)
        print(f"| {run.data.name} | {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
