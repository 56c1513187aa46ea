"""Pages that plainly sell a product, or are an article, and have no markup that says so."""

import json
import re
from collections.abc import Iterator

from crawler.checks.drafts import draft
from crawler.checks.merchant import is_subject
from crawler.checks.model import OPPORTUNITY, Finding, Severity
from crawler.checks.page import PageCheck, PageInput, Part
from crawler.checks.page_kind import kind_of
from crawler.checks.repair import Flaw
from crawler.checks.rich_results.definitions import DOCS
from crawler.checks.rich_results.query import is_any
from crawler.checks.rule import Rule
from crawler.discovery.directives import directives
from crawler.markup.byte_search import offsets
from crawler.markup.edits import Rewrite
from crawler.markup.model import ProblemCode


def _add_draft(flaw: Flaw) -> Iterator[Rewrite]:
    if flaw.page.document and (found := draft(flaw.page.document)):
        text = f"\n{json.dumps(found.node, indent=2, ensure_ascii=False)}\n"
        description = "Add this block to the head, in a script of type application/ld+json"
        yield Rewrite(flaw.block, text, description, [*found.sources.items()])


RULES = {
    kind: Rule(
        f"opportunity.{kind.lower()}",
        OPPORTUNITY,
        Severity.INFO,
        f"The page {does} but has no {kind} markup",
        f"Add {kind} markup to the page's template, so that Google can show {gain}.",
        f"{DOCS}structured-data/{kind.lower()}",
        row_work=f"Add {kind} markup",
        repair=_add_draft,
    )
    for kind, does, gain in (
        ("Product", "sells a product", "its price and stock"),
        ("Article", "is an article", "the right title, image and date"),
    )
}
# These describe the site, or a part of any page. Any other type may be what the page is about.
_NO_SUBJECTS = (
    *("WebSite", "WebPage", "WebPageElement", "Blog", "ImageObject", "BreadcrumbList"),
    *("Organization", "Person", "Place", "PostalAddress", "SearchAction"),
)
_OWN_RESULT = ("QAPage", "ProfilePage", "CollectionPage", "SearchResultsPage")
_UNREAD = re.compile(rb"@type\W{1,12}\w*(?:product|article|posting)")


def _applies(page: PageInput) -> object:
    wanted = page.options.rules == "google" and page.status in (200, None)
    return wanted and page.is_html


def _run(page: PageInput) -> Iterator[Finding]:
    assert page.document
    if any(part.once(_has_subject) for part in page.parts):
        return
    kind = kind_of(page.document)
    if kind and not (_has_unread_markup(page) or directives(page.document, page.headers).noindex):
        yield RULES[kind].finding(kind, kind)


def _has_subject(part: Part) -> bool:
    return any(
        is_any(entity.types, _OWN_RESULT) or not is_any(entity.types, _NO_SUBJECTS)
        for entity in part.graph.entities
        if entity.types and is_subject(entity)
    )


def _has_unread_markup(page: PageInput) -> bool:
    """Return True if the markup may be there, but broken or in a script, as other checks report."""
    assert page.document
    lowered = page.document.lowered
    if any(problem.code is not ProblemCode.EMPTY_BLOCK for problem in page.markup.problems):
        return True
    if page.rendered and _has_subject(Part(page.rendered.nodes, (), page.url, False)):
        return True
    return any(_UNREAD.match(lowered, at) for at in offsets(lowered, b"@type"))


CHECK = PageCheck(_run, [*RULES.values()], _applies)
