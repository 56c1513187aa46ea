"""What JavaScript does to a page's markup: the served page against the rendered one."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from crawler.checks.auditor import Auditor
from crawler.checks.model import Found, Place, Placed, Severity
from crawler.checks.page import PageCheck, PageInput
from crawler.checks.places import Places
from crawler.checks.rule import OnSheet, Rule
from crawler.checks.vocabulary.values import parse_price
from crawler.markup.byte_search import contains, count, offsets
from crawler.markup.document import Document
from crawler.markup.emitter_signs import INJECTED
from crawler.markup.emitters import is_platform
from crawler.markup.graph import Entity, Graph, Literal
from crawler.markup.model import Block, Markup, bare, types_of
from crawler.markup.passages import is_within
from crawler.wording import shortened

Path = tuple[str, ...]  # a top-level type, then properties
# Each value as compared, and then as written, with the first entity that has it.
Values = dict[str | Decimal, tuple[str, Entity]]
Facts = dict[Path, Values]

_ADDED, _REMOVED, _CHANGED = (
    Rule(
        f"rendering.{name}",
        f"js_{name}_markup",
        Severity.WARNING,
        message,
        fix,
        "https://developers.google.com/search/docs/appearance/structured-data/"
        "generate-structured-data-with-javascript",
        OnSheet.NOWHERE,
    )
    for name, message, fix in (
        (
            "only",
            "{subject} appears only with JavaScript",
            "Put it in the HTML that the server sends; not every crawler renders pages.",
        ),
        (
            "removed",
            "{subject} is removed by JavaScript",
            "Keep it when the page starts up; search engines that render will not see it.",
        ),
        (
            "changed",
            "{subject} is changed by JavaScript",
            "Serve the final value, so that crawlers read the same whether or not they render.",
        ),
    )
)
# Its findings keep the code, severity and fix of the rule that the rendered markup breaks.
_BROKEN = Rule(
    "rendering.invalid",
    "invalid_value",
    Severity.ERROR,
    "After JavaScript has run: {fault}",
    "Mend the script or the tag that writes this markup.",
    _ADDED.source,
)
_SHOWN_CHARACTERS = 120
_SITE_WIDE = {"Organization", "WebSite"}
_TYPE = re.compile(rb"""@type[\\"']+\s*:[\s\[\\"']+(\w+)""")
_NEAR = 100  # bytes between a top-level node's type and its context
_TAG_MANAGERS = {
    "Google Tag Manager": (b"googletagmanager.com/gtm.js", b"gtm.start"),
    "Tealium": (b"tags.tiqcdn.com",),
    "Adobe Tags": (b"assets.adobedtm.com",),
    "Matomo Tag Manager": (b"mtm.start",),
    "Commanders Act": (b"cdn.tagcommander.com",),
}


def markup_adder(markup: Markup, document: Document) -> str | None:
    """Name what may add markup once the page runs, if anything plainly may.

    That is a script which holds some, or a tag manager on a page that has none of its own.
    """
    if markup.problems or not document.is_html:
        return None
    if _holds_more_types(markup, document):
        return "a script that holds JSON-LD"
    if not all(_SITE_WIDE.issuperset(types_of(node)) for node in markup.nodes):
        return None
    text = document.lowered
    return next((n for n, signs in _TAG_MANAGERS.items() if contains(text, *signs)), None)


def _holds_more_types(markup: Markup, document: Document) -> bool:
    """Return True if a script has JSON-LD of a type that no block has. A mere copy has none."""
    page, blocks = document.lowered, "".join(block.source or "" for block in markup.blocks)
    if count(page, b"@type") <= blocks.count("@type"):
        return False
    served = blocks.lower().encode()
    return any(
        (named := _TYPE.match(page, at))
        and named[1] not in served
        and is_within(page, at, b"<script", b"</script")
        and contains(page[max(at - _NEAR, 0) : at + _NEAR], b"schema.org")
        for at in offsets(page, b"@type")
    )


def _run(page: PageInput) -> Iterator[Placed]:
    """Yield what scripts changed, and the faults that only the rendered page has.

    Those faults get this check's rule, so that an audit without rendering cannot close them.
    """
    assert page.rendered is not None
    # These compare all the nodes of a type at once. With no parts, no node gets a name.
    before, after = (
        Places(PageInput(page.url, markup, page.options, ()))
        for markup in (page.markup, _with_injected(page.markup, page.rendered))
    )
    for found in compare_rendering(page.markup, page.rendered, page.url):
        yield (before if found.finding.rule == _REMOVED.id else after).of_entity(found)
    auditor = Auditor(page.options, stored=False)
    served = {finding.cause for finding in auditor.audit(page.markup, page.url).findings}
    rendered = auditor.audit(_put_down_to_scripts(page.rendered), page.url)
    for finding in rendered.findings:
        if finding.cause not in served and finding.severity is not Severity.INFO:
            broken = finding._replace(
                rule=_BROKEN.id,
                subject=f"{finding.code}:{finding.subject}",
                message=_BROKEN.message.format(fault=finding.message),
            )
            # The page as served has no such block or line.
            place = rendered.places.get(finding, Place())
            yield Placed(broken, place._replace(block=None, line=None))


def _with_injected(served: Markup, rendered: Markup) -> Markup:
    """Mark the blocks that scripts added or rewrote, which have no line in the served page."""
    same = {block.source: block for block in served.blocks if block.source}
    blocks = _put_down_to_scripts(rendered).blocks
    return Markup(tuple(same.get(b.source or "") or replace(b, line=None) for b in blocks))


def _put_down_to_scripts(rendered: Markup) -> Markup:
    """Name a script as the emitter of the JSON-LD that has no sign of its own."""

    def named(block: Block) -> Block:
        unsigned = block.source and (not block.emitter or is_platform(block.emitter))
        return replace(block, emitter=INJECTED.name) if unsigned else block

    return replace(rendered, blocks=tuple(map(named, rendered.blocks)))


def compare_rendering(raw: Markup, rendered: Markup, url: str) -> list[Found]:
    """Return what scripts added, removed or changed. A whole node gives only one finding."""
    before, after = _facts(raw, url), _facts(rendered, url)
    findings = []
    for path in sorted(before.keys() | after.keys()):
        if len(path) > 1 and not (path[:-1] in before and path[:-1] in after):
            continue
        old, new = before.get(path, {}), after.get(path, {})
        if path not in before:
            findings.append(_finding(_ADDED, path, _shown(new, old), new, old))
        elif path not in after:
            findings.append(_finding(_REMOVED, path, _shown(old, new), old, new))
        elif old.keys() != new.keys():
            change = f"{_shown(old, new) or '(nothing)'} → {_shown(new, old) or '(nothing)'}"
            findings.append(_finding(_CHANGED, path, change, new, old))
    return findings


def _facts(markup: Markup, url: str) -> Facts:
    """Collect the values by path, breadth first and without indexes.

    That way neither their order nor a cycle matters.
    """
    facts: Facts = defaultdict(dict)
    level: list[tuple[Path, Entity]] = [
        (("+".join(root.types) or "(untyped)",), root) for root in Graph(markup.nodes, url).roots
    ]
    seen = {entity for _, entity in level}
    while level:
        below: dict[Entity, Path] = {}
        for path, entity in level:
            if len(path) == 1:
                facts[path].setdefault("", ("", entity))
            for name, values in entity.properties.items():
                step = (*path, name)
                for value in values:
                    facts[step].setdefault(_comparable(value), (_written(value), entity))
                    if isinstance(value, Entity) and value not in seen:
                        below[value] = min(step, below.get(value, step))
        seen.update(below)
        level = [(path, entity) for entity, path in below.items()]
    return facts


def _written(value: Entity | Literal) -> str:
    if isinstance(value, Entity):
        return (value.id or "") if value.dangling else "+".join(value.types)
    return " ".join(str(value).split())


def _comparable(value: Entity | Literal) -> str | Decimal:
    """Normalise a value, since a script that rewrites a block may spell `"19.90"` as `19.9`."""
    number = parse_price(value)
    return bare(_written(value)) if number is None else number


def _shown(values: Values, others: Values) -> str:
    text = ", ".join(sorted(values[key][0] for key in values.keys() - others.keys()))
    return shortened(text, _SHOWN_CHARACTERS)


def _finding(rule: Rule, path: Path, value: str, values: Values, others: Values) -> Found:
    """Return the finding, at the first entity with a value that the other side lacks."""
    where = ".".join(path)
    _, entity = values[min(values, key=others.__contains__)]
    return Found(rule.finding(path[0], where, where, value or None), entity)


CHECK = PageCheck(
    _run,
    [_ADDED, _REMOVED, _CHANGED, _BROKEN],
    applies=lambda page: page.rendered,
    order=90,
)
