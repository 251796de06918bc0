"""What every method promises, through the public API."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import jvad
from jvad.data.labels import Labels, Span, VideoLabels
from jvad.detectors import METHODS, detector_type
from jvad.detectors.contract import Supervision
from jvad.video.chunks import Clip
from jvad.video.synthetic import Planted, Street
from jvad.workflows.fit import Recipe

SMALL = {"width": 96, "height": 64}
RUNNER = (Planted("runner", 2, 3),)
TRAINING = [Street(f"v{seed}", 7, RUNNER * (seed % 2), seed=seed, **SMALL) for seed in range(6)]
UNSEEN = Street("unseen", 7.3, RUNNER, seed=9, **SMALL)


def fitted(method, out=None, seed=0):
    labels = None
    if detector_type(method).supervision is not Supervision.NORMAL:
        spans = {v.name: VideoLabels((Span(20, 49),), rest=0) for v in TRAINING if v.events}
        labels = Labels("planted", spans, VideoLabels.of_whole(0))
    recipe = Path(__file__).parent / "methods" / f"{method}.toml"
    return jvad.fit(TRAINING, out, config=recipe, labels=labels, seed=seed)


def scores(model, source=UNSEEN):
    return jvad.scan(source, model=model).scores(source.name)


@pytest.fixture(scope="module", params=METHODS)
def model(request, tmp_path_factory):
    return fitted(request.param, tmp_path_factory.mktemp("contract") / "model")


def test_every_frame_gets_one_finite_score(model):
    run = jvad.scan(UNSEEN, model=model)
    rows = run.evidence("unseen")
    assert rows["frame"].tolist() == list(range(73))
    assert rows["time_s"] == pytest.approx(np.arange(73) / 10)
    assert np.isfinite(rows["score"]).all()
    assert np.ptp(rows["score"]) > 0


@pytest.mark.parametrize(("chunk_frames", "batch"), [(1, None), (7, None), (5, 2)])
def test_scores_do_not_depend_on_chunk_or_batch_size(model, chunk_frames, batch):
    scoring = replace(model.views[0].scoring(Clip(UNSEEN)), chunk_frames=chunk_frames, batch=batch)
    found = np.concatenate([piece.rows["score"] for piece in scoring])
    assert found == pytest.approx(scores(model), rel=1e-3 if batch else 1e-6, abs=1e-5)


def test_scores_do_not_depend_on_the_other_videos(model):
    together = jvad.scan([TRAINING[0], UNSEEN, TRAINING[1]], model=model)
    np.testing.assert_array_equal(together.scores("unseen"), scores(model))


def test_a_saved_model_scores_the_same(model):
    loaded = jvad.load(model.path)
    assert loaded.config == model.config
    assert loaded.record.fingerprint == model.record.fingerprint
    np.testing.assert_array_equal(scores(loaded), scores(model))


def test_the_same_seed_gives_the_same_bits(model):
    assert fitted(model.method).record.fingerprint == model.record.fingerprint


def test_another_seed_gives_another_model(model):
    if model.method == "scene":
        pytest.skip("scene draws nothing at random")
    assert not np.array_equal(scores(fitted(model.method, seed=1)), scores(model))


def test_a_video_of_one_frame_gets_a_score(model):
    found = scores(model, replace(UNSEEN, duration_s=0.1))
    assert found.shape == (1,)
    assert np.isfinite(found).all()


def test_another_resolution_is_scored_with_boxes_inside_it(model):
    large = replace(UNSEEN, width=300, height=200, duration_s=4)
    boxes = jvad.scan(large, model=model).evidence("unseen")["box"]
    assert len(boxes) == 40
    assert (boxes >= 0).all()
    assert (boxes[:, :2] + boxes[:, 2:] <= (301, 201)).all()


@pytest.mark.parametrize("method", [method for method in METHODS if method != "scene"])
def test_each_paper_recipe_loads_and_differs_from_the_defaults(method):
    paper, default = (Recipe.read(method, config, None, 0) for config in ("paper", None))
    assert paper.config != default.config
