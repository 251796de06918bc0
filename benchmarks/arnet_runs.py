"""What AR-Net's accuracy table and its search share: feature sets, and many fits at once.

A data folder holds `train/*.npy`, `test/*.npy`, `train_labels.csv`, `test_labels.csv` and
`test_frames.csv`. Fits go through the detector's own training code, with no video library.
"""

import argparse
import hashlib
import os
import tomllib
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from multiprocessing import get_context
from pathlib import Path

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # the jobs share one GPU

import jax
import numpy as np

from jvad.data.labels import read_labels
from jvad.detectors.arnet.bags import Bag
from jvad.detectors.arnet.context import ContextConfig
from jvad.detectors.arnet.learning import TRAINING, LearningConfig, clip_logits, learn
from jvad.training import LoopConfig

FOLDS = 4

_RECIPE = tomllib.loads((Path(__file__).parents[1] / "configs/paper/arnet.toml").read_text())
PAPER_LEARNING = LearningConfig(**_RECIPE["learning"])
PAPER_STEPS = _RECIPE["training"]["steps"]
PAPER_CONTEXT = ContextConfig(**_RECIPE["context"])


@cache
def features(data: Path, split: str) -> dict[str, np.ndarray]:
    return {path.stem: np.load(path) for path in sorted((data / split).glob("*.npy"))}


@cache
def training_labels(data: Path) -> dict[str, bool]:
    matched = read_labels(data / "train_labels.csv").match(features(data, "train"), strict=True)
    return {name: labels.label == 1 for name, labels in matched.items()}


@dataclass(frozen=True)
class Run:
    """One fit. With a `fold`, it scores that share of the training videos and no test video."""

    data: Path
    learning: LearningConfig = LearningConfig()
    steps: int = TRAINING.steps
    seed: int = 0
    fold: int | None = None

    def saved_in(self, folder: Path) -> Path:
        settings = repr((self.learning, self.steps, self.seed, self.fold))
        return folder / f"{self.data.name}-{hashlib.sha256(settings.encode()).hexdigest()[:12]}.npz"

    def fit(self, folder: Path) -> None:
        videos, labels = features(self.data, "train"), training_labels(self.data)
        held = [] if self.fold is None else sorted(videos, key=labels.get)[self.fold :: FOLDS]
        bags = [
            Bag(name, labels[name], lambda clips=clips: clips[:, None], np.arange(len(clips)))
            for name, clips in videos.items()
            if name not in held
        ]
        training = LoopConfig(steps=self.steps, precision="float32", write_logs=False)
        arrays = jax.device_put(learn(bags, self.learning, training, seed=self.seed))
        scored = {name: videos[name] for name in held} or features(self.data, "test")
        logits = jax.jit(clip_logits)(arrays, np.concatenate(list(scored.values())))
        lengths = [len(clips) for clips in scored.values()]
        np.savez(self.saved_in(folder), names=list(scored), lengths=lengths, logits=logits)

    def logits(self, folder: Path) -> dict[str, np.ndarray]:
        with np.load(self.saved_in(folder)) as saved:
            parts = np.split(saved["logits"], np.cumsum(saved["lengths"])[:-1])
            return dict(zip(saved["names"].tolist(), parts, strict=True))


def fit_missing(runs: list[Run], folder: Path, jobs: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    missing = [run for run in dict.fromkeys(runs) if not run.saved_in(folder).exists()]
    with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
        list(pool.map(Run.fit, missing, [folder] * len(missing)))


def arguments(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", nargs="+", type=Path, help="feature sets")
    parser.add_argument("--out", type=Path, required=True, help="keeps each fit's logits")
    parser.add_argument("--jobs", type=int, default=1, help="fits at once")
    return parser
