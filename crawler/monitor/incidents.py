"""Incidents: the regressions that share a cause and a template. People are told of these."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from more_itertools import map_reduce

from crawler.checks.model import Finding
from crawler.checks.regressions.markup import ELIGIBILITY_LOST, MARKUP_LOST, main_loss
from crawler.checks.rich_results.features import feature_titles
from crawler.checks.ruleset import all_rules, site_regressions
from crawler.checks.templates import shared_section
from crawler.checks.traffic import Figures, most_clicked_first, stake, total_clicks
from crawler.markup.emitters import where_to_edit
from crawler.monitor.confirmation import cause_name
from crawler.monitor.model import Closing, TrackedFinding
from crawler.monitor.storage import SiteState
from crawler.monitor.storage import findings as rows
from crawler.wording import listed

K = TypeVar("K")


@dataclass
class Incident:
    id: str  # the same whenever that cause strikes that template
    cause: Finding  # its value is one page's
    template: str  # empty for the whole site
    opened_in: int  # the number of the audit that first showed it
    costs: set[str] = field(default_factory=set)  # the rich results that its pages have lost
    # As served, the most clicked first: where it is open, or else where it was.
    urls: list[str] = field(default_factory=list)
    last_opened_in: int = 0  # the audit in which it last reached a page
    closed_in: int | None = None
    closed_as: Closing | None = None  # how its last page left it, once it is over
    excused: bool = False  # some of its pages were accepted, or taken off the site
    intermittent: bool = False  # its pages give good answers as well
    templates: set[str] = field(default_factory=set)  # of its pages
    among: frozenset[str] = frozenset()  # every incident's templates, to name its own apart
    lost_types: set[str] = field(default_factory=set)
    barred: set[str] = field(default_factory=set)  # the rich results that its errors rule out
    # One site check may find several things at once. These are their subjects, by rule.
    subjects: dict[str, set[str]] = field(default_factory=dict)
    page_clicks: dict[str, int] = field(default_factory=dict)  # by URL, where they are known

    @property
    def clicks(self) -> int | None:
        return total_clicks(map(self.page_clicks.get, self.urls))

    @property
    def is_open(self) -> bool:
        return self.closed_as is None

    @property
    def headline(self) -> str:
        """Return what has happened to its pages."""
        text = self.cause.message
        if self.cause.rule == ELIGIBILITY_LOST.id:
            text = ELIGIBILITY_LOST.message.format(title=feature_titles(self.costs))
        elif self.cause.rule == MARKUP_LOST.id:
            others = sorted(self.lost_types - {self.cause.path})
            text = MARKUP_LOST.message.format(type=listed([self.cause.path, *others]))
        elif self.subjects:
            text, *more = (
                all_rules()[rule].message.format(subject=listed(sorted(subjects)))
                for rule, subjects in sorted(self.subjects.items())
            )
            text += "".join(f", or {each[0].lower()}{each[1:]}" for each in more)
        return f"Intermittent: {text}" if self.intermittent else text

    @property
    def message(self) -> str:
        """Return the headline, with the rich results that it costs."""
        if self.costs and self.cause.rule != ELIGIBILITY_LOST.id:
            return f"{self.headline}, which costs {feature_titles(self.costs)}"
        return self.headline

    @property
    def edit(self) -> str | None:
        """Return where its markup is edited, as a sentence."""
        return where_to_edit(self.cause.emitter)

    @property
    def fix(self) -> str:
        fixes = {all_rules()[rule].fix for rule in self.subjects} or {self.cause.fix}
        return " ".join(sorted(fixes))

    @property
    def cost(self) -> str:
        """Return what it does to its pages in search, as a sentence."""
        rule = all_rules().get(self.cause.rule)
        if self.costs:
            return f"Google can no longer show such a page as: {feature_titles(self.costs)}."
        if self.barred:
            return f"Google cannot show this markup as: {feature_titles(self.barred)}."
        return rule.cost if rule else ""


def read_incidents(state: SiteState, domain: str, since: int | None = None) -> list[Incident]:
    """Return the open incidents, and the whole of those that ended after the audit `since`.

    Errors come first, and then those with most clicks or pages. Muted regressions make none.
    """
    regressions = rows.REGRESSION & rows.SHOWN
    began: dict[str, int] = {}
    if since is not None:
        for stretch in stretches_of(state.findings.spans(regressions)):
            if any(span.closed_in and span.closed_in > since for span in stretch):
                began.setdefault(stretch[0].incident, stretch[0].opened_in)
    which = regressions & (rows.OPEN | rows.opened_from(began))
    figures = state.traffic.by_page()
    halves = gather_incidents(state, domain, which, lambda r: (r.incident, r.is_open), figures)
    return [half for (id_, is_open), half in halves.items() if is_open or (id_, True) not in halves]


def stretches_of(spans: Sequence[rows.Span]) -> Iterator[list[rows.Span]]:
    """Group the spans, which are oldest first, by incident, and part them where it was over."""
    for alike in map_reduce(spans, lambda span: span.incident).values():
        stretch: list[rows.Span] = []
        for span in alike:
            if stretch and all(s.closed_in and s.closed_in < span.opened_in for s in stretch):
                yield stretch
                stretch = []
            stretch.append(span)
        yield stretch


def gather_incidents(
    state: SiteState,
    domain: str,
    which: rows.Condition,
    key_of: Callable[[TrackedFinding], K],
    figures: Mapping[int, Figures],
) -> dict[K, Incident]:
    """Return one incident for each key of these regressions, the gravest first."""
    incidents: dict[K, Incident] = {}
    for page, tracked in state.with_pages(which):
        url, template = (page.observation.served, page.template) if page else (domain, "")
        for row in tracked:
            if (key := key_of(row)) not in incidents:
                incidents[key] = Incident(row.incident or "", row.finding, template, row.opened_in)
            incidents[key].templates.add(template)
            if page and page.observation.redirects and row.closed_as is Closing.MOVED:
                url = page.observation.redirects[-1]  # so that the page counts once
            _add(incidents[key], row, url)
            if page and page.page in figures:
                incidents[key].page_clicks[url] = figures[page.page].clicks
    intermittent = dict(state.intermittent.items())
    templates = frozenset[str]().union(*(incident.templates for incident in incidents.values()))
    for incident in incidents.values():
        incident.urls = most_clicked_first(set(incident.urls), incident.page_clicks)
        incident.among = templates
        if len(incident.templates) > 1:
            incident.template = shared_section(incident.urls)
        incident.intermittent = cause_name(incident.cause) in intermittent
    return dict(sorted(incidents.items(), key=lambda pair: _rank(pair[1])))


def _rank(incident: Incident) -> tuple[object, ...]:
    gravity = not incident.cause.is_error, -stake(incident.cause, incident.clicks)
    return *gravity, -len(incident.urls), incident.message, incident.id


def regressed_pages(incidents: Iterable[Incident]) -> int:
    return len({url for incident in incidents for url in incident.urls})


def _add(incident: Incident, row: TrackedFinding, url: str) -> None:
    finding = row.finding
    if finding.rule == ELIGIBILITY_LOST.id:
        incident.costs.add(finding.subject)
    elif incident.cause.rule == ELIGIBILITY_LOST.id:
        incident.cause = finding
    if finding.feature and finding.is_error:
        incident.barred.add(finding.feature)
    if finding.rule == MARKUP_LOST.id:
        incident.lost_types.add(finding.path)
    incident.cause = main_loss(incident.cause, [incident.cause, finding])
    if finding.rule in site_regressions():
        incident.subjects.setdefault(finding.rule, set()).add(finding.subject)
    incident.urls.append(url)
    incident.opened_in = min(incident.opened_in, row.opened_in)
    incident.last_opened_in = max(incident.last_opened_in, row.opened_in)
    incident.excused |= row.closed_as in (Closing.ACCEPTED, Closing.PAGE_GONE)
    if row.closed_in and row.closed_in >= (incident.closed_in or 0):
        incident.closed_in, incident.closed_as = row.closed_in, row.closed_as
