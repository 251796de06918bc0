"""CSV tables as people and spreadsheets save them, and cells that stay text in a spreadsheet."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from jvad.errors import InputError, require

MAX_TABLE_BYTES = 256 << 20
_DELIMITERS = ",;\t|"
_HEADER_SEARCH_ROWS = 30
# Apostrophes already in front are guarded too, so that guarding can be undone exactly.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_GROUPED = re.compile(r"[1-9]\d{0,2}([,.'\u2019 \u00a0\u202f])\d{3}(\1\d{3})*", re.ASCII)
_WHOLE = re.compile(r"\+?(\d{1,15})([.,]0*)?")
_EXPONENT = re.compile(r"\d\.?\d*e[+-]?\d\d?", re.IGNORECASE)  # as `numpy.savetxt` writes
_CLOCK = re.compile(r"\+?(?:(?:(\d{1,6}):)?(\d{1,6}):)?(\d{1,12}(?:\.\d*)?|\.\d+)(?: ?s)?")

_SYNONYMS = {
    "video": "file filename file_name path name clip video_name video_id video_file",
    "start_frame": "first_frame frame_start",
    "end_frame": "last_frame frame_end",
    "start_s": "start_sec start_seconds start_time",
    "end_s": "end_sec end_seconds end_time",
    "label": "labels verdict anomaly anomalous is_anomaly is_anomalous",
    "frames": "frame_count num_frames n_frames",
}


def guard_cell(text: str) -> str:
    """`text` as a cell that no spreadsheet runs as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguard_cell(cell: str) -> str:
    """The text that `guard_cell` was given."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_table(file: IO[str], header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write CSV to a file opened with `newline=""`. Strings are guarded, numbers are not."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(header)
    for row in rows:
        writer.writerow([guard_cell(cell) if isinstance(cell, str) else cell for cell in row])


@dataclass(frozen=True)
class Row:
    """One row's cells by column. A cell that does not parse is refused with its file and line."""

    cells: Mapping[str, str]
    where: str
    decimal_comma: bool

    def refusal(self, column: str, cure: str) -> InputError:
        cell = self.cells[column]
        return InputError(
            f"{self.where}: {column} is {repr(cell[:60]) if cell else 'empty'}. {cure}"
        )

    def text(self, column: str) -> str:
        if not self.cells[column]:
            raise self.refusal(column, "Fill it in, or delete the row.")
        return unguard_cell(self.cells[column])

    def count(self, column: str) -> int:
        """A whole number from 0: `1234`, `1234.0`, or with its thousands grouped."""
        cell = self.cells[column]
        whole, grouped = _WHOLE.fullmatch(cell), _GROUPED.fullmatch(cell)
        if whole and grouped:
            digits = re.sub(r"\D", "", cell)
            raise self.refusal(column, f"Write {whole[1]} or {digits}, whichever is meant.")
        if whole:
            return int(whole[1])
        if grouped and len(cell) < 20:
            return int(cell.replace(grouped[1], ""))
        if _EXPONENT.fullmatch(cell) and float(cell).is_integer() and float(cell) < 1e15:
            return int(float(cell))
        raise self.refusal(column, "Write a whole number, 0 or more.")

    def seconds(self, column: str) -> float:
        """Seconds from `83.5`, `83,5`, `1:23.5` or `00:01:23.5`."""
        cell = self.cells[column]
        if not self.decimal_comma and "," in cell and _GROUPED.fullmatch(cell):
            readings = f"{cell.replace(',', '.')} or {cell.replace(',', '')}"
            raise self.refusal(column, f"Write {readings}, whichever is meant.")
        if _EXPONENT.fullmatch(cell):
            return float(cell)
        if clock := _CLOCK.fullmatch(cell.replace(",", ".")):
            hours, minutes, seconds = (float(part or 0) for part in clock.groups())
            if not (clock[1] and minutes >= 60) and not (clock[2] and seconds >= 60):
                return hours * 3600 + minutes * 60 + seconds
        raise self.refusal(column, "Write the time into the video, such as 83.5 or 00:01:23.5.")


@dataclass(frozen=True)
class Table:
    """The rows under a header. `layout` is the set of columns that it was recognised by."""

    layout: tuple[str, ...]
    columns: tuple[str, ...]
    rows: list[Row]


def read_table(path: Path, *layouts: tuple[str, ...]) -> Table:
    """Read a table that has all the columns of one of `layouts`; the first that fits is taken.

    The delimiter, the case and spacing of headings, the order of columns, further columns, blank
    rows and rows above the header do not matter.
    """
    text = read_text(path)
    for delimiter in _DELIMITERS:
        records = _records(text, delimiter, path)
        for _, (where, cells) in zip(range(_HEADER_SEARCH_ROWS), records, strict=False):
            columns = _columns(cells)
            for layout in layouts:
                if set(layout) <= set(columns):
                    twice = sorted({name for name in columns if name and columns.count(name) > 1})
                    require(not twice, f"{where}: two columns are named {twice}. Rename one.")
                    return Table(layout, columns, list(_rows(records, columns, delimiter)))
    wanted = " or ".join(f"`{','.join(layout)}`" for layout in layouts)
    first = text.strip().partition("\n")[0].strip()[:80]
    found = f"starts with {first!r}" if first else "is empty"
    raise InputError(f"{path}: no header found; the file {found}.\nStart it with {wanted}.")


def read_text(path: Path) -> str:
    """The text of a small file, in UTF-8 or UTF-16, with or without a byte order mark."""
    try:
        require(
            path.stat().st_size <= MAX_TABLE_BYTES,
            f"{path} is over {MAX_TABLE_BYTES >> 20} MiB, too large for a table. Check the path.",
        )
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        # Guessing a code page would quietly turn one video's name into another.
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f'{path}, line {line} is not UTF-8. Save it as "CSV UTF-8".') from None


def _records(text: str, delimiter: str, path: Path) -> Iterator[tuple[str, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for record in reader:
            if any(cells := [cell.strip() for cell in record]):
                yield f"{path}, line {reader.line_num}", cells
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Check its quotes.") from error


def _columns(headings: list[str]) -> tuple[str, ...]:
    words = [re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).casefold() for heading in headings]
    columns = ["_".join(re.findall(r"[^\W_]+", heading)) for heading in words]
    for column, synonyms in _SYNONYMS.items():
        found = [synonym for synonym in synonyms.split() if synonym in columns]
        if found and column not in columns:
            columns[columns.index(found[0])] = column
    return tuple(columns)


def _rows(
    records: Iterator[tuple[str, list[str]]], columns: tuple[str, ...], delimiter: str
) -> Iterator[Row]:
    width = max(index for index, name in enumerate(columns) if name) + 1
    for where, cells in records:
        if cells[0] == columns[0] and tuple(cells) == columns:
            continue  # The header again, where two files were joined.
        require(
            not any(cells[width:]),
            f"{where} has more cells than the header's {width}. "
            f"Put quotes around any name or number that holds {delimiter!r}.",
        )
        padded = cells + [""] * (len(columns) - len(cells))
        yield Row(dict(zip(columns, padded, strict=False)), where, delimiter != ",")
