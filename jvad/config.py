"""Fills a method's config from TOML and from `KEY=VALUE` overrides."""

import dataclasses
import difflib
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from jvad.data.tables import read_text
from jvad.errors import InputError, require
from jvad.paths import PathLike

Config = TypeVar("Config")

_PACKAGE = Path(__file__).parent
# A wheel carries the recipes inside the package; a checkout keeps them beside it.
_PAPER_FOLDERS = (_PACKAGE / "recipes" / "paper", _PACKAGE.parent / "configs" / "paper")


def read_recipe(recipe: PathLike | None, method: str) -> dict[str, Any]:
    """The settings in a TOML file, or for `paper` the method's published ones."""
    if recipe is None:
        return {}
    path = Path(recipe)
    if recipe == "paper":
        path = next(f for f in _PAPER_FOLDERS if f.is_dir()) / f"{method}.toml"
        require(path.exists(), f"{method} has no paper recipe. Name a published --method.")
    require(path.is_file(), f"{path}: there is no such file. --config takes TOML, or 'paper'.")
    return read_toml(path)


def read_toml(path: Path) -> dict[str, Any]:
    require(path.is_file(), f"{path}: there is no such file.")
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None


def parse_override(text: str) -> tuple[str, Any]:
    """`a.b=1` as ("a.b", 1). A value that is not TOML is text, so it needs no quotes."""
    key, equals, value = (part.strip() for part in text.partition("="))
    require(key and equals, f"--set {text}: expected KEY=VALUE.")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value


def build_config(config_type: type[Config], *layers: Mapping[str, Any]) -> Config:
    """The defaults, overridden by each layer in turn. Keys may be nested tables or dotted."""
    settings = dict(flattened(as_settings(config_type())))
    for layer in layers:
        for key, value in flattened(layer):
            if key not in settings:
                raise InputError(
                    f"There is no setting {key!r}. Did you mean {_nearest(key, settings)!r}?"
                )
            if isinstance(settings[key], tuple) and not isinstance(value, list | tuple):
                value = re.findall(r"[^\s,\[\]()]+", str(value))  # a shell has eaten the quotes
            settings[key] = value
    nested: dict[str, Any] = {}
    for key, value in settings.items():
        *tables, name = key.split(".")
        table = nested
        for step in tables:
            table = table.setdefault(step, {})
        table[name] = value
    try:
        return msgspec.convert(nested, config_type, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"Bad setting: {str(error).replace('`$.', '`')}") from None


def as_settings(config: Any) -> dict[str, Any]:
    return dataclasses.asdict(config)


def flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _nearest(key: str, known: Mapping[str, Any]) -> str:
    def likeness(other: str) -> float:
        spellings = (other, other.rpartition(".")[2])
        return max(difflib.SequenceMatcher(None, key.lower(), s).ratio() for s in spellings)

    return max(known, key=likeness)
