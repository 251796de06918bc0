"""Which videos, and which part of each, a command works on."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from jvad.errors import InputError, require
from jvad.progress import bar
from jvad.threads import cores
from jvad.video.region import Area, Region
from jvad.video.source import Source, Span

Time = float | str
"""Seconds, or `[HH:]MM:SS[.s]`."""


def seconds(time: Time) -> float:
    try:
        parts = [float(part) for part in str(time).replace(",", ".").removesuffix("s").split(":")]
    except ValueError:
        parts = []
    require(
        0 < len(parts) <= 3 and all(0 <= part < math.inf for part in parts),
        f"{time!r} is not a time. Write seconds, or MM:SS, or HH:MM:SS.",
    )
    return sum(part * 60**power for power, part in enumerate(reversed(parts)))


def span_between(start: Time | None, end: Time | None) -> Span:
    span = Span(seconds(start or 0), math.inf if end is None else seconds(end))
    require(span.start_s < span.end_s, "--end must come after --start.")
    return span


def areas(ignore: Area | Sequence[Area]) -> Sequence[Area]:
    """One area or several, as several."""
    if isinstance(ignore, list | tuple) and not (ignore and isinstance(ignore[0], int | float)):
        return ignore
    return [ignore]  # type: ignore[list-item]


def region_of(
    sources: Sequence[Source],
    crop: Area | None,
    ignore: Area | Sequence[Area],
    fitted: Region | None = None,
) -> Region:
    """The part of the picture to analyse. Pixels are those of the first source."""
    first, ignored = sources[0], areas(ignore)
    require(
        first.has_pictures or (crop is None and not ignored),
        "--crop and --ignore cannot change feature files. Give them to jvad extract.",
    )
    if fitted is not None:
        return fitted.narrowed(crop, ignored, first.info.width, first.info.height)
    # Features that we extracted know their region, so a model of them can crop raw video itself.
    known = getattr(first, "region", None)
    return known or Region.parse(crop, ignored, first.info.width, first.info.height)


def readable(sources: Sequence[Source], span: Span) -> tuple[list[Source], dict[str, str]]:
    """The sources that open and reach into the span, and by name what is wrong with the others.

    One bad file does not stop a batch, but a batch with nothing to read is refused.
    """

    def problem(source: Source) -> str | None:
        try:
            duration_s = source.info.duration_s
        except InputError as error:
            return str(error)
        except OSError as error:
            return f"{source.location}: {error.strerror}."
        finally:
            advance(1)
        if span.start_s and span.start_s >= duration_s:
            return f"{source.location or source.name} ends at {duration_s:.1f} s, before --start."
        return None

    with bar("Opening", len(sources)) as advance, ThreadPoolExecutor(cores()) as pool:
        found = list(pool.map(problem, sources))
    problems = {source.name: text for source, text in zip(sources, found, strict=True) if text}
    if len(problems) == len(sources):
        more = f"\nNor can the {len(sources) - 1} others be used." if len(sources) > 1 else ""
        raise InputError(f"{found[0]}{more}")
    return [source for source in sources if source.name not in problems], problems
