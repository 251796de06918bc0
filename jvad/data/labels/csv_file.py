"""Label files in jvad's own three CSV layouts."""

import re
from collections import defaultdict
from difflib import get_close_matches
from pathlib import Path

from jvad.data.labels.arrays import masks_in_archive
from jvad.data.labels.types import ANOMALOUS, NORMAL, UNKNOWN, Labels, Span, VideoLabels, merged
from jvad.data.tables import Row, Table, read_table
from jvad.errors import require

_FRAMES = ("video", "start_frame", "end_frame")
_SECONDS = ("video", "start_s", "end_s")
_WHOLE = ("video", "label")
_WORDS = {
    ANOMALOUS: re.compile(r"1([.,]0*)?(e\+0+)?|true|yes|y|anomalous|anomaly|abnormal|real"),
    NORMAL: re.compile(r"0([.,]0*)?(e\+0+)?|false|no|n|normal|harmless"),
}


def read_csv_labels(path: Path) -> Labels:
    """Spans or whole-video labels, with the masks of a `masks.npz` beside the file."""
    table = read_table(path, _FRAMES, _SECONDS, _WHOLE)
    _refuse_misnamed_columns(table, path)
    rest = UNKNOWN if "label" in table.columns else NORMAL
    rows = defaultdict(list)
    for row in table.rows:
        rows[row.text("video")].append(_read_row(row, table.layout, rest))
    videos = {name: merged(parts, f"{path}: {name!r}") for name, parts in rows.items()}
    archive = path.with_name("masks.npz")
    return Labels(
        str(path),
        videos,
        others=None if table.layout == _WHOLE else VideoLabels(rest=rest),
        masks=masks_in_archive(archive) if archive.is_file() else {},
    )


def _refuse_misnamed_columns(table: Table, path: Path) -> None:
    """Further columns are ignored, except where that would quietly change what the rows mean."""
    for column in table.columns:
        if table.layout == _WHOLE:
            require(
                not {"start", "end", "begin", "stop", "from", "to"} & set(column.split("_"))
                and not get_close_matches(column, _FRAMES[1:] + _SECONDS[1:], cutoff=0.8),
                f"{path}: the column {column!r} does not make a span. "
                "Name the two start_frame,end_frame or start_s,end_s.",
            )
        elif "label" not in table.columns:
            require(
                not get_close_matches(column, ["label"], cutoff=0.75),
                f"{path}: the column {column!r} is not known. Did you mean 'label'?",
            )


def _read_row(row: Row, layout: tuple[str, ...], rest: int) -> VideoLabels:
    label = _read_label(row) if "label" in row.cells else None
    if layout == _WHOLE or not any(row.cells.get(column) for column in _FRAMES[1:] + _SECONDS[1:]):
        return VideoLabels(rest=rest) if label is None else VideoLabels.of_whole(label)
    if set(_SECONDS) <= row.cells.keys() and not any(row.cells[column] for column in layout[1:]):
        layout = _SECONDS
    _, first, last = layout
    read = row.count if layout == _FRAMES else row.seconds
    start, end = read(first), read(last)
    if end < start:
        raise row.refusal(
            last, f"That is before {first}, {row.cells[first]}; swap or correct them."
        )
    label = ANOMALOUS if label is None else label
    span = Span(start, end, label, "frame" if layout == _FRAMES else "s", row.where, _read_box(row))
    return VideoLabels((span,), rest)


def _read_box(row: Row) -> tuple[int, int, int, int] | None:
    """Other tools put fractions under these headings, so only whole pixels count as a box."""
    cells = [row.cells.get(column, "") for column in ("x", "y", "width", "height")]
    if not all(cell.isdecimal() and len(cell) < 8 for cell in cells):
        return None
    x, y, width, height = map(int, cells)
    return (x, y, width, height) if width and height else None


def _read_label(row: Row) -> int:
    for label, words in _WORDS.items():
        if words.fullmatch(row.cells["label"].casefold()):
            return label
    raise row.refusal("label", "Write 1 for anomalous or 0 for normal.")
