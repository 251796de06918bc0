"""Times, frame numbers and damage in the files that recorders really write."""

import os
import socket
from pathlib import Path

import numpy as np
import pytest

from jvad.errors import InputError
from jvad.video import decoding
from jvad.video.chunks import Clip, Picture, Timeline
from jvad.video.files import VideoFile
from jvad.video.source import WHOLE, Frame, Span
from tests.recordings import (
    HEIGHT,
    WIDTH,
    join,
    packet_positions,
    record,
    ticks,
    truncate,
    wipe,
    yard,
)

PICTURES = yard(ticks(8))
FAST_START = {"movflags": "+faststart"}
FORMS = {
    "h264.mp4": {"muxing": FAST_START},
    "b_frames.mp4": {"b_frames": 3, "muxing": FAST_START},
    "h264.mkv": {"muxing": {"cluster_time_limit": "500"}},
    "b_frames.mkv": {"b_frames": 3, "muxing": {"cluster_time_limit": "500"}},
    "h264.ts": {},
    "b_frames.ts": {"b_frames": 3},
    "h264.avi": {},
    "b_frames.avi": {"b_frames": 3},
    "mpeg4.avi": {"codec": "mpeg4"},
    "mpeg4_b_frames.avi": {"codec": "mpeg4", "b_frames": 2},
    "mjpeg.avi": {"codec": "mjpeg"},
    "h264.flv": {},
    "bare.h264": {},
    "bare_b_frames.h264": {"b_frames": 3},
    "bare.mjpeg": {"codec": "mjpeg"},
    "interlaced.ts": {"flags": "+ildct+ilme"},
}


class Read:
    """All that comes of reading a file."""

    def __init__(self, path, max_fps=None, spans=WHOLE):
        self.source, timeline = VideoFile("v", path, fps=10), Timeline()
        picture = Picture(WIDTH, HEIGHT, max_fps=max_fps)
        chunks = list(Clip(self.source, spans).chunks(picture, timeline=timeline))
        self.numbers, self.times = map(np.array, zip(*timeline.frames, strict=True))
        self.gaps = timeline.gaps
        self.cuts = [round(chunk.times[0], 2) for chunk in chunks if chunk.fresh][1:]
        self.pictures = np.concatenate([chunk.data for chunk in chunks])
        self.analysed_s = np.concatenate([chunk.times for chunk in chunks])

    def assert_shows_the_truth(self):
        """Each analysed picture is the one that was recorded at its time."""
        for picture, time_s in zip(self.pictures, self.analysed_s, strict=True):
            errors = np.abs(PICTURES[:, ::4].astype(int) - picture[::4]).mean(axis=(1, 2))
            assert (errors.argmin(), errors.min() < 4) == (round(time_s * 10), True)


def recorded(tmp_path, name):
    return record(tmp_path / name, PICTURES, **FORMS[name])


@pytest.mark.parametrize("name", FORMS)
def test_every_frame_comes_once_at_its_time(tmp_path, name):
    read = Read(path := recorded(tmp_path, name))
    assert (read.numbers.tolist(), read.gaps, read.cuts) == (list(range(80)), [], [])
    np.testing.assert_allclose(read.analysed_s, ticks(8), atol=1e-6)
    np.testing.assert_allclose(read.source.timestamps(), ticks(8), atol=1e-6)
    assert read.source.info.duration_s == pytest.approx(8, abs=0.25)
    read.assert_shows_the_truth()
    thinned = Read(path, max_fps=4, spans=(Span(0.5, 1), Span(5.5, 7)))
    assert (thinned.numbers.tolist(), thinned.gaps) == ([*range(5, 10), *range(55, 70)], [])
    thinned.assert_shows_the_truth()


def test_unreferenced_frames_are_not_decoded_when_not_wanted(tmp_path):
    frames = list(VideoFile("v", recorded(tmp_path, "b_frames.mp4")).frames(max_fps=5))
    assert len(frames) == 80
    assert sum(frame.render is None for frame in frames) > 20
    assert all(frame.render for frame in frames[::2])


@pytest.mark.parametrize("max_fps", [None, 5])
@pytest.mark.parametrize("name", [name for name in FORMS if "bare" not in name])
def test_damage_is_listed_and_the_rest_keeps_its_times(tmp_path, name, max_fps):
    read = Read(wipe(recorded(tmp_path, name), 32, 45), max_fps)
    (gap,) = read.gaps
    assert (2.7 < gap.start_s < 3.5, 4.4 < gap.end_s < 5.8) == (True, True)
    assert read.analysed_s[-1] >= 7.7
    read.assert_shows_the_truth()


@pytest.mark.parametrize("lost_from", [32, 33, 34])
def test_b_frames_that_lost_their_neighbours_take_no_wrong_time(tmp_path, lost_from):
    path = recorded(tmp_path, "b_frames.avi")
    positions, data = packet_positions(path), bytearray(path.read_bytes())
    start, stop = positions[lost_from] - 8, positions[45] - 8  # whole chunks: no frame is torn
    data[start:stop] = bytes(stop - start)
    path.write_bytes(data)
    read = Read(path)
    assert [(round(gap.start_s, 1), round(gap.end_s, 1)) for gap in read.gaps] == [(3.1, 5.0)]
    read.assert_shows_the_truth()


@pytest.mark.parametrize("name", ["b_frames.mp4", "b_frames.avi"])
def test_b_frames_predicted_from_a_damaged_frame_are_not_analysed(tmp_path, name):
    path = recorded(tmp_path, name)
    positions, data = packet_positions(path), bytearray(path.read_bytes())
    middle = (positions[35] + positions[36]) // 2  # shown at 3.8 s, after three B-frames
    data[middle : middle + 20] = bytes(20)
    path.write_bytes(data)
    gaps = Read(path).gaps
    assert [(round(gap.start_s, 1), round(gap.end_s, 1)) for gap in gaps] == [(3.5, 4.0)]


@pytest.mark.parametrize("name", ["b_frames.mp4", "b_frames.ts", "b_frames.avi", "h264.flv"])
def test_decoding_threads_find_the_same_damage(tmp_path, monkeypatch, name):
    whole, found = (path := recorded(tmp_path, name)).read_bytes(), 0
    for start in range(len(whole) // 4, len(whole) * 3 // 4, len(whole) // 40):
        path.write_bytes(whole[:start] + bytes(20) + whole[start + 20 :])
        monkeypatch.setattr(decoding, "has_spare_cores", lambda: False)
        gaps = Read(path).gaps
        monkeypatch.setattr(decoding, "has_spare_cores", lambda: True)
        assert Read(path).gaps == gaps, start
        found += bool(gaps)
    assert found >= 5


def test_a_destroyed_start_is_listed_and_shifts_nothing(tmp_path):
    read = Read(wipe(recorded(tmp_path, "h264.mp4"), 0, 2))
    assert [(gap.start_s, round(gap.end_s, 1)) for gap in read.gaps] == [(0, 1)]
    assert len(read.numbers) == 80
    read.assert_shows_the_truth()


def test_analysis_resumes_after_damage_even_with_no_keyframe(tmp_path):
    read = Read(wipe(record(tmp_path / "v.mp4", PICTURES, g="1000", sc_threshold="0"), 20, 22))
    assert [(round(gap.start_s), round(gap.end_s)) for gap in read.gaps] == [(2, 4)]
    assert read.analysed_s[-1] == pytest.approx(7.9)


@pytest.mark.parametrize("name", [n for n in FORMS if n.endswith(("mp4", "mkv", "avi", "flv"))])
def test_a_truncated_file_lists_its_missing_end(tmp_path, name):
    read = Read(truncate(recorded(tmp_path, name), 45))
    assert read.gaps[-1].cause == "the file is cut short"
    assert read.gaps[0].start_s == pytest.approx(4.5, abs=0.45)
    assert read.gaps[-1].end_s == pytest.approx(8, abs=0.25)
    read.assert_shows_the_truth()


@pytest.mark.parametrize("b_frames", [0, 3])
@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
def test_a_variable_rate_and_a_pause_keep_their_times(tmp_path, suffix, b_frames):
    times = np.cumsum([0, *[0.1] * 29, *[0.25] * 20, 600, *[0.04] * 29])
    read = Read(record(tmp_path / f"v{suffix}", PICTURES, times, b_frames=b_frames))
    np.testing.assert_allclose(read.analysed_s, times, atol=1e-3)
    assert (read.gaps, read.cuts) == ([], [607.9])


@pytest.mark.parametrize("declared", [1, 25, 1000])
def test_a_wrong_declared_rate_is_overruled(tmp_path, declared):
    read = Read(record(tmp_path / "v.mkv", PICTURES, ticks(8), fps=declared), max_fps=15)
    assert read.source.info.fps == pytest.approx(10)
    np.testing.assert_allclose(read.analysed_s, ticks(8), atol=1e-3)
    assert (read.gaps, read.cuts) == ([], [])


@pytest.mark.parametrize("b_frames", [0, 3])
def test_the_33_bit_clock_wraps_unnoticed(tmp_path, b_frames):
    times = 2**33 / 90_000 - 4 + ticks(8)
    read = Read(record(tmp_path / "v.ts", PICTURES, times, b_frames=b_frames))
    np.testing.assert_allclose(read.analysed_s, ticks(8), atol=1e-3)
    assert (read.gaps, read.source.info.duration_s) == ([], pytest.approx(8))


@pytest.mark.parametrize("b_frames", [0, 3])
def test_joined_files_run_on_with_a_cut_even_at_another_size(tmp_path, b_frames):
    first = record(tmp_path / "a.ts", PICTURES[:40], b_frames=b_frames)
    larger = PICTURES[40:].repeat(2, axis=1).repeat(2, axis=2)
    read = Read(
        join(tmp_path / "v.ts", first, record(tmp_path / "b.ts", larger, b_frames=b_frames))
    )
    np.testing.assert_allclose(read.analysed_s, ticks(8), atol=1e-3)
    assert (read.gaps, read.cuts, read.source.info.duration_s) == ([], [4.0], pytest.approx(8))
    read.assert_shows_the_truth()


def test_one_wild_timestamp_moves_nothing(tmp_path):
    path = recorded(tmp_path, "h264.ts")
    data = bytearray(path.read_bytes())
    data[data.index(b"\0\0\1\xe0", packet_positions(path)[33]) + 10] ^= 0x40  # adds 50 minutes
    path.write_bytes(data)
    np.testing.assert_allclose(Read(path).analysed_s, ticks(8), atol=1e-3)


def test_bare_video_takes_its_rate_from_the_user(tmp_path):
    path = recorded(tmp_path, "bare.h264")
    slow, own = VideoFile("v", path, fps=4), VideoFile("v", path)
    assert (slow.info.duration_s, own.info.duration_s) == pytest.approx((20, 8))
    assert slow.fingerprint != own.fingerprint


@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile real.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:8\n#EXTINF:8,\nreal.ts\n#EXT-X-ENDLIST\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:8\n#EXTINF:8,\nhttp://{address}/a.ts\n#EXT-X-ENDLIST\n",
    ],
)
@pytest.mark.parametrize("name", ["list.mp4", "list.m3u8"])
def test_a_playlist_opens_no_other_file_or_address(tmp_path, text, name):
    record(tmp_path / "real.ts", PICTURES[:10])
    with socket.create_server(("127.0.0.1", 0)) as server:
        (tmp_path / name).write_text(text.format(address=f"127.0.0.1:{server.getsockname()[1]}"))
        with pytest.raises(InputError, match=name):
            _ = VideoFile("v", tmp_path / name).info
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_pictures_beyond_the_limit_are_refused(tmp_path):
    (path := tmp_path / "v.y4m").write_bytes(b"YUV4MPEG2 W10000 H10000 F25:1 Cmono\nFRAME\n")
    with pytest.raises(InputError, match="10000 x 10000 are beyond the limit"):
        _ = VideoFile("v", path).info


@pytest.mark.parametrize("name", FORMS)
def test_truncated_and_bit_flipped_copies_are_read_or_refused(tmp_path, name):
    whole = record(tmp_path / name, PICTURES[:30], **FORMS[name]).read_bytes()
    copies, read_some = int(os.environ.get("JVAD_TEST_FUZZ_COPIES", 12)), 0
    for seed in range(copies):
        rng, data = np.random.default_rng(seed), np.frombuffer(whole, np.uint8).copy()
        if seed % 3 == 0:
            data = data[: rng.integers(len(data))]
        else:  # every other time, the flips are aimed at the header
            places = rng.integers(len(data) if seed % 3 == 1 else 1200, size=rng.integers(1, 30))
            data[places] ^= (1 << rng.integers(8, size=len(places))).astype(np.uint8)
        data.tofile(path := tmp_path / f"copy{Path(name).suffix}")
        source, timeline = VideoFile("v", path), Timeline()
        try:
            list(Clip(source).chunks(Picture(32, 24, max_fps=5), timeline=timeline))
        except InputError:
            continue
        numbers, times = zip(*timeline.frames, strict=True)
        assert numbers == tuple(range(len(numbers))), seed
        assert times[0] == 0 and (np.diff(times) > 0).all(), seed
        assert all(0 <= gap.start_s < gap.end_s for gap in timeline.gaps), seed
        read_some += 1
    assert read_some >= copies / 4


@pytest.mark.skipif("JVAD_TEST_DATA" not in os.environ, reason="needs the research data")
@pytest.mark.parametrize(
    ("name", "frames"),
    [
        ("av1_video.mkv", 125),
        ("brightness_change.avi", 59),
        ("edts.mp4", 225),
        ("h265_10bits.mp4", 30),
        ("no-initial-keyframe.ts", None),
        ("no_duration.webm", 74),
        ("traffic_camera.mp4", 576),
        ("video_90.mov", 3),
    ],
)
def test_real_formats_agree_with_plain_decoding(name, frames):
    import av

    path = Path(os.environ["JVAD_TEST_DATA"]) / "formats" / name
    with av.open(str(path)) as container:
        plain = np.array([frame.time for frame in container.decode(video=0)])
    source = VideoFile("v", path)
    items = list(source.frames())
    assert all(isinstance(item, Frame) and item.render for item in items)
    assert len(items) == (frames or len(plain))
    np.testing.assert_allclose([item.time_s for item in items], plain - plain[0], atol=1e-6)
    np.testing.assert_allclose(source.timestamps(), plain - plain[0], atol=1e-6)
    assert items[-1].render(32, 24, True).shape == (24, 32, 3)
