"""The evidence of a finding on one page: what was there before, and what is there now."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from crawler.checks.facts import place_of
from crawler.checks.model import OPPORTUNITY, Finding, PageAudit, Place
from crawler.checks.observation import NO_ANSWER, Observation, PageStatus
from crawler.checks.regressions.markup import ELIGIBILITY_LOST, MARKUP_LOST
from crawler.checks.rich_results.features import feature_titles
from crawler.checks.site.closed_pages import CLOSED
from crawler.checks.site.same_values import SAME, own_values
from crawler.checks.site.unlisted_pages import UNLISTED
from crawler.discovery.urls import normalise
from crawler.formats.envelope import Capture
from crawler.markup.emitters import Emitters
from crawler.markup.excerpts import excerpt
from crawler.markup.extract import extract_markup
from crawler.markup.graph import Graph, GraphTooComplex
from crawler.monitor.differences import of_structure
from crawler.monitor.model import Opening, fault_of
from crawler.monitor.storage import SiteState
from crawler.monitor.storage import findings as rows
from crawler.wording import listed

MOST_LINES = 4  # of one side
_LONGEST_LINE = 300
_SERVER = "the server, or a proxy or CDN before it"
# By a finding's path: the tags that it is about, and the header that can stand for them.
_TAGS = {
    "robots": (re.compile(rb"<meta\b.*\sname\s*=\W*(?:robots|googlebot)\b", re.S), "X-Robots-Tag"),
    "canonical": (re.compile(rb"""<link\b.*\srel\s*=\W*[\w ]*canonical""", re.S), "Link"),
    "hreflang": (re.compile(rb"<link\b.*\shreflang\s*=", re.S), "Link"),
    "title": (re.compile(rb"<title"), ""),
}
_TAG = re.compile(
    rb"<!--.*?(?:-->|\Z)|<(script|svg)\b.*?(?:</\1|\Z)"
    rb"|(?P<tag><(?:meta|link)\s[^<>]{,2000}>|<title\b[^<>]{,200}>[^<]{,2000}</title>)",
    re.S,
)
# The codes of regressions in which the page itself is no longer served.
NO_PAGE = {"became_unavailable", "behind_sign_in", "page_lost", "page_replaced", "soft_404"}
_UNREAD = ("invalid_json", "wrong_script_type")  # why a block that is still there gives no node
# These change nothing in the page itself.
_ELSEWHERE = {
    CLOSED.id: ("robots.txt let Google fetch it", "A Disallow rule in robots.txt covers it"),
    UNLISTED.id: ("A sitemap listed it", "No sitemap lists it"),
}


class Evidence(NamedTuple):
    """A finding's place before and now. A line is the site's own text, or says what is absent."""

    url: str  # as served
    before: tuple[str, ...]  # empty if the page was never seen without the finding
    before_at: str  # the day on which it was
    now: tuple[str, ...]
    emitter: str | None  # what wrote that
    arrived: tuple[str, ...] = ()  # the emitters that the page did not have before

    @property
    def rows(self) -> list[tuple[str, tuple[str, ...]]]:
        """Return what is known, each with its label."""
        rows = {
            "Seen on": (self.url,),
            f"Before ({self.before_at})": self.before,
            "Now": self.now,
            "Written by": (self.emitter,) if self.emitter else (),
            "New on the page": self.arrived,
        }
        return [(label, lines) for label, lines in rows.items() if lines]


EvidenceReader = Callable[[str, Finding], Evidence | None]  # for the page at a URL
Responses = Callable[[Observation], Capture | None]  # None for one that was pruned
_Lines = dict[str, str | None]  # each with what wrote it


def read_evidence(state: SiteState, read: Responses, url: str, like: Finding) -> Evidence | None:
    """Return the evidence of the page's open finding of that kind, if it has one."""
    if not (page := state.observations.lookup([normalise(url)]).get(normalise(url))):
        return None
    tracked = state.findings.of_pages([page.page], rows.OPEN)[page.page]
    lost = like.rule == ELIGIBILITY_LOST.id  # which may stand for several rich results
    alike = [
        row
        for row in tracked
        if fault_of(row.finding) == fault_of(like) or (lost and row.finding.rule == like.rule)
    ]
    if not alike:
        return None
    row = max(alike, key=lambda row: (row.finding == like, row.finding.emitter == like.emitter))
    before = row.baseline
    if before is None and row.opened_as is Opening.NEW:
        earlier = state.observations.by_id([page.page], at=row.opened_in - 1).get(page.page)
        before = earlier and earlier.observation
    evidence = evidence_of(row.finding, before, page.observation, read)
    if like.rule in _ELSEWHERE:  # the page is the same on both sides, so its date says nothing
        crawls = (a for a in state.audits.all() if a.is_crawl and a.number < row.opened_in)
        return evidence._replace(before_at=max((a.audited_at[:10] for a in crawls), default=""))
    return evidence


def evidence_of(
    finding: Finding, before: Observation | None, now: Observation, read: Responses
) -> Evidence:
    """Show both sides at the finding's place, without the lines that they share."""
    was, has = _lines(finding, before, read) if before else {}, _lines(finding, now, read)
    old, new = before and before.shared_audit, now.shared_audit
    known, writers = (old and old.emitters) or (), (new and new.emitters) or ()
    # Where nothing wrote markup before, the platform that does so now need not be new.
    arrived = [each for each in writers if known and each not in known]
    if finding.rule in _ELSEWHERE:
        was, has = (dict.fromkeys([line]) for line in _ELSEWHERE[finding.rule])
    elif finding.path == "hreflang" and not any(map(_has_hreflang, (before, now))):
        was, has = {}, {"A sitemap holds its hreflang": None}
    elif finding.code == "invalid_json" and old and old.types:
        was = {f"Readable markup of {listed(old.types)}": None}
    elif finding.rule == ELIGIBILITY_LOST.id and old and new and old.shape and new.shape:
        has = {f"It {change.text}": None for change in of_structure(old.shape, new.shape)} or has
    elif finding.emitter in arrived and set(known) <= set(writers):
        was = {}  # the node at its path was another writer's, which is still there
    gone = [line for line in was if line not in has] or [*was]
    come = [line for line in has if line not in was] or [*has]
    lines = come[:MOST_LINES]
    if finding.value and not any(finding.value.split(" (was ")[0] in line for line in (*was, *has)):
        lines.append(finding.value)
    writer = finding.emitter or next(filter(None, [*map(has.get, come), *map(was.get, gone)]), None)
    return Evidence(
        now.served,
        tuple(map(_cut, gone[:MOST_LINES])),
        before.seen_at[:10] if before else "",
        tuple(map(_cut, lines)),
        writer,
        tuple(arrived),
    )


def _has_hreflang(seen: Observation | None) -> bool:
    return bool(seen and seen.audit and seen.audit.facts.get("hreflang"))


def _lines(finding: Finding, seen: Observation, read: Responses) -> _Lines:
    if finding.rule == SAME.id:
        return {f"{finding.subject}: {own_values(seen).get(finding.subject, 'none')}": None}
    if finding.code in NO_PAGE:
        return {_answer(seen): None}
    if finding.path in _TAGS:
        if (response := read(seen)) is None:
            return {_remembered(finding.path, seen): None}
        return dict(_tags(finding.path, response)) or {f"No {finding.path} tag": None}
    audit = seen.shared_audit or PageAudit()
    if finding.rule == ELIGIBILITY_LOST.id:
        eligible = [name for name, it_is in audit.features if it_is]
        return {f"Eligible for {feature_titles(eligible) or 'no rich result'}": None}
    if finding.rule == MARKUP_LOST.id:
        nodes = _nodes(finding, read(seen))
        broken = (f for f in audit.findings if f.is_error or f.code == "wrong_script_type")
        faults = (f"{f.message}: {f.value}" for f in broken if f.code in _UNREAD)
        return dict.fromkeys(nodes or [_types(seen, finding.path), *faults])
    if finding.code == OPPORTUNITY:
        return {_types(seen, finding.type or ""): None}
    if shown := _place(finding, seen).excerpt:
        return {shown: None}
    if finding.code == "conflicting_entities":  # the node at its path was then another's
        return {}
    return dict.fromkeys(_nodes(finding, read(seen)) if finding.type else ())


def _tags(path: str, response: Capture) -> Iterator[tuple[str, str | None]]:
    """Yield the header and the tags as they are written, each with what wrote it."""
    (wanted, header), document = _TAGS[path], response.document
    for line in response.headers.get(header.lower(), "").splitlines():
        if header != "Link" or path in line.lower():
            yield f"{header}: {line}", _SERVER
    emitters = Emitters(document.lowered)
    found = (tag for tag in _TAG.finditer(document.lowered) if wanted.match(tag["tag"] or b""))
    for tag in islice(found, 200):
        written = document.utf8[tag.start() : tag.end()].decode(errors="replace")
        yield written, emitters.of_tag(tag.start())


def _remembered(path: str, seen: Observation) -> str:
    """Say what the observation keeps of a tag, for when its response is not at hand."""
    facts = seen.audit.facts if seen.audit else {}
    kept = {
        "robots": seen.indexable is not None and ("index" if seen.indexable else "noindex"),
        "canonical": seen.canonical,
        "hreflang": ", ".join(code for code, _ in facts.get("hreflang", ())),
        "title": facts.get("title"),
    }
    return f"{path}: {kept[path] or 'none known'}"


def _types(seen: Observation, lost: str) -> str:
    types = seen.shared_audit.types if seen.shared_audit else ()
    if lost in types:
        return f"{lost} markup"
    return f"No {lost} markup, only {listed(types)}" if types else "The page has no markup"


def _answer(seen: Observation) -> str:
    if seen.status is PageStatus.REDIRECTED:
        return f"A redirect to {seen.note}"
    if seen.http_status in (None, NO_ANSWER):
        return "No page was served"
    title = seen.audit and not seen.is_down and seen.audit.facts.get("title")
    return f"HTTP {seen.http_status}" + (f", with the title: {title}" if title else "")


def _place(finding: Finding, seen: Observation) -> Place:
    audit, packed = seen.shared_audit, seen.packed_audit
    placed = zip(audit.findings, packed.unpack_places(), strict=True) if audit and packed else ()
    # A regression may be graver than the page's own finding.
    same = (place for own, place in placed if own._replace(severity=finding.severity) == finding)
    return next(same, None) or Place()


def _nodes(finding: Finding, response: Capture | None) -> list[str]:
    """Return excerpts of the nodes at the finding's path, or of those of a lost type."""
    if response is None:
        return []
    path, document = place_of(finding.path), response.document
    holder, _, name = path.rpartition(".")
    with suppress(GraphTooComplex):
        entities = Graph(extract_markup(document).nodes, document.url).entities
        described = [entity for entity in entities if entity.sources]
        if not holder:
            return [excerpt(e.sources[0].node) for e in described if path in e.types]
        held = (entity for entity in described if place_of(entity.path) == holder)
        return [excerpt(entity.sources[0].node, name) for entity in held]
    return []


def _cut(line: str) -> str:
    line = " ".join(line.split())
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}…"
