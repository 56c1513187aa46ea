"""What the schema cannot say of sweeps and feeds: how their keys must fit together."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from crawler.config.model import Config
from crawler.config.sources import Sweep
from crawler.config.spider_table import SPIDER_TABLE
from crawler.discovery.urls import fetchable
from crawler.wording import did_you_mean

Problems = Iterator[tuple[tuple[str, ...], str]]

_BLOCKS = [row.block for row in SPIDER_TABLE.values() if row.block]
# Sources and inbox folders of ours.
RESERVED = (*(name for name, row in SPIDER_TABLE.items() if not row.block), "dfs")
_SLOT = re.compile(r"\{([^{}]+)\}")


def mirror_problems(config: Config, data: Mapping[str, Any]) -> Problems:
    """`data` is the file as written, which shows the keys that were left out."""
    for place, block in enumerate(_BLOCKS, start=1):
        for name in data.get(block, {}):
            if name in RESERVED or any(name in data.get(other, {}) for other in _BLOCKS[place:]):
                yield (block, name), "has the name of another source. Rename it."
    for name, sweep in config.sweeps.items():
        given = data["sweeps"][name]
        for path, complaint in (*_search(sweep, given), *_fields(sweep), *_links(sweep)):
            yield ("sweeps", name, *path), complaint
    yield from _unknown_sources(config)


def _unknown_sources(config: Config) -> Problems:
    mirrors = [*config.mirrors]
    named: list[tuple[tuple[str, ...], str, list[str]]] = []
    for name, match in config.matches.items():
        named.append((("matches", name, "source"), match.source, mirrors))
        named.append((("matches", name, "feed"), match.feed, mirrors))
    for name, request in config.notify.requests.items():
        named.append((("notify", "requests", name, "source"), request.source, mirrors))
    for name in config.stale_after_hours:
        named.append((("stale_after_hours",), name, [*mirrors, *RESERVED]))
    for path, source, known in named:
        if source not in known:
            hint = did_you_mean(source, known) or " Name a sweep, a feed or a typed-in source."
            yield path, f"names {source!r}, which is no source of this project.{hint}"


def _search(sweep: Sweep, given: Mapping[str, Any]) -> Problems:
    if fetchable(_SLOT.sub("1", sweep.search_url)) is None:
        yield ("search_url",), "is not an address such as https://shelter.example/?q={term}."
    for key, text in (
        ("search_url", sweep.search_url),
        *(("form", v) for v in (sweep.form or {}).values()),
    ):
        # Braces are a part of many a form's value, such as a GraphQL query.
        slots = _SLOT.findall(text) if key == "search_url" else re.findall(r"^\{(\w+)\}$", text)
        for slot in sorted({*slots} - {"term", "page", "cursor"}):
            yield (
                (key,),
                f"has {{{slot}}}, but only {{term}} and {{page}} are filled in, or {{cursor}}.",
            )
    if "terms" in given and not sweep.has_slot("term"):
        yield ("terms",), "needs {term} in search_url, form or json."
    if bool(sweep.cursor) != sweep.has_slot("cursor"):
        yield ("cursor",), "and {cursor} in search_url, form or json need each other."
    if sweep.form is not None and sweep.json is not None:
        yield ("json",), "and form are both the request's body. Keep one."
    if not sweep.item.selects_items:
        yield ("item",), "needs css or xpath, jsonld or jmespath, to select each record's part."


def _fields(sweep: Sweep) -> Problems:
    if bool(sweep.fields) != bool(sweep.detail_url):
        yield ("fields",), "and detail_url need each other. For the listing alone, use list_fields."
    if sweep.photo and not sweep.fields:
        yield ("photo",), "is read from the detail page, so it needs detail_url and fields."
    if sweep.fields and sweep.name_field not in sweep.fields:
        yield (
            ("fields",),
            f"has no {sweep.name_field!r}. Set name_field to one that all pages have.",
        )
    names = [*sweep.list_fields, *sweep.fields, *sweep.links, *["photo"] * bool(sweep.photo)]
    for name in sorted({name for name in names if names.count(name) > 1}):
        yield (), f"defines the field {name!r} twice. Rename one."


def _links(sweep: Sweep) -> Problems:
    known = [*sweep.list_fields, *sweep.fields, *["photo"] * bool(sweep.photo)]
    for name, template in sweep.links.items():
        for slot in sorted({*_SLOT.findall(template)} - {*known}):
            yield ("links", name), f"has {{{slot}}}, which is no field.{did_you_mean(slot, known)}"
