"""Issues and incidents in one shape, found by the id that a person gives."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from operator import itemgetter
from typing import NamedTuple

from more_itertools import map_reduce

from crawler.checks.model import Finding
from crawler.checks.regressions.markup import ELIGIBILITY_LOST
from crawler.checks.ruleset import check_of
from crawler.checks.templates import pages_under
from crawler.errors import BadInput
from crawler.monitor.incidents import Incident
from crawler.monitor.model import Closing, FaultKey, fault_of
from crawler.monitor.result import AuditResult
from crawler.reports.issues import Issue, Issues
from crawler.wording import nearest, printable

SHORTEST_PREFIX = 4
_SUGGESTED = 10


class Topic(NamedTuple):
    """An issue or an incident, as a ticket or a recheck needs it."""

    kind: str  # `issue` or `incident`
    id: str
    title: str
    finding: Finding
    faults: frozenset[FaultKey]
    where: str
    cost: str
    fix: str
    urls: list[str]  # as served, the most clicked first; none for the whole site
    page_clicks: Mapping[str, int]
    example: tuple[str, Finding] | None  # one of its pages, with that page's own finding
    is_open: bool  # if not, `urls` are where it was fixed

    @property
    def spider(self) -> str:
        """Return the spider that reads everything on which it rests."""
        finding = self.finding
        if check_of(finding.rule) == "product_feed":
            return "merchant"
        beyond_pages = finding.path in ("robots.txt", "sitemap") and finding.code != "page_lost"
        return "site" if beyond_pages or not self.urls else "scrapling"

    def command(self, project: str) -> str:
        """Return the command that shows whether it is gone."""
        argument = f" -a issue={self.id} -a fail_on=issue" if self.spider == "scrapling" else ""
        return f"tiercrawl crawl {self.spider} {project}{argument}"


def topic_of(source: Issue | Incident) -> Topic:
    return _of_issue(source) if isinstance(source, Issue) else _of_incident(source)


def _of_issue(issue: Issue) -> Topic:
    finding, is_open = issue.finding, issue.is_in("open")
    faults = {issue.all_urls[page]: example.fault for page, example in issue.examples.items()}
    urls = issue.urls if is_open else sorted(issue.all_urls[page] for page in issue.fixed)
    shown = ((url, faults[url]) for url in urls if url in faults)
    examples = ((url, (*fault.recommended, fault.finding)[0]) for url, fault in shown)
    findings = [each for fault in set(faults.values()) for each in fault.findings] or [finding]
    if finding.rule != ELIGIBILITY_LOST.id:  # another fault may cost the same rich result
        findings = [each for each in findings if each.rule != ELIGIBILITY_LOST.id]
    return Topic(
        "issue",
        issue.id,
        finding.message,
        finding,
        frozenset(map(fault_of, findings)),
        issue.where,
        issue.cost,
        finding.fix,
        urls,
        issue.page_clicks,
        next(examples, None),
        is_open,
    )


def _of_incident(incident: Incident) -> Topic:
    cause, urls = incident.cause, incident.urls if incident.template else []
    reach = pages_under(len(urls), incident.template, incident.among) if urls else "the whole site"
    return Topic(
        "incident",
        incident.id,
        incident.headline,
        cause,
        frozenset([fault_of(cause)]),
        f"{cause.emitter}, on {reach}" if cause.emitter else f"On {reach}",
        incident.cost,
        incident.fix,
        urls,
        incident.page_clicks,
        (urls[0], cause) if urls else None,
        incident.is_open,
    )


class Topics:
    """The issues and incidents of a project's latest audit."""

    def __init__(self, project: str, result: AuditResult) -> None:
        self._project, self.result = project, result

    @cached_property
    def issues(self) -> list[Issue]:
        issues = Issues(self.result.whole_site())
        for page in self.result.pages():
            issues.add(page)
        return issues.ranked()

    def find(self, given: str) -> Topic:
        """Return the one whose id is `given` or begins with it. Raises BadInput otherwise."""
        wanted = given.strip().lower()
        sources: list[Issue | Incident] = [*self.result.incidents(), *self.issues]
        begun = [each for each in sources if wanted and each.id.startswith(wanted)]
        begun = begun or [each for each in self._fixed() if wanted and each.id.startswith(wanted)]
        if len(begun) == 1 and len(wanted) >= SHORTEST_PREFIX:
            return topic_of(begun[0])
        if begun:
            why = "fits more than one id" if len(begun) > 1 else "is too short to be sure of"
            raise BadInput(f"{given!r} {why}. Give one of these:{_lines(map(topic_of, begun))}")
        topics = [topic for topic in map(topic_of, sources) if topic.is_open]
        near = nearest(wanted, (topic.id for topic in topics), cutoff=0.8)
        alike = [t for t in topics if t.id == near or (wanted and wanted in t.title.lower())]
        hint = "Did you mean:" if alike else "The gravest open ones:" if topics else "None is open."
        raise BadInput(
            f"{self._project} has no issue or incident {printable(given)[:80]!r}. One that "
            f"was accepted, or went with its markup, is not listed. {hint}{_lines(alike or topics)}"
        )

    def _fixed(self) -> list[Issue | Incident]:
        """Return what any audit has seen fixed, since a ticket may be verified long after."""
        issues = Issues()
        by_page = map_reduce(self.result.fixed_since(0), itemgetter(0), itemgetter(1), tuple)
        for url, findings in by_page.items():
            if page := url and self.result.page(url):
                issues.add(replace(page, audit=None, fixed=findings))
        ended = self.result.incidents(since=0)
        return [*(each for each in ended if each.closed_as is Closing.FIXED), *issues.ranked()]


def _lines(topics: Iterable[Topic]) -> str:
    lines = [f"{t.id}  {t.kind:<8}  {t.title}. {t.where}." for t in topics]
    if len(lines) > _SUGGESTED:
        lines[_SUGGESTED:] = [f"… and {len(lines) - _SUGGESTED:,} more, in the audit report"]
    return "".join(f"\n  {printable(' '.join(line.splitlines()))[:200]}" for line in lines)
