"""Rendering `templates/`, in which a site's text stays text."""

import re
from datetime import date
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crawler.formats.files import atomic
from crawler.masking import masked
from crawler.reports.reasons import in_words
from crawler.reports.view import incident_reach
from crawler.wording import counted, for_clients

if TYPE_CHECKING:
    from jinja2 import Environment

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
_MARKDOWN = re.compile(r"[\\`*\[\]<>|~]|&(?=#?\w+;)|(?<!\w)_|_(?!\w)")


def markdown_text(value: object) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", _CONTROL.sub(" ", masked(str(value))))


def _masked_html(value: object) -> object:
    """Keep the type of the text, which says whether it is still to be escaped."""
    if isinstance(value, str) and (text := masked(value)) != value:
        return type(value)(text)
    return value


def _day(iso_date: str) -> str:
    """Return its day and month, as in `3 Dec`."""
    return f"{date.fromisoformat(iso_date[:10]):%d %b}".lstrip("0")


def template_text(name: str) -> str:
    return (files("templates") / name).read_text("utf-8")


@cache
def _environment(markdown: bool) -> "Environment":
    from jinja2 import Environment, FunctionLoader, StrictUndefined

    environment = Environment(
        loader=FunctionLoader(template_text),
        autoescape=lambda name: bool(name and ".html" in name),
        finalize=markdown_text if markdown else _masked_html,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["counted"] = counted
    environment.filters["day"] = _day
    environment.filters["for_clients"] = for_clients
    environment.filters["in_words"] = in_words
    environment.filters["thousands"] = "{:,}".format
    environment.globals["incident_reach"] = incident_reach
    return environment


def render_to(path: Path, template: str, **values: Any) -> None:
    """Write the file, with every value masked, and escaped as `.md.j2` or `.html.j2` needs."""
    loaded = _environment(template.endswith(".md.j2")).get_template(template)
    with atomic(path) as file:
        file.writelines(piece.encode() for piece in loaded.generate(**values))
