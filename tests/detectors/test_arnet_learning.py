from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jvad.detectors.arnet.bags import Bag, Bags
from jvad.detectors.arnet.context import ContextConfig, video_scores
from jvad.detectors.arnet.learning import LearningConfig, load_batch, make_task
from jvad.training import Mode

PLAIN = LearningConfig(
    center_weight=20,
    hidden_width=0,
    dropout=0,
    components=0,
    initial_gain=1,
    scene_noise=0,
    pairs=3,
)


def bags_of(videos, pairs=3, max_clips=16):
    """Every other video is anomalous."""
    examples = [
        Bag(str(i), i % 2 == 0, lambda video=video: video, np.arange(len(video)))
        for i, video in enumerate(videos)
    ]
    return Bags(examples, pairs, max_clips)


def numbered(length):
    return np.arange(length, dtype=np.float32)[:, None, None]


@pytest.fixture(scope="module")
def bags():
    generator = np.random.default_rng(0)
    return bags_of([generator.random((n, 1, 6), np.float32) for n in (1, 3, 5, 9, 13, 11)])


def loss_and_gradient(bags, config, draw):
    task = make_task(bags, config, steps=1, seed=0)
    keys = jax.random.split(jax.random.key(0), config.pairs)

    def loss(variables, batch, constants):
        return task.loss(
            variables, batch, Mode(True, jnp.float32, None, keys[0], keys, constants)
        ).loss

    batch = load_batch(bags, config, draw)
    value, gradient = jax.jit(jax.value_and_grad(loss))(task.variables, batch, task.constants)
    return float(value), gradient["params"], jax.device_get(task.variables["params"])


def test_loss_and_sparse_gradient_equal_pytorchs_dense_ones(bags):
    torch = pytest.importorskip("torch")
    from benchmarks.twins.arnet import ArNetTwin, paper_loss

    draw = bags.draw(np.random.default_rng(0))
    value, gradient, params = loss_and_gradient(bags, PLAIN, draw)
    twin = ArNetTwin(params, dropout=0)
    loss = paper_loss(twin, torch.tensor(bags.read(draw)), torch.tensor(draw.lengths))
    loss.backward()
    assert value == pytest.approx(loss.item(), rel=1e-5)
    for name, layer in (("hidden", twin.hidden), ("output", twin.output)):
        np.testing.assert_allclose(gradient[name]["kernel"], layer.weight.grad.T, atol=1e-5)
        np.testing.assert_allclose(gradient[name]["bias"], layer.bias.grad, atol=1e-5)


def test_neither_padding_nor_where_features_are_kept_changes_the_loss(bags):
    draw = bags.draw(np.random.default_rng(0))
    wider = draw._replace(vectors=np.pad(draw.vectors, [(0, 0), (0, 0), (0, 16)]))
    expected = loss_and_gradient(bags, PLAIN, draw)[0]
    found = loss_and_gradient(bags, replace(PLAIN, resident_mb=0), wider)[0]
    assert found == pytest.approx(expected, rel=1e-5)


def test_each_loss_switch_changes_the_loss(bags):
    draw = bags.draw(np.random.default_rng(0))
    changes = [{}, {"center_weight": 0}, {"dynamic_mil": False}, {"center_counts_padding": True}]
    values = [loss_and_gradient(bags, replace(PLAIN, **c), draw)[0] for c in changes]
    assert len(set(np.round(values, 4))) == 4
    assert values[1] < values[0]


def test_any_lengths_give_a_few_shapes():
    bags = bags_of([numbered(length) for length in range(1, 400, 3)], pairs=1, max_clips=300)
    generator = np.random.default_rng(0)
    shapes = {bags.draw(generator).vectors.shape[-1] for _ in range(500)}
    assert shapes <= {8, 16, 32, 64, 128, 256, 300}


def test_a_long_anomalous_video_is_covered_and_a_normal_one_cropped():
    bags = bags_of([numbered(160), numbered(160)], pairs=1)
    anomalous, normal = bags.read(bags.draw(np.random.default_rng(0)))[0, :, :, 0]
    assert (anomalous // 10).tolist() == list(range(16))
    assert np.diff(normal).tolist() == [1] * 15


def test_the_table_and_the_files_give_the_same_crops():
    generator = np.random.default_rng(0)
    bags = bags_of(
        [generator.random((n, c, 4), np.float32) for n, c in ((5, 10), (30, 1), (20, 10))]
    )
    draw = bags.draw(generator)
    np.testing.assert_array_equal(bags.table()[bags.rows(draw)], bags.read(draw))
    crops = {bags.draw(generator).vectors[0, 0, 0] % 10 for _ in range(100)}
    assert crops == set(range(10))


def test_without_context_a_score_is_the_papers():
    scores = video_scores(np.log([0.25, 1, 9]), ContextConfig(smooth_clips=0, reach_clips=0))
    assert scores == pytest.approx([0.2, 0.5, 0.9])


@pytest.mark.parametrize("length", [1, 7, 200])
def test_context_tells_neither_position_nor_length(length):
    expected = video_scores(np.full(3, 0.5), ContextConfig())[1]
    assert video_scores(np.full(length, 0.5), ContextConfig()) == pytest.approx([expected] * length)


def test_context_is_bounded():
    config, logits = ContextConfig(), np.random.default_rng(0).normal(size=200)
    changed = np.r_[logits[:150], logits[150:] + 5]
    before, after = (video_scores(values, config) for values in (logits, changed))
    assert np.flatnonzero(before != after)[0] == 150 - config.margin_clips


def test_a_rise_counts_only_where_it_reaches_anomalous_logits():
    bump = np.r_[np.zeros(20), np.full(5, 4.0), np.zeros(20)]
    quiet, busy = (video_scores(bump + level, ContextConfig()) for level in (-9, 0))
    assert quiet.max() < 0.01
    assert busy[22] > 0.9 > 0.5 > busy[5]
