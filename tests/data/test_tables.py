import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jvad.data.names import match_names, read_frame_counts
from jvad.data.tables import Row, guard_cell, read_table, unguard_cell, write_table
from jvad.errors import InputError

NAMES = st.text(st.characters(exclude_categories=("C", "Z")) | st.just(" "), min_size=1).filter(
    lambda name: name == name.strip()
)


def cell(text, decimal_comma=False):
    return Row({"x": text}, "f.csv, line 2", decimal_comma)


@pytest.mark.parametrize("name", ["=SUM(A1)", "+1", "-cam", "@home", "\tx"])
def test_a_guarded_cell_does_not_start_a_formula(name):
    assert guard_cell(name) == f"'{name}"


@given(st.text("'=+-@a"))
def test_guarding_is_undone_exactly(text):
    assert unguard_cell(guard_cell(text)) == text


@settings(max_examples=200)
@given(st.lists(NAMES, min_size=1, max_size=4))
def test_any_names_survive_writing_and_reading(tmp_path_factory, names):
    file = io.StringIO()
    write_table(file, ("video", "frames"), [(name, -1) for name in names])
    path = tmp_path_factory.getbasetemp() / "names.csv"
    path.write_bytes(file.getvalue().encode())
    rows = read_table(path, ("video", "frames")).rows
    assert [row.text("video") for row in rows] == names
    assert {row.cells["frames"] for row in rows} == {"-1"}


@pytest.mark.parametrize(
    "text", ["1234", "1234.0", "1,234", "1.234", "1 234", "1'234", "01234", "1.234e+03"]
)
def test_spellings_of_a_count(text):
    assert cell(text).count("x") == 1234


@pytest.mark.parametrize("text", ["", "-1", "1.5", "1.000", "1,000", "nan", "12,34", "9" * 40])
def test_a_count_that_is_wrong_or_ambiguous_names_its_line(text):
    with pytest.raises(InputError, match=r"f\.csv, line 2: x is"):
        cell(text).count("x")


@pytest.mark.parametrize(
    "text", ["83.5", "83,5", "1:23.5", "00:01:23.5", "0:01:23,500", "83.5 s", "8.35E+01"]
)
def test_spellings_of_a_time(text):
    assert cell(text).seconds("x") == 83.5


@pytest.mark.parametrize(
    "text", ["", "-3", "1:75", "1:60:00", "1:2:3:4", "1:23 PM", "inf", "1,234"]
)
def test_a_time_that_is_wrong_or_ambiguous_names_its_line(text):
    with pytest.raises(InputError, match=r"f\.csv, line 2: x is"):
        cell(text).seconds("x")


def test_a_comma_is_decimal_where_semicolons_divide_the_cells():
    assert cell("1,234", decimal_comma=True).seconds("x") == 1.234


@pytest.mark.parametrize(
    ("written", "videos", "meant"),
    [
        ("a.mp4", ["gate/a", "gate/b"], "gate/a"),
        ("a", ["a", "gate/a"], "a"),
        ("D:\\footage\\gate\\a.AVI", ["a", "gate/a"], "gate/a"),
        ("GATE/A", ["gate/a"], "gate/a"),
        ("A", ["a", "A"], "A"),
        ("cam.01", ["cam", "cam.01"], "cam.01"),
        ("cam.01", ["cam"], None),
        ("cam.left", ["cam", "cam.left"], "cam.left"),
        ("7", ["07", "17"], "07"),
        ("01_001", ["01_0014"], None),
        ("Cafe\u0301", ["Caf\u00e9"], "Caf\u00e9"),
        ("yard/a", ["gate/a"], None),
        ("a", ["gate/ba"], None),
    ],
)
def test_which_video_a_name_means(written, videos, meant):
    assert match_names([written], videos, "f.csv").get(written) == meant


def test_a_name_that_fits_two_videos_is_refused():
    with pytest.raises(InputError, match="'gate/a', 'yard/a'"):
        match_names(["a"], ["gate/a", "yard/a"], "f.csv")


def test_rows_for_two_cameras_are_not_merged_into_one_video():
    with pytest.raises(InputError, match="could each mean the video 'a'"):
        match_names(["gate/a", "yard/a"], ["a"], "f.csv")
    assert match_names(["a", "yard/a"], ["a"], "f.csv") == {"a": "a"}


def test_frame_counts(tmp_path):
    path = tmp_path / "frames.csv"
    path.write_text("Video;Frames\na.mp4;120\nb;7\nother;9\n")
    assert read_frame_counts(path, ["x/a", "b"]) == {"x/a": 120, "b": 7}
    with pytest.raises(InputError, match="no row for 'c'"):
        read_frame_counts(path, ["b", "c"])
    path.write_text("video,frames\na,1\na.mp4,2\n")
    with pytest.raises(InputError, match=r"line 3.*earlier row gives 1"):
        read_frame_counts(path, ["a"])
