"""`arnet` on feature files, through the public functions."""

import shutil

import numpy as np
import pytest

import jvad
from jvad.data.features import FeatureFile
from jvad.detectors.arnet.context import video_scores
from jvad.detectors.arnet.learning import clip_logits
from jvad.detectors.scoring import Scoring
from jvad.errors import InputError
from jvad.video.chunks import Clip

WIDTH = 24
QUICK = {
    "learning.hidden_width": 16,
    "learning.pairs": 4,
    "learning.max_clips": 16,
    "learning.learning_rate": 0.01,
    "training.steps": 80,
    "training.write_logs": False,
}


def video(seed, length, anomaly=slice(0), crops=()):
    generator = np.random.default_rng(seed)
    vectors = 1 + generator.random(WIDTH) + generator.random((length, *crops, WIDTH))
    vectors[anomaly, ..., :8] += 3
    return vectors.astype(np.float32)


def write_set(folder):
    (folder / "train").mkdir()
    rows = ["video,label"]
    for index in range(24):
        anomaly = slice(index // 2, index // 2 + 6) if index % 2 else slice(0)
        np.save(folder / f"train/v{index}.npy", video(index, 18 + index, anomaly))
        rows.append(f"v{index},{index % 2}")
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder


def fit(folder, **options):
    labels = folder / "labels.csv"
    return jvad.fit(folder / "train", method="arnet", labels=labels, settings=QUICK, **options)


def scores_of(model, path, **options):
    scoring = Scoring(model.views[0].detector, Clip(FeatureFile("x", path)), **options)
    return np.concatenate([piece.rows["score"] for piece in scoring])


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = write_set(tmp_path_factory.mktemp("features"))
    fit(folder, out=folder / "model")
    return jvad.load(folder / "model")


@pytest.fixture
def folder(tmp_path):
    return write_set(tmp_path)


def test_video_labels_alone_teach_it_when(model, tmp_path):
    np.save(tmp_path / "odd.npy", video(100, 90, slice(70, 76)))
    np.save(tmp_path / "quiet.npy", video(101, 90))
    odd, quiet = (scores_of(model, tmp_path / f"{name}.npy") for name in ("odd", "quiet"))
    assert len(odd) == 90 * 16
    assert odd[70 * 16 : 76 * 16].min() > 0.5 > odd[: 68 * 16].max()
    assert quiet.max() < 0.5


@pytest.mark.parametrize("length", [1, 2, 33, 120])
def test_streamed_scores_equal_those_of_the_whole_video(model, tmp_path, length):
    vectors = video(0, length, slice(1, 5), crops=(10,))
    np.save(tmp_path / "x.npy", vectors)
    arrays = {k: v for k, v in model.views[0].detector.arrays.items() if v.dtype.kind == "f"}
    logits = np.asarray(clip_logits(arrays, vectors)).mean(axis=1)
    expected = video_scores(logits, model.config.context).repeat(16)
    for options in ({}, {"chunk_frames": 3, "batch": 1}):
        found = scores_of(model, tmp_path / "x.npy", **options)
        np.testing.assert_allclose(found, expected, rtol=1e-3)


def test_labelled_spans_are_examples(folder):
    spans = [f"v{i},{16 * (i // 2)},{16 * (i // 2 + 6) - 1},1" for i in (1, 3, 5, 7)]
    spans += [f"v{i},0,200,0" for i in (0, 2, 4, 6)]
    (folder / "labels.csv").write_text("\n".join(["video,start_frame,end_frame,label", *spans]))
    assert scores_of(fit(folder), folder / "train/v21.npy").argmax() // 16 in range(10, 16)


def relabel(old, new):
    def change(folder):
        labels = folder / "labels.csv"
        labels.write_text(labels.read_text().replace(old, new))

    return change


def rewrite(vectors):
    return lambda folder: np.save(folder / "train/v7.npy", vectors)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (relabel("v7,1", "v7,1\nghost,1"), "no video matches 'ghost'"),
        (relabel("v7,1\n", ""), "no row for 'v7'"),
        (relabel(",1", ",0"), "nothing in 'v0'.* is labelled anomalous"),
        (relabel(",0", ",1"), "nothing in 'v0'.* is labelled normal"),
        (rewrite(np.ones((9, 5))), "'v7' has 5 features a clip, but the other videos have 24"),
        (rewrite(np.insert(video(0, 9), 4, np.nan, axis=0)), "clip 4 of 'v7' holds a NaN"),
        (
            lambda folder: (folder / "labels.csv").write_text(
                "video,start_frame,end_frame\nv7,0,999"
            ),
            "(?s)v7 has 400 frames.*--frames",
        ),
    ],
)
def test_bad_training_input_is_refused_before_any_work(folder, spoil, message):
    spoil(folder)
    with pytest.raises(InputError, match=message):
        fit(folder, out=folder / "model")
    assert sorted(path.name for path in folder.iterdir()) == ["labels.csv", "train"]


def test_a_model_refuses_what_it_cannot_score(model, tmp_path):
    np.save(tmp_path / "narrow.npy", np.ones((9, 5)))
    with pytest.raises(InputError, match="'narrow' has 5 features a clip, but the model"):
        jvad.scan(tmp_path / "narrow.npy", tmp_path / "run", model=model)
    shutil.rmtree(tmp_path / "run", ignore_errors=True)
    with pytest.raises(InputError, match="cannot read video"):
        jvad.scan(np.zeros((20, 32, 32), np.uint8), tmp_path / "run", model=model)


def test_features_on_another_scale_are_warned_of(model, tmp_path, caplog):
    np.save(tmp_path / "x.npy", 50 * video(0, 9))
    model.views[0].detector.check(FeatureFile("x", tmp_path / "x.npy"))
    assert "another network or normalisation" in caplog.text
