"""From what a user names to videos, and from those to upright pictures."""

from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from jvad.data.inputs import find_sources
from jvad.errors import InputError
from jvad.video.chunks import IGNORED_GREY, Clip, Picture, Timeline
from jvad.video.files import VideoFile
from jvad.video.region import Region
from jvad.video.stills import ArrayVideo
from jvad.workflows.selection import seconds
from tests.recordings import add_stream

CORNER = np.zeros((48, 64), np.uint8)
CORNER[:24, :32] = 255


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def names(inputs):
    return [source.name for source in find_sources(inputs)]


def first_picture(source, region=None):
    clip = Clip(source, region=region or Region())
    return next(clip.chunks(Picture(*clip.size))).data[0]


def test_folders_are_searched_in_natural_order_past_strays(tmp_path):
    touch(tmp_path, "cam10/a.MP4", "cam2/10.avi", "cam2/9.avi", "cam2/snap1.jpg", "cam2/snap2.jpg")
    touch(tmp_path, "cam2/._9.avi", ".trash/x.mp4", "notes.txt", "Thumbs.db", "logo1.png", "a.npy")
    touch(tmp_path, "frames/1.png", "frames/2.png", "frames_gt/1.bmp", "frames_gt/2.bmp")
    (tmp_path / "cam2/loop").symlink_to(tmp_path)
    assert names(tmp_path) == ["cam2/9", "cam2/10", "cam10/a", "frames"]


def test_equal_names_are_told_apart(tmp_path):
    touch(tmp_path, "x/mon/v.mp4", "y/mon/v.mp4", "z/v.mp4", "z/v.avi", "z/other.mp4")
    assert names([tmp_path / "x", tmp_path / "y"]) == ["x/mon/v", "y/mon/v"]
    assert names([tmp_path / "x/mon/v.mp4", tmp_path / "z/v.mp4"]) == ["mon/v", "z/v"]
    assert names(tmp_path / "z") == ["other", "v.avi", "v.mp4"]
    assert names([tmp_path / "x", tmp_path / "x/mon/v.mp4"]) == ["mon/v"]


@pytest.mark.parametrize(
    ("name", "words"), [("gone", "no such file"), ("", "no videos"), ("1.png", "single picture")]
)
def test_what_is_no_footage_is_refused(tmp_path, name, words):
    touch(tmp_path, "1.png", "sub/notes.txt")
    with pytest.raises(InputError, match=words):
        find_sources(tmp_path / name)


def test_frames_come_in_natural_order_and_a_bad_one_keeps_its_number(tmp_path):
    for number in range(1, 13):
        cv2.imwrite(str(tmp_path / f"f{number}.png"), np.full((8, 8), number, np.uint8))
    (tmp_path / "f3.png").write_bytes(b"")
    (source,), timeline = find_sources(tmp_path, fps=2), Timeline()
    chunks = list(Clip(source).chunks(Picture(8, 8), timeline=timeline))
    assert [chunk.data[:, 0, 0].tolist() for chunk in chunks] == [[1, 2], list(range(4, 13))]
    assert (chunks[1].frames[0], chunks[1].times[0]) == (3, 1.5)
    assert [(gap.start_s, gap.cause) for gap in timeline.gaps] == [(1, "f3.png cannot be read")]


def shown(path, degrees=0, aspect=1):
    with av.open(str(path), "w") as container:
        stream = add_stream(container, CORNER.shape)
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)
        stream.set_display_rotation(degrees)
        container.mux(
            [*stream.encode(av.VideoFrame.from_ndarray(CORNER, "gray")), *stream.encode()]
        )
    return VideoFile("v", path)


@pytest.mark.parametrize("turns", range(4))
def test_rotated_video_is_turned_as_a_player_turns_it(tmp_path, turns):
    picture = first_picture(shown(tmp_path / "v.mp4", degrees=90 * turns))
    np.testing.assert_array_equal(picture > 127, np.rot90(CORNER, turns) > 127)
    _, played = cv2.VideoCapture(str(tmp_path / "v.mp4")).read()
    np.testing.assert_array_equal(picture > 127, played[..., 0] > 127)


def test_wide_pixels_are_made_square(tmp_path):
    assert first_picture(shown(tmp_path / "v.mp4", aspect=2)).shape == (48, 128)
    assert first_picture(shown(tmp_path / "w.mp4", 90, aspect=2)).shape == (128, 48)


@pytest.mark.parametrize("crop", ["16,12,32,24", (0.25, 0.25, 0.5, 0.5), "mask"])
def test_a_crop_in_any_form_and_an_ignored_place(tmp_path, crop):
    if crop == "mask":
        cv2.imwrite(crop := str(tmp_path / "mask.png"), np.roll(CORNER, (12, 16), (0, 1)))
    region, expected = Region.parse(crop, ["16,12,4,2"], 64, 48), CORNER[12:36, 16:48].copy()
    expected[:2, :4] = IGNORED_GREY
    np.testing.assert_array_equal(first_picture(ArrayVideo("v", CORNER[None]), region), expected)
    assert region.to_source(np.array([0, 0, 0.5, 1]), 64, 48).tolist() == [16, 12, 16, 24]


@pytest.mark.parametrize("colour", [False, True])
def test_nothing_bleeds_into_a_crop_of_a_large_picture(tmp_path, colour):
    picture = np.full((480, 640, 3), 255, np.uint8)
    picture[37:437, 51:601] = 0
    picture[237:437, 51:326] = 100
    with av.open(path := tmp_path / "large.mkv", "w") as container:
        stream = container.add_stream("ffv1", 25, width=640, height=480, pix_fmt="yuv420p")
        container.mux(stream.encode(av.VideoFrame.from_ndarray(picture)) + stream.encode())
    clip = Clip(VideoFile("v", path), region=Region.parse("51,37,550,400", [], 640, 480))
    (drawn,) = next(clip.chunks(Picture(64, 48, colour))).data
    assert max(drawn[:23].max(), drawn[:, 33:].max()) <= 2
    np.testing.assert_allclose(drawn[25:, :31], 100, atol=3)


@pytest.mark.parametrize("area", ["0,0,65,48", "-1,0,5,5", "1,2,3", "nan,0,5,5", "gone.png"])
def test_a_bad_area_is_refused(area):
    with pytest.raises(InputError, match="rectangle"):
        Region.parse(area, [], 64, 48)


def test_times_as_people_write_them():
    assert [seconds(time) for time in (90, "90s", "1:30", "0:01:30,5")] == [90, 90, 90, 90.5]
    for time in ("soon", "-1", "nan", "1:2:3:4"):
        with pytest.raises(InputError, match="not a time"):
            seconds(time)
