import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jvad.data.labels import ANOMALOUS, NORMAL, UNKNOWN, VideoLabels, read_labels
from jvad.errors import InputError

FRAMES = np.arange(8)
CLEAN = "video,start_frame,end_frame\nCafé,1,2\nb,0,0\nCafé,5,7\n"


@pytest.fixture
def read(tmp_path):
    def read(content, names=("a", "b"), strict=True):
        path = tmp_path / "labels.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_labels(path).match(names, strict)

    return read


def by_frame(labels):
    return labels.at(FRAMES, FRAMES / 2).tolist()


def test_spans_are_anomalous_and_all_else_is_normal(read):
    labels = read("video,start_frame,end_frame\na,2,4\n")
    assert by_frame(labels["a"]) == [0, 0, 1, 1, 1, 0, 0, 0]
    assert by_frame(labels["b"]) == [0] * 8
    assert (labels["a"].label, labels["b"].label) == (ANOMALOUS, NORMAL)


def test_with_a_label_column_what_is_not_listed_is_unknown(read):
    labels = read("video,start_s,end_s,label\na,1,1.5,1\na,0.5,00:02,0\nb,0,0,0\n", "abc")
    assert by_frame(labels["a"]) == [-1, 0, 1, 1, 0, -1, -1, -1]
    assert labels["b"].label == UNKNOWN
    assert by_frame(labels["c"]) == [-1] * 8


def test_an_anomalous_video_does_not_say_which_frames(read):
    labels = read("video,label\na,1\nb,0\n")
    assert (labels["a"].label, by_frame(labels["a"])) == (ANOMALOUS, [-1] * 8)
    assert (labels["b"].label, by_frame(labels["b"])) == (NORMAL, [0] * 8)


def test_a_row_without_a_span_labels_its_whole_video(read):
    labels = read("video,start_frame,end_frame,label\na,0,1,1\nb,,,0\n")
    assert by_frame(labels["b"]) == [0] * 8


def test_a_time_rounded_to_milliseconds_keeps_its_frame(read):
    labels = read("video,start_s,end_s\na,0.067,0.133\n")["a"]
    assert labels.at(FRAMES, FRAMES / 30).tolist() == [0, 0, 1, 1, 1, 0, 0, 0]


def test_a_verdict_keeps_its_box_and_its_guarded_name(read):
    text = "video,start_frame,end_frame,label,x,y,width,height,reason\n'=a,1,2,0,5,6,7,8,fast\n"
    (span,) = read(text, ["=a"])["=a"].spans
    assert (span.label, span.box) == (NORMAL, (5, 6, 7, 8))


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace(",", ";"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.upper(),
        CLEAN.replace("\n", "\n\n,,\n"),
        "Video, incidents of May\n\n" + CLEAN,
        CLEAN.replace("video,start_frame,end_frame", "File name,Start Frame,EndFrame"),
        CLEAN.replace("Café", '"clips\\Café.MP4"'),
        'end_frame,notes,video,start_frame\n2,"a, b",Café,1\n0,,b,0\n7,,Café.avi,5\n',
        CLEAN + CLEAN.partition("\n")[0],
    ],
)
def test_files_as_people_save_them(read, saved):
    labels = read(saved, ["Café", "b"])
    assert by_frame(labels["Café"]) == [0, 1, 1, 0, 0, 1, 1, 1]
    assert by_frame(labels["b"]) == [1, 0, 0, 0, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,1,2\n", "no header found; the file starts with 'a,1,2'"),
        ("video,start_frame,end_frame\n\na,5,2\n", "line 3: end_frame is '2'. That is before"),
        ("video,start_frame,end_frame\na,5,\n", "line 2: end_frame is empty"),
        ("video,start_s,end_s\na,1,5,2,5\n", "line 2 has more cells"),
        ("video,start_frame,end_frame,label\na,1,2,\n", "line 2: label is empty"),
        ("video,start_frame,end_frame,lable\na,1,2,0\n", "Did you mean 'label'"),
        ("video,start,end,label\na,1,2,1\nb,1,2,0\n", "'start' does not make a span"),
        ("video,label,label\na,1,0\n", "two columns"),
        ("video,label\na,1\n", "no row for 'b'"),
        ("video,label\na,1\nb,0\na.mp4,0\n", "'a' is labelled both"),
        ("video,label\na,1\nb,0\nc,1\n", "no video matches 'c'"),
        (bytes(range(256)) * 8, "not UTF-8"),
        (CLEAN.encode("cp1252"), "line 2 is not UTF-8"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_evaluation_lists_stray_rows_and_refuses_when_none_match(read, caplog):
    text = "video,start_frame,end_frame\na,1,2\nlost,1,2\n"
    assert read(text, strict=False)["a"].label == ANOMALOUS
    assert "'lost'" in caplog.text
    with pytest.raises(InputError, match="no video matches"):
        read(text, ["other"], strict=False)


def test_a_span_past_the_end_names_both_counts(read):
    labels = read("video,start_frame,end_frame\na,60,180\n")["a"]
    labels.check("a", 181, 6.0)
    with pytest.raises(
        InputError, match="line 2: the span ends at frame 180, but a has 180 frames"
    ):
        labels.check("a", 180, 6.0)
    labels = read("video,start_s,end_s\na,0:50,1:00\n")["a"]
    labels.check("a", 100, 59.5)
    with pytest.raises(InputError, match=r"ends at 60\.0 s, but a lasts 30\.0 s"):
        labels.check("a", 100, 30.0)


@given(st.lists(st.sampled_from([-1, 0, 1]), min_size=1))
def test_frame_labels_survive_becoming_spans(values):
    frames = np.arange(len(values))
    assert VideoLabels.of_frames(values).at(frames, frames).tolist() == values


@given(
    rows=st.lists(
        st.tuples(st.sampled_from("ab"), st.integers(0, 199), st.integers(0, 40), st.booleans())
    ),
    delimiter=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    newline=st.sampled_from(["\n", "\r\n", "\n\n"]),
    title=st.sampled_from(["", "Gate camera, week 3\n"]),
    suffix=st.sampled_from(["", ".mp4"]),
    clock=st.booleans(),
)
def test_any_saved_spans_equal_painting_them_frame_by_frame(
    tmp_path_factory, rows, delimiter, encoding, newline, title, suffix, clock
):
    def written(frame):  # at 2 frames a second
        return f"00:{frame // 120:02d}:{frame % 120 / 2:04.1f}" if clock else str(frame)

    header = ["Video", *(["start_s", "end_s"] if clock else ["start_frame", "end_frame"]), "LABEL"]
    cells = [[name + suffix, written(at), written(at + n), str(real)] for name, at, n, real in rows]
    path = tmp_path_factory.getbasetemp() / "spans.csv"
    path.write_bytes((title + newline.join(map(delimiter.join, [header, *cells]))).encode(encoding))

    frames = np.arange(240)
    for name, labels in read_labels(path).match("ab", strict=True).items():
        painted = np.full(240, UNKNOWN)
        for video, at, n, real in rows:
            if video == name:
                painted[at : at + n + 1] = np.maximum(painted[at : at + n + 1], real)
        assert labels.at(frames, frames / 2).tolist() == painted.tolist()


@settings(max_examples=200)
@given(
    st.sampled_from(["video,start_frame,end_frame", "video;start_s;end_s;label", "video,label"]),
    st.text(st.sampled_from('ab01.,;:"\n\r -e/\\\x00²٣')),
)
def test_any_rows_give_valid_spans_or_a_refusal(tmp_path_factory, header, body):
    path = tmp_path_factory.getbasetemp() / "noise.csv"
    path.write_bytes(f"{header}\n{body}".encode())
    with contextlib.suppress(InputError):
        for labels in read_labels(path).match("ab", strict=False).values():
            assert all(0 <= span.start <= span.end < np.inf for span in labels.spans)
