"""Noticing that a template changed though no lastmod did."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from crawler.checks.likeness import digest
from crawler.checks.model import Severity
from crawler.checks.templates import template_of
from crawler.discovery.directives import directives
from crawler.items import Page

ONE_IN = 50  # of a large template's pages


class Build(NamedTuple):
    """How a page is made, apart from its prices, stock and dates."""

    template: str
    shape: str  # of its markup, with its indexability, its canonical and where it redirects
    errors: str  # which tell of a value that is now written wrongly


class Candidate(NamedTuple):
    """Sorted, those that have waited longest come first, spread over the site."""

    fetched_in: int  # sorts the runs
    url_digest: str  # spreads them
    task_id: int
    build: Build


def build_of(page: Page) -> Build | None:
    audit, capture = page.audit, page.capture
    if audit is None or capture is None or not capture.document.is_html:
        return None
    url, said = capture.document.url, directives(capture.document, capture.headers)
    canonical = said.canonical == url or said.canonical
    shape = digest((audit.shape, said.noindex, canonical, url == page.task.url or url))
    errors = {found.rule for found in audit.findings if found.severity is Severity.ERROR}
    return Build(template_of(page.task.url, audit.types), shape, digest(sorted(errors)))


def choose(candidates: Iterable[Candidate], size: int) -> Iterator[Candidate]:
    """`size` of each template, and as many again for its shapes that those leave out."""
    templates = defaultdict(list)
    for candidate in candidates:
        templates[candidate.build.template].append(candidate)
    for pages in templates.values():
        pages.sort()
        due = max(size, len(pages) // ONE_IN)
        yield from pages[:due]
        shapes = {page.build.shape for page in pages[:due]}
        most = len(shapes) + size
        for page in pages[due:]:
            if page.build.shape not in shapes and len(shapes) < most:
                shapes.add(page.build.shape)
                yield page


def changed_templates(verdicts: Iterable[tuple[str, bool | None]]) -> set[str]:
    """From each sampled page's template and whether it changed. None is a failure to fetch it,
    which says something only if most of the sample shares it."""
    tally = Counter(verdicts)
    return {t for t, _ in tally if tally[t, True] or tally[t, None] > tally[t, False]}
