"""An audit as its reports see it, and its incidents as a terminal shows them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from crawler.checks.ignoring import Ignore
from crawler.checks.model import SheetRow
from crawler.checks.templates import pages_under
from crawler.checks.traffic import TrafficTotals
from crawler.monitor.evidence import Evidence, EvidenceReader
from crawler.monitor.incidents import Incident, regressed_pages
from crawler.monitor.inspections import InspectedPage
from crawler.monitor.result import PageView, PastState
from crawler.monitor.storage.audits import Audit
from crawler.reports.corrections import Corrector
from crawler.wording import counted

INCIDENTS_SHOWN = 10
URLS_SHOWN = 5
MOST_EVIDENCE = 50  # incidents, since each reads two stored responses


@dataclass(frozen=True)
class AuditView:
    domain: str
    run_id: str
    started_at: str
    rules: str
    previous: int  # the number of the audit that it is compared with; 0 if there is none
    pages: Callable[[], Iterator[PageView]]  # in no useful order, and too many to hold
    whole_site: PageView  # the findings that belong to no page
    rows: Sequence[SheetRow]  # the sheet
    behind: Sequence[tuple[SheetRow, Sequence[str]]]  # its `N URLs` rows, with their pages
    notices: Sequence[str]
    incidents: Sequence[Incident] = ()  # the open ones
    ignored: Mapping[Ignore, int] = field(default_factory=dict)  # findings, by what mutes them
    audits: Sequence[Audit] = ()  # oldest first, and this one last
    history: Mapping[str, tuple[PastState, ...]] = field(default_factory=dict)  # by page
    tiers: Mapping[str, str] = field(default_factory=dict)  # by URL as served, for this run's
    inspected: Mapping[str, InspectedPage] = field(default_factory=dict)  # by page
    title: str = "Structured data audit"
    logo: str | None = None  # a `data:` URL
    corrector: Corrector = lambda url, findings: ()
    traffic: TrafficTotals | None = None
    project: str = "PROJECT"  # empty for a scan, which leaves none
    evidence_of: EvidenceReader = lambda url, finding: None

    @property
    def first(self) -> bool:
        return not self.previous

    @cached_property
    def evidence(self) -> dict[str, Evidence]:
        """Return what changed on one page of each of the first incidents, by the incident's id."""
        first = self.incidents[:MOST_EVIDENCE]
        return {i.id: found for i in first if (found := self.evidence_of(i.urls[0], i.cause))}


def incident_reach(incident: Incident) -> str:
    """Return where it is, as in `4 pages under /product/`."""
    if not incident.template:
        return "the whole site"
    return pages_under(len(incident.urls), incident.template, incident.among)


def incident_lines(incidents: Sequence[Incident]) -> Iterator[str]:
    for incident in incidents[:INCIDENTS_SHOWN]:
        urls = incident.urls
        clicks = "" if incident.clicks is None else f", with {counted(incident.clicks, 'click')}"
        yield f"{incident.message} ({incident_reach(incident)}{clicks}) [{incident.id}]"
        yield from (f"  {url[:200]}" for url in urls[:URLS_SHOWN])
        if len(urls) > URLS_SHOWN:
            yield f"  … and {len(urls) - URLS_SHOWN:,} more"
    if len(incidents) > INCIDENTS_SHOWN:
        yield f"… and {counted(len(incidents) - INCIDENTS_SHOWN, 'other incident')}"


def regression_summary(incidents: Sequence[Incident], project: str) -> Iterator[str]:
    if incidents:
        yield f"Regressions are open on {counted(regressed_pages(incidents), 'page')}:"
        yield from (f"  {line}" for line in incident_lines(incidents))
        yield f"  For a ticket: tiercrawl ticket {project} {incidents[0].id}"
        yield f"  If they were meant: tiercrawl accept {project} [--match REGEX]"
