"""Bench recipes: which method to run on which split of which data, and what was published."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec
from natsort import natsorted

from jvad.config import flattened, read_toml
from jvad.data.names import some_of
from jvad.errors import InputError, require
from jvad.paths import PathLike, as_paths
from jvad.workflows.bench.splits import Split
from jvad.workflows.fit import Recipe

Table = TypeVar("Table")


class Published(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A micro AUC in percent, as papers print it. `status` has no default, so it is never assumed.

    It was `read` in the authors' own text, `quoted` by someone else, found by someone else's
    `rerun`, or is `unverified`: recalled, with no source at hand.
    """

    auc: float
    status: Literal["read", "quoted", "rerun", "unverified"]
    source: str


class _Entry(msgspec.Struct, forbid_unknown_fields=True):
    split: str
    settings: dict[str, Any] = {}
    cost: str = ""
    published: tuple[Published, ...] = ()


class _File(msgspec.Struct, forbid_unknown_fields=True):
    method: str
    rows: list[_Entry]
    splits: str | dict[str, Any]
    config: str | None = None
    settings: dict[str, Any] = {}
    seeds: tuple[int, ...] = (0,)


@dataclass(frozen=True)
class Row:
    """One line of the table, before it is run."""

    method: str
    config: str | None  # None for the defaults, "paper", or a TOML file
    settings: Mapping[str, Any]  # changes to that
    split_name: str
    split: Split
    seeds: tuple[int, ...]
    cost: str
    published: tuple[Published, ...]

    @property
    def config_name(self) -> str:
        return Path(self.config or "defaults").stem

    @property
    def name(self) -> str:
        return f"{self.method}/{self.config_name}/{self.split_name}"

    def recipe(self, seed: int) -> Recipe:
        return Recipe.read(self.method, self.config, self.settings, seed)

    def matches(self, pattern: str) -> bool:
        """Whether the pattern names this row, or whole parts of its name."""
        return fnmatchcase(f"/{self.name}/", f"*/{pattern}/*")


def read_rows(recipes: PathLike | Sequence[PathLike]) -> list[Row]:
    """The rows of these files, and of the TOML files directly in these folders."""
    files = []
    for path in as_paths(recipes):
        found = natsorted(path.glob("*.toml")) if path.is_dir() else [path]
        require(path.exists(), f"{path}: there is no such recipe or folder.")
        require(found, f"{path}: there are no .toml recipes in this folder.")
        files += found
    unique = {file.resolve(): file for file in files}
    rows = [row for file in unique.values() for row in _rows_in(file)]
    require(rows, "There is nothing to run. Name a recipe that has [[rows]].")
    return rows


def require_matches(rows: Sequence[Row], patterns: Sequence[str]) -> None:
    for pattern in patterns:
        require(
            any(row.matches(pattern) for row in rows),
            f"--only {pattern} matches no row. They are {some_of([row.name for row in rows])}.",
        )


def _rows_in(path: Path) -> Iterator[Row]:
    tables = read_toml(path)
    require("rows" in tables, f"{path} has no [[rows]], so it is not a recipe for jvad bench.")
    file = _typed(tables, _File, path)
    splits = file.splits
    if isinstance(splits, str):
        splits = read_toml(path.parent / splits)
    config = file.config if file.config in (None, "paper") else f"{path.parent / str(file.config)}"
    for entry in file.rows:
        require(
            entry.split in splits,
            f"{path}: there is no split {entry.split!r}. It has {some_of(list(splits), 20)}.",
        )
        yield Row(
            file.method,
            config,
            dict(flattened(file.settings)) | dict(flattened(entry.settings)),
            entry.split,
            _typed(splits[entry.split], Split, f"{path}: split {entry.split}"),
            file.seeds,
            entry.cost,
            entry.published,
        )


def _typed(table: object, kind: type[Table], where: object) -> Table:
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"{where}: {str(error).replace('`$.', '`')}") from None
