import json
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import traverse_util

import jvad
from jvad.config import build_config, read_recipe
from jvad.detectors.convlstm.detector import ConvLstm, ConvLstmConfig, _picture_for
from jvad.detectors.convlstm.errors import ErrorConfig, scores_and_maps, usual_errors
from jvad.detectors.convlstm.learning import (
    LearningConfig,
    NetworkConfig,
    cell_errors,
    crop_at_motion,
    make_task,
)
from jvad.errors import InputError
from jvad.training.step import Step
from jvad.video.chunks import Clip
from jvad.video.synthetic import Street


def with_patch(row, column, error, shape=(20, 20)):
    errors = np.zeros((1, *shape), np.float32)
    errors[0, row - 1 : row + 2, column - 1 : column + 2] = error
    return errors


def test_local_and_whole_frame_scores():
    errors, alike = with_patch(5, 12, 100), np.ones((20, 20), np.float32)
    scores, maps = scores_and_maps(errors, alike, ErrorConfig(region=0.25))
    assert scores == pytest.approx([6])  # the root of 900 over a region of 25 cells
    assert np.unravel_index(maps.argmax(), maps.shape) == (0, 5, 12)
    assert scores_and_maps(errors, alike, ErrorConfig(pooling="frame"))[0] == pytest.approx([1.5])


def test_an_error_counts_for_less_where_errors_are_usual():
    config = ErrorConfig()
    usual = usual_errors(with_patch(4, 4, 100).repeat(8, axis=0), config)
    both = np.concatenate([with_patch(4, 4, 100), with_patch(15, 15, 100)])
    busy, quiet = scores_and_maps(both, usual, config)[0]
    assert quiet > 2 * busy


def test_a_fit_on_a_still_picture_gives_finite_scores():
    usual = usual_errors(np.zeros((4, 20, 20), np.float32), ErrorConfig())
    assert np.isfinite(scores_and_maps(with_patch(5, 5, 1), usual, ErrorConfig())[0]).all()


def test_crops_hold_what_moves():
    window = np.zeros((4, 64, 96), np.uint8)
    window[-1, 60:, 2:6] = 200
    generator = np.random.default_rng(0)
    crops = [crop_at_motion(16, window, generator) for _ in range(20)]
    assert all(crop.shape == (4, 16, 16) and crop.any() for crop in crops)
    assert crop_at_motion(80, 0 * window, generator).shape == (4, 64, 80)


@pytest.mark.parametrize(("target", "unit"), [("frames", 255), ("next_change", 8)])
def test_scoring_measures_what_training_lowers(target, unit):
    network = NetworkConfig(target, 4, (2, 2), (2,))
    pictures = np.random.default_rng(0).integers(256, size=(6, 8, 16), dtype=np.uint8)
    pictures[3:] //= 4
    task = make_task(network, pictures.mean(axis=0, dtype=np.float32), optax.identity(), seed=0)
    step = Step(task, jnp.float32)
    state, evaluate = step.start(task.variables, 0), jax.jit(step.evaluate)
    losses = [evaluate(state, pictures[None, i : i + 4], task.constants)["loss"] for i in range(3)]
    errors = cell_errors(network, jnp.float32, task.variables, task.constants, pictures)
    assert errors.shape == (3, 2, 4)
    np.testing.assert_allclose(errors.mean(axis=(1, 2)) / unit**2, losses, rtol=1e-5)


@pytest.mark.parametrize(
    ("target", "output_row", "blank"),
    [("frames", "Reconstruction", 90), ("next_change", "Foreseen change", 128)],
)
def test_a_silent_network_is_explained_by_a_blank_picture(target, output_row, blank):
    network = NetworkConfig(target, 4, (2, 2), (2,))
    shapes = traverse_util.flatten_dict(
        jax.eval_shape(lambda: network.build().initial_variables(0)), sep="/"
    )
    arrays = {name: np.zeros(like.shape, np.float32) for name, like in shapes.items()}
    config = ConvLstmConfig(network=network, learning=LearningConfig(crop_pixels=0))
    detector = ConvLstm(config, {**arrays, "mean_image": np.full((16, 24), 90, np.float32)})
    rows = detector.explain(Clip(Street("normal", 2, seed=1)))
    assert {row.shape[1:] for row in rows.values()} == {(16, 24)}
    assert (rows[output_row] == blank).all()
    wanted = rows.get("Change", rows["Input"]).astype(int)
    np.testing.assert_allclose(
        rows["Error"].clip(0, 80), np.abs(wanted - blank).clip(0, 80), atol=1.01
    )


def test_the_paper_recipe_is_the_papers_network():
    recipe = read_recipe("paper", "convlstm")
    del recipe["method"]
    config = build_config(ConvLstmConfig, recipe)
    assert config.network == NetworkConfig("frames", 4, (128, 64), (64, 32, 64))
    picture = _picture_for(config, 360, 240)
    assert (picture.width, picture.height, picture.max_fps) == (224, 224, None)


@pytest.mark.parametrize(
    ("source", "size"),
    [((360, 240), (192, 128)), ((1080, 1920), (120, 208)), ((4000, 4), (4960, 8))],
)
def test_pictures_keep_their_shape(source, size):
    picture = _picture_for(ConvLstmConfig(), *source)
    assert (picture.width, picture.height) == size


@pytest.mark.parametrize(
    ("settings", "cure"),
    [
        ({"size": [100, 100]}, "multiples of 8"),
        ({"network.target": "frames"}, "crop_pixels to 0"),
        ({"network.window_frames": 3}, "at least 4"),
        ({"network.cell_widths": []}, "widths"),
        ({"learning.crop_pixels": 20}, "multiple of 8"),
        ({"error.region": 0}, "error.region"),
    ],
)
def test_bad_settings_are_refused(settings, cure):
    with pytest.raises(InputError, match=cure):
        build_config(ConvLstmConfig, settings)


def test_the_benchmark_runs_and_its_sides_agree(tmp_path):
    pytest.importorskip("torch")
    command = ["-m", "benchmarks.accelerator", "convlstm", "--tiny", "--json", tmp_path / "rows"]
    subprocess.run([sys.executable, *command], cwd=Path(__file__).parents[2], check=True)
    assert [row["agrees"] for row in json.loads((tmp_path / "rows").read_text())] == [True, True]


def test_ped2(real_data, tmp_path):
    ped2 = real_data / "ped2"
    model = jvad.fit(ped2 / "train", method="convlstm")
    run = jvad.scan(ped2 / "test", tmp_path / "run", model=model, report=False)
    assert jvad.evaluate(run, ped2 / "labels.csv").micro_auc > 0.85
