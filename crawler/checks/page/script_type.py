"""JSON-LD in a script of another type, which no search engine reads."""

import re
from collections.abc import Iterator

from crawler.checks.model import Place, Placed, Severity
from crawler.checks.page import PageCheck, PageInput
from crawler.checks.rule import Rule
from crawler.markup.byte_search import count, offsets
from crawler.markup.document import Document, json_ld_scripts
from crawler.markup.extract import markup_from_json
from crawler.markup.model import types_of

WRONG_TYPE = Rule(
    "syntax.script-type",
    "wrong_script_type",
    Severity.WARNING,
    "{type} markup is in a script whose type is not application/ld+json, so Google ignores it",
    'Give the script type="application/ld+json".',
    "https://www.w3.org/TR/json-ld11/#embedding-json-ld-in-html-documents",
    row_work="Give the block's script the type application/ld+json",
)
_CONTEXT = '"@context"'
_OPENS_AS_JSON_LD = re.compile(
    rb"""<script(?![^<>]*=\s*["']?application/ld\+json["'\s;>])[^<>]*+>[\s\[]*+\{"""
    rb'[^{<]{0,2000}?"@context"'
)


def _run(page: PageInput) -> Iterator[Placed]:
    assert page.document
    if not _may_have_one(page.document):
        return
    tree, known = page.document.tree, {types_of(node) for node in page.markup.nodes}
    read = set(json_ld_scripts(tree))
    for script in tree.iter("script"):
        if script in read or _CONTEXT not in (text := script.text or ""):
            continue
        for node in markup_from_json([text]).nodes:
            types = types_of(node)
            if types and types not in known and "schema.org" in str(node.get("@context")):
                kind, given = "+".join(types), script.get("type", "")[:100] or None
                place = Place(line=script.sourceline, excerpt=text.strip()[:200])  # type: ignore[arg-type]
                yield Placed(WRONG_TYPE.finding(kind, kind, value=given), place)
                break


def _may_have_one(document: Document) -> bool:
    lowered = document.lowered
    if count(lowered, _CONTEXT.encode()) <= sum(t.count(_CONTEXT) for t in document.tags.json_ld):
        return False
    return any(_OPENS_AS_JSON_LD.match(lowered, at) for at in offsets(lowered, b"<script"))


CHECK = PageCheck(
    _run, [WRONG_TYPE], lambda page: page.options.rules == "google" and page.is_html, order=10
)
