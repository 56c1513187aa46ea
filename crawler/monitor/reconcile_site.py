"""The decision for the findings of site checks, which rest on all pages and not on one."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from crawler.checks.model import Finding
from crawler.checks.observation import READ, Observation
from crawler.checks.ruleset import check_of, site_regressions
from crawler.checks.site import Site, SiteFinding
from crawler.discovery.patterns import url_pattern
from crawler.monitor.model import (
    Closed,
    Closing,
    Opened,
    Opening,
    Origin,
    TrackedFinding,
    Transition,
    fault_of,
    incident_id,
)
from crawler.monitor.page_history import Context
from crawler.monitor.pairing import carried_on, pair


class SitePlace(NamedTuple):
    """How a page, or the whole site, stands for the findings that site checks make on it."""

    template: str = ""
    audited: bool = True
    losses: Sequence[TrackedFinding] = ()  # the open ones; for the whole site, those of any page
    gone: bool = False
    new: bool = False  # this audit is its first


def reconcile_site(
    tracked: Sequence[TrackedFinding],
    found: Sequence[Finding],
    place: SitePlace,
    comparable: Collection[str],
    context: Context,
    audit: int,
    inherited: Sequence[TrackedFinding] = (),
    incidents: Mapping[str, str] | None = None,
) -> Iterator[Transition]:
    """Decide what the site checks' findings on one page do to those that it had.

    `comparable` has the rules that both audits applied alike, `audit` is the earlier one's number,
    and `inherited` has the findings of the address that the page has moved from.
    `incidents` is what `incidents_of` returned for the whole audit.
    """
    pairs, absent, appeared = pair(tracked, found)
    yield from (carried_on(row, finding) for row, finding in pairs)
    brought, _, appeared = pair(inherited, appeared)
    for row, finding in brought:
        yield Opened(finding, Origin.SITE, Opening.CONTINUED, row.incident, continues=row)
    known = {fault_of(row.finding) for row in tracked if not row.incident}
    for finding in appeared:
        if finding.rule in site_regressions():
            shared = incidents[finding.rule] if incidents else incident_id(finding, "")
            yield Opened(finding, Origin.SITE, Opening.NEW, shared)
            continue
        if context.widened or not _is_comparable(finding, comparable):
            yield Opened(finding, Origin.SITE, Opening.INITIAL)
            continue
        fault = fault_of(finding)
        old = fault in known or (place.new and fault in context.known_faults)
        incident = incident_id(finding, place.template) if finding.is_error and not old else None
        yield Opened(finding, Origin.SITE, Opening.NEW, incident)
    replacing = {check_of(finding.rule) for finding in appeared}
    for row in absent:
        if not _is_comparable(row.finding, comparable):
            yield Closed(row, Closing.RULES_CHANGED)
        elif check_of(row.finding.rule) in replacing:
            yield Closed(row, Closing.SUPERSEDED)
        elif row.finding.rule in site_regressions():
            yield Closed(row, Closing.PAGE_GONE if place.gone else Closing.FIXED)
        elif place.audited and not _may_be_hidden(row, place.losses, audit):
            yield Closed(row, Closing.FIXED)
        elif row.is_open:
            yield Closed(row, Closing.PAGE_GONE if place.gone else Closing.MASKED, may_return=True)


def lasting(
    regressions: Iterable[tuple[Observation, Finding]], site: Site
) -> Iterator[SiteFinding]:
    """Yield those of the site checks' open regressions that are not over."""
    for page, finding in regressions:
        check = site_regressions().get(finding.rule)
        if check and check.lasts and check.applies(site) and check.lasts(finding, page, site):
            yield SiteFinding(page.url, finding)


def incidents_of(found: Iterable[SiteFinding]) -> dict[str, str]:
    """Return the incident of each rule's new regressions.

    What one check finds in one audit has one cause, such as an edit to robots.txt, however many
    templates it reaches. The incident is named after the URL pattern that has most of them.
    """
    patterns = defaultdict[str | None, Counter[str]](Counter)
    causes: dict[str, Finding] = {}
    for url, finding in found:
        if check := site_regressions().get(finding.rule):
            patterns[check_of(finding.rule)][url_pattern(url or "")] += 1
            causes[finding.rule] = finding._replace(rule=check.rules[0].id, type=None, subject="")
    main = {
        check: max(sorted(counts), key=counts.__getitem__) for check, counts in patterns.items()
    }
    return {rule: incident_id(cause, main[check_of(rule)]) for rule, cause in causes.items()}


def site_place(
    page: Observation, template: str, losses: Sequence[TrackedFinding], *, new: bool
) -> SitePlace:
    return SitePlace(template, page.packed_audit is not None, losses, page.status not in READ, new)


def _is_comparable(finding: Finding, comparable: Collection[str]) -> bool:
    """Return True if both audits applied its rule, and held the feeds that have it."""
    return all(name in comparable for name in (finding.rule, *finding.node.split()))


def _may_be_hidden(row: TrackedFinding, losses: Sequence[TrackedFinding], audit: int) -> bool:
    """Return True if an open loss came after the finding was last seen, and so may hide it."""
    last_seen = audit if row.closed_in is None else row.closed_in - 1
    return any(loss.opened_in > last_seen for loss in losses)


def comparable_rules(before: Mapping[str, int], now: Mapping[str, int]) -> set[str]:
    """Return the site rules that two audits both applied, in the same revision."""
    return {rule for rule, revision in now.items() if before.get(rule) == revision}
