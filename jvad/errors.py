"""Failures that a user can act on. The command line prints them without a traceback."""


class JvadError(Exception):
    """One or two lines that name the file, the cause and the cure."""


class InputError(JvadError, ValueError):
    """Bad usage or input."""


def require(condition: object, message: str) -> None:
    """Refuse bad input or a bad setting."""
    if not condition:
        raise InputError(message)
