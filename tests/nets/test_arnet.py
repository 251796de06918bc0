import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import logit

from jvad.nets.arnet import (
    ClipScorer,
    center_loss,
    dropout_factors,
    dynamic_mil_loss,
    k_max_mil_loss,
    top_clips,
)


def test_the_papers_network_has_its_number_of_parameters():
    shapes = jax.eval_shape(ClipScorer(2048).init, jax.random.key(0), jnp.zeros(2048))
    assert sum(leaf.size for leaf in jax.tree.leaves(shapes)) == 4_198_401


def test_k_follows_each_videos_length_and_padding_is_never_chosen():
    logits = jnp.tile(jnp.arange(9.0), (4, 1))
    valid = jnp.arange(9) < jnp.array([[1], [4], [5], [9]])
    indices, counted = top_clips(logits, valid, alpha=4)
    chosen = [row[keep].tolist() for row, keep in zip(indices, counted, strict=True)]
    assert chosen == [[0], [3], [4, 3], [8, 7, 6]]


@pytest.mark.parametrize(
    ("loss", "anomalous", "expected"),
    [
        (dynamic_mil_loss, True, -np.log(0.9) - np.log(0.5)),
        (dynamic_mil_loss, False, -np.log(0.1) - np.log(0.5)),
        (k_max_mil_loss, True, -np.log(0.7)),
        (k_max_mil_loss, False, -np.log(0.3)),
    ],
)
def test_mil_losses_by_hand(loss, anomalous, expected):
    logits, counted = jnp.array([logit([0.9, 0.5, 0.01])]), jnp.array([[True, True, False]])
    assert loss(logits, counted, anomalous) == pytest.approx([expected], rel=1e-5)


def test_center_loss_ignores_padding():
    scores, valid = jnp.array([[0.2, 0.4, 9.0]]), jnp.array([[True, True, False]])
    assert center_loss(scores, valid) == pytest.approx([0.01])
    assert center_loss(scores, valid, unbiased=True) == pytest.approx([0.02])


def test_dropout_keeps_its_share_of_units_independently():
    first, second = (
        np.asarray(dropout_factors(jax.random.key(seed), jnp.arange(256), 512, 0.7))
        for seed in (0, 1)
    )
    assert np.unique(first) == pytest.approx([0, 1 / 0.3])
    assert first.mean() == pytest.approx(1, abs=0.015)
    for a, b in ((first, second), (first[1:], first[:-1]), (first[:, 1:], first[:, :-1])):
        assert abs(np.corrcoef(a.ravel(), b.ravel())[0, 1]) < 0.012


def test_a_clips_dropout_mask_can_be_made_again():
    key = jax.random.key(0)
    whole = dropout_factors(key, jnp.arange(8), 32, 0.5)
    np.testing.assert_array_equal(dropout_factors(key, jnp.array([5, 2]), 32, 0.5), whole[5:1:-3])
