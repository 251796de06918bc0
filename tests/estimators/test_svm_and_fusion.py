"""The one-class SVM against scikit-learn's own scoring, and fusion weights worked out by hand."""

import numpy as np
import pytest
from sklearn.svm import OneClassSVM

from jvad.estimators.fusion import fusion_weights, project_onto_simplex, subspace_energy
from jvad.estimators.svm import fit_svm


@pytest.mark.parametrize("offset", [0, 300])
def test_the_matrix_product_equals_decision_function(offset):
    rng = np.random.default_rng(0)
    normal, unseen = ((offset + rng.normal(0, sd, (400, 16))).astype(np.float32) for sd in (1, 1.5))
    svm = fit_svm(normal, nu=0.1)
    reference = OneClassSVM(nu=0.1, gamma=1 / normal.var(axis=0, dtype=float).sum()).fit(normal)
    scaled = -0.1 * 400 * svm.score(unseen)
    np.testing.assert_allclose(scaled, reference.decision_function(unseen), atol=1e-4)
    assert np.mean(svm.score(normal) > 0) == pytest.approx(0.1, abs=0.03)


def test_the_log_score_keeps_ranking_where_the_plain_one_levels_off():
    svm = fit_svm(np.random.default_rng(0).normal(size=(200, 4)).astype(np.float32), nu=0.1)
    outwards = np.array([[0.0], [3], [30], [60]], np.float32) * np.ones(4, np.float32)
    plain, logged = svm.score(outwards), svm.log_score(outwards)
    np.testing.assert_array_equal(np.sign(plain), np.sign(logged))
    assert plain[2] == plain[3]
    assert np.all(np.diff(logged) > 0)


def test_features_that_never_vary_still_give_finite_scores():
    svm = fit_svm(np.ones((50, 3), np.float32), nu=0.1)
    same, different = svm.log_score(np.array([[1, 1, 1], [2, 2, 2]], np.float32))
    assert same == pytest.approx(0, abs=1e-5)
    assert 0 < different < np.inf
    assert subspace_energy(np.ones((50, 3)), 2) == 1


def test_fusion_weights_match_the_worked_example():
    weights = fusion_weights(np.array([0.95, 0.90, 0.85]), regularisation=0.1)
    assert weights == pytest.approx([1 / 12, 1 / 3, 7 / 12])


def test_the_projection_can_drop_a_stream():
    assert project_onto_simplex(np.array([-3.0, 0.5, 0.1])) == pytest.approx([0, 0.7, 0.3])
    assert project_onto_simplex(np.array([-4.0])) == pytest.approx([1])


def test_energy_is_the_share_of_variance_in_the_top_components():
    spreads = np.diag([3.0, 2.0, 1.0])
    features = 100 + np.concatenate([spreads, -spreads])
    assert subspace_energy(features, 2) == pytest.approx((9 + 4) / 14)
