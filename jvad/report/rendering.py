"""Fills the templates. Every value is escaped, so a file's name stays text."""

import re
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from jvad import phrases

# File names may hold these, but XML and UTF-8 may not.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def render(template: str, **values: object) -> str:
    return writable(_environment().get_template(template).render(values))


def writable(text: str) -> str:
    return _UNWRITABLE.sub("\ufffd", text)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("jvad.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(asset=_asset, clock=phrases.clock, counted=phrases.counted)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment


def _asset(name: str) -> Markup:
    return Markup(files("jvad.report").joinpath("assets", name).read_text(encoding="utf-8"))
