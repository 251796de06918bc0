"""The user's cache folder, for what can be made again: shards, features and compiled programs."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from jvad.progress import note

DEFAULT_LIMIT_GB = 20.0
_IN_USE_S = 24 * 3600  # another run may still be reading an entry this young


def cache_folder(kind: str) -> Path:
    """Where entries of one kind go. Each file or folder in it is an entry, evicted whole."""
    folder = (
        Path(os.environ.get("JVAD_CACHE") or user_cache_path("jvad")).absolute() / f"jvad-{kind}"
    )
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def used(entry: Path) -> None:
    """Mark an entry as just used."""
    os.utime(entry)


def trim(kind: str) -> None:
    """Evict the least recently used entries beyond `JVAD_CACHE_GB`, and say what is left."""
    limit = float(os.environ.get("JVAD_CACHE_GB", DEFAULT_LIMIT_GB)) * 1e9
    folder = cache_folder(kind)
    entries = []
    for entry in folder.iterdir():
        with suppress(FileNotFoundError):  # another run has just renamed or evicted it
            files = entry.rglob("*") if entry.is_dir() else [entry]
            entries.append((entry.stat().st_mtime, sum(f.stat().st_size for f in files), entry))
    total = sum(size for _, size, _ in entries)
    for used_at, size, entry in sorted(entries):
        if total > limit and time.time() - used_at > _IN_USE_S:
            shutil.rmtree(entry, ignore_errors=True) if entry.is_dir() else entry.unlink(True)
            total -= size
    note(f"The {kind} cache holds {total / 1e9:.2f} of {limit / 1e9:g} GB, in {folder}")
