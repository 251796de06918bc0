"""The deep forest as scikit-learn users meet it."""

import doctest

import numpy as np
from sklearn.datasets import load_digits, make_classification
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import check_estimator

from jvad.estimators import classifier
from jvad.estimators.classifier import DeepForestClassifier


def test_it_passes_scikit_learns_checks():
    forest = DeepForestClassifier(n_estimators=2, max_levels=2, n_folds=2)
    results = check_estimator(forest, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_the_example_in_its_docstring():
    assert doctest.testmod(classifier) == (0, 4)


def test_it_scans_images_whichever_class_is_rare():
    pixels, digits = load_digits(return_X_y=True)
    names = np.where(digits == 3, "a three", "other")
    forest = DeepForestClassifier(4, max_levels=1, image_shape=(8, 8), windows=(4,), random_state=0)
    probabilities = forest.fit(pixels[:1000], names[:1000]).predict_proba(pixels[1000:])
    assert forest.classes_[forest.rare_class_] == "a three"
    assert roc_auc_score(digits[1000:] == 3, probabilities[:, 0]) > 0.93


def test_correcting_the_prior_brings_the_mean_probability_near_the_base_rate():
    X, y = make_classification(2000, weights=[0.95], class_sep=0.5, flip_y=0, random_state=0)
    forest = DeepForestClassifier(8, max_levels=1, random_state=0).fit(X[:1500], y[:1500])
    assert forest.predict_proba(X[1500:])[:, 1].mean() > 0.25
    corrected = forest.set_params(correct_prior=True).predict_proba(X[1500:])
    assert 0.015 < corrected[:, 1].mean() < 0.08
