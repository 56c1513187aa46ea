"""The product feeds' findings, as each audit is to hold them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import msgspec
from more_itertools import map_reduce, unique_everseen

from crawler.checks.model import Finding
from crawler.checks.product_feed import rules
from crawler.checks.product_feed.items import FeedItem
from crawler.checks.product_feed.pairing import LandingPage, TaxRates, Verdict, updated
from crawler.checks.site import SiteFinding
from crawler.clock import timestamp
from crawler.discovery.urls import normalise
from crawler.errors import Fault
from crawler.formats.manifest import Heading, read_tasks
from crawler.ladder.tiers import Tier
from crawler.markup.extract import extract_markup
from crawler.markup.graph import GraphTooComplex
from crawler.monitor.result import open_site_findings
from crawler.run.auditing.feed_names import FeedTraits
from crawler.run.auditing.inbox_history import InboxHistory
from crawler.run.run import Run
from crawler.store.contexts import PageContext
from crawler.store.key_value import StoredMapping
from crawler.store.notes import UNNAMED_FEED
from crawler.store.tasks import Kind, Task

_KEPT_DAYS = 45  # a feed that is checked monthly stays
_NOT_COMPARED = {rules.NOT_READ.id, rules.UNREADABLE.id}


class Dispute(NamedTuple):
    """The items that a page did not bear out, which later crawls compare with it again."""

    items: list[FeedItem]
    prices: list[tuple[float, float]]  # those of its verdicts, from which a tax rate is told


class FeedRead(NamedTuple):
    number: int = 0  # of the run
    started_at: str = ""
    traits: FeedTraits = FeedTraits()


def pack_verdicts(verdicts: Iterable[Verdict]) -> list[Any]:
    return [[[*finding], prices] for finding, prices in verdicts]


def feeds_read(run: Run) -> StoredMapping[FeedRead]:
    """Return each feed's last reading, by the feed's name."""
    return run.store.key_value.mapping("product_feed/reads", FeedRead)


def feed_findings(run: Run, *, replaying: bool) -> list[SiteFinding] | None:
    """Return the findings of the project's feeds, or None if none was read.

    A finding's `node` lists the feeds that have it. A run passes on those of the feeds that it did
    not read, and updates them for the pages that it fetched. Call it before its audit is added.
    """
    last, reads = run.site.audits.latest(), dict(feeds_read(run).items())
    found = defaultdict[str, list[SiteFinding]](list)
    had_feeds = last and rules.PRICE.id in last.site_rules
    for url, finding in open_site_findings(run.site, rules.RULES) if had_feeds else ():
        for name in finding.node.split() or [UNNAMED_FEED]:
            found[name].append(SiteFinding(url, finding._replace(node="")))
    dropped = {*reads, *found} if run.project.options.sheet == "replace" else set()
    for heading, tasks in _readings(run, from_inbox=replaying and not last):
        feed, name = heading.facts["product_feed"], _name_in(heading)
        if heading.number >= reads.get(name, FeedRead()).number:
            found[name] = _take_in(run, name, tasks, feed["unlinked"], found[name])
            traits = msgspec.convert(feed.get("traits", ()), FeedTraits)
            reads[name] = FeedRead(heading.number, heading.started_at, traits)
            since = timestamp(datetime.fromisoformat(heading.started_at) - timedelta(_KEPT_DAYS))
            stale = {other for other, read in reads.items() if read.started_at < since}
            dropped = {*dropped, *stale, UNNAMED_FEED} - {name}
            if stale & found.keys():
                run.notice(f"The findings of a feed unread for {_KEPT_DAYS} days were dropped.")
    feeds_read(run).replace({name: reads[name] for name in reads.keys() - dropped})
    for name in dropped:
        _disputes(run, name).replace({})
    feeds = defaultdict[SiteFinding, list[str]](list)
    for name in sorted(found.keys() - dropped):
        read_by = reads.get(name, FeedRead()).number
        for each in dict.fromkeys(_rechecked(run, name, found[name], read_by)):
            feeds[each].append(name)
    named = [SiteFinding(url, f._replace(node=" ".join(of))) for (url, f), of in feeds.items()]
    return named if named or reads.keys() - dropped else None


def _readings(run: Run, *, from_inbox: bool) -> Iterator[tuple[Heading, Iterable[Task]]]:
    """Yield this run if it read a feed or, for a lost state, each feed's last run, oldest first."""
    if feed := run.state.notes.product_feed:
        yield Heading.of(run.state, {"product_feed": feed}), run.frontier.tasks(Kind.PAGE)
    elif from_inbox:
        runs = (each for each in InboxHistory(run).in_force() if "product_feed" in each[0].facts)
        for heading, path in reversed([*unique_everseen(runs, lambda each: _name_in(each[0]))]):
            yield heading, read_tasks(path)


def _name_in(heading: Heading) -> str:
    return str(heading.facts["product_feed"].get("name", UNNAMED_FEED))


def _disputes(run: Run, name: str) -> StoredMapping[Dispute]:
    return run.store.key_value.mapping(f"product_feed/disputes/{name}", Dispute)


def _tax_rates(disputes: dict[str, Dispute]) -> TaxRates:
    return TaxRates(pair for dispute in disputes.values() for pair in dispute.prices)


def _take_in(
    run: Run, name: str, tasks: Iterable[Task], unlinked: list[Any], earlier: list[SiteFinding]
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
    _disputes(run, name).replace(disputes)
    tax = _tax_rates(disputes)
    standing = [
        old
        for old in earlier
        if old.url in not_compared
        and _needs_page(old.finding)
        and old.finding.rule != rules.NOT_READ.id
    ]
    return [SiteFinding(url, tax.named(verdict)) for url, verdict in verdicts] + standing


def _rechecked(run: Run, name: str, standing: list[SiteFinding], read_by: int) -> list[SiteFinding]:
    """Return the findings, updated for each page that was fetched after the feed was read."""
    of_pages = (each for each in standing if each.url and _needs_page(each.finding))
    by_page = map_reduce(of_pages, lambda each: each.url or "", lambda each: each.finding)
    if not by_page:
        return standing
    disputes = dict(_disputes(run, name).items())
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
    if not capture or capture.tier is not Tier.GET or task.context_as(PageContext).is_void:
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
