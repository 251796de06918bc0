"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from jvad.detectors import METHODS

_FITTING, _FOOTAGE = "Fitting", "Which part of the footage"


def _fitting(*names: str, **details: Any) -> Any:
    return Option(*names, rich_help_panel=_FITTING, show_default=False, **details)


def _footage(**details: Any) -> Any:
    return Option(rich_help_panel=_FOOTAGE, show_default=False, **details)


Inputs = Annotated[
    list[str],
    Argument(
        metavar="INPUT...",
        help="Video files, or folders of videos, numbered frames, features or a prepared dataset.",
        show_default=False,
    ),
]
Report = Annotated[bool, Option(help="Write report.html, with clips and score plots.")]
Clips = Annotated[
    int | None, Option(metavar="N", help="How many events get a clip. 15 to 100 by default.")
]
Annotate = Annotated[
    bool, Option("--annotate", help="Also write each video with boxes and scores.")
]

Method = Annotated[
    str | None, _fitting(metavar="NAME", help=f"{', '.join(METHODS)}. The first by default.")
]
Labels = Annotated[
    Path | None, _fitting(metavar="FILE", help="Labelled spans or videos, or a review's verdicts.")
]
Config = Annotated[
    str | None, _fitting(metavar="TOML", help="A recipe, or 'paper' for the published settings.")
]
Settings = Annotated[
    list[str] | None, _fitting("--set", metavar="KEY=VALUE", help="Change one setting. Repeats.")
]
Seed = Annotated[int, _fitting(metavar="N", help="Gives every random choice. 0 by default.")]

Start = Annotated[str | None, _footage(metavar="TIME", help="Into each video: 90, or 1:30.")]
End = Annotated[str | None, _footage(metavar="TIME", help="Into each video.")]
Crop = Annotated[
    str | None,
    _footage(metavar="AREA", help="Analyse only X,Y,WIDTH,HEIGHT, or the white of a mask image."),
]
Ignore = Annotated[
    list[str] | None, _footage(metavar="AREA", help="Leave out an area, such as a clock. Repeats.")
]
Fps = Annotated[
    float | None, _footage(metavar="RATE", help="For frame folders, features and bare H.264.")
]
Frames = Annotated[
    Path | None, _footage(metavar="CSV", help="For feature files: each video's number of frames.")
]


def parsed(settings: list[str] | None) -> dict[str, Any]:
    from jvad.config import parse_override

    return dict(map(parse_override, settings or []))
