"""Which video a name in a file means."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from jvad.data.tables import read_table
from jvad.errors import InputError, require

_Parts = tuple[str, ...]
# Starts with a letter, so that `cam.01` keeps its number.
_EXTENSION = re.compile(r"(?<=[^/\\])\.([a-z][a-z0-9]{0,4}|26[45]|3gp)\s*$", re.IGNORECASE)


def match_names(written: Iterable[str], videos: Iterable[str], origin: str) -> dict[str, str]:
    """The video that each written name means, for the names that mean one.

    One path must end with the other, with or without an extension. An exact spelling wins over one
    that differs in case or in leading zeros, which spreadsheets drop. Ambiguity is refused.
    """
    videos = list(videos)
    indexes = [_Index(videos, spell) for spell in (str, _loosely)]
    claims: dict[str, list[tuple[str, _Parts]]] = defaultdict(list)
    for name in written:
        spellings = dict.fromkeys((name, _EXTENSION.sub("", name)))
        for index, spelling in ((i, s) for i in indexes for s in spellings):
            if found := index.find(spelling):
                require(
                    len(found) == 1,
                    f"{origin}: {name!r} could mean {some_of(found)}. Put its folder in front.",
                )
                claims[found[0]].append((name, _parts(spelling, _loosely)))
                break
    return {
        name: video for video, claim in claims.items() for name in _rightful(video, claim, origin)
    }


def read_frame_counts(path: Path, videos: Iterable[str]) -> dict[str, int]:
    """Each video's length from a `video,frames` file. A video with no row is refused."""
    videos = list(videos)
    rows = read_table(path, ("video", "frames")).rows
    meant = match_names({row.text("video"): None for row in rows}, videos, str(path))
    counts: dict[str, int] = {}
    for row in rows:
        if (video := meant.get(row.text("video"))) is None:
            continue
        if (frames := row.count("frames")) == 0:
            raise row.refusal("frames", "A video has at least one frame.")
        if counts.setdefault(video, frames) != frames:
            raise row.refusal("frames", f"An earlier row gives {counts[video]}; keep one of them.")
    if missing := [video for video in videos if video not in counts]:
        raise InputError(f"{path} has no row for {some_of(missing)}. Add a row for each video.")
    return counts


def some_of(names: list[str], shown: int = 3) -> str:
    """The first few names, for a message."""
    more = f" and {len(names) - shown} more" if len(names) > shown else ""
    return ", ".join(map(repr, names[:shown])) + more


class _Index:
    """Videos by path and by path ending, so that matching is linear in the number of names."""

    def __init__(self, videos: list[str], spell: Callable[[str], str]) -> None:
        self._spell = spell
        self._by_path: dict[_Parts, list[str]] = defaultdict(list)
        self._by_ending: dict[_Parts, list[str]] = defaultdict(list)
        for video in dict.fromkeys(videos):
            parts = _parts(video, spell)
            self._by_path[parts].append(video)
            for start in range(1, len(parts)):
                self._by_ending[parts[start:]].append(video)

    def find(self, name: str) -> list[str]:
        parts = _parts(name, self._spell)
        found = self._by_path.get(parts) or self._by_ending.get(parts)
        shorter = (self._by_path.get(parts[start:]) for start in range(1, len(parts)))
        return found or next(filter(None, shorter), [])


def _parts(name: str, spell: Callable[[str], str]) -> _Parts:
    # macOS stores accents decomposed, and Windows separates folders with backslashes.
    parts = (part.strip() for part in re.split(r"[/\\]", unicodedata.normalize("NFC", name)))
    return tuple(spell(part) for part in parts if part not in ("", "."))


def _loosely(part: str) -> str:
    return part.lstrip("0") if part.isdecimal() else part.casefold()


def _rightful(video: str, claims: list[tuple[str, _Parts]], origin: str) -> list[str]:
    """Of the names that fit one video, those that mean it and not a namesake that is absent."""
    if len(claims) == 1:
        return [claims[0][0]]
    depth = len(_parts(video, str))
    if within := [name for name, parts in claims if len(parts) <= depth]:
        return within
    longest = max((parts for _, parts in claims), key=len)
    names = [name for name, _ in claims]
    require(
        all(longest[-len(parts) :] == parts for _, parts in claims),
        f"{origin}: {some_of(names)} could each mean the video {video!r}. "
        "Give its parent folder as the input, or keep only its own rows.",
    )
    return names
