"""The audit of one page."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any

from crawler.checks.facts import facts_of, mentions_of
from crawler.checks.model import (
    AuditOptions,
    Commerce,
    Eligibility,
    Fact,
    Finding,
    Found,
    PageAudit,
    Place,
    Placed,
    TopNode,
    Written,
)
from crawler.checks.page import PageInput, Part
from crawler.checks.places import Places
from crawler.checks.ruleset import check_fingerprints, fingerprint, page_checks
from crawler.markup.document import Document
from crawler.markup.escapes import unescaped
from crawler.markup.graph import GraphTooComplex
from crawler.markup.model import Markup, Node, Problem, ProblemCode, types_of

__all__ = ["AuditOptions", "Auditor"]

_TOO_COMPLEX = Problem(
    ProblemCode.UNREADABLE_MARKUP, 1, 1, 1, "too many nodes refer to the same long lists"
)
_HOME = re.compile(r"[^/]*//[^/?#]*/?(?:[?#].*)?")
_LINKS = re.compile(r"""id["']?\s*:|ProductGroup""")  # what may join a block to another
_BLOCKS_REMEMBERED = 256
_LONGEST_REMEMBERED = 20_000  # characters


class Auditor:
    """Audits any number of pages under one set of options.

    Audits that are not `stored` need no fingerprints, which take longer to make than an audit.
    """

    def __init__(
        self,
        options: AuditOptions,
        places: Callable[[PageInput], Places] = Places,
        *,
        stored: bool = True,
    ):
        self.options = options
        self._places = places
        self._of_checks = check_fingerprints(options) if stored else {}
        self.fingerprint = fingerprint(self._of_checks) if stored else ""
        # Every page of a site repeats its blocks about the organisation.
        self._results_of = lru_cache(_BLOCKS_REMEMBERED)(_no_results)

    def audit(
        self,
        markup: Markup,
        url: str,
        document: Document | None = None,
        *,
        status: int | None = None,
        headers: Mapping[str, str] | None = None,
        rendered: Markup | None = None,
    ) -> PageAudit:
        page = partial(PageInput, url, document=document, status=status, headers=headers or {})
        if self.options.rules == "google":
            markup, rendered = unescaped(markup), rendered and unescaped(rendered)
        try:
            parts = self._parts(markup, url)
            return self._audit(page(markup, self.options, parts, rendered=rendered))
        except GraphTooComplex:
            unread = Markup(problems=(*markup.problems, _TOO_COMPLEX))
            return self._audit(page(unread, self.options, parts=()))

    def _audit(self, page: PageInput) -> PageAudit:
        checks = {name: check for name, check in page_checks().items() if check.applies(page)}
        findings: dict[Finding, Place | None] = {}
        nodes: dict[TopNode, None] = {}
        features: dict[str, bool] = {}
        commerce = Commerce.NONE
        facts: dict[str, Any] = {}
        places = self._places(page)
        for check in checks.values():
            for seen in check.run(page):
                if isinstance(seen, Found):
                    findings.setdefault(*places.of_entity(seen))
                elif isinstance(seen, Written):
                    findings.setdefault(*places.of_node(seen))
                elif isinstance(seen, Finding):
                    findings.setdefault(seen)
                elif isinstance(seen, Fact):
                    facts[seen.name] = seen.value
                elif isinstance(seen, Placed):
                    findings.setdefault(*seen)
                elif isinstance(seen, TopNode):
                    nodes[seen._replace(emitter=_emitter_of(seen, page.markup))] = None
                elif isinstance(seen, Eligibility):
                    # One sound item is enough for a page to get the result.
                    features[seen.feature] = seen.eligible or features.get(seen.feature, False)
                else:
                    commerce |= seen
        # A node that only the rendered page has is known by its findings.
        names = {*places.names.values(), *(finding.node for finding in findings)} - {""}
        shape, entities = facts_of(page.parts)
        return PageAudit(
            nodes=tuple(nodes),
            findings=tuple(findings),
            features=tuple(map(Eligibility._make, features.items())),
            commerce=commerce,
            rules=self.options.rules,
            fingerprint=self.fingerprint,
            checks=tuple((name, self._of_checks.get(name, "")) for name in checks),
            shape=shape,
            emitters=_emitters(page.markup),
            entities=entities,
            url=page.url,
            mentions=mentions_of(page),
            places={finding: place for finding, place in findings.items() if place},
            like_nodes=tuple(sorted(names)),
            facts=facts,
        )

    def _parts(self, markup: Markup, url: str) -> list[Part]:
        """Split the markup into parts that are audited independently.

        A block that can link to no other is a part of its own, so one that many pages repeat is
        audited only once.
        """
        home = _HOME.fullmatch(url) is not None
        parts: list[Part] = []
        linked: list[Node] = []
        positions: list[int] = []
        place = end = 0
        for block in markup.blocks:
            source = block.source
            own = range(end, end := end + len(block.nodes))
            if source and len(source) <= _LONGEST_REMEMBERED and not _LINKS.search(source):
                parts.append(Part(block.nodes, own, "", home, self._results_of(source, home)))
            else:
                place = place if linked else len(parts)
                linked += block.nodes
                positions += own
        if linked:
            parts.insert(place, Part(linked, positions, url, home))
        return parts


def _emitter_of(top: TopNode, markup: Markup) -> str | None:
    for block in markup.blocks:
        for node in block.nodes if block.emitter or block.writers else ():
            if types_of(node) == top.types and (emitter := block.emitter_of(node)):
                return emitter
    return None


def _emitters(markup: Markup) -> tuple[str, ...]:
    names = (by for b in markup.blocks for by in (b.emitter, *dict(b.writers).values()))
    return tuple(dict.fromkeys(filter(None, names)))


def _no_results(source: str, home: bool) -> dict[Any, Any]:
    """Return an empty cache for a block's results. The arguments are only its key."""
    return {}
