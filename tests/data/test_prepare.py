"""Preparing a folder: what comes back from the shards, and what happens to the output folder."""

import json
import subprocess
import sys

import cv2
import numpy as np
import pytest
import tensorflow_datasets as tfds
from typer.testing import CliRunner

from data_builders.folder import Folder
from data_builders.packing import Packer
from jvad.cli.app import app
from jvad.data.labels import read_labels
from jvad.data.manifest import is_prepared
from jvad.data.shards import prepared_videos, reopen
from jvad.errors import InputError, JvadError
from jvad.video.source import Frame, Gap, Span
from jvad.video.writing import write_video
from jvad.workflows.prepare import prepare

PICTURES = np.random.default_rng(0).integers(0, 256, (21, 20, 24, 3), np.uint8)


def write_frames(folder, pictures=PICTURES):
    folder.mkdir(parents=True, exist_ok=True)
    for number, picture in enumerate(pictures):
        cv2.imwrite(str(folder / f"{number}.png"), picture[..., ::-1])


@pytest.fixture
def source(tmp_path):
    write_frames(tmp_path / "source/train/a")
    write_frames(tmp_path / "source/test/gate #2/b")
    (tmp_path / "source/labels.csv").write_text("video,start_frame,end_frame\nb,7,9\n")
    return tmp_path / "source"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out #1"


def test_pictures_times_and_labels_come_back_exactly(source, out):
    (video,) = prepared_videos(prepare("folder", source, out, fps=7), "test")
    frames = list(video.frames())
    assert video.name == "gate #2/b"
    assert [frame[:2] for frame in frames] == [(number, number / 7) for number in range(21)]
    np.testing.assert_array_equal([frame.render(24, 20, True) for frame in frames], PICTURES)
    np.testing.assert_array_equal(video.pictures([20, 0, 8, 0]), PICTURES[[20, 0, 8, 0]])
    assert video.timestamps().tolist() == [frame.time_s for frame in frames]
    spans = [Span(1, 10 / 7), Span(16 / 7, 99)]
    assert [frame.number for frame in video.frames(spans)] == [7, 8, 9, 16, 17, 18, 19, 20]
    assert read_labels(out).videos["gate #2/b"].at([6, 7, 9, 10], [0] * 4).tolist() == [0, 1, 1, 0]
    assert list(read_labels(out, "train").videos) == ["a"]
    assert reopen(video.location) == video


@pytest.mark.parametrize("jpeg", [None, 95])
def test_tfds_itself_reads_the_same_records(source, out, jpeg):
    (video,) = prepared_videos(prepare("folder", source, out, jpeg=jpeg), "test")
    records = list(tfds.builder_from_directory(out).as_data_source(split="test"))
    whole = {
        key: np.concatenate([r[key] for r in records]) for key in ("pixels", "time_s", "label")
    }
    np.testing.assert_allclose(whole["pixels"], video.pictures(range(21)), atol=2 if jpeg else 0)
    assert whole["time_s"].tolist() == [number / 30 for number in range(21)]
    assert np.flatnonzero(whole["label"]).tolist() == [7, 8, 9]
    assert "tensorflow" not in sys.modules


def test_used_as_a_plain_tfds_builder_changed_input_gets_another_folder(source, tmp_path):
    builder = Folder(source=source, data_dir=tmp_path / "tfds")
    builder.download_and_prepare()
    assert len(builder.as_data_source(split="train")) == 3
    write_frames(source / "train/c")
    assert Folder(source=source, data_dir=tmp_path / "tfds").data_dir != builder.data_dir


def test_thinned_and_shrunk_footage_keeps_every_frame_number_and_its_size(source, out):
    masks = np.zeros((21, 20, 24), bool)
    masks[np.arange(21), 0, np.arange(21)] = True
    np.savez(source / "masks.npz", b=masks)
    prepared = prepare("folder", source, out, max_fps=10, height=16, grey=True)
    (video,) = prepared_videos(prepared, "test")
    assert [frame.render is not None for frame in video.frames()] == [True, False, False] * 7
    assert video.pictures([6]).shape == (1, 16, 19)
    assert (video.info.width, video.info.height) == (24, 20)
    np.testing.assert_array_equal(video.labels.masks.at([20, 3, 4]), masks[[18, 3, 3]])


def test_damage_is_kept_as_a_cut_and_reported_with_status_3(source, out):
    (source / "train/a/10.png").write_text("damaged")
    (source / "train/broken.mp4").write_text("not a video")
    result = CliRunner().invoke(app, ["prepare", "folder", str(source), "--out", str(out)])
    assert result.exit_code == 3
    assert "broken.mp4" in result.stderr
    (video,) = prepared_videos(out, "train")
    assert video.runs == [range(10), range(10, 20)]
    items = list(video.frames())
    assert isinstance(items[10], Gap)
    assert [item.number for item in items if isinstance(item, Frame)] == list(range(21))
    np.testing.assert_array_equal(video.pictures([9, 10]), PICTURES[[9, 11]])


def test_an_undivided_folder_serves_fitting_and_scanning(tmp_path, out, numbered):
    (tmp_path / "videos/test").mkdir(parents=True)
    for name in ("a.mp4", "test/b.mp4"):
        write_video(tmp_path / "videos" / name, numbered(5), 10)
    prepare("folder", tmp_path / "videos", out)
    assert prepared_videos(out, "train") == prepared_videos(out, "test")
    assert [video.name for video in prepared_videos(out, "test")] == ["a", "test/b"]


def test_a_missing_split_is_never_replaced_by_the_other(tmp_path, out):
    write_frames(tmp_path / "videos/test/a")
    with pytest.raises(InputError, match="has no train split"):
        prepared_videos(prepare("folder", tmp_path / "videos", out), "train")


def test_only_changed_input_is_built_again_and_other_files_stay(source, out):
    assert prepare("folder", source, out).built
    prepared_videos(out, "train")[0].pictures([0])
    (out / "notes.txt").write_text("mine")
    assert not prepare("folder", source, out).built

    write_frames(source / "train/a", PICTURES[::-1])
    assert prepare("folder", source, out).built
    np.testing.assert_array_equal(prepared_videos(out, "train")[0].pictures([0]), PICTURES[-1:])
    (source / "labels.csv").write_text("video,start_frame,end_frame\nb,7,10\n")
    assert prepare("folder", source, out).built
    assert prepare("folder", source, out, grey=True).built
    next(out.glob("*-train.*")).unlink()
    assert prepare("folder", source, out, grey=True).built
    assert (out / "notes.txt").read_text() == "mine"


def test_a_folder_that_is_not_ours_is_left_alone(source):
    before = sorted(source.rglob("*"))
    with pytest.raises(InputError, match="not a prepared dataset"):
        prepare("folder", source, source)
    assert sorted(source.rglob("*")) == before


def test_a_failed_rebuild_keeps_the_earlier_dataset(source, out, monkeypatch):
    prepare("folder", source, out)
    before = sorted(out.iterdir())

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Packer, "_pixels", full_disk)
    with pytest.raises(JvadError, match="No space left"):
        prepare("folder", source, out, grey=True)
    assert sorted(out.iterdir()) == before
    np.testing.assert_array_equal(prepared_videos(out, "test")[0].pictures([3]), PICTURES[3:4])


def test_a_killed_build_does_not_look_whole_and_the_next_one_cleans_up(source, out):
    killed_at_the_end = (
        "import os, sys, data_builders.base as base, jvad.workflows.prepare as workflow;"
        "base.write_manifest = lambda *_: os._exit(9); workflow.prepare('folder', *sys.argv[1:])"
    )
    assert subprocess.run([sys.executable, "-c", killed_at_the_end, source, out]).returncode == 9
    assert not is_prepared(out)
    assert [path.name for path in out.iterdir()] == [".jvad-partial"]
    assert prepare("folder", source, out).built
    assert all(path.is_file() for path in out.iterdir())


def test_a_newer_or_damaged_dataset_is_refused(source, out):
    (video,) = prepared_videos(prepare("folder", source, out), "test")
    shard = out / video.stored.shard
    shard.write_bytes(shard.read_bytes()[:1000])
    with pytest.raises(InputError, match="missing or damaged"):
        video.pictures([0])
    (out / "jvad.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(InputError, match="Upgrade jvad"):
        prepared_videos(out, "test")
    (out / "jvad.json").write_text("{")
    with pytest.raises(InputError, match="damaged"):
        prepared_videos(out, "test")
