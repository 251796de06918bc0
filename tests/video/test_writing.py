import av
import numpy as np
import pytest

from jvad.errors import InputError
from jvad.video.writing import VideoWriter, write_video


def decode(path):
    with av.open(str(path)) as container:
        frames = list(container.decode(video=0))
        stream = container.streams.video[0]
        assert (stream.codec_context.name, stream.pix_fmt) == ("h264", "yuv420p")
    return [f.time for f in frames], np.stack([f.to_ndarray(format="rgb24") for f in frames])


def test_colours_and_times_survive_an_odd_size(tmp_path):
    pictures = np.full((5, 33, 47, 3), (200, 40, 90), np.uint8)
    times, decoded = decode(write_video(tmp_path / "new" / "a:b.mp4", pictures, fps=12.5))
    assert decoded.shape == (5, 32, 46, 3)
    assert times == pytest.approx(np.arange(5) / 12.5, abs=1e-3)
    assert decoded.mean(axis=(0, 1, 2)) == pytest.approx((200, 40, 90), abs=4)


def test_grey_keeps_its_full_range(tmp_path):
    pictures = np.stack([np.full((16, 16), level, np.uint8) for level in (5, 128, 250)])
    _, decoded = decode(write_video(tmp_path / "grey.mp4", pictures, fps=10, crf=10))
    assert decoded.mean(axis=(1, 2, 3)) == pytest.approx((5, 128, 250), abs=3)


def test_uneven_and_repeated_times_are_kept_in_order(tmp_path):
    with VideoWriter(tmp_path / "uneven.mp4", fps=10) as writer:
        for time_s in (100.0, 100.1, 100.1, 101.0, 101.1):
            writer.write(np.zeros((16, 16), np.uint8), time_s)
    times, _ = decode(writer.path)
    assert times == pytest.approx([0, 0.1, 0.1, 1, 1.1], abs=1e-3)


def test_a_failure_keeps_the_old_file_and_leaves_no_other(tmp_path):
    path = tmp_path / "clip.mp4"
    path.write_text("old")
    with pytest.raises(KeyError), VideoWriter(path, fps=10) as writer:
        writer.write(np.zeros((16, 16), np.uint8))
        raise KeyError
    with pytest.raises(InputError, match="no pictures"):
        write_video(path, [], fps=10)
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("clip.mp4", "old")]
