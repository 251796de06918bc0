"""Scanning, folds and the cascade."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from jvad.errors import InputError
from jvad.estimators import cascade
from jvad.estimators.balanced import ForestConfig
from jvad.estimators.cascade import CascadeConfig
from jvad.estimators.deep_forest import DeepForest, DeepForestConfig, fit_deep_forest
from jvad.estimators.layer import Targets, assign_folds
from jvad.estimators.scanning import ScanningConfig, cut_windows, fit_scanning, mean_pool

SMALL = DeepForestConfig(
    ScanningConfig((4, 8), forest=ForestConfig(trees=4, min_leaf_samples=2)),
    CascadeConfig(pairs=1, max_levels=2, forest=ForestConfig(trees=8)),
)


def spotted(count, seed, brightness=60):
    """Noise, with a brighter square somewhere in one image out of eight."""
    rng = np.random.default_rng(seed)
    images = rng.integers(0, 128, (count, 8, 8, 1), np.uint8)
    labels = np.arange(count) % 8 == 0
    for index in np.flatnonzero(labels):
        top, left = rng.integers(0, 5, 2)
        images[index, top : top + 4, left : left + 4] += brightness
    return images, labels


def fit(images, labels, config=SMALL, groups=None):
    return fit_deep_forest(images, labels, groups, config, np.random.default_rng(0))


@pytest.fixture(scope="module")
def forest():
    return fit(*spotted(800, seed=0))[0]


def test_a_20_pixel_image_has_121_windows_of_10():
    image = np.arange(400).astype(np.uint8).reshape(1, 20, 20, 1)
    windows = cut_windows(image, 10, stride_px=1)
    assert windows.shape == (1, 11, 11, 100)
    np.testing.assert_array_equal(windows[0, 3, 7], image[0, 3:13, 7:17].ravel())


def test_the_published_scan_of_a_32_pixel_cell_gives_170_probabilities():
    images = np.random.default_rng(0).integers(0, 256, (6, 32, 32, 1), np.uint8)
    targets = Targets(np.arange(6) < 3, np.zeros(6, int))
    config = ScanningConfig(overlap=0.5, forest=ForestConfig(trees=1))
    _, features = fit_scanning(images, targets, config, np.random.default_rng(0), lambda _: None)
    assert features.shape == (6, 2 * (64 + 16 + 4 + 1))


def test_pooling_keeps_partial_blocks():
    vectors = np.arange(9.0).reshape(1, 3, 3, 1)
    assert mean_pool(vectors, 2)[0, :, :, 0].tolist() == [[2, 3.5], [6.5, 8]]


def test_it_finds_the_spot_in_unseen_images(forest):
    images, labels = spotted(400, seed=1)
    assert roc_auc_score(labels, forest.predict(images)) > 0.95


def test_it_is_the_same_from_its_arrays(forest):
    images, _ = spotted(50, seed=1)
    restored = DeepForest.from_arrays(SMALL, forest.to_arrays())
    np.testing.assert_array_equal(restored.predict(images), forest.predict(images))
    assert restored.predict(images[:0]).shape == (0,)


def test_shuffled_labels_give_chance_out_of_fold_though_the_trees_learn_them_by_heart():
    images, labels = spotted(1600, seed=0)
    shuffled = np.random.default_rng(0).permutation(labels)
    _, honest = fit(images, shuffled)
    _, leaky = fit(images, shuffled, replace(SMALL, stop_on="training"))
    assert honest.quality == pytest.approx([0.5, 0.5], abs=0.07)
    assert roc_auc_score(shuffled, leaky.probabilities) > 0.95


def test_near_duplicates_within_a_video_do_not_leak():
    images, labels = spotted(480, seed=0, brightness=0)
    images, labels, videos = (each.repeat(3, axis=0) for each in (images, labels, np.arange(480)))
    order = np.random.default_rng(0).permutation(len(labels))
    images, labels, videos = images[order], labels[order], videos[order]
    assert fit(images, labels, groups=videos)[1].quality[0] < 0.62
    assert fit(images, labels)[1].quality[0] > 0.8


def test_undersampling_finds_more_of_the_rare_class():
    images, labels = spotted(800, seed=1, brightness=25)
    recalls = []
    for undersample in (True, False):
        config = DeepForestConfig(ScanningConfig(()), SMALL.cascade, undersample=undersample)
        model, _ = fit(*spotted(800, seed=0, brightness=25), config)
        recalls.append(np.mean(model.predict(images)[labels] > 0.5))
    assert recalls[0] > recalls[1] + 0.2


def test_the_cascade_stops_by_itself_and_cuts_back_to_its_best(monkeypatch):
    quality = iter([0.80, 0.90, 0.9005, 0.85, 0.99])
    monkeypatch.setattr(cascade, "_quality", lambda *_: next(quality))
    growing = CascadeConfig(1, max_levels=10, patience=2, forest=ForestConfig(trees=1))
    model, growth = fit(*spotted(80, 0), DeepForestConfig(ScanningConfig(()), growing))
    assert growth.quality == (0.80, 0.90, 0.9005, 0.85)
    assert len(model.levels) == 2


def test_folds_keep_videos_whole_and_spread_the_rare_ones():
    videos = np.arange(12).repeat(10)
    labels = (videos < 3) & (np.arange(120) % 10 < 2)
    folds = assign_folds(labels, videos, 3)
    assert all(np.ptp(folds[videos == video]) == 0 for video in range(12))
    assert np.bincount(folds[labels]).tolist() == [2, 2, 2]


def test_a_single_anomalous_video_is_cut_into_stretches():
    labels = np.arange(12) >= 6
    assert assign_folds(labels, labels.astype(int), 3).tolist() == [0, 0, 1, 1, 2, 2] * 2


def test_one_class_is_refused():
    with pytest.raises(InputError, match="both classes"):
        fit(spotted(16, 0)[0], np.zeros(16, bool))
