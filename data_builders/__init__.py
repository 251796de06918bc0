"""TFDS builders: one for each public benchmark, and one for any folder of videos."""

from importlib import import_module
from typing import TYPE_CHECKING

from jvad.errors import require

if TYPE_CHECKING:
    from data_builders.layout import SourceBuilder

# Named, not imported, so that listing them does not load TFDS.
BUILDERS = {
    "ucsd_ped1": ("ucsd", "UcsdPed1"),
    "ucsd_ped2": ("ucsd", "UcsdPed2"),
    "avenue": ("avenue", "Avenue"),
    "umn": ("umn", "Umn"),
    "shanghaitech": ("shanghaitech", "Shanghaitech"),
    "shanghaitech_weak": ("shanghaitech", "ShanghaitechWeak"),
    "ucf_crime": ("ucf_crime", "UcfCrime"),
    "folder": ("folder", "Folder"),
}


def builder_class(dataset: str) -> "type[SourceBuilder]":
    key = dataset.lower().replace("-", "_")
    require(
        key in BUILDERS, f"No dataset is called {dataset!r}. Choose from {', '.join(BUILDERS)}."
    )
    module, name = BUILDERS[key]
    return getattr(import_module(f"{__name__}.{module}"), name)
