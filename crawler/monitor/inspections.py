"""What Google's URL Inspection said of a page, and where that differs from what we saw."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from more_itertools import chunked

from crawler.checks.observation import READ, Observation, PageStatus
from crawler.checks.page.soft_404 import SOFT_404
from crawler.checks.rich_results.features import feature_title
from crawler.checks.site import closed_pages, robots
from crawler.discovery.urls import normalise
from crawler.monitor.storage import SiteState
from crawler.monitor.storage.findings import OPEN
from crawler.store.database import BATCH
from crawler.store.key_value import StoredMapping

# The API has no ids, only the names of its reports. It has none for Article, among others.
_FEATURES = {
    "Breadcrumbs": "breadcrumb",
    "Datasets": "dataset",
    "Events": "event",
    "Job postings": "job-posting",
    "Merchant listings": "merchant-listing",
    "Product snippets": "product-snippet",
    "Recipes": "recipe",
    "Review snippets": "review-snippet",
    "Videos": "video",
}
# By Google's `pageFetchState`: our rules that say the same.
_SAME_CAUSE = {
    "BLOCKED_ROBOTS_TXT": {robots.PAGE.id, closed_pages.CLOSED.id},
    "SOFT_404": {SOFT_404.id},
}
_INDEXABLE = "can be indexed"
_ELIGIBLE, _INELIGIBLE, _ABSENT = "eligible", "not eligible", "not detected"


class RichResult(NamedTuple):
    """The items of one type that Google found on a page."""

    name: str  # Google's
    valid: int
    errors: tuple[str, ...]

    @property
    def verdict(self) -> str:
        errors = "; ".join(self.errors)
        if not self.valid:
            return f"invalid ({errors})"
        return f"partly valid ({errors})" if errors else "valid"


class Inspection(NamedTuple):
    """Google's verdict on its own copy of a page, which may be weeks old."""

    url: str  # as it was asked for
    inspected_at: str
    indexed: bool | None  # None if Google gave no verdict
    coverage: str  # Google's words, such as "Crawled - currently not indexed"
    crawled_at: str | None = None  # None if Google has never fetched it
    fetch_state: str = ""
    canonical: str | None = None  # the one that Google chose
    rich_results: tuple[RichResult, ...] = ()  # it leaves out markup that it cannot parse

    @property
    def verdict(self) -> str:
        """Return the verdict in sentences, with its dates."""
        found = [f"{result.name}: {result.verdict}" for result in self.rich_results]
        if self.indexed and not found:
            found = ["No rich result detected, which Google also says of unreadable markup"]
        sentences = self.coverage, *found, self.dates.capitalize()
        return " ".join(f"{sentence}." for sentence in sentences)

    @property
    def dates(self) -> str:
        copy = f"crawled on {self.crawled_at[:10]}" if self.crawled_at else "not crawled"
        return f"{copy}, inspected on {self.inspected_at[:10]}"


class Disagreement(NamedTuple):
    about: str  # "Indexing", "Canonical", or the title of a rich result
    ours: str
    google: str
    caveat: str = ""  # a sentence, if the two may have judged different versions of the page


class InspectedPage(NamedTuple):
    inspection: Inspection
    disagreements: tuple[Disagreement, ...]


State = tuple[str, Observation]  # with the time when we first saw it
_Fact = Callable[[Observation], str | None]  # in words, or None if it is unknown


def stored_inspections(state: SiteState) -> StoredMapping[Inspection]:
    """Return each page's latest inspection, by its normalised URL."""
    return state.store.key_value.mapping("inspections", Inspection)


def inspected_pages(state: SiteState) -> dict[str, InspectedPage]:
    """Return the inspected pages by normalised URL, each compared with its latest state."""
    found = {}
    audited_at = {audit.number: audit.audited_at for audit in state.audits.all()}

    def history(url: str) -> Iterator[State]:
        for page in reversed(state.observations.history(url)):
            seen = page.observation
            yield min(seen.seen_at, audited_at.get(page.since, seen.seen_at)), seen

    for batch in map(dict, chunked(sorted(stored_inspections(state).items()), BATCH)):
        pages = state.observations.lookup(batch)
        tracked = state.findings.of_pages(
            [page.page for page in pages.values()], OPEN, baselines=False
        )
        for url in filter(pages.__contains__, batch):
            rules = {row.finding.rule for row in tracked.get(pages[url].page, ())}
            differing = disagreements(batch[url], pages[url].observation, rules, history(url))
            found[url] = InspectedPage(batch[url], differing)
    return found


def disagreements(
    google: Inspection, now: Observation, rules: Set[str], history: Iterator[State]
) -> tuple[Disagreement, ...]:
    """Compare Google's verdict with a page, whose open findings are of `rules`.

    `history` has the page's states, newest first, and is read only if something differs.
    """
    differing = [*_of_indexing(google, now, rules), *_of_rich_results(google, now)]
    states = list(history) if differing else []
    return tuple(
        Disagreement(about, fact(now) or "", theirs, _caveat(google.crawled_at, fact, states))
        for about, fact, theirs in differing
    )


def _of_indexing(
    google: Inspection, now: Observation, rules: Set[str]
) -> Iterator[tuple[str, _Fact, str]]:
    ours, canonical = _indexing(now), _canonical(now)
    reported = not rules.isdisjoint(_SAME_CAUSE.get(google.fetch_state, ()))
    if google.canonical and canonical and normalise(google.canonical) != normalise(canonical):
        yield "Canonical", _canonical, google.canonical  # which also explains its indexing
    elif ours and google.indexed is (ours != _INDEXABLE) and not reported:
        yield "Indexing", _indexing, google.coverage


def _of_rich_results(google: Inspection, now: Observation) -> Iterator[tuple[str, _Fact, str]]:
    if google.canonical and normalise(google.canonical) != now.url:
        return  # the results are another page's
    theirs: Mapping[str | None, RichResult] = {
        _FEATURES.get(result.name): result for result in google.rich_results
    }
    for feature in _FEATURES.values():
        fact = partial(_eligibility, feature)
        ours, result = fact(now), theirs.get(feature)
        if result is None:
            # A name that we do not know may be this result's new one.
            if ours == _ELIGIBLE and google.indexed and None not in theirs:
                yield feature_title(feature), fact, _ABSENT
        elif ours and (not result.valid if ours == _ELIGIBLE else not result.errors):
            yield feature_title(feature), fact, result.verdict


def _indexing(seen: Observation) -> str | None:
    if seen.status is PageStatus.GONE or seen.is_down:
        return f"answers {seen.http_status}" if seen.http_status else "does not answer"
    if seen.status is PageStatus.REDIRECTED:
        return "redirects"
    if seen.status not in READ or seen.indexable is None:
        return None
    if not seen.indexable:
        return "noindex"
    return _INDEXABLE if normalise(seen.canonical or seen.url) == seen.url else "not canonical"


def _canonical(seen: Observation) -> str | None:
    """Return the URL that the page asks to be indexed under."""
    readable = seen.status in READ and seen.indexable and not seen.is_down
    return (seen.canonical or seen.served) if readable else None


def _eligibility(feature: str, seen: Observation) -> str | None:
    audit = seen.shared_audit
    if not audit or audit.rules != "google" or _indexing(seen) != _INDEXABLE:
        return None
    eligible = dict(audit.features).get(feature)
    return {True: _ELIGIBLE, False: _INELIGIBLE, None: _ABSENT}[eligible]


def _caveat(crawled_at: str | None, fact: _Fact, states: Sequence[State]) -> str:
    """Say so if Google fetched the page outside the time in which we saw this fact hold."""
    known = [(since, seen) for since, seen in states if fact(seen)]
    latest = known[0][1]
    alike = list(takewhile(lambda state: fact(state[1]) == fact(latest), known))
    since = alike[-1][0]
    if not crawled_at or since <= crawled_at <= latest.seen_at:
        return ""
    if crawled_at > latest.seen_at:
        when = f"newer than our last fetch, on {latest.seen_at[:10]}"
    elif len(alike) < len(known):
        when = f"older than the change that we saw on {since[:10]}"
    else:
        when = f"older than our first fetch, on {since[:10]}"
    return f"Google's copy of {crawled_at[:10]} is {when}."
