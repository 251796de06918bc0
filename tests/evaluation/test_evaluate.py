import json
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

import jvad
from jvad.cli.app import app
from jvad.errors import InputError
from tests.planted_run import BOX, HEIGHT, WIDTH, Planted, planted_run

SPANS = "video,start_frame,end_frame\n"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    videos = [
        Planted("a", [(20, 39, 9.0)]),
        Planted("b", [(10, 19, 8.0), (70, 79, 6.0)]),
        Planted("quiet"),
    ]
    return planted_run(tmp_path_factory.mktemp("planted"), videos, maps=True)


@pytest.fixture
def written(tmp_path):
    def write(name, text):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path

    return write


def cli(*arguments):
    result = CliRunner().invoke(app, ["evaluate", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_a_run_and_its_score_files_agree(run, written):
    labels = written("labels.csv", SPANS + "a.mp4,20,39\nb,70,79\n")
    result = jvad.evaluate(run.path, labels)
    # The 10 anomalous frames of b lose to its 10 normal ones that score about 8.
    assert result.micro_auc == pytest.approx(1 - 10 * 10 / (30 * 270))
    assert result.anomalous_videos_auc == pytest.approx(1 - 10 * 10 / (30 * 170))
    assert result.macro_auc == pytest.approx((1 + 80 / 90) / 2)
    assert result.video_auc == 1
    assert (result.events.true, result.events.false, result.events.anomalies_found) == (2, 1, 2)
    assert jvad.evaluate(run.path / "scores", labels).micro_auc == result.micro_auc


def test_unreviewed_footage_is_not_normal(run, written):
    verdicts = written("verdicts.csv", "video,start_frame,end_frame,label\na,20,39,0\nb,10,19,1\n")
    result = jvad.evaluate(run, verdicts)
    assert (result.micro_auc, result.video_auc) == (0, None)
    assert (result.counts.normal_frames, result.counts.unknown_frames) == (20, 270)
    assert (result.events.true, result.events.false, result.events.unreviewed) == (1, 1, 1)


def test_whole_video_labels_give_only_a_video_level_figure(run, written):
    result = jvad.evaluate(run, written("whole.csv", "video,label\na,0\nb,1\nquiet,0\n"))
    assert (result.video_auc, result.micro_auc) == (0.5, None)


def test_masks_give_localisation(run, written, tmp_path):
    x, y, width, height = BOX
    masks = {name: np.zeros((100, HEIGHT, WIDTH), bool) for name in "ab"}
    masks["a"][20:40, y : y + height, x : x + width] = True
    masks["b"][10:20, 80:110, 20:50] = True  # flagged at the right time, in the wrong place
    np.savez_compressed(tmp_path / "masks.npz", **masks)
    located = jvad.evaluate(run, written("labels.csv", SPANS + "a,20,39\nb,10,19\n")).localisation
    assert (located.videos, located.regions, located.tracks) == (3, 30, 2)
    assert (located.pixel_auc, located.rbdc, located.tbdc) == pytest.approx((2 / 3, 2 / 3, 1 / 2))


def test_arrays():
    scores, truth = np.array([0.1, 0.4, 0.35, 0.8]), np.array([0, 0, 1, 1])
    assert jvad.evaluate(scores, truth).micro_auc == 0.75
    assert jvad.evaluate(scores.tolist(), truth.tolist()).micro_auc == 0.75
    assert jvad.evaluate({"x": scores}, {"x": truth}, lower_is_unusual=True).micro_auc == 0.25
    with pytest.raises(InputError, match="3 frames"):
        jvad.evaluate(scores[:3], truth)
    with pytest.raises(InputError, match="1, 0 or -1"):
        jvad.evaluate(scores, scores)


def test_other_tools_files(written, tmp_path):
    written("scores/plain.txt", "0\n0\n3\n")
    written("scores/row.csv", "0,3,0")
    written("scores/cam/named.csv", '\ufeffnote,Score,frame\n"a, b",0,4\n,3,6\n')
    np.save(tmp_path / "scores" / "array.npy", [[3], [0]])
    labels = written("scores/labels.csv", SPANS + "plain,2,2\nrow,1,1\nnamed,5,6\narray,0,0\n")
    result = jvad.evaluate(tmp_path / "scores", labels)
    assert result.micro_auc == 1
    assert (result.counts.anomalous_frames, result.counts.normal_frames) == (4, 6)


def test_segments_are_spread_over_their_frames(written, tmp_path):
    written("scores/a.txt", "0\n1\n")
    labels = written("labels.csv", SPANS + "a,50,99\n")
    with pytest.raises(InputError, match="--frames"):
        jvad.evaluate(tmp_path / "scores", labels)
    frames = written("frames.csv", "video,frames\na,100\n")
    assert jvad.evaluate(tmp_path / "scores", labels, frames=frames).micro_auc == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no scores"),
        ("score\n", "no scores"),
        ("1\nnan\n", "number 2 is nan"),
        ("hello\n", "not readable as scores"),
        ("1,2\n3,4\n", "holds a table"),
        ("frame,score\n3,1\n3,2\n", "must rise"),
    ],
)
def test_a_bad_score_file_is_named(written, content, message):
    path = written("scores/a.csv", content)
    with pytest.raises(InputError, match=f"a.csv.*{message}"):
        jvad.evaluate(path.parent, written("labels.csv", SPANS + "a,0,0\n"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SPANS + "other,1,2\n", "no video matches"),
        (SPANS + "a,90,100\n", "has 100 frames"),
        ("video,start_frame,end_frame,label\na,20,39,1\n", "need some of each"),
    ],
)
def test_labels_that_cannot_be_used_are_refused(run, written, content, message):
    with pytest.raises(InputError, match=message):
        jvad.evaluate(run, written("labels.csv", content))


def test_runs_of_folds_are_pooled(written, tmp_path):
    written("one/a.txt", "0\n1\n")
    written("two/b.txt", "5\n5\n")
    labels = written("labels.csv", SPANS + "a,1,1\nb,1,1\n")
    folds = [tmp_path / "one", tmp_path / "two"]
    printed = json.loads(cli(*folds, "--labels", labels, "--pool", "--folds", 2, "--json"))
    assert printed["cross_validation"]["aucs"] == [1, 0.5]
    with pytest.raises(InputError, match="More than one run"):
        jvad.evaluate([folds[0], folds[0]], labels)


def test_several_runs_share_a_table_and_a_sheet_of_curves(run, written, tmp_path):
    labels = written("labels.csv", SPANS + "a,20,39\nb,70,79\n")
    printed = cli(run.path, run.path / "scores", "--labels", labels, "--out", tmp_path / "out")
    assert next(line for line in printed.splitlines() if "Micro" in line).count("98.8") == 2
    assert (tmp_path / "out" / "curves.png").read_bytes().startswith(b"\x89PNG")
    assert "AUC 88.9" in (tmp_path / "out" / "2-scores" / "b.svg").read_text()
    assert (tmp_path / "out" / "1-run" / "b.png").exists()


def test_json_is_alone_on_stdout_and_loads_no_heavy_library(run, written):
    labels = written("labels.csv", SPANS + "a,20,39\nabsent,1,2\n")
    program = "from jvad.cli.app import main; main()"
    command = [sys.executable, "-X", "importtime", "-c", program, "evaluate", run.path]
    done = subprocess.run([*command, "--labels", labels, "--json"], capture_output=True, text=True)
    printed = json.loads(done.stdout)
    assert [printed[key] for key in ("micro_auc", "macro_auc", "ap", "eer")] == [1, 1, 1, 0]
    assert "absent" in done.stderr
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"jax", "sklearn", "scipy", "matplotlib"}
