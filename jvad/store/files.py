"""Writing so that a file is whole or absent, and reading our JSON records."""

import hashlib
import json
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

MAX_RECORD_BYTES = 1 << 30  # a run of over a million videos


class DamagedRecord(InputError):
    """Ours, but unreadable."""


@contextmanager
def replacing(path: Path, binary: bool = False) -> Iterator[IO[Any]]:
    """A file that takes the place of `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Not after the name itself, which may already be as long as the disk allows.
    partial = path.with_name(f".{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]}.partial")
    try:
        with (
            partial.open("wb")
            if binary
            else partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file
        ):
            yield file
        partial.replace(path)
    except OSError as error:
        error.filename = error.filename or str(path)  # a full disk names no file
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_record(path: Path, record: object) -> None:
    """A path that is not UTF-8 is kept as JSON escapes, which only `json` writes and reads."""
    with replacing(path) as file:
        file.write(json.dumps(msgspec.to_builtins(record), ensure_ascii=False, indent=2) + "\n")


def read_fields(path: Path) -> dict[str, Any]:
    """Raises `ValueError` if the file is no JSON object."""
    require(path.stat().st_size <= MAX_RECORD_BYTES, f"it is over {MAX_RECORD_BYTES >> 20} MiB")
    try:
        fields = json.loads(path.read_bytes())
    except RecursionError:
        fields = None
    require(isinstance(fields, dict), "it is no JSON object")
    return fields


def read_record(path: Path, record_type: type[Record], kind: str, newest: int) -> Record:
    """Read a record that starts with `kind` and `format`."""
    try:
        fields = read_fields(path)
        if fields.get("kind") != kind:
            refusal = f"is not a {kind}."
        elif msgspec.convert(fields.get("format"), int) > newest:
            refusal = f"has format {fields['format']}, from a newer jvad. Upgrade jvad."
        else:
            return msgspec.convert(fields, record_type)
    except (FileNotFoundError, NotADirectoryError):
        cause = f"it has no {path.name}" if path.parent.exists() else "there is no such folder"
        refusal = f"is not a {kind}: {cause}."
    except (ValueError, msgspec.MsgspecError) as error:
        raise DamagedRecord(f"{path} is damaged ({error}). Restore it, or make it again.") from None
    raise InputError(f"{path.parent} {refusal}")


def is_record(path: Path, kind: str) -> bool:
    """Whether the file starts as a record of this kind does, even if the rest is damaged."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return f'"{kind}"'.encode() in file.read(100)


def require_ours(folder: Path, record_name: str, kind: str) -> None:
    """Refuse to write into anything but a new folder, an empty one, or an earlier `kind`."""
    require(not folder.is_file(), f"{folder} is a file. --out names a folder.")
    if folder.is_dir() and any(not entry.name.startswith(".") for entry in folder.iterdir()):
        require(
            is_record(folder / record_name, kind),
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
