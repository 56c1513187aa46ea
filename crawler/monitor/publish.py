"""Making an audit, in one transaction: observations, site checks, transitions and totals."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, TypeVar

import msgspec
import orjson
import zstandard
from more_itertools import chunked, flatten, map_reduce

from crawler import __version__
from crawler.checks.ignoring import Ignoring
from crawler.checks.model import Finding, Severity
from crawler.checks.observation import UNLISTED, Observation, PageStatus
from crawler.checks.ruleset import check_site, new_regressions, site_regressions, site_rules
from crawler.checks.site import Site, SiteFinding
from crawler.clock import timestamp
from crawler.monitor.backup import Backup
from crawler.monitor.muting import apply_ignore
from crawler.monitor.page_history import Context
from crawler.monitor.reconcile_site import (
    SitePlace,
    comparable_rules,
    incidents_of,
    lasting,
    reconcile_site,
    site_place,
)
from crawler.monitor.recording import Recorder
from crawler.monitor.storage import SiteState
from crawler.monitor.storage import findings as rows
from crawler.monitor.storage.audits import UNKNOWN_SCOPE, Audit, AuditKind, Totals
from crawler.monitor.storage.findings import WHOLE_SITE, ByPage, PageTransitions
from crawler.store.database import BATCH, digest_id, url_key
from crawler.store.runs import RunState

T = TypeVar("T")
_REPLACED_BY = "sheet/replaced_at"  # the number of the last run with `sheet=replace`
_SITE_REGRESSIONS = rows.OPEN & rows.REGRESSION & rows.OF_SITE_CHECKS


@dataclass(frozen=True)
class Reach:
    """Where a run looked. It tells a page that is new to the site from one that is new to us."""

    kind: AuditKind = AuditKind.CRAWL
    scope: str = ""  # a digest of the settings that say where it looks
    complete: bool = True  # it saw all that is there
    listed: bool = False  # the user chose its URLs
    partial: bool = False  # it may be meant to look at only some of the site


@dataclass(frozen=True)
class RunFindings:
    """What one run brings to an audit."""

    run: RunState
    reach: Reach
    observations: Iterable[Observation]  # one for each page
    redirects: Iterable[tuple[Observation, Observation | None]]  # each with its target's
    pages_seen: int
    replaces: bool = False  # `sheet=replace`


class AuditMaker:
    def __init__(self, state: SiteState, domain: str, context: Context, ignoring: Ignoring) -> None:
        self._state = state
        self._domain = domain
        self._context = context
        self._ignoring = ignoring
        self._earlier = state.audits.all()
        self._number = state.audits.next_number()

    def is_outdated(self, run: RunState) -> bool:
        """Return True if a later run has replaced the sheet, so this one's pages stay out."""
        return int(self._state.store.key_value.get(_REPLACED_BY) or 0) > run.number

    def make(self, brought: RunFindings, site: Site, backup: Backup | None) -> Audit:
        """Store the run's observations as the next audit. Call it in a transaction.

        `site` lacks its pages, and `backup` is for a lost state.
        """
        state, run, reach = self._state, brought.run, brought.reach
        apply_ignore(state, self._ignoring)
        if backup:
            backup.restore(Recorder(state, run, replace(self._context), self._ignoring))
        context = replace(self._context, widened=self._is_widened(run.source, reach))
        recorder = Recorder(state, run, context, self._ignoring)
        if not self.is_outdated(run):
            recorder.record_moves(brought.redirects)
            recorder.record(brought.observations, overwrite=brought.replaces)
            if brought.replaces:
                recorder.forget_the_rest()
                state.store.key_value.set(_REPLACED_BY, run.number)
        rules, inputs = self._check_site(site, recorder, run)
        state.join_traffic()
        kind = self._kind(reach, brought.pages_seen)
        previous = self._previous(kind)
        audit = Audit(
            number=self._number,
            run_id=run.run_id,
            audited_at=timestamp(),
            kind=kind,
            previous=previous,
            scope=reach.scope if reach.complete else None,
            widened=context.widened,
            pages_seen=brought.pages_seen,
            site_rules=rules,
            site_inputs=inputs,
            source=run.source,
            run_number=run.number,
            started_at=run.started_at,
            totals=count_totals(state, previous),
        )
        state.audits.add(audit)
        return audit

    def note_site_regressions(self, site: Site, run: RunState) -> None:
        """Store the regressions in `site.changes` with the next audit, and record no page."""
        state, ours = self._state, site_regressions().keys()
        site = replace(site, pages=reiterable(self._pages, Observation))
        tracked = {
            page: [row for row in had if row.finding.rule in ours]
            for page, had in state.findings.all(rows.OF_SITE_CHECKS & rows.OPEN).items()
        }
        recorder = Recorder(state, run, self._context, self._ignoring)
        began = new_regressions(site)
        found = [*began, *lasting(self._regressions(), site)]
        changes = self._site_changes(found, incidents_of(began), tracked, {}, {*ours}, recorder)
        recorder.apply(changes)

    def _is_widened(self, source: str, reach: Reach) -> bool:
        if reach.kind is AuditKind.REPLAY or not self._earlier:
            return True
        if reach.listed:
            return False
        scopes = [audit.scope for audit in self._earlier if audit.source == source]
        return reach.scope not in scopes and scopes[-1:] != [UNKNOWN_SCOPE]

    def _kind(self, reach: Reach, pages_seen: int) -> AuditKind:
        crawls = [audit for audit in self._earlier if audit.kind is AuditKind.CRAWL]
        if reach.kind is AuditKind.CRAWL and reach.partial and crawls:
            last = crawls[-1]
            if last.scope != reach.scope and pages_seen < last.pages_seen:
                return AuditKind.RECHECK
        return reach.kind

    def _previous(self, kind: AuditKind) -> int:
        """Return the audit that this one is compared with. A replay repeats the last comparison."""
        if not self._earlier:
            return 0
        last = self._earlier[-1]
        if kind is AuditKind.REPLAY:
            return last.previous or last.number
        fresh = [audit for audit in self._earlier if audit.kind is not AuditKind.REPLAY]
        return (fresh or self._earlier)[-1].number

    def _check_site(
        self, site: Site, recorder: Recorder, run: RunState
    ) -> tuple[dict[str, int], str]:
        """Run the site checks, unless nothing has changed. Return their rules and their inputs."""
        state, last = self._state, self._earlier[-1] if self._earlier else None
        lost = state.findings.all(rows.OPEN & rows.LOSS)
        of_site: dict[str | None, list[Finding]] = {}  # known once their own checks have run

        def regressions(url: str) -> list[Finding]:
            return [row.finding for row in lost.get(digest_id(url), ())] + of_site.get(url, [])

        site = replace(site, pages=reiterable(self._pages, Observation), regressions=regressions)
        if last:
            changed = partial(state.observations.changes_in, self._number)
            pages = reiterable(changed, tuple[Observation | None, Observation])
            site = replace(site, changes=replace(site.changes, pages=pages, run_number=run.number))
        rules, missed = site_rules(site), state.observations.missed()
        given = __version__, rules, site.inputs, self._domain
        regressed = state.findings.count(_SITE_REGRESSIONS)  # `accept` changes it
        inputs = url_key(*given, missed, sorted(lost), regressed).hex()
        if (
            last is None
            or last.site_inputs != inputs
            or state.observations.changed_in(self._number)
            or state.findings.count(rows.OF_SITE_CHECKS & rows.new_since(last.number))
        ):
            began = new_regressions(site)
            found = [*began, *lasting(self._regressions(), site)]
            of_site |= map_reduce(found, lambda each: each.url, lambda each: each.finding)
            found += check_site(site)
            tracked = state.findings.all(rows.OF_SITE_CHECKS & rows.unsettled())
            comparable = comparable_rules(last.site_rules if last else {}, rules)
            incidents = incidents_of(began)
            changes = self._site_changes(found, incidents, tracked, lost, comparable, recorder)
            recorder.apply(changes)
        return rules, inputs

    def _pages(self) -> Iterator[Observation]:
        stored = (page.observation for page in self._state.observations.all(links=True))
        return (page for page in stored if page.status is not PageStatus.FORGOTTEN)

    def _regressions(self) -> Iterator[tuple[Observation, Finding]]:
        """Yield the site checks' open regressions, each with its page."""
        for page, tracked in self._state.with_pages(_SITE_REGRESSIONS):
            if page and page.observation.status not in UNLISTED:
                yield from ((page.observation, row.finding) for row in tracked)

    def _site_changes(
        self,
        checked: list[SiteFinding],
        incidents: dict[str, str],
        tracked: ByPage,
        lost: ByPage,
        comparable: set[str],
        recorder: Recorder,
    ) -> Iterator[PageTransitions]:
        """Yield the transitions of each page that has a site check's finding, or had one."""
        state, context, last = self._state, recorder.context, self._number - 1
        if any(f.is_error and f.rule not in site_regressions() for _, f in checked):
            recorder.learn_known_faults()
        found = defaultdict[str | None, list[Finding]](list)
        for url, finding in dict.fromkeys(checked):
            found[url].append(finding)
        of_site = found[None]
        now = {digest_id(url): findings for url, findings in found.items() if url}
        changed = sorted(
            page
            for page in {*tracked, *now} - {WHOLE_SITE}
            if {row.finding for row in tracked.get(page, ()) if row.is_open} != {*now.get(page, ())}
            or not all(
                row.is_open and row.finding.rule in comparable for row in tracked.get(page, ())
            )
        )
        for batch in chunked(changed, BATCH):
            pages = state.observations.by_id(batch)
            for id_ in batch:
                findings, page = now.get(id_, []), pages.get(id_)
                if page is None or page.observation.status in UNLISTED:
                    of_site, findings = of_site + findings, []  # no report would show that page
                if page is None:
                    continue
                seen = page.observation
                is_new = seen.version == 1 and page.since == self._number
                place = site_place(seen, page.template, lost.get(id_, ()), new=is_new)
                inherited = tracked.get(digest_id(recorder.moved_from.get(seen.url, "")), [])
                had = tracked.get(id_, [])
                steps = reconcile_site(
                    had, findings, place, comparable, context, last, inherited, incidents
                )
                yield PageTransitions.of(seen, steps, self._ignoring)
        place, had = SitePlace(losses=list(flatten(lost.values()))), tracked.get(WHOLE_SITE, [])
        steps = reconcile_site(had, list(dict.fromkeys(of_site)), place, comparable, context, last)
        yield PageTransitions(WHOLE_SITE, self._domain, list(steps), self._ignoring.mutes)


def reiterable(read: Callable[[], Iterable[T]], item_type: Any) -> Callable[[], Iterator[T]]:
    """Return a function that gives each site check a pass over the items, which are read once.

    They are too many to hold as objects, but those of one site compress to a small part of that.
    """

    @cache
    def batches() -> list[bytes]:
        return [zstandard.compress(msgspec.msgpack.encode(b), 1) for b in chunked(read(), BATCH)]

    decode = msgspec.msgpack.Decoder(list[item_type]).decode
    return lambda: flatten(decode(zstandard.decompress(batch)) for batch in batches())


def count_totals(state: SiteState, previous: int) -> Totals:
    """Count what is open now, and what is new or fixed since an audit."""
    findings = state.findings
    severities = findings.severities(rows.OPEN & rows.SHOWN)
    by_eligibility = state.observations.count_eligibility()
    features = defaultdict[str, Counter[str]](lambda: Counter(eligible=0))
    for eligibility, pages in by_eligibility.items():
        for name, eligible in orjson.loads(eligibility).items():
            features[name].update(pages=pages, eligible=pages if eligible else 0)
    missed = state.observations.missed(in_audit=True)
    return Totals(
        pages=by_eligibility.total(),
        errors=severities[Severity.ERROR],
        warnings=severities[Severity.WARNING],
        infos=severities[Severity.INFO],
        new=findings.count(rows.new_since(previous) & rows.SHOWN) if previous else 0,
        fixed=findings.count(rows.fixed_since(previous) & rows.SHOWN) if previous else 0,
        not_rechecked=findings.count_on(missed, rows.OPEN & rows.SHOWN),
        eligibility={name: dict(features[name]) for name in sorted(features)},
    )
