import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

import jvad
from jvad.cli.app import app
from jvad.detectors import METHODS
from jvad.video.synthetic import Planted, Street
from jvad.video.writing import write_video
from jvad.workflows.bench import measuring
from jvad.workflows.bench.recipes import read_rows
from jvad.workflows.bench.results import Summary
from jvad.workflows.bench.splits import Split

SHIPPED = Path(__file__).parents[2] / "configs" / "bench"
FRAMES, FIRST, LAST = 40, 20, 34
RECIPE = """
method = "scene"
settings = { side_pixels = 64 }

[splits]
own = { protocol = "official", folder = "street", train = "train" }
folds = { protocol = "cross-validation", folder = "street", train = "train", folds = 2 }
late = { protocol = "time", folder = "street", fit_s = 1.5 }
absent = { protocol = "official", folder = "elsewhere", train = "train" }

[[rows]]
split = "own"
published = [{ auc = 87.4, status = "unverified", source = "A | <b>paper</b>" }]
[[rows]]
split = "folds"
[[rows]]
split = "late"
[[rows]]
split = "absent"
cost = "a minute"
"""


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Training and test videos have the same names, as in Avenue."""
    root = tmp_path_factory.mktemp("data")
    for part, count, events in (("train", 2, ()), ("test", 3, (Planted("runner", 2, 1.5),))):
        (root / "street" / part).mkdir(parents=True)
        for index in range(count):
            street = Street("", FRAMES / 10, events, seed=10 * count + index, width=96, height=64)
            write_video(root / "street" / part / f"v{index}.mp4", street.pictures(), 10)
    rows = "".join(f"v{index},{FIRST},{LAST}\n" for index in range(3))
    (root / "street" / "labels.csv").write_text(f"video,start_frame,end_frame\n{rows}")
    (root / "recipe.toml").write_text(RECIPE)
    return root


@pytest.fixture(scope="module")
def done(data, tmp_path_factory):
    out = tmp_path_factory.mktemp("bench")
    return out, jvad.bench(data / "recipe.toml", data, out)


@pytest.fixture
def again(done, tmp_path):
    """A copy of the finished output folder."""
    return shutil.copytree(done[0], tmp_path / "out")


def never(*_, **__):
    raise AssertionError("finished work was done again")


def test_a_row_has_the_auc_of_its_own_scores(done):
    out, results = done
    for row in results.rows[:3]:
        runs = map(jvad.Run.open, (out / row.folder).glob("seed0/fold*/run"))
        rows = np.concatenate([run.evidence(v.name) for run in runs for v in run.videos])
        assert len(rows) == 3 * (25 if row.split_name == "late" else FRAMES)
        expected = roc_auc_score((rows["frame"] >= FIRST) & (rows["frame"] <= LAST), rows["score"])
        assert row.summary.metrics["micro_auc"].mean == pytest.approx(expected)
    late = jvad.load(out / results.rows[2].folder / "seed0/fold0/model")
    assert late.record.footage_s == pytest.approx(3 * 1.5)


def test_protocols_are_kept_apart_and_a_figure_keeps_its_status(done):
    out, results = done
    text = (out / "results.md").read_text()
    sections = dict(part.split("\n", 1) for part in text.split("\n## ")[1:])
    assert "87.4 unverified [1]" in sections["Official split"]
    assert "| folds " in sections["Cross-validation by video"]
    assert "| folds " not in sections["Official split"] + sections["Split in time"]
    assert r"1. A \| \<b>paper\</b>: recalled, not checked" in sections["Notes"]
    assert "a minute" in sections["Not run"]
    assert "no folder elsewhere" in sections["Not run"]
    assert not results.complete
    first = json.loads((out / "results.json").read_text())["rows"][0]
    assert first["config"]["side_pixels"] == 64
    assert (
        first["summary"]["frames_per_s"]
        == 3 * FRAMES / first["seeds"][0]["folds"][0]["scan"]["wall_s"]
    )


@pytest.mark.parametrize(
    ("protocol", "scored"),
    [
        ({"protocol": "cross-validation", "folds": 2}, [["v0", "v2"], ["v1"]]),
        ({"protocol": "leave-one-out"}, [["v0"], ["v1"], ["v2"]]),
        ({"protocol": "chosen-videos", "fit_videos": ("v1",)}, [["v0", "v2"]]),
    ],
)
def test_no_scored_video_or_its_label_reaches_a_fit(data, protocol, scored):
    trials = Split(folder="street", train="train", **protocol).open(data / "street").trials
    assert [[source.name for source in trial.scored] for trial in trials] == scored
    for trial, names in zip(trials, scored, strict=True):
        others = {name: 1 for name in ("v0", "v1", "v2") if name not in names}
        labels = trial.labels.match([source.name for source in trial.fitted], strict=True)
        assert {name: own.label for name, own in labels.items()} == {
            "train/v0": 0,
            "train/v1": 0,
            **others,
        }


def test_a_test_video_among_the_training_videos_is_refused(data):
    with pytest.raises(jvad.InputError, match="both fitted on and scored"):
        Split("official", "street", train=".").open(data / "street")


def test_a_second_call_runs_nothing_even_on_a_copy_of_the_data(data, done, again, monkeypatch):
    monkeypatch.setattr(measuring, "fit", never)
    monkeypatch.setattr(measuring, "scan", never)
    copy = shutil.copytree(data, again.parent / "copy", copy_function=shutil.copyfile)
    command = ["bench", str(copy / "recipe.toml"), "--data", str(copy), "--out", str(again)]
    result = CliRunner().invoke(app, command)
    assert result.exit_code == 3
    assert "## Official split" in result.stdout
    assert (again / "results.md").read_text() == (done[0] / "results.md").read_text()


def test_an_interrupted_scan_resumes_and_is_not_timed(data, done, again, monkeypatch):
    seed = again / done[1].rows[0].folder / "seed0"
    (seed / "result.json").unlink()
    (seed / "fold0/scan.json").unlink()
    monkeypatch.setattr(measuring, "fit", never)
    results = jvad.bench(data / "recipe.toml", data, again, only="own")
    before, after = done[1].rows[0].summary, results.rows[0].summary
    assert (after.metrics, after.fit_s, after.frames_per_s) == (before.metrics, before.fit_s, None)
    assert results.complete
    assert results.rows[1].summary, "a finished row stays in the table"


def test_other_settings_or_labels_are_not_answered_from_old_results(data, again):
    copy = shutil.copytree(data, again.parent / "copy")

    def summary(**options):
        return jvad.bench(data / "recipe.toml", copy, again, run=False, **options).rows[0].summary

    assert summary()
    assert not summary(settings={"smooth_s": 1})
    assert not summary(seeds=[1])
    labels = copy / "street/labels.csv"
    labels.write_text(labels.read_text().replace(f"v1,{FIRST}", "v1,21"))
    assert not summary()


def test_an_unreadable_video_fails_its_row(data, tmp_path):
    copy = shutil.copytree(data, tmp_path / "copy")
    (copy / "street/test/v1.mp4").write_bytes(b"not a video")
    row = jvad.bench(data / "recipe.toml", copy, tmp_path / "out", only="own").rows[0]
    assert row.summary is None
    assert "'v1' could not be read" in row.problem


def test_the_spread_is_the_sample_standard_deviation_of_the_seeds(done):
    seed = done[1].rows[0].seeds[0]
    seeds = [
        measuring.SeedResult(**vars(seed) | {"metrics": seed.metrics | {"micro_auc": auc}})
        for auc in (0.7, 0.8, 0.9)
    ]
    spread = Summary.of(seeds).metrics["micro_auc"]
    assert (spread.mean, spread.standard_deviation) == pytest.approx((0.8, 0.1))


@pytest.mark.parametrize(
    ("old", "new", "only", "message"),
    [
        ('status = "unverified", ', "", (), "missing required field `status`"),
        ('split = "late"', 'split = "lat"', (), "no split 'lat'"),
        (", folds = 2", "", (), "cross-validation needs `folds`"),
        ("side_pixels", "side_pixel", (), "scene/defaults/own: There is no setting"),
        ("cost", "costs", (), "unknown field `costs`"),
        ("", "", "ow", "matches no row"),
        ("", "", "absent", "no folder elsewhere"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(data, tmp_path, old, new, only, message):
    (tmp_path / "recipe.toml").write_text(RECIPE.replace(old, new))
    with pytest.raises(jvad.InputError, match=message):
        jvad.bench(tmp_path / "recipe.toml", data, tmp_path / "out", only=only)
    assert not (tmp_path / "out").exists()


def test_a_folder_of_other_files_is_not_written_to(data):
    with pytest.raises(jvad.InputError, match="holds other files"):
        jvad.bench(data / "recipe.toml", data, data)


def test_the_shipped_recipes_cover_every_method_and_load():
    rows = read_rows([SHIPPED / "defaults", SHIPPED / "paper"])
    expected = {(method, config) for method in METHODS for config in ("defaults", "paper")}
    assert {(row.method, row.config_name) for row in rows} == expected - {("scene", "paper")}
    assert len({row.name for row in rows}) == len(rows)
    for row in rows:
        assert row.recipe(0).method == row.method
        assert row.cost
        assert row.split.protocol == "official" or not row.published
