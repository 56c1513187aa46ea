"""The product feed's findings, as each audit is to hold them."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
from more_itertools import map_reduce

from crawler.checks.model import Finding
from crawler.checks.product_feed import rules
from crawler.checks.product_feed.items import FeedItem
from crawler.checks.product_feed.pairing import LandingPage, TaxRates, Verdict, updated
from crawler.checks.site import SiteFinding
from crawler.discovery.urls import normalise
from crawler.errors import Fault
from crawler.formats.manifest import read_tasks
from crawler.ladder.tiers import Tier
from crawler.markup.extract import extract_markup
from crawler.markup.graph import GraphTooComplex
from crawler.monitor.result import open_site_findings
from crawler.run.auditing.inbox_history import InboxHistory
from crawler.run.run import Run
from crawler.store.contexts import PageContext
from crawler.store.key_value import StoredMapping
from crawler.store.tasks import Kind, Task

_READ_BY = "product_feed/read_by"  # the number of the run whose findings stand
_NOT_COMPARED = {rules.NOT_READ.id, rules.UNREADABLE.id}


class Dispute(NamedTuple):
    """The items that a page did not bear out, which later crawls compare with it again."""

    items: list[FeedItem]
    prices: list[tuple[float, float]]  # those of its verdicts, from which a tax rate is told


def pack_verdicts(verdicts: Iterable[Verdict]) -> list[Any]:
    return [[[*finding], prices] for finding, prices in verdicts]


def feed_findings(run: Run, *, replaying: bool) -> list[SiteFinding] | None:
    """Return the findings of the feed that was read last, or None if none was.

    A run that read no feed passes on what is open, and updates it for the pages that it fetched.
    Call it before its audit is added.
    """
    if replaying and not run.site.audits.latest():  # `_state/` was lost
        for heading, path in InboxHistory(run).in_force():
            if read := heading.facts.get("product_feed"):
                run.store.key_value.set(_READ_BY, number := heading.number or 1)
                found = _take_in(run, read_tasks(path), read["unlinked"], [])
                return _rechecked(run, found, number)
    key_value, feed = run.store.key_value, run.state.notes.product_feed
    read_by = key_value.get(_READ_BY) or 0
    earlier = list(open_site_findings(run.site, rules.RULES)) if read_by else []
    if feed is not None and run.state.number >= read_by:
        key_value.set(_READ_BY, run.state.number)
        return _take_in(run, run.frontier.tasks(Kind.PAGE), feed["unlinked"], earlier)
    if run.project.options.sheet == "replace":
        key_value.set(_READ_BY, 0)
        return None
    return _rechecked(run, earlier, read_by) if read_by else None


def _disputes(run: Run) -> StoredMapping[Dispute]:
    return run.store.key_value.mapping("product_feed/disputes", Dispute)


def _tax_rates(disputes: dict[str, Dispute]) -> TaxRates:
    return TaxRates(pair for dispute in disputes.values() for pair in dispute.prices)


def _take_in(
    run: Run, tasks: Iterable[Task], unlinked: list[Any], earlier: list[SiteFinding]
) -> list[SiteFinding]:
    """Store the disputes of a run that read the feed, and return its findings.

    Each is under its link as given, whatever that redirects to.
    """
    verdicts: list[tuple[str | None, Verdict]] = [(None, each) for each in _unpack(unlinked)]
    disputes: dict[str, Dispute] = {}
    not_compared = set()
    for task in (task for task in tasks if task.kind is Kind.PAGE):
        url, context = normalise(task.url), task.context_as(PageContext)
        found = _unpack(context.verdicts or ())
        verdicts += ((url, verdict) for verdict in found)
        if context.verdicts is None or any(v.finding.rule in _NOT_COMPARED for v in found):
            not_compared.add(url)
        if context.disputed or any(verdict.prices for verdict in found):
            dispute = disputes.setdefault(url, Dispute([], []))
            dispute.items.extend(FeedItem(*fields) for fields in context.disputed)
            dispute.prices.extend(verdict.prices for verdict in found if verdict.prices)
    _disputes(run).replace(disputes)
    tax = _tax_rates(disputes)
    standing = [
        old
        for old in earlier
        if old.url in not_compared
        and _needs_page(old.finding)
        and old.finding.rule != rules.NOT_READ.id
    ]
    return [SiteFinding(url, tax.named(verdict)) for url, verdict in verdicts] + standing


def _rechecked(run: Run, standing: list[SiteFinding], read_by: int) -> list[SiteFinding]:
    """Return the findings, updated for each page that was fetched after the feed was read."""
    of_pages = (each for each in standing if each.url and _needs_page(each.finding))
    by_page = map_reduce(of_pages, lambda each: each.url or "", lambda each: each.finding)
    if not by_page:
        return standing
    disputes = dict(_disputes(run).items())
    tax = _tax_rates(disputes)
    for task in run.frontier.fetched(Kind.PAGE):
        url, is_later = normalise(task.url), (task.context.seen_in or run.state.number) > read_by
        if is_later and by_page.get(url) and url in disputes and disputes[url].items:
            with suppress(Fault, GraphTooComplex):  # the page cannot be read, so they stand
                by_page[url] = _compare_again(run, task, by_page[url], disputes[url].items, tax)
    others = [each for each in standing if not (each.url and _needs_page(each.finding))]
    return others + [SiteFinding(url, finding) for url in by_page for finding in by_page[url]]


def _compare_again(
    run: Run, task: Task, earlier: list[Finding], items: list[FeedItem], tax: TaxRates
) -> list[Finding]:
    if task.outcome and task.outcome.gone:
        return [finding for finding in earlier if finding.rule == rules.DEAD_LINK.id]
    capture = run.capture(task)
    # A rendered page does not show what was served, which is what Google compares.
    if not capture or capture.tier is not Tier.GET or task.context_as(PageContext).set_aside:
        return earlier
    landing = LandingPage.of(capture.document, extract_markup(capture.document))
    now = datetime.fromisoformat(capture.fetched_at)
    return updated(earlier, [tax.named(v) for item in items for v in landing.compare(item, now)])


def _needs_page(finding: Finding) -> bool:
    return finding.code != rules.INVALID.code


def _unpack(packed: Iterable[Any]) -> list[Verdict]:
    return [
        Verdict(msgspec.convert(fields, Finding), prices and tuple(prices))
        for fields, prices in packed
    ]
