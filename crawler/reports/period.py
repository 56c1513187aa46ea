"""A period's report, in words for the site's owner, and the page that shows every project."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from enum import IntEnum
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from more_itertools import map_reduce

from crawler.checks.model import Finding, PageAudit, Status
from crawler.checks.rich_results.features import FEATURES, feature_title, feature_titles
from crawler.checks.templates import ON_ANY_PAGE
from crawler.checks.traffic import TrafficTotals, had_clicks
from crawler.monitor.incidents import Incident, regressed_pages
from crawler.monitor.model import Closing
from crawler.monitor.period import Episode, PageStory
from crawler.monitor.result import Coverage, PageView
from crawler.monitor.storage.audits import Audit, AuditKind, Totals
from crawler.reports.issues import Issue, Issues
from crawler.reports.overview import AUDITS_SHOWN, Series, Trend
from crawler.reports.summary import coverage_of
from crawler.wording import counted, listed

SILENCE = timedelta(days=7)  # a longer time without a check is told
_STATUSES = {
    Status.TODO: "to do",
    Status.ONGOING: "in progress",
    Status.DEFERRED: "deferred",
    Status.CANCELED: "cancelled",
}
_ENDINGS = {
    Closing.FIXED: "it was put right",
    Closing.ACCEPTED: "the change was accepted as intended",
    Closing.PAGE_GONE: "pages left the site",
    Closing.MASKED: "the markup could no longer be seen",
    Closing.SUPERSEDED: "another problem took its place",
    Closing.RULES_CHANGED: "the checks changed",
}


class Gravity(IntEnum):
    """What may be wrong with a project, the worst first."""

    UNREADABLE = 0
    INCIDENT = 1
    UNCHECKED = 2
    ERRORS = 3
    DOUBT = 4
    NONE = 5


class Concern(NamedTuple):
    gravity: Gravity
    words: str  # a clause
    grave: bool = False  # so no good news may come before it


class Change(NamedTuple):
    """The pages that are eligible for one rich result."""

    name: str
    title: str
    was: int
    now: int
    pages: int  # that aim at it now
    revealed: int  # gained by other rules or a wider crawl

    @property
    def earned(self) -> int:
        return self.now - self.was - self.revealed


class Step(NamedTuple):
    issue: Issue
    pages: dict[Status, int]  # by the status that people have set
    shelved: bool
    fixed_later: bool  # than the period

    @property
    def begun(self) -> bool:
        return Status.ONGOING in self.pages

    @property
    def status(self) -> str:
        if self.fixed_later:
            return "Fixed since this period ended"
        several = len(self.pages) > 1
        words = (
            _STATUSES[status] + (f" on {counted(pages, 'page')}" if several else "")
            for status, pages in self.pages.items()
        )
        return ", ".join(words).capitalize()


class Work:
    """The issues that are open, were fixed, came and went, or were fixed later, in one pass."""

    def __init__(self, whole_site: PageStory, pages: Iterable[PageStory]) -> None:
        self.revealed, self.unseen = Counter[str](), 0
        site, *closed = whole_site[:-1]
        gathered = Issues(site), *(Issues(_with(site, findings)) for findings in closed)
        for page, *closed, revealed in pages:
            gathered[0].add(page)
            for issues, findings in zip(gathered[1:], closed, strict=True):
                if findings:
                    issues.add(_with(page, findings))
            self.revealed.update(revealed)
            self.unseen += coverage_of(page) == Coverage.NOT_SEEN
        self.open, self.fixed, self.came_and_went, later = (
            [issue for issue in issues.ranked() if not issue.finding.is_note] for issues in gathered
        )
        self._later = {issue.id: (issue.finding.message, len(issue.pages)) for issue in later}

    def was_fixed_later(self, issue: Issue) -> bool:
        """Return True if all of an open issue has since been fixed, on all its pages."""
        return self._later.get(issue.id) == (issue.finding.message, len(issue.pages))

    def pages_left(self, fixed: Issue) -> int:
        """Return on how many pages it is still open. One issue has all of a type's advice."""
        same = (issue for issue in self.open if issue.id == fixed.id and not issue.lacking)
        return sum(len(issue.pages) for issue in same)


@dataclass
class PeriodReport:
    domain: str
    first: date
    last: date
    until: datetime  # the end of the last day, or now
    audits: Sequence[Audit] = ()  # with totals, from the starting point on
    failed: Sequence[date] = ()  # the days of its crawls that did not finish
    last_crawl: date | None = None  # that did, perhaps before the period
    last_failed: bool = False  # none has finished since one failed
    overdue: bool = False
    has_markup: bool = False
    work: Work | None = None
    episodes: Sequence[Episode] = ()
    steps: Sequence[Step] = ()
    traffic: TrafficTotals | None = None
    made_later: date | None = None  # today, if the period is over

    @cached_property
    def totals(self) -> list[Totals]:
        return [audit.totals for audit in self.audits if audit.totals]

    @cached_property
    def checks(self) -> list[date]:
        """Return the day of each audit in the period that asked the site."""
        days = (day_of(audit) for audit in self.audits if audit.kind is not AuditKind.REPLAY)
        return [day for day in days if day >= self.first]

    @property
    def compares(self) -> bool:
        return any(audit.kind is not AuditKind.REPLAY for audit in self.audits[1:])

    @property
    def before(self) -> Totals:
        return self.totals[0 if self.compares else -1]

    @cached_property
    def incidents(self) -> list[Incident]:
        return [episode.remaining for episode in self.episodes if episode.remaining]

    @cached_property
    def changes(self) -> list[Change]:
        """Return the rich results, with those that any page may have, such as breadcrumbs, last."""
        if not self.work:
            return []
        was, now = self.before, self.totals[-1]
        changes = [
            Change(
                name,
                feature_title(name),
                was.eligible(name),
                now.eligible(name),
                now.eligibility.get(name, {}).get("pages", 0),
                self.work.revealed[name],
            )
            for name in was.eligibility | now.eligibility
        ]
        return sorted(changes, key=lambda c: (_is_minor(c.name), -max(c.pages, c.was), c.title))

    @cached_property
    def gains(self) -> list[Change]:
        gains = (change for change in self.changes if change.earned > 0)
        return sorted(gains, key=lambda change: (_is_minor(change.name), -change.earned))

    @cached_property
    def achievements(self) -> list[str]:
        """Return a clause for each, the greatest first."""
        clauses = _moved(self.gains, "rose")[:2]
        old = new = partly = set[str]()
        if self.compares and (work := self.work):
            partly = {each.id for each in work.fixed + work.came_and_went if work.pages_left(each)}
            old = {issue.id for issue in work.fixed} - partly
            new = {issue.id for issue in work.came_and_went} - partly - old
        counts = [
            (len(old), "issue", "fixed"),
            (sum(map(is_resolved, self.episodes)), "incident", "resolved"),
            (len(partly), "issue", "partly fixed"),
            (len(new), "new issue", "found and fixed"),  # which leaves the site as it was
        ]
        return clauses + [f"{_were(count, noun)} {verb}" for count, noun, verb in counts if count]

    @cached_property
    def concerns(self) -> list[Concern]:
        concerns = *self._of_site(), *self._of_checks()
        return sorted(concerns, key=lambda concern: (not concern.grave, concern.gravity))

    @property
    def gravity(self) -> Gravity:
        return min((concern.gravity for concern in self.concerns), default=Gravity.NONE)

    @property
    def tone(self) -> str:
        if self.gravity <= Gravity.ERRORS and not self._leads_with_good_news:
            return "error"
        return "warning" if self.concerns else "good"

    @cached_property
    def summary(self) -> list[str]:
        """Return the headline, and then the sentences that follow it."""
        good, bad = self.achievements, [concern.words for concern in self.concerns]
        if self._leads_with_good_news:
            clauses = [", but ".join(good[:1] + bad[:1]), *good[1:], *bad[1:]]
        else:
            clauses = [*(bad or ["no errors were found"]), *good]
        return sentences(clauses)

    @property
    def basis(self) -> str:
        """Return what the figures compare."""
        if not self.audits:
            return ""
        start, end = (in_full(day_of(self.audits[n])) for n in (0, -1))
        is_first = day_of(self.audits[0]) >= self.first
        if self.compares:
            which = "the first check" if is_first else "the last check before the period"
            return f"The figures compare {which}, on {start}, with the check of {end}."
        if is_first:
            return f"The check of {start} was the first, so there is nothing to compare it with."
        return f"The figures are those of {start}, and may no longer hold."

    @property
    def longest_gap(self) -> int:
        """Return the most days in a row without a check, since the site was first checked."""
        began = max(self.first - timedelta(1), day_of(self.audits[0]))
        days = [began, *self.checks, self.last + timedelta(1)]
        return max((later - earlier).days - 1 for earlier, later in pairwise(days))

    @property
    def trend(self) -> Trend | None:
        """Return what changed, on up to twelve days that are evenly spread."""
        start = self.audits[0].audited_at if self.audits else None  # which its replays share
        later = {day_of(each): n for n, each in enumerate(self.audits) if each.audited_at != start}
        points = [0, *later.values()]
        if (count := len(points)) > AUDITS_SHOWN:
            points = [points[n * (count - 1) // (AUDITS_SHOWN - 1)] for n in range(AUDITS_SHOWN)]
        if count < 3 or not self.compares:
            return None
        totals = [self.totals[n] for n in points]
        series = [
            Series(f"Eligible for {change.title}", [each.eligible(change.name) for each in totals])
            for change in self.changes
        ]
        series.append(Series("Errors", [each.errors for each in totals], more_is_better=False))
        varying = [each for each in series if len(set(each.values)) > 1]
        return Trend([self.audits[n].audited_at for n in points], varying) if varying else None

    def clicks(self, of: Issue | Incident) -> str:
        pages = of.pages if isinstance(of, Issue) else of.urls
        return had_clicks(of.clicks, len(pages), self.traffic)

    def course(self, episode: Episode) -> str:
        """Return when an episode began and ended, how long it lasted, and why it ended."""
        began, length = in_full(episode.began), (episode.ended or self.until) - episode.began
        if episode.ended is None:
            return f"Found on {began}, and still open after {_lasting(length)}."
        reasons = [words for how, words in _ENDINGS.items() if how in episode.endings]
        why = listed(reasons) or "its pages moved"
        partly = ", each on some of its pages" if len(reasons) > 1 else ""
        ended = f"ended on {in_full(episode.ended)}, after {_lasting(length)}"
        return f"Found on {began} and {ended}: {why}{partly}."

    @property
    def _leads_with_good_news(self) -> bool:
        return bool(self.achievements) and not any(concern.grave for concern in self.concerns)

    def _of_site(self) -> Iterable[Concern]:
        if incidents := self.incidents:
            pages, everywhere = regressed_pages(incidents), not all(i.template for i in incidents)
            where = "for the whole site" if everywhere else f"on {counted(pages, 'page')}"
            are = counted(len(incidents), "incident is", "incidents are")
            outweighed = not everywhere and any(gain.earned > pages for gain in self.gains[:1])
            yield Concern(Gravity.INCIDENT, f"{are} still open {where}", grave=not outweighed)
        if not self.work:
            return
        totals = self.totals[-1]
        if totals.errors:
            errors = counted(totals.errors, "error needs", "errors need")
            yield Concern(Gravity.ERRORS, f"{errors} fixing")
        if not totals.pages:
            yield Concern(Gravity.UNCHECKED, "no page could be checked", grave=True)
        elif self.work.unseen or totals.not_rechecked:
            yield Concern(Gravity.DOUBT, "some pages could not be reached at the last check")
        if falls := _moved((each for each in self.changes if each.now < each.was), "fell"):
            yield from (Concern(Gravity.DOUBT, words) for words in falls[:2])
        elif totals.pages and not self.has_markup:
            yield Concern(Gravity.DOUBT, "no structured data was found")
        elif self.changes and not any(change.now for change in self.changes):
            yield Concern(Gravity.DOUBT, "no page is eligible for a rich result")

    def _of_checks(self) -> Iterable[Concern]:
        if words := self._unchecked():
            yield Concern(Gravity.UNCHECKED, words, grave=True)
            return
        if self.longest_gap > SILENCE.days:
            yield Concern(Gravity.DOUBT, f"the site went unchecked for {self.longest_gap} days")
        if self.failed:
            yield Concern(Gravity.DOUBT, f"{counted(len(self.failed), 'check')} did not finish")

    def _unchecked(self) -> str | None:
        failure = self.last_failed and f"the check of {in_full(self.failed[-1])} did not finish"
        if not self.checks:
            when = "in" if self.audits else "in or before"
            words = f"the site was not checked {when} this period"
            return f"{words}: {failure}" if failure else words
        if failure:
            return f"{failure}, so the site's state is not known"
        if self.overdue and self.last_crawl:
            return f"the site was last checked in full on {in_full(self.last_crawl)}"
        return None


def is_resolved(episode: Episode) -> bool:
    return episode.ended is not None and episode.endings - {Closing.MOVED} == {Closing.FIXED}


def sentences(clauses: Iterable[str]) -> list[str]:
    return [clause[0].upper() + clause[1:] for clause in clauses]


def day_of(audit: Audit) -> date:
    return date.fromisoformat(audit.audited_at[:10])


def in_full(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def _with(page: PageView, findings: tuple[Finding, ...]) -> PageView:
    return replace(page, audit=PageAudit(findings=findings), regressions=frozenset())


def _is_minor(feature: str) -> bool:
    return feature not in FEATURES or not ON_ANY_PAGE.isdisjoint(FEATURES[feature].types.split())


def _moved(changes: Iterable[Change], verb: str) -> list[str]:
    alike = map_reduce(changes, lambda change: (change.was, change.now), lambda change: change.name)
    return [
        f"pages eligible for {feature_titles(names)} results {verb} from {was:,} to {now:,}"
        for (was, now), names in alike.items()
    ]


def _were(count: int, noun: str) -> str:
    return counted(count, f"{noun} was", f"{noun}s were")


def _lasting(length: timedelta) -> str:
    hours = round(length / timedelta(hours=1))
    if hours < 1:
        return "less than an hour"
    return counted(hours, "hour") if hours < 24 else counted(round(hours / 24), "day")
