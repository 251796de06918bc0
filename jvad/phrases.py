"""Times and counts as people read them."""


def clock(seconds: float) -> str:
    """`1:05.2`, or `2:01:05.2` from an hour on."""
    minutes, rest = divmod(round(seconds, 1), 60)
    hours, minutes = divmod(int(minutes), 60)
    return f"{hours}:{minutes:02d}:{rest:04.1f}" if hours else f"{minutes}:{rest:04.1f}"


def duration(seconds: float) -> str:
    """In the one unit that suits it."""
    for unit, size, limit in (("seconds", 1, 120), ("minutes", 60, 120), ("hours", 3600, 72)):
        if seconds < size * limit:
            return f"{round(seconds / size, 1):g} {unit}"
    return f"{seconds / 86400:.1f} days"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
