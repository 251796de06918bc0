"""`jvad extract`, and `arnet` on raw video, with a small untrained ResNet."""

import json
import shutil

import jax
import numpy as np
import pytest
from typer.testing import CliRunner

import jvad
from jvad.cli.app import app
from jvad.data.features import FeatureFile
from jvad.detectors.extractors.config import ExtractorConfig
from jvad.detectors.extractors.encoders import streams_of
from jvad.detectors.extractors.extractor import Extractor
from jvad.detectors.scoring import Scoring
from jvad.errors import InputError
from jvad.video.chunks import Clip
from jvad.video.files import VideoFile
from jvad.video.writing import write_video

SMALL = {"extractor.name": "resnet18", "extractor.weights": "random", "extractor.size": 32}
QUICK = {"learning.pairs": 2, "training.steps": 5, "training.write_logs": False}
CROP = (0, 8, 64, 40)
FRAMES = {"calm": 100, "deep/busy": 141}


def moving_square(frames, speed):
    pictures = np.full((frames, 48, 64), 60, np.uint8)
    for number, picture in enumerate(pictures):
        picture[16:32, (left := number * speed % 48) : left + 16] = 220
    return pictures


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("extract")
    (home / "videos/deep").mkdir(parents=True)
    for speed, (name, frames) in enumerate(FRAMES.items(), 1):
        write_video(home / f"videos/{name}.mp4", moving_square(frames, speed), 25)
    (home / "labels.csv").write_text("video,label\ncalm,0\nbusy,1\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JVAD_CACHE", str(home / "cache"))
        yield home


def extract(home, out, inputs="videos", **settings):
    return jvad.extract(home / inputs, out, settings=SMALL | settings, crop=CROP)


def fit(home, inputs, **options):
    return jvad.fit(home / inputs, method="arnet", labels=home / "labels.csv", **options)


@pytest.fixture(scope="module")
def features(home):
    return extract(home, home / "features")


@pytest.fixture(scope="module")
def model(home, features):
    return fit(home, "features", settings=QUICK)


@pytest.fixture
def encoded(monkeypatch):
    """Counts the batches that go through the network, and fails after `limit` of them."""
    counter, loaded = {"batches": 0, "limit": None}, Extractor._loaded

    def counting(self):
        if counter["batches"] == counter["limit"]:
            raise RuntimeError("interrupted")
        counter["batches"] += 1
        return loaded(self)

    monkeypatch.setattr(Extractor, "_loaded", counting)
    return counter


def test_a_file_has_a_vector_for_16_frames_and_the_videos_own_frames(home, features):
    # The 4 frames left over of one join its last clip, and the 13 of the other make their own.
    assert [np.load(file.path).shape for file in features.files] == [(6, 1024), (9, 1024)]
    for file in features.files:
        video = VideoFile(file.name, home / f"videos/{file.name}.mp4")
        np.testing.assert_allclose(file.timestamps(), video.timestamps(), atol=1e-6)


def test_an_interrupted_extraction_resumes_inside_the_video(home, features, tmp_path, encoded):
    encoded["limit"] = 5  # all 3 batches of one video, and 2 of the other's 5
    with pytest.raises(RuntimeError, match="interrupted"):
        extract(home, tmp_path)
    (journal,) = tmp_path.rglob("*.partial")
    journal.write_bytes(journal.read_bytes() + b"torn")
    encoded.update(batches=0, limit=None)
    resumed = extract(home, tmp_path)
    assert (resumed.kept, encoded["batches"]) == (1, 3)
    for ours, whole in zip(resumed.files, features.files, strict=True):
        assert ours.path.read_bytes() == whole.path.read_bytes()
    assert not list(tmp_path.rglob("*.partial"))


def test_the_command_keeps_what_is_done_and_skips_what_is_no_video(
    home, features, tmp_path, encoded
):
    (tmp_path / "broken.mp4").write_text("not a video")
    options = [f"--set={key}={value}" for key, value in SMALL.items()]
    inputs = [str(home / "videos"), str(tmp_path / "broken.mp4")]
    result = CliRunner().invoke(
        app, ["extract", *inputs, f"--out={features.path}", "--crop=0,8,64,40", *options]
    )
    assert (result.exit_code, encoded["batches"]) == (3, 0)
    assert "2 of them from before" in result.output
    assert "broken.mp4" in result.output


def test_nothing_else_is_overwritten(home, features, tmp_path):
    np.save(tmp_path / "calm.npy", np.ones((2, 2)))
    with pytest.raises(InputError, match=r"calm\.npy was not written by jvad extract"):
        extract(home, tmp_path)
    with pytest.raises(InputError, match="holds features of resnet18 at 32 pixels"):
        extract(home, features.path, **{"extractor.size": 64})
    shutil.copy(home / "videos/deep/busy.mp4", tmp_path / "calm.mp4")
    with pytest.raises(InputError, match="features of another video"):
        extract(home, features.path, tmp_path / "calm.mp4")


def test_a_model_fitted_on_features_makes_the_same_from_video(home, features, model):
    video = Clip(VideoFile("calm", home / "videos/calm.mp4"), region=model.region)
    from_video, from_file = (
        np.concatenate([piece.rows["score"] for piece in Scoring(model.views[0].detector, clip)])
        for clip in (video, Clip(features.files[0]))
    )
    assert len(from_video) == 100
    np.testing.assert_allclose(from_video, from_file, rtol=1e-3)


def test_fitting_on_video_caches_its_features(home, model, encoded):
    first = fit(home, "videos", settings=SMALL | QUICK, crop=CROP)
    assert encoded["batches"] == 8
    fit(home, "videos", settings=SMALL | QUICK, crop=CROP)
    assert encoded["batches"] == 8
    jax.tree.map(
        np.testing.assert_array_equal, *(dict(m.views[0].detector.arrays) for m in (first, model))
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda record: record["provenance"].update(weights_sha256="other"), "weights other"),
        (lambda record: record["region"].update(crop=[0, 0, 1, 1]), "another part of the picture"),
        (lambda record: record.update(format=2), "Upgrade jvad"),
        (lambda record: record.pop("stretches"), "is damaged"),
        (None, "no record of what made 'calm'"),
    ],
)
def test_a_model_refuses_other_features_of_the_same_width(
    features, model, tmp_path, change, message
):
    shutil.copy(features.path / "calm.npy", tmp_path)
    if change:
        change(record := json.loads((features.path / "calm.jvad.json").read_text()))
        (tmp_path / "calm.jvad.json").write_text(json.dumps(record))
    with pytest.raises(InputError, match=message):
        model.views[0].detector.check(FeatureFile("calm", tmp_path / "calm.npy"))


def test_i3d_finds_its_two_checkpoints_and_says_where_to_get_them(tmp_path):
    with pytest.raises(InputError, match=r"(?s)rgb_imagenet\.pt.*extractor\.weights=PATH"):
        streams_of(ExtractorConfig("i3d"), np.float32)
    for name in ("rgb_imagenet.pt", "flow_imagenet.pt", "rgb_charades.pt", "flow_charades.pt"):
        (tmp_path / name).touch()
    rgb, flow = streams_of(ExtractorConfig("i3d", str(tmp_path)), np.float32)
    assert (rgb.path.name, flow.path.name) == ("rgb_imagenet.pt", "flow_imagenet.pt")


def test_i3d_is_given_deepminds_scaling():
    rgb, flow = streams_of(ExtractorConfig("i3d", "random"), np.float32)
    noise = np.random.default_rng(0).integers(256, size=(16, 16), dtype=np.uint8)
    texture = np.kron(noise, np.ones((6, 6), np.uint8))
    pictures = np.stack([np.roll(texture, 2 * t, axis=1) for t in range(17)])[..., None].repeat(
        3, -1
    )
    given_rgb, given_flow = (s.apply(np.asarray, s.prepare(pictures)) for s in (rgb, flow))
    np.testing.assert_allclose(given_rgb, pictures[:16] / 127.5 - 1)
    assert given_flow.shape == (16, 96, 96, 2)
    assert np.median(given_flow, axis=(0, 1, 2)) == pytest.approx([2 / 20, 0], abs=0.01)
