"""AMDN's patches, its training schedule, and the whole method on a planted event."""

import numpy as np
import pytest

import jvad
from jvad.config import build_config, read_recipe
from jvad.detectors.amdn import AmdnConfig, autoencoders
from jvad.detectors.amdn.config import PatchConfig
from jvad.detectors.amdn.patches import PatchGrid
from jvad.detectors.amdn.usual_speed import usual_speed
from jvad.training import Trained
from tests.detectors.walkway import FPS, RUN, assert_finds_the_runner, walkway

TINY = {
    "autoencoder": {"widths": [16], "joint_widths": [24], "pretraining_steps": 20},
    "training": {"steps": 40, "write_logs": False},
    "patches": {"shrink": 2},
    "svm": {"patches": 1000},
}
GRID = PatchGrid(PatchConfig(1, 4, 3, (4, 8)), usual_speed=np.ones((8, 12), np.float32))
EVERYWHERE = np.ones((3, 4), bool)


@pytest.fixture(scope="module")
def model():
    normal = [walkway(seed)[0] for seed in range(5)]
    return jvad.fit(normal, method="amdn", settings=TINY, fps=FPS)


def test_a_planted_runner_is_found_boxed_and_put_down_to_motion(model):
    video, masks = walkway(9, runner=True)
    run = jvad.scan({"runner": video}, model=model, fps=FPS)
    assert_finds_the_runner(run, "runner", masks)
    assert "motion" in run.events[0].reason
    assert run.scores("runner")[RUN[3:-3]].min() > run.scores("runner")[: RUN.start - 5].max()


def test_the_model_keeps_three_encoders_with_weights_that_sum_to_one(model):
    arrays = model.views[0].detector.arrays
    kernels = {name: array.shape for name, array in arrays.items() if name.endswith("kernel")}
    assert kernels == {
        "appearance/net/encoder_0/kernel": (64, 16),
        "motion/net/encoder_0/kernel": (128, 16),
        "joint/net/encoder_0/kernel": (192, 24),
    }
    assert arrays["fusion_weights"].sum() == pytest.approx(1)


def test_footage_in_which_nothing_moves_makes_any_walker_unusual():
    video = walkway(0, frames=30)[0]
    still = video[:1].repeat(60, axis=0)
    settings = TINY | {"fusion.kind": "early", "autoencoder.pretraining_steps": 0}
    model = jvad.fit(still, method="amdn", settings=settings, fps=FPS)
    run = jvad.scan({"still": still, "busy": video}, model=model, fps=FPS)
    assert np.isfinite(run.scores("busy")).all()
    assert run.scores("busy").min() > run.scores("still").max()


def test_each_layer_is_pretrained_on_frozen_ones_and_then_all_are_tuned(monkeypatch):
    stages = []

    def record(task, batches, config, **_):
        learning, frozen = task.variables["params"], task.constants
        assert set(learning) == {"appearance", "motion"}
        stages.append((sorted(learning["motion"]), sorted(frozen["motion"]), config.steps))
        return Trained(task.variables, config.steps, [])

    monkeypatch.setattr(autoencoders, "train", record)
    two_layers = {"autoencoder.widths": [4, 2], "autoencoder.joint_widths": [4, 2]}
    config = build_config(AmdnConfig, TINY, two_layers, {"fusion.kind": "late"})
    autoencoders.train_autoencoders(config, np.zeros((4, 8, 8, 4), np.uint8), 0, "unused")
    first, second = (["decoder_0", "encoder_0"], ["decoder_1", "encoder_1"])
    assert stages == [(first, [], 20), (second, first, 20), (sorted(first + second), [], 40)]


def test_the_last_patches_lie_against_the_edges():
    top, left = GRID.corners
    assert top[:, 0].tolist() == [0, 3, 4]
    assert left[0].tolist() == [0, 3, 6, 8]


def test_flow_is_scaled_by_a_fixed_bound_so_that_speed_survives():
    def coded(speed):
        fields = np.zeros((8, 12, 4), np.float32)
        fields[..., 1] = speed
        return GRID.cut(fields, EVERYWHERE)[0, 0, 0, 1:3].tolist()

    assert [*map(coded, (0, 1, -2, 50))] == [[128, 128], [192, 128], [1, 128], [255, 128]]


def test_only_the_appearance_channel_changes_scale():
    fields = np.zeros((8, 12, 4), np.float32)
    fields[..., 0] = 10 * np.arange(12)
    patches = GRID.cut_at_many_scales(fields, EVERYWHERE, np.random.default_rng(0))
    np.testing.assert_array_equal(patches[..., :3], GRID.cut(fields, EVERYWHERE)[..., :3])
    assert set(np.diff(patches[..., 3], axis=2).ravel()) == {10, 20}


def test_a_patch_lands_on_the_map_at_its_centre():
    grid = PatchGrid(PatchConfig(size_px=3, stride_px=1), GRID.usual_speed)
    scores, expected = np.zeros((6, 10), np.float32), np.zeros((8, 12))
    scores[1, 2], expected[2, 3] = 7, 7
    scores[5, 9], expected[6:, 10:] = 5, 5
    np.testing.assert_array_equal(grid.as_map(scores), expected)


def test_the_usual_speed_follows_perspective_though_walkers_are_rare():
    speeds = np.zeros((200, 40, 40), np.float32)
    for frame in range(200):
        row, column = 5 + frame % 30, (frame * 7) % 35
        speeds[frame, row - 3 : row + 3, column : column + 6] = 0.01 * row
    usual = usual_speed(speeds, PatchConfig()).mean(axis=1)
    assert usual[[10, 30]] == pytest.approx([0.1, 0.3], rel=0.3)


def test_the_paper_recipe_has_the_published_inputs_and_overcomplete_first_layers():
    recipe = read_recipe("paper", "amdn")
    assert recipe.pop("method") == "amdn"
    config = build_config(AmdnConfig, recipe)
    nets = [autoencoders.network(config, stream) for stream in config.streams]
    assert [net.input_width for net in nets] == [225, 450, 675]
    assert all(net.widths[0] > net.input_width for net in nets)
