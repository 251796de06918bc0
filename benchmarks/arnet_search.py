"""Compare AR-Net's settings on held-out training videos. No test video is read.

    python -m benchmarks.arnet_search DATA... --out DIR [--jobs N]

Training videos have no frame labels. So each held-out video is spliced into a normal one, at a
random place, and the spliced clips take its label. The host is the most alike of the held-out
normal videos, so that telling scenes apart helps little, and normal videos are spliced too, so
that finding the cut does not help.
"""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.arnet_runs import FOLDS, Run, arguments, features, fit_missing, training_labels
from jvad.detectors.arnet.context import ContextConfig, video_scores
from jvad.detectors.arnet.learning import LearningConfig
from jvad.evaluation.curves import auc

LEARNING_CHANGES = [
    {},
    {"components": 0, "scene_noise": 0},
    *({"scene_noise": noise} for noise in (0, 0.035, 0.1)),
    *({"center_weight": weight} for weight in (5, 20)),
    *({"alpha": alpha} for alpha in (2, 3, 8)),
    {"dynamic_mil": False},
    *({"learning_rate": rate} for rate in (3e-4, 3e-3)),
    *({"weight_decay": decay} for decay in (1e-3, 5e-2)),
    *({"hidden_width": width} for width in (64, 512)),
    {"dropout": 0},
]
CONTEXT_CHANGES = [
    {"smooth_clips": 0, "reach_clips": 0},
    {"reach_clips": 0},
    *({"smooth_clips": clips} for clips in (0, 4)),
    *({"reach_clips": clips} for clips in (8, 16)),
    *({"contrast": share} for share in (0, 0.5, 1)),
    *({"gate_logit": logit} for logit in (-2, -0.5)),
]


@cache
def hosts(data: Path, names: tuple[str, ...]) -> dict[str, str]:
    """For each video, the other normal one whose mean feature is nearest."""
    means = np.array([features(data, "train")[name].mean(axis=0) for name in names])
    means /= np.linalg.norm(means, axis=1, keepdims=True)
    likeness = means @ means.T
    likeness[:, [training_labels(data)[name] for name in names]] = -np.inf
    np.fill_diagonal(likeness, -np.inf)
    return {name: names[index] for name, index in zip(names, likeness.argmax(axis=1), strict=True)}


def spliced_aucs(data: Path, logits: dict[str, np.ndarray], context: ContextConfig) -> list[float]:
    """Clip AUC over all the spliced videos, and over those with an anomalous guest."""
    generator, scores, truths = np.random.default_rng(0), [], []
    for guest, host in hosts(data, tuple(logits)).items():
        place = generator.integers(len(logits[host]) + 1)
        scores.append(video_scores(np.insert(logits[host], place, logits[guest]), context))
        inserted = np.full(len(logits[guest]), training_labels(data)[guest])
        truths.append(np.insert(np.zeros(len(logits[host]), bool), place, inserted))
    subsets = range(len(truths)), [index for index, truth in enumerate(truths) if truth.any()]
    return [
        auc(*(np.concatenate([x[i] for i in own]) for x in (scores, truths))) for own in subsets
    ]


def main() -> None:
    parser = arguments(__doc__.splitlines()[0])
    parser.add_argument("--folds", type=int, default=FOLDS, help=f"how many of the {FOLDS} to fit")
    parser.add_argument("--context-only", action="store_true", help="needs one fit a fold")
    given = parser.parse_args()
    changes = [{}] if given.context_only else LEARNING_CHANGES
    rows = [(c, LearningConfig(**c), ContextConfig()) for c in changes]
    rows += [(c, LearningConfig(), ContextConfig(**c)) for c in CONTEXT_CHANGES]
    folds = {data: [Run(data, seed=k, fold=k) for k in range(given.folds)] for data in given.data}
    runs = [replace(run, learning=row[1]) for row in rows for own in folds.values() for run in own]
    fit_missing(runs, given.out, given.jobs)

    print("| change |", " | ".join(f"{data.name}: all / anomalous" for data in folds), "| mean |")
    for change, learning, context in rows:
        found = [
            [
                spliced_aucs(data, replace(r, learning=learning).logits(given.out), context)
                for r in own
            ]
            for data, own in folds.items()
        ]
        means = 100 * np.mean(found, axis=1)
        cells = " | ".join(f"{micro:.1f} / {anomalous:.1f}" for micro, anomalous in means)
        print(f"| {change or 'defaults'} | {cells} | {means.mean():.1f} |", flush=True)


if __name__ == "__main__":
    main()
