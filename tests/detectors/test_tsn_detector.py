from pathlib import Path

import numpy as np
import pytest

import jvad
from jvad.config import build_config, read_recipe
from jvad.data.labels import Labels, VideoLabels
from jvad.detectors.scoring import Scoring
from jvad.detectors.tsn.detector import TsnConfig
from jvad.evaluation.curves import auc
from jvad.video.chunks import Clip
from jvad.video.source import Gap
from jvad.video.stills import ArrayVideo

TINY = Path(__file__).parents[1] / "methods" / "tsn.toml"
WALK, RUN = 1, 4


def crossing(speeds, seed):
    """A square that moves by `speeds` pixels a frame, and turns round at the edges."""
    generator = np.random.default_rng(seed)
    pictures = np.full((len(speeds), 24, 32, 3), 90, np.uint8)
    top, travelled = generator.integers(4, 12), generator.integers(48) + np.cumsum(speeds)
    for picture, left in zip(pictures, abs(travelled % 48 - 24), strict=True):
        picture[top : top + 8, left : left + 8] = 230
    return pictures


def fit(folder, rows, **settings):
    videos = {
        f"{name}{seed}": crossing([speed] * 20, seed)
        for name, speed in (("walk", WALK), ("run", RUN))
        for seed in range(2)
    }
    labels = folder / "labels.csv"
    labels.write_text("\n".join(["video,label", *rows]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JVAD_CACHE", str(folder / "cache"))
        return jvad.fit(
            videos, folder / "model", labels=labels, config=TINY, settings=settings, fps=10
        )


ROWS = ["walk0,0", "walk1,0", "run0,1", "run1,1"]


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tsn")
    fit(folder, ROWS, **{"training.steps": 40, "score_every_frames": 1, "smooth_s": 0})
    return jvad.load(folder / "model").views[0].detector


@pytest.fixture(scope="module")
def clip():
    return Clip(ArrayVideo("mixed", crossing([WALK] * 20 + [RUN] * 20 + [WALK] * 20, 9), 10.0))


def test_video_labels_teach_it_when_something_runs(detector, clip):
    rows = np.concatenate([piece.rows for piece in Scoring(detector, clip)])
    running = (rows["frame"] >= 20) & (rows["frame"] < 40)
    assert auc(rows["score"], running) > 0.9
    assert np.median(rows["score"][~running]) < 0 < np.median(rows["score"][running])
    assert detector.reasons[np.bincount(rows["reason"][running]).argmax()].startswith("moves")


def test_the_picture_has_frames_and_two_heat_maps(detector, clip):
    rows = detector.explain(clip)
    assert list(rows) == ["Frames", "Backbone features", "After CBAM"]
    assert {(row.shape, row.dtype.name) for row in rows.values()} == {((8, 24, 32, 3), "uint8")}
    assert set(np.unique(rows["Frames"])) == {90, 230}
    assert (rows["Backbone features"] != rows["After CBAM"]).any()


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        ([*ROWS, "ghost,1"], {}, "no video matches .?ghost"),
        (ROWS[:-1], {}, "no row for .?run1"),
        ([row[:-1] + "0" for row in ROWS], {}, "walk0.* is labelled anomalous"),
        (ROWS, {"weights": "gone.safetensors"}, "gone.safetensors: no such file"),
        (ROWS, {"weights": "imagenet"}, "no ImageNet weights of depth 6"),
        (ROWS, {"network.depth": 34}, "network.depth must be one of"),
        (ROWS, {"network.rgb": False, "network.difference": False}, "cannot both be false"),
        (ROWS, {"snippets.crop_scales": [1.5]}, "crop_scales"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, rows, settings, message):
    with pytest.raises(jvad.InputError, match=message):
        fit(tmp_path, rows, **settings)
    assert [path.name for path in tmp_path.iterdir()] == ["labels.csv"]


def test_an_example_with_no_readable_picture_is_refused_by_name():
    class Unreadable(ArrayVideo):
        def frames(self, spans=(), max_fps=None):
            yield Gap(0.0, 2.0, "damaged")

    pictures = crossing([WALK] * 20, 0)
    videos = [ArrayVideo("walk", pictures, 10.0), Unreadable("broken", pictures, 10.0)]
    labels = {"walk": VideoLabels.of_whole(0), "broken": VideoLabels.of_whole(1)}
    with pytest.raises(jvad.InputError, match=r"No picture could be read in .*broken"):
        jvad.fit(videos, labels=Labels("labels", labels, None), config=TINY)


def test_the_paper_recipe_is_the_published_size():
    recipe = read_recipe("paper", "tsn")
    assert recipe.pop("method") == "tsn"
    config = build_config(TsnConfig, recipe)
    assert (config.network.depth, config.snippets.segments, config.snippets.width) == (101, 16, 224)
