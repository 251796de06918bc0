"""How the Python API takes paths."""

import os
from collections.abc import Sequence
from pathlib import Path

PathLike = str | os.PathLike


def as_paths(given: PathLike | Sequence[PathLike]) -> list[Path]:
    """One path or several, as several."""
    return [Path(one) for one in ([given] if isinstance(given, PathLike) else given)]
