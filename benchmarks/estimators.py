"""The host-side estimators against their peers, in one run.

    python -m benchmarks.estimators VIDEOS --labels FILE [--only svm|forest]

The SVM's scoring is set against scikit-learn's `decision_function`. The deep forest is set against
the same scanning and cascade with imbalanced-learn's forests in place of ours, on the cells of
VIDEOS: both are fitted on two of its three folds and predict the third.
"""

import argparse
import statistics
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

import jax
import numpy as np
from imblearn.ensemble import BalancedRandomForestClassifier
from sklearn.svm import OneClassSVM

from jvad.data.inputs import find_sources
from jvad.data.labels import read_labels
from jvad.detectors.footage import Footage
from jvad.detectors.imdf import ImdfConfig
from jvad.detectors.imdf.examples import as_training_set, both_classes, gather_cells
from jvad.estimators.balanced import new_tree
from jvad.estimators.deep_forest import fit_deep_forest
from jvad.estimators.svm import OneClassSvm, fit_svm
from jvad.evaluation.curves import auc
from jvad.threads import cores
from jvad.video.chunks import Clip


def timed(work, rounds=1):
    """The result, and the median of the seconds that it took."""
    times_s = []
    for _ in range(rounds):
        started_s = time.perf_counter()
        result = work()
        times_s.append(time.perf_counter() - started_s)
    return result, statistics.median(times_s)


def compare_svm(width, samples, nu):
    rng = np.random.default_rng(0)
    normal, unseen = (rng.random((count, width), np.float32) for count in (samples, 8192))
    svm = fit_svm(normal, nu)
    peer = OneClassSVM(nu=nu, gamma=1 / normal.var(axis=0, dtype=float).sum()).fit(normal)
    score, placed = jax.jit(OneClassSvm.score), jax.device_put(svm)
    parts = np.split(unseen, 16)  # as the detector calls it
    ours, ours_s = timed(lambda: np.concatenate([score(placed, part) for part in parts]), 9)
    theirs, theirs_s = timed(lambda: peer.decision_function(unseen), 3)
    print(
        f"SVM, {len(svm.weights)} support vectors of {width}: {ours_s * 1e3:.1f} ms against "
        f"{theirs_s * 1e3:.0f} ms ({theirs_s / ours_s:.1f}x); largest difference "
        f"{np.abs(-nu * samples * ours - theirs).max():.1e} in decision_function's units"
    )


def grow_peer(features, pool, kind, config, rng):
    """As `grow_forest`: the same kind of tree, on samples of the same size."""
    rows = np.concatenate([pool.positives, pool.negatives])
    each = min(len(pool.positives), config.max_positives or len(rows))
    tree = new_tree(kind, config, seed=0)
    forest = BalancedRandomForestClassifier(
        config.trees,
        max_features=tree.max_features,
        max_depth=tree.max_depth,
        min_samples_leaf=tree.min_samples_leaf,
        min_samples_split=tree.min_samples_split,
        sampling_strategy={0: each} | ({1: each} if each < len(pool.positives) else {}),
        replacement=True,
        bootstrap=False,
        n_jobs=cores(),
        random_state=int(rng.integers(2**31)),
    )
    # It has no setting for completely random trees, but grows whatever tree it holds.
    forest.estimator = tree
    return [forest.fit(features[rows], (np.arange(len(rows)) < len(pool.positives)).astype(int))]


def predict_peer(forests, features):
    """As `predict`, where a forest is a list of imbalanced-learn's, one for each fold."""
    floats = features.astype(np.float32)
    means = [np.mean([f.predict_proba(floats)[:, 1] for f in folds], axis=0) for folds in forests]
    return np.column_stack(means)


@contextmanager
def on_peer_forests():
    swaps = {f"{module}.predict": predict_peer for module in ("layer", "scanning", "cascade")}
    swaps["layer.grow_forest"] = grow_peer
    swaps["layer.Forest.joined"] = lambda forests: [each for folds in forests for each in folds]
    with ExitStack() as stack:
        for name, replacement in swaps.items():
            stack.enter_context(mock.patch(f"jvad.estimators.{name}", replacement))
        yield


def compare_forest(videos, labels):
    sources, config = find_sources(videos), ImdfConfig()
    known = read_labels(labels).match([source.name for source in sources], strict=False)
    footage = Footage([Clip(source) for source in sources], known)
    picture = config.motion.picture(*footage.clips[0].size, config.cells.size_px)
    cells = gather_cells(config, *both_classes(footage), picture, np.random.default_rng(0))
    images, truth, groups = as_training_set(*cells)
    held = groups % 3 == 0
    seen, unseen = (images[~held], truth[~held], groups[~held]), images[held]
    print(f"Deep forest: fitting on {len(seen[0])} cells, predicting {len(unseen)}")

    def measure(side):
        rng = np.random.default_rng(0)
        (model, growth), fit_s = timed(lambda: fit_deep_forest(*seen, config.forest, rng))
        probabilities, predict_s = timed(lambda: model.predict(unseen), 3)
        print(
            f"  {side}: fit {fit_s:.1f} s, predict {predict_s:.2f} s, {len(model.levels)} of "
            f"{len(growth.quality)} levels kept, cell AUC {auc(probabilities, truth[held]):.1%}"
        )
        return np.array([fit_s, predict_s])

    ours = measure("jvad")  # its fit includes compiling
    with on_peer_forests():
        fitting, predicting = measure("imbalanced-learn") / ours
    print(f"  fitting {fitting:.2f}x, predicting {predicting:.2f}x")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("videos", type=Path)
    parser.add_argument("--labels", type=Path, required=True)
    parser.add_argument("--only", choices=["svm", "forest"])
    options = parser.parse_args()
    if options.only != "forest":
        compare_svm(width=32, samples=8000, nu=0.03)  # the defaults
        compare_svm(width=128, samples=8000, nu=0.1)  # the paper's width and nu
    if options.only != "svm":
        compare_forest(options.videos, options.labels)


if __name__ == "__main__":
    main()
