import os
from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy.io import savemat

from jvad.data.labels import NORMAL, UNKNOWN, read_labels
from jvad.errors import InputError

MASKS = np.zeros((6, 5, 11), np.uint8)
MASKS[2, 1, 9] = MASKS[3, 4, 0] = 1


def by_frame(labels, count=6):
    return labels.at(np.arange(count), np.arange(count)).tolist()


def assert_has_the_masks(labels):
    assert by_frame(labels) == [0, 0, 1, 1, 0, 0]
    np.testing.assert_array_equal(labels.masks.at([3, 0, 2, 3]), MASKS[[3, 0, 2, 3]])
    with pytest.raises(InputError, match=r"has 7 frames, but there are \w+ for 6"):
        labels.check("clip", 7, None)


def test_ucsd_spans_count_from_one(tmp_path):
    (tmp_path / "Test/Test002_gt").mkdir(parents=True)
    (tmp_path / "Test/UCSDped1.m").write_text(
        "TestVideoFile = {};\n% TestVideoFile{end+1}.gt_frame = [1:6];\n"
        "TestVideoFile{end+1}.gt_frame = [1:2, 6:6];\nTestVideoFile{end+1}.gt_frame = [3:4];\n"
    )
    for number, mask in enumerate(MASKS, 1):
        cv2.imwrite(str(tmp_path / f"Test/Test002_gt/{number:03d}.bmp"), mask * 255)
    (tmp_path / "Test/Test002_gt/._001.bmp").write_text("resource fork")
    labels = read_labels(tmp_path).match(["Test/Test001", "Test/Test002", "Train/Train001"], True)
    assert by_frame(labels["Test/Test001"]) == [1, 1, 0, 0, 0, 1]
    assert_has_the_masks(labels["Test/Test002"])
    assert labels["Train/Train001"].label == NORMAL


def test_avenue_masks_skip_the_training_video_of_the_same_number(tmp_path):
    cells = np.empty((1, 6), object)
    cells[0] = list(MASKS)
    savemat(tmp_path / "8_label.mat", {"volLabel": cells})
    labels = read_labels(tmp_path).match(["training_videos/08", "testing_videos/08"], True)
    assert_has_the_masks(labels["testing_videos/08"])
    assert labels["training_videos/08"].label == NORMAL
    assert read_labels(tmp_path / "8_label.mat").match(["08", "09"], True)["09"].label == UNKNOWN


def test_avenue_intervals(tmp_path):
    cells = np.empty((1, 2), object)
    cells[0, 0], cells[0, 1] = np.array([[1, 5], [2, 6]]), np.array([[3], [4]])
    savemat(tmp_path / "avenue.mat", {"gt": cells})
    labels = read_labels(tmp_path / "avenue.mat").match(["01", "02"], True)
    assert [by_frame(video) for video in labels.values()] == [
        [1, 1, 0, 0, 1, 1],
        [0, 0, 1, 1, 0, 0],
    ]


@pytest.mark.parametrize("order", "CF")
def test_shanghaitech_frame_labels_with_their_pixel_masks(tmp_path, order):
    for folder, array in (("frame", MASKS.max(axis=(1, 2))), ("pixel", MASKS.copy(order))):
        (tmp_path / f"testing/test_{folder}_mask").mkdir(parents=True)
        np.save(tmp_path / f"testing/test_{folder}_mask/01_0014.npy", array)
    labels = read_labels(tmp_path).match(["01_001", "01_0014"], True)
    assert_has_the_masks(labels["01_0014"])
    assert labels["01_001"].label == NORMAL


def test_masks_in_an_archive_alone_or_beside_a_csv(tmp_path):
    np.savez_compressed(tmp_path / "masks.npz", a=MASKS.astype(bool))
    (tmp_path / "spans.csv").write_text("video,start_frame,end_frame\na.mp4,2,3\nb,0,1\n")
    for name in ("masks.npz", "spans.csv"):
        labels = read_labels(tmp_path / name).match(["test/a", "test/b"], True)
        assert_has_the_masks(labels["test/a"])
        assert labels["test/b"].masks is None


def test_ucf_crime_spans_count_from_one_and_may_overrun(tmp_path):
    path = tmp_path / "Temporal_Anomaly_Annotation.txt"
    path.write_text("A1_x264.mp4  Arson  1  2  5  900  \nNormal_1.mp4  Normal  -1  -1  -1  -1  \n")
    labels = read_labels(path).match(["Arson/A1_x264", "Normal_1"], True)
    assert by_frame(labels["Arson/A1_x264"]) == [1, 1, 0, 0, 1, 1]
    labels["Arson/A1_x264"].check("A1_x264", 6, None)
    assert labels["Normal_1"].label == NORMAL
    with pytest.raises(InputError, match="no row for 'Arson002'"):
        read_labels(path).match(["A1_x264", "Arson002"], False)


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "1_label.mat", "avenue.mat", "a.m", "a.xlsx"])
@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 not what its name says" * 9])
def test_a_damaged_file_is_refused_by_name(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        read_labels(tmp_path / name)


@pytest.mark.parametrize(
    "array", [np.array([0.2, 0.9]), np.zeros((4, 2048)), np.array([{}], object), np.zeros(0)]
)
def test_scores_features_and_pickles_are_not_taken_for_labels(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=r"a\.npy holds"):
        read_labels(tmp_path / "a.npy")


@pytest.mark.skipif("JVAD_TEST_DATA" not in os.environ, reason="needs the benchmark data")
def test_the_official_ped1_script_has_the_published_number_of_anomalous_frames():
    labels = read_labels(Path(os.environ["JVAD_TEST_DATA"]) / "ped1/UCSDped1.m")
    assert sum(sum(by_frame(video, 200)) for video in labels.videos.values()) == 4045
