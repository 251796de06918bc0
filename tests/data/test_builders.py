"""Each benchmark's builder, on a small generated tree in the official layout."""

import os
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from scipy.io import savemat

from data_builders import BUILDERS
from jvad.data.labels import ANOMALOUS, NORMAL, UNKNOWN, read_labels
from jvad.data.shards import prepared_videos
from jvad.errors import InputError
from jvad.workflows.prepare import prepare


def write_frames(folder, frames, suffix):
    folder.mkdir(parents=True)
    for number, frame in enumerate(frames, 1):
        cv2.imwrite(str(folder / f"{number:03d}.{suffix}"), frame)


def write_film(path, frames):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as container:
        stream = container.add_stream("mpeg4", 30, options={"qmin": "2", "qmax": "2"})
        stream.height, stream.width = frames.shape[1:]
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="gray")))
        container.mux(stream.encode())


def split(folder, name):
    return {video.name: video for video in prepared_videos(folder, name)}


def by_frame(video):
    frames = np.arange(video.stored.frame_count)
    return video.labels.at(frames, frames / video.info.fps).tolist()


def masks_on(frames, count):
    masks = np.zeros((count, 16, 32), np.uint8)
    for frame in frames:
        masks[frame, 2, frame] = 1
    return masks


@pytest.fixture
def ucsd(tmp_path, numbered):
    root = tmp_path / "UCSD_Anomaly_Dataset.v1p2/UCSDped1"
    for clip in ("Train/Train001", "Test/Test001", "Test/Test002"):
        write_frames(root / clip, numbered(12), "tif")
        (root / clip / "._001.tif").write_text("resource fork")
        (root / clip / ".DS_Store").write_text("")
    write_frames(root / "Test/Test002_gt", masks_on([8, 9, 10, 11], 12) * 255, "bmp")
    (root / "Test/UCSDped1.m").write_text(
        "TestVideoFile = {};\nTestVideoFile{end+1}.gt_frame = [1:2, 6:6];\n"
        "TestVideoFile{end+1}.gt_frame = [9:12];\n"
    )
    return root


def test_ucsd(ucsd, tmp_path, caplog):
    (ucsd / "Test/Test001/005.tif").write_bytes(b"II*\0 cut short")
    script = ucsd / "Test/UCSDped1.m"
    script.symlink_to(script.rename(tmp_path / "kept-elsewhere"))
    prepared = prepare("ucsd_ped1", tmp_path, tmp_path / "out")
    test = split(prepared, "test")
    assert list(test) == ["Test001", "Test002"]
    assert by_frame(test["Test001"]) == [1, 1, 0, 0, 0, 1] + [0] * 6
    assert test["Test001"].pictures(range(3, 6))[:, 0, 0].tolist() == [24, 24, 40]
    assert "005.tif" in caplog.text
    assert prepared.problems == ()
    np.testing.assert_array_equal(
        test["Test002"].labels.masks.at(range(12)), masks_on(range(8, 12), 12)
    )
    assert by_frame(split(prepared, "train")["Train001"]) == [0] * 12


def test_worker_processes_write_the_same_shards_and_pass_on_warnings(
    ucsd, tmp_path, caplog, monkeypatch
):
    (ucsd / "Test/Test001/005.tif").write_bytes(b"")
    monkeypatch.setattr("data_builders.writing._SHARD_BYTES", 1)
    prepare("ucsd_ped1", ucsd, tmp_path / "threads", workers=1)
    caplog.clear()
    monkeypatch.setattr("data_builders.writing._WORTH_PROCESSES_BYTES", 0)
    prepare("ucsd_ped1", ucsd, tmp_path / "processes", workers=2)
    assert caplog.text.count("005.tif") == 1
    ours, theirs = (split(tmp_path / name, "test") for name in ("threads", "processes"))
    assert len({video.stored.shard for video in theirs.values()}) == 2
    for name, video in ours.items():
        assert video.stored == theirs[name].stored
        np.testing.assert_array_equal(video.pictures(range(12)), theirs[name].pictures(range(12)))


def test_counts_are_checked_before_anything_is_written(ucsd, tmp_path, monkeypatch):
    monkeypatch.delattr("data_builders.base.write_shards")
    (ucsd / "Test/Test002/012.tif").unlink()
    with pytest.raises(InputError, match="Test002 has 11 frames, but there are masks for 12"):
        prepare("ucsd_ped1", ucsd, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_test_clip_with_no_label_line_is_refused(ucsd, tmp_path, numbered):
    write_frames(ucsd / "Test/Test003", numbered(2), "tif")
    with pytest.raises(InputError, match="no row for 'Test003'"):
        prepare("ucsd_ped1", ucsd, tmp_path / "out")


def test_avenue(tmp_path, numbered):
    write_film(tmp_path / "src/Avenue Dataset/training_videos/01.avi", numbered(10))
    write_film(tmp_path / "src/Avenue Dataset/testing_videos/01.avi", numbered(6))
    (folder := tmp_path / "src/ground_truth_demo/testing_label_mask").mkdir(parents=True)
    cells = np.empty((1, 6), object)
    cells[0] = list(masks_on([4], 6))
    savemat(folder / "1_label.mat", {"volLabel": cells})
    prepared = prepare("avenue", tmp_path / "src", tmp_path / "out")
    assert by_frame(split(prepared, "train")["01"]) == [0] * 10
    assert by_frame(split(prepared, "test")["01"]) == [0, 0, 0, 0, 1, 0]
    assert np.argwhere(read_labels(prepared).videos["01"].masks.at([4])).tolist() == [[0, 2, 4]]


def test_umn_is_cut_into_clips_and_loses_its_caption(tmp_path):
    frames = np.full((7739, 40, 16), 60, np.uint8)
    frames[525:615, :6] = 255
    frames[625:1453] = 160
    write_film(tmp_path / "Crowd-Activity-All.avi", frames)
    prepared = prepare("umn", tmp_path, tmp_path / "out", grey=True)
    train, test = split(prepared, "train"), split(prepared, "test")
    assert (prepared.splits["train"].frames, prepared.splits["test"].frames) == (3300, 4439)
    assert sum(sum(by_frame(video)) for video in test.values()) == 1136
    assert by_frame(test["lawn/01"]) == [0] * 225 + [1] * 90 + [0] * 10
    first = test["lawn/01"].pictures(range(325))
    assert first.shape == (325, 34, 16)
    assert first.max() < 80
    assert train["lawn/02"].pictures([0]).min() > 140


@pytest.fixture
def shanghaitech(tmp_path, numbered):
    root = tmp_path / "shanghaitech"
    (root / "testing/test_frame_mask").mkdir(parents=True)
    (root / "testing/test_pixel_mask").mkdir()
    for name in ("01_001", "01_002"):
        write_film(root / f"training/videos/{name}.avi", numbered(9))
    for name in ("01_0014", "01_0015"):
        write_frames(root / "testing/frames" / name, numbered(4), "jpg")
        np.save(root / f"testing/test_frame_mask/{name}.npy", np.uint8([0, 1, 1, 0]))
        np.save(root / f"testing/test_pixel_mask/{name}.npy", masks_on([1, 2], 4))
    return root


def test_shanghaitech(shanghaitech, tmp_path):
    prepared = prepare("shanghaitech", shanghaitech, tmp_path / "out")
    levels = split(prepared, "train")["01_001"].pictures(range(9)).mean(axis=(1, 2, 3))
    np.testing.assert_allclose(levels, np.arange(9) * 8, atol=3)
    assert by_frame(split(prepared, "test")["01_0014"]) == [0, 1, 1, 0]
    assert prepared.splits["test"].masked_videos == 2


def test_the_weak_split_hides_frame_labels_from_training(shanghaitech, tmp_path):
    (shanghaitech / "SH_Train.txt").write_text("01_0014\n01_002\n")
    (shanghaitech / "SH_Test.txt").write_text("01_001\n01_0015\n")
    prepared = prepare("shanghaitech_weak", shanghaitech, tmp_path / "out")
    train, test = split(prepared, "train"), split(prepared, "test")
    assert [video.labels.label for video in train.values()] == [ANOMALOUS, NORMAL]
    assert (by_frame(train["01_0014"]), train["01_0014"].labels.masks) == ([UNKNOWN] * 4, None)
    assert [by_frame(video) for video in test.values()] == [[0] * 9, [0, 1, 1, 0]]


def test_ucf_crime(tmp_path, numbered):
    for name, count in {
        "Anomaly-Videos-Part-1/Abuse/Abuse001_x264": 3,
        "Anomaly-Videos-Part-1/Abuse/Abuse028_x264": 5,
        "Training_Normal_Videos_Anomaly/Normal_Videos001_x264": 3,
        "Testing_Normal_Videos_Anomaly/Normal_Videos_003_x264": 4,
        "z/Normal_Videos_event/Normal_Videos_003_x264": 2,
    }.items():
        write_film(tmp_path / f"src/{name}.mp4", numbered(count))
    (tmp_path / "src/Anomaly_Train.txt").write_text(
        "Abuse/Abuse001_x264.mp4\nTraining_Normal_Videos_Anomaly/Normal_Videos001_x264.mp4\n"
    )
    (tmp_path / "src/Temporal_Anomaly_Annotation.txt").write_text(
        "Abuse028_x264.mp4  Abuse  1  1  4  9  \n"
        "Normal_Videos_003_x264.mp4  Normal  -1  -1  -1  -1\n"
    )
    prepared = prepare("ucf_crime", tmp_path / "src", tmp_path / "out")
    assert [video.labels.whole for video in split(prepared, "train").values()] == [1, 0]
    assert [by_frame(v) for v in split(prepared, "test").values()] == [[1, 0, 0, 1, 1], [0] * 4]


@pytest.mark.parametrize("dataset", [name for name in BUILDERS if name != "folder"])
def test_a_missing_source_says_where_to_get_it(dataset, tmp_path):
    for source in (tmp_path, tmp_path / "absent"):
        with pytest.raises(InputError, match=r"https?://"):
            prepare(dataset, source, tmp_path / "out")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif("JVAD_TEST_DATA" not in os.environ, reason="needs the benchmark data")
def test_real_avenue_masks_come_back_from_the_shards(tmp_path):
    source = Path(os.environ["JVAD_TEST_DATA"]) / "avenue"
    (video,) = prepared_videos(prepare("avenue", source, tmp_path / "out", height=90), "test")
    official = read_labels(source).match(["08"], strict=True)["08"].masks.at(range(36))
    assert official.any()
    np.testing.assert_array_equal(video.labels.masks.at(range(36)), official)
