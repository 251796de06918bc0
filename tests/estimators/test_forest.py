"""Trees as arrays, and the balanced sample that each is grown on."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from jvad.estimators.balanced import TREE_KINDS, ForestConfig, Pool, grow_forest
from jvad.estimators.forest import Forest, predict


def rare_positives(count=2000, width=6, seed=0):
    rng = np.random.default_rng(seed)
    features = rng.integers(0, 256, (count, width), np.uint8)
    return features, features[:, 0] + rng.normal(0, 20, count) > 250


def everything(labels, undersample=True):
    return Pool.of(labels, np.ones(len(labels), bool), undersample)


@pytest.mark.parametrize("rows", [1, 2048, 2500])
def test_arrays_predict_what_scikit_learn_does(rows):
    features, _ = rare_positives()
    noise = np.random.default_rng(1).random(len(features)) < 0.5
    # From a lone leaf to more leaves than a byte can number, and more trees than one call takes.
    trees = [
        kind(max_features=2, random_state=0, **limit).fit(features, noise)
        for kind in (DecisionTreeClassifier, ExtraTreeClassifier)
        for limit in ({"min_samples_split": 5000}, *({"max_depth": d} for d in (1, 4, 9, None)))
    ]
    assert max(tree.get_n_leaves() for tree in trees) > 256
    forest = Forest.joined([Forest.from_sklearn(tree.tree_) for tree in trees])
    unseen, _ = rare_positives(rows, seed=2)
    expected = np.mean([tree.predict_proba(unseen)[:, 1] for tree in trees], axis=0)
    np.testing.assert_allclose(predict([forest], unseen)[:, 0], expected, atol=1e-6)


def test_each_draw_has_every_positive_and_as_many_fresh_negatives():
    _, labels = rare_positives()
    rng = np.random.default_rng(0)
    draws = [everything(labels).draw(0, rng) for _ in range(5)]
    for positives, negatives in draws:
        np.testing.assert_array_equal(positives, np.flatnonzero(labels))
        assert len(negatives) == len(positives)
        assert not labels[negatives].any()
    assert len({negatives.tobytes() for _, negatives in draws}) == 5


def test_a_cap_on_positives_keeps_the_balance_or_the_proportions():
    labels = np.arange(1000) < 100
    rng = np.random.default_rng(0)
    assert [*map(len, everything(labels).draw(20, rng))] == [20, 20]
    assert [*map(len, everything(labels, undersample=False).draw(20, rng))] == [20, 180]


@pytest.mark.parametrize("kind", TREE_KINDS)
def test_each_grown_tree_saw_a_balanced_sample(kind):
    # With nothing to split on, a tree is one leaf that holds the class shares of its sample.
    features, labels = np.zeros((1000, 3), np.uint8), np.arange(1000) < 30
    config, rng = ForestConfig(trees=5), np.random.default_rng(0)
    balanced = grow_forest(features, everything(labels), kind, config, rng)
    ordinary = grow_forest(features, everything(labels, undersample=False), kind, config, rng)
    assert balanced.positive_share == pytest.approx([0.5] * 5)
    assert ordinary.positive_share == pytest.approx([0.03] * 5)


def test_only_random_trees_look_for_the_useful_feature():
    features, labels = rare_positives(width=16)
    config = ForestConfig(trees=100, max_depth=1)
    random, completely_random = (
        grow_forest(features, everything(labels), kind, config, np.random.default_rng(0))
        for kind in TREE_KINDS
    )
    # It is among 4 candidates of 16 a quarter of the time, and is the only one a sixteenth.
    assert np.mean(random.feature == 0) > 0.15 > np.mean(completely_random.feature == 0)


def test_the_number_of_cores_changes_no_tree(monkeypatch):
    features, labels = rare_positives()

    def grown(cores):
        monkeypatch.setattr("os.cpu_count", lambda: cores)
        rng = np.random.default_rng(3)
        return grow_forest(features, everything(labels), "random", ForestConfig(), rng)

    np.testing.assert_equal(grown(1).to_arrays("forest"), grown(4).to_arrays("forest"))
