import base64
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import jax
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from typer.testing import CliRunner

import jvad
from jvad.cli.app import app
from jvad.data.features import FeatureFile
from jvad.data.labels import Labels, VideoLabels
from jvad.detectors.scoring import Scoring
from jvad.video.chunks import Clip
from jvad.video.synthetic import Planted, Street

NEURAL = ("arnet", "convlstm", "amdn", "tsn")
SMALL = {"width": 96, "height": 64}
RUNNER = (Planted("runner", 1, 2),)
VIDEOS = [Street(f"v{seed}", 4, RUNNER * (seed % 2), seed=seed, **SMALL) for seed in range(2)]
LABELS = Labels("planted", {"v1": VideoLabels.of_whole(1)}, VideoLabels.of_whole(0))

READER = """
import sys
from pathlib import Path
sys.modules["jvad"] = sys.modules["flax"] = None  # importing either now fails
import jax, numpy as np
for path in Path(sys.argv[1]).glob("*.jax"):
    program = jax.export.deserialize(bytearray(path.read_bytes()))
    np.savez(path.with_suffix(".npz"), **program.call(np.load(path.with_suffix(".npy"))))
"""


def fitted(method, videos=VIDEOS, **options):
    recipe = Path(__file__).parents[1] / "methods" / f"{method}.toml"
    settings = {"smooth_s": 0, "watch_camera": False}
    return jvad.fit(videos, config=recipe, labels=LABELS, settings=settings, **options)


def feature_files(folder):
    for seed in range(2):
        np.save(
            folder / f"v{seed}.npy", np.random.default_rng(seed).random((40, 10, 6), np.float32)
        )
    return [FeatureFile(f"v{seed}", folder / f"v{seed}.npy", 30) for seed in range(2)]


def program_input(method, detector, clip):
    """What docs/export.md tells a caller to make of a video."""
    chunks = clip.chunks(detector.picture)
    if method == "amdn":
        chunks = detector.encode(chunks, clip.source)
    items, window = np.concatenate([chunk.data for chunk in chunks]), detector.window
    if method in ("amdn", "arnet"):
        return items
    padded = items[np.arange(-window.before, len(items) + window.after).clip(0, len(items) - 1)]
    if method == "convlstm":
        return padded
    snippets = sliding_window_view(padded, window.before + 1 + window.after, axis=0)
    return np.moveaxis(snippets, -1, 1)[:: window.stride]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """A folder of programs and their results, and each method's model and own results."""
    folder, own = tmp_path_factory.mktemp("export"), {}
    for method in NEURAL:
        videos = feature_files(folder) if method == "arnet" else VIDEOS
        model = fitted(method, videos, ignore="0,0,48,8" if method == "convlstm" else ())
        detector, clip = model.views[0].detector, Clip(videos[1], region=model.region)
        jvad.export(model, folder / f"{method}.jax")
        np.save(folder / f"{method}.npy", program_input(method, detector, clip))
        own[method] = model, list(Scoring(detector, clip).analysed())
    subprocess.run([sys.executable, "-c", READER, folder], check=True, cwd=folder)
    return folder, own


@pytest.mark.parametrize("method", NEURAL)
def test_a_process_without_jvad_gets_the_same_results(exported, method):
    folder, own = exported
    _, pieces = own[method]
    found = np.load(folder / f"{method}.npz")
    rows = np.concatenate([piece.rows for piece in pieces])
    # Against the scores' own range, which is narrow for a model that has hardly trained.
    assert np.abs(found["score"] - rows["score"]).max() < 1e-3 * np.ptp(rows["score"])
    if method != "arnet":
        maps = np.concatenate([piece.maps for piece in pieces])
        assert np.abs(found["maps"] - maps).max() < 1e-3 * np.ptp(maps)
    if method in ("amdn", "tsn"):
        np.testing.assert_array_equal(found["reason"], rows["reason"])


@pytest.mark.parametrize("method", NEURAL)
def test_the_program_is_for_three_platforms_and_any_length(exported, method):
    folder, _ = exported
    program = jax.export.deserialize(bytearray((folder / f"{method}.jax").read_bytes()))
    assert program.platforms == ("cpu", "cuda", "tpu")
    record = json.loads((folder / f"{method}.jax.json").read_text())
    assert record["outputs"]["score"] == {"dtype": "float32", "shape": ["n"]}


def test_the_record_says_how_to_make_the_input(exported):
    record = json.loads((exported[0] / "convlstm.jax.json").read_text())
    assert record["input"] == {"dtype": "uint8", "shape": ["n + 3", 32, 48]}
    png = np.frombuffer(base64.b64decode(record["ignored_png"]), np.uint8)
    ignored = cv2.imdecode(png, cv2.IMREAD_GRAYSCALE) > 0
    assert ignored[:4, :24].all()
    assert ignored.sum() == 4 * 24


def test_the_command_replaces_its_own_file_and_no_other(exported, tmp_path):
    model = exported[1]["arnet"][0].save(tmp_path / "model")
    command = ["export", str(model.path), "--out", str(tmp_path / "scorer")]
    for _ in range(2):
        assert "Takes float32 [n, crops, 6]" in CliRunner().invoke(app, command).output
    for name in ("notes", "notes.json"):
        (tmp_path / name).write_text("mine")
        with pytest.raises(jvad.InputError, match="not from an earlier export"):
            jvad.export(model, tmp_path / "notes")
        assert (tmp_path / name).read_text() == "mine"
        (tmp_path / name).unlink()


@pytest.mark.parametrize("view", [None, 2, -1])
def test_a_model_of_two_cameras_needs_a_view(exported, tmp_path, view):
    model = exported[1]["convlstm"][0]
    with pytest.raises(jvad.InputError, match=r"--view, from: 0 \(as in v0\), 1"):
        jvad.export(replace(model, views=[*model.views] * 2), tmp_path / "scorer", view=view)


def test_a_method_with_no_network_is_refused(tmp_path):
    recipe = Path(__file__).parents[1] / "methods" / "scene.toml"
    with pytest.raises(jvad.InputError, match=r"(?s)no network.*convlstm, amdn, tsn, arnet"):
        jvad.export(jvad.fit(VIDEOS[0], config=recipe), tmp_path / "scorer")
    assert not any(tmp_path.iterdir())
