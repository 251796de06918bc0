"""What a released version stored must open whole in this one. The footage is synthetic."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest

import jvad
from jvad.data.inputs import find_sources


@pytest.fixture(scope="module", params=sorted(Path(__file__).parent.glob("format*.tar.xz")))
def stored(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    with tarfile.open(request.param) as archive:
        archive.extractall(folder, filter="data")
    return folder


def test_models_give_the_scores_that_they_gave(stored):
    models = [path for path in (stored / "models").iterdir() if path.is_dir()]
    assert len(models) >= 3
    for model in models:
        run = jvad.scan(np.load(stored / "frames.npy"), model=model, fps=10)
        expected = np.load(model.with_suffix(".npy"))
        # Another processor rounds otherwise, which can tip a whole pixel or a tree's branch.
        assert np.abs(run.scores("array") - expected).mean() < 0.02 * np.ptp(expected), model.name


def test_models_keep_their_fingerprints_so_that_their_runs_resume(stored):
    records = list((stored / "models").glob("*/model.json"))
    assert records
    for record in records:
        written = json.loads(record.read_text())["fingerprint"]
        assert jvad.load(record.parent).record.fingerprint == written, record.parent.name


def test_a_run_gives_the_events_that_it_gave(stored):
    written = (stored / "run/events.csv").read_text()
    (event,) = jvad.rethreshold(stored / "run").events
    assert event.reason == "movement where there is usually none"
    assert (stored / "run/events.csv").read_text() == written
    assert (stored / "run/report.html").exists()


def test_a_dataset_gives_its_frames(stored):
    (video,) = find_sources(stored / "dataset")
    pictures = np.stack([frame.render(96, 64, True) for frame in video.frames()])
    assert np.abs(pictures.astype(int) - np.load(stored / "frames.npy")[:10]).mean() < 5
