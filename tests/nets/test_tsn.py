from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax.traverse_util import flatten_dict

from jvad.detectors.tsn.learning import LearningConfig, VideoBatch, segment_task
from jvad.nets.resnet import ResNet
from jvad.nets.resnet_weights import timm_name
from jvad.nets.tsn import (
    DIFFERENCE,
    RGB,
    NetworkConfig,
    SegmentNetwork,
    StreamOutput,
    focal_loss,
    fuse,
    log_odds,
    middle_frame,
    stacked_differences,
)
from jvad.nets.tsn_weights import initial_variables
from jvad.nets.weights import from_torch_layout
from jvad.training.step import Step

SMALL = NetworkConfig(depth=6, dropout=0.0)
SNIPPETS = np.random.default_rng(0).integers(256, size=(8, 3, 24, 32, 3), dtype=np.uint8)


def test_focal_loss_by_hand():
    logits = jnp.log(jnp.array([[0.1, 0.9], [0.9, 0.1]]))
    loss = focal_loss(logits, jnp.array([1, 0]), anomalous_share=0.2, gamma=2)
    assert loss == pytest.approx([0.8 * 0.0010536, 0.2 * 0.0010536], rel=1e-4)


def test_focal_loss_has_finite_gradients_when_certain():
    def total(logits):
        return focal_loss(logits, jnp.array([1, 0]), anomalous_share=0.5, gamma=0.5).sum()

    gradient = jax.grad(total)(jnp.array([[0.0, 500.0], [0.0, 500.0]]))
    np.testing.assert_allclose(gradient, [[0, 0], [-0.5, 0.5]])


def test_differences_are_signed_and_in_time_order():
    snippet = np.array([[255, 0, 51], [0, 0, 102], [51, 0, 102]], np.uint8).reshape(1, 3, 1, 1, 3)
    assert stacked_differences(snippet).ravel() == pytest.approx([-1, 0, 0.2, 0.2, 0, 0], abs=1e-6)


def test_fusion_weighs_the_streams_and_passes_a_lone_one_through():
    rgb, difference = StreamOutput(*[np.array(1.0)] * 4), StreamOutput(*[np.array(5.0)] * 4)
    assert fuse({RGB: rgb, DIFFERENCE: difference}, 0.25).logits == 2
    assert fuse({DIFFERENCE: difference}, 0.25).logits == 5


def test_a_fresh_network_starts_as_its_backbone():
    pictures = middle_frame(SNIPPETS)
    shapes = jax.eval_shape(ResNet(6).init, jax.random.key(0), pictures)
    generator = np.random.default_rng(0)
    backbone = jax.tree.map(lambda s: generator.normal(0, 0.1, s.shape).astype(s.dtype), shapes)
    backbone["batch_stats"] = jax.tree.map(np.abs, backbone["batch_stats"])
    variables = initial_variables(SMALL, 3, 0, backbone)

    outputs = jax.jit(SegmentNetwork(SMALL).apply)(variables, SNIPPETS)
    features = jax.jit(ResNet(6).apply)(backbone, pictures)
    expected = features @ variables["params"][RGB]["head"]["kernel"]
    np.testing.assert_allclose(outputs[RGB].logits, expected, atol=1e-6)
    np.testing.assert_allclose(outputs[RGB].evidence.mean((1, 2)), log_odds(expected), atol=1e-6)

    stem = variables["params"][DIFFERENCE]["backbone"]["conv1"]["kernel"]
    assert stem.shape == (7, 7, 6, 64)
    np.testing.assert_allclose(stem[:, :, 5], backbone["params"]["conv1"]["kernel"].mean(axis=2))


def test_two_steps_of_the_paper_optimiser_match_pytorch():
    torch = pytest.importorskip("torch")
    from benchmarks.twins.resnet import tensors_of
    from benchmarks.twins.tsn import SegmentNetworkTwin, consensus_loss_twin, variables_of

    torch.manual_seed(0)
    twin = SegmentNetworkTwin(6, snippet_frames=3, dropout=0.0)
    before = variables_of(twin, SMALL, 3)
    learning = LearningConfig(
        optimizer="sgd", rate=0.05, schedule="steps", momentum=0.8, weight_decay=0.01
    )
    network = replace(SMALL, rematerialize=True)
    step = Step(segment_task(network, learning, before, steps=50, anomalous_share=0.25), "float32")
    batch = VideoBatch(SNIPPETS.reshape(4, 2, *SNIPPETS.shape[1:]), np.array([0, 1, 0, 0]))
    state, learn = jax.jit(step.start)(before, 0), jax.jit(step.learn)

    groups = [
        {
            "params": [parameter],
            "lr": 0.1 if name.endswith("bias") and ".bn" not in name else 0.05,
            "weight_decay": 0.01 if parameter.ndim > 1 else 0,
        }
        for name, parameter in twin.named_parameters()
    ]
    optimizer = torch.optim.SGD(groups, momentum=0.8)
    for _ in range(2):
        state, metrics = learn(state, batch, None)
        optimizer.zero_grad()
        loss = consensus_loss_twin(twin(torch.tensor(SNIPPETS)), torch.tensor(batch.labels), 0.25)
        loss.backward()
        optimizer.step()
        assert metrics["loss"] == pytest.approx(loss.item(), rel=1e-4)

    tensors, start = tensors_of(twin), flatten_dict(before)
    for path, value in flatten_dict(state.variables).items():
        expected = from_torch_layout(path, tensors[timm_name(path)]) - start[path]
        # PyTorch's running variance is the unbiased one, and Flax's is not.
        tolerance = 0.01 * np.abs(expected).max() + 2e-7 * expected.any()
        np.testing.assert_allclose(value - start[path], expected, atol=tolerance, err_msg=str(path))


def saved_for_backward_gb(config, shape, dtype=jnp.bfloat16):
    """The activations and weights that autodiff keeps, from their shapes alone."""
    network = SegmentNetwork(config, dtype)

    def residuals(key, snippets):
        def logits(variables):
            keys = jax.random.split(key, 8)
            outputs, _ = network.apply(variables, snippets, keys, mutable=["batch_stats"])
            return [output.logits for output in outputs.values()]

        return jax.vjp(logits, network.init(key, snippets))[1]

    saved = jax.eval_shape(residuals, jax.random.key(0), jax.ShapeDtypeStruct(shape, np.uint8))
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(saved)) / 1e9


def test_rematerialising_keeps_far_less_for_the_backward_pass():
    shape, network = (128, 6, 224, 224, 3), NetworkConfig(18, difference=False)
    kept = saved_for_backward_gb(replace(network, rematerialize=True), shape)
    assert kept < 0.5 * saved_for_backward_gb(network, shape)
