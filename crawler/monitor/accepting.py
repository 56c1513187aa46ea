"""Accepting regressions: the pages are taken as they are now."""

import re

from more_itertools import chunked

from crawler.checks.ignoring import Ignoring
from crawler.monitor.page_history import Context, History
from crawler.monitor.reconcile import accept, reconcile
from crawler.monitor.storage import SiteState
from crawler.monitor.storage import findings as rows
from crawler.monitor.storage.findings import WHOLE_SITE, PageTransitions
from crawler.monitor.storage.observations import StoredPage, urls_of
from crawler.store.database import BATCH


def accept_regressions(
    state: SiteState, domain: str, match: re.Pattern[str], ignoring: Ignoring
) -> None:
    """Close the regressions of the pages whose URL matches, as part of the next audit."""
    with state.store.database.transaction():
        audit, findings = state.audits.next_number(), state.findings
        regressed = findings.pages(rows.OPEN & rows.REGRESSION)
        if WHOLE_SITE in regressed and match.search(domain):
            steps = accept(findings.of_pages([WHOLE_SITE], rows.unsettled())[WHOLE_SITE])
            findings.apply(
                [PageTransitions(WHOLE_SITE, domain, list(steps), ignoring.mutes)], audit, ""
            )
        for batch in chunked(regressed, BATCH):
            pages = state.observations.by_id(batch).values()
            _accept(
                state, [p for p in pages if any(map(match.search, urls_of(p)))], ignoring, audit
            )


def _accept(state: SiteState, pages: list[StoredPage], ignoring: Ignoring, audit: int) -> None:
    """Close their regressions, and then judge each page again with nothing held against it."""
    findings, ids = state.findings, [page.page for page in pages]
    tracked = findings.of_pages(ids, rows.unsettled())
    accepted = [PageTransitions.of(p.observation, accept(tracked[p.page]), ignoring) for p in pages]
    findings.apply(accepted, audit, "")
    tracked = findings.of_pages(ids, rows.OF_PAGES & rows.unsettled())
    for page, changes in zip(pages, accepted, strict=True):
        seen = page.observation
        decision = reconcile(tracked[page.page], History([seen]), seen, Context())
        findings.apply([changes._replace(transitions=decision.transitions)], audit, page.run_id)
        state.observations.accept(seen, decision.template, decision.eligibility)
