"""Writing so that a file is whole or absent, and reading our JSON records."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeVar

import msgspec
import numpy as np
from filelock import FileLock, Timeout

from jvad.errors import InputError, require

Record = TypeVar("Record")


@contextmanager
def replacing(path: Path, binary: bool = False) -> Iterator[IO[Any]]:
    """A file that takes the place of `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        with (
            partial.open("wb")
            if binary
            else partial.open("w", encoding="utf-8", newline="") as file
        ):
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_record(path: Path, record: object) -> None:
    with replacing(path, binary=True) as file:
        file.write(msgspec.json.format(msgspec.json.encode(record)) + b"\n")


def read_record(path: Path, record_type: type[Record], kind: str, newest: int) -> Record:
    """Read a record that starts with `kind` and `format`."""
    try:
        fields = msgspec.json.decode(path.read_bytes(), type=dict)
        require(fields.get("kind") == kind, f"{path.parent} is not a {kind}.")
        require(
            msgspec.convert(fields.get("format"), int) <= newest,
            f"{path.parent} has format {fields['format']}, from a newer jvad. Upgrade jvad.",
        )
        return msgspec.convert(fields, record_type)
    except (FileNotFoundError, NotADirectoryError):
        cause = f"it has no {path.name}" if path.parent.exists() else "there is no such folder"
        raise InputError(f"{path.parent} is not a {kind}: {cause}.") from None
    except msgspec.MsgspecError as error:
        raise InputError(f"{path} is damaged ({error}). Restore it, or make it again.") from None


def require_ours(folder: Path, record_name: str, kind: str) -> None:
    """Refuse to write into anything but a new folder, an empty one, or an earlier `kind`."""
    require(not folder.is_file(), f"{folder} is a file. --out names a folder.")
    if folder.is_dir() and any(not entry.name.startswith(".") for entry in folder.iterdir()):
        record = folder / record_name
        require(
            record.is_file() and f'"{kind}"'.encode() in record.read_bytes()[:100],
            f"{folder} holds other files and is not a {kind}. Choose a new or empty folder.",
        )


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other processes from writing to the folder. The lock dies with this one."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise InputError(f"{folder} is being written by another jvad. Wait for it.") from None
    with lock:
        yield


class ArrayAppender:
    """Writes a `.npy` file a few rows at a time."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.rows = 0

    def append(self, rows: np.ndarray) -> None:
        # NumPy pads the header so that the first axis can grow in place.
        header = np.lib.format.header_data_from_array_1_0(rows)
        self.rows += len(rows)
        self._file.seek(0)
        np.lib.format.write_array_header_1_0(
            self._file, {**header, "shape": (self.rows, *rows.shape[1:])}
        )
        self._file.seek(0, os.SEEK_END)
        self._file.write(rows.tobytes())
