"""Which pages are fetched again before a regression opens or closes, and what that shows.

It is pure. A cause is intermittent if two answers of one page in one run disagree about it, as
when one server of two has a bad build.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from more_itertools import map_reduce

from crawler.checks.likeness import digest
from crawler.checks.model import Finding
from crawler.monitor.model import fault_of

MOST_ALIKE = 10  # of one template's pages that changed in one way; they speak for the rest
MOST_PAGES = 300
TRIES_TO_RECOVER = 3  # so that a lone page is unlikely to reach only the good server
GOOD_RUNS = 3  # in a row, which end an intermittent incident


class Answer(NamedTuple):
    served: bool  # the site gave the page itself
    causes: frozenset[str] = frozenset()  # of the regressions that it leaves open


class Change(NamedTuple):
    """A known page's stored state, and its first answer in this run."""

    url: str  # normalised
    template: str
    before: Answer
    now: Answer

    @property
    def failed(self) -> bool:
        return self.before.served and not self.now.served

    @property
    def opens(self) -> frozenset[str]:
        return self.now.causes - self.before.causes

    @property
    def closes(self) -> frozenset[str]:
        return self.before.causes - self.now.causes


class Confirmation(NamedTuple):
    set_aside: set[str]  # the pages whose first answer does not count
    intermittent: dict[str, int]  # by cause: how many more good runs will end it


def cause_name(finding: Finding) -> str:
    return " ".join(part or "" for part in fault_of(finding))


def to_fetch_again(changes: Iterable[Change]) -> Iterator[tuple[str, int]]:
    """Yield each URL to fetch again, with how many times."""
    groups = _alike(changes)
    most = max(min(MOST_ALIKE, MOST_PAGES // max(len(groups), 1)), 1)
    for group in groups[:MOST_PAGES]:
        for change in group[:most]:
            recovered = change.closes and not change.opens
            yield change.url, max(TRIES_TO_RECOVER // len(group), 1) if recovered else 1


def confirm(
    changes: Sequence[Change], again: Mapping[str, Sequence[Answer]], earlier: Mapping[str, int]
) -> Confirmation:
    """Weigh the further answers, by URL. `earlier` is `intermittent` as it last stood."""
    set_aside = {url for group in _alike(changes) for url in _transient_failures(group, again)}
    disputed = {
        cause
        for change in changes
        for answer in again.get(change.url, ())
        for cause in _disputed(change, answer)
    }
    shown = {cause for c in changes if c.url not in set_aside for cause in c.now.causes}
    tested = {cause for change in changes for cause in change.before.causes}
    left = {cause: runs - (cause in tested) for cause, runs in earlier.items()}
    left |= dict.fromkeys(disputed & (shown | tested) | shown.intersection(earlier), GOOD_RUNS)
    intermittent = {cause: runs for cause, runs in left.items() if runs}
    held = (c.url for c in changes if not (c.opens or c.closes.isdisjoint(intermittent)))
    return Confirmation(set_aside.union(held), intermittent)


def _alike(changes: Iterable[Change]) -> list[list[Change]]:
    """Group the pages that need a second answer, in an order that every worker agrees on."""
    doubtful = (change for change in changes if change.failed or change.opens or change.closes)
    groups = map_reduce(
        sorted(doubtful, key=lambda change: digest(change.url)),
        lambda change: (change.template, change.failed, change.opens, change.closes),
    )
    return sorted(groups.values(), key=len, reverse=True)


def _transient_failures(
    group: list[Change], again: Mapping[str, Sequence[Answer]]
) -> Iterator[str]:
    """Yield the pages that failed only once. Those that were not asked again follow the rest."""
    if group[0].failed:
        asked = {c.url: any(a.served for a in again[c.url]) for c in group if again.get(c.url)}
        mostly = sum(asked.values()) * 2 > len(asked)
        yield from (change.url for change in group if asked.get(change.url, mostly))


def _disputed(change: Change, again: Answer) -> frozenset[str]:
    """Return the causes that two answers disagree on. A failure says nothing of the markup."""
    if again == change.now or (change.before.served and change.now.served and not again.served):
        return frozenset()
    first, second = change.now.causes, again.causes
    return (change.before.causes | first | second) - (first & second)
