"""The sentences, labels and tables that the terminal and the two reports share."""

from itertools import pairwise
from typing import NamedTuple

from crawler.checks.rich_results.features import FEATURES, feature_title
from crawler.checks.traffic import had_clicks
from crawler.monitor.incidents import regressed_pages
from crawler.monitor.result import Coverage
from crawler.monitor.storage.audits import AuditKind, Totals
from crawler.reports.issues import Issue
from crawler.reports.summary import CLOSED, UNSEEN, AuditSummary
from crawler.reports.view import AuditView
from crawler.wording import counted, listed, printable

FIRST_STEPS = 3
AUDITS_SHOWN = 12
COVERAGE_LABELS: dict[str, str] = {
    Coverage.CHECKED: "Checked in this run",
    Coverage.NOT_FETCHED: "Audited from its stored copy",
    Coverage.KEPT: "Kept from an earlier run",
    Coverage.NOT_RECHECKED: "Not rechecked",
    Coverage.NOT_SEEN: "Never seen",
    CLOSED: "Closed by robots.txt",
    Coverage.REDIRECTED: "Redirected",
    Coverage.FOLDED: "Folded into a canonical",
    Coverage.NOINDEX: "Marked noindex",
    Coverage.REPLACED: "Replaced by a holding page",
    Coverage.GONE: "Gone",
    Coverage.ORPHANED: "Orphaned",
}
_IN_A_SENTENCE: dict[str, tuple[str, ...]] = {
    "not seen": UNSEEN,
    "redirected": (Coverage.REDIRECTED,),
    "with another canonical": (Coverage.FOLDED,),
    "marked noindex": (Coverage.NOINDEX,),
    "replaced by a holding page": (Coverage.REPLACED,),
    "gone": (Coverage.GONE,),
    "orphaned": (Coverage.ORPHANED,),
    "closed by robots.txt": (CLOSED,),
}


class Feature(NamedTuple):
    name: str
    title: str
    url: str | None
    eligible: int
    pages: int


class Ignored(NamedTuple):
    what: str
    reason: str
    until: str
    findings: int


class Series(NamedTuple):
    title: str
    values: list[int]
    more_is_better: bool = True

    @property
    def change(self) -> int:
        return self.values[-1] - self.values[-2]


class Trend(NamedTuple):
    dates: list[str]
    series: list[Series]


class Overview:
    def __init__(self, view: AuditView, summary: AuditSummary) -> None:
        self._view, self._summary, self._totals = view, summary, summary.totals
        self._issues = summary.issues_in("open")
        self.regressed_pages = regressed_pages(view.incidents)
        self.tone, self.headline = self._headline()

    @property
    def pages(self) -> str:
        """Count the pages by coverage. One that has regressed or was missed is still audited."""
        summary, parts = self._summary, [f"{self._totals.pages:,} audited"]
        for words, coverages in _IN_A_SENTENCE.items():
            pages = sum(summary.coverage[coverage] for coverage in coverages)
            audited = sum(summary.audited[coverage] for coverage in coverages)
            if audited:
                parts.append(f"{pages:,} {words} ({audited:,} still counted as audited)")
            elif pages or coverages is UNSEEN:
                parts.append(f"{pages:,} {words}")
        return f"{counted(len(summary.pages), 'page')}: {', '.join(parts)}."

    @property
    def findings(self) -> str:
        totals = self._totals
        line = (
            f"Findings: {counted(totals.errors, 'error')}, {counted(totals.warnings, 'warning')}, "
            f"{totals.infos:,} for information, grouped into {counted(len(self._issues), 'issue')}."
        )
        if self._view.first:
            return line
        stale = f", {totals.not_rechecked:,} not rechecked" if totals.not_rechecked else ""
        return f"{line} Since the last audit: {totals.new:,} new, {totals.fixed:,} fixed{stale}."

    @property
    def first_steps(self) -> list[Issue]:
        faults = [issue for issue in self._issues if not issue.finding.is_note]
        return faults[:FIRST_STEPS]

    @property
    def edits(self) -> list[tuple[str, str]]:
        """Return each emitter of an open issue, with where its markup is edited."""
        return [*{i.finding.emitter or "": i.edit for i in self._issues if i.edit}.items()]

    @property
    def fix_first(self) -> str | None:
        """Return the gravest issue for a terminal, unless its incidents show that already."""
        issue = self._issues[0] if self._issues else None
        if not issue or issue.is_in("regression") or not (self._totals.errors or issue.is_urgent):
            return None
        had = had_clicks(issue.clicks, len(issue.pages), self._view.traffic)
        line = f"Fix first: {issue.finding.message}. {issue.where}. {issue.effect} {had}"
        return f"{printable(' '.join(line.split()))[:300]} [{issue.id}]"

    @property
    def features(self) -> list[Feature]:
        features = [
            Feature(
                name, feature_title(name), FEATURES[name].url if name in FEATURES else None, **n
            )
            for name, n in self._totals.eligibility.items()
        ]
        return sorted(features, key=lambda feature: (-feature.pages, feature.title))

    @property
    def comparison(self) -> str:
        """Name the rich results that have lost pages, or say that this audit is the first."""
        view = self._view
        if view.first:
            return "This is the first audit, so there is nothing to compare it with."
        before = next((a.totals for a in view.audits if a.number == view.previous), None)
        drops = sorted(
            (feature.eligible - was, f"{feature.title} ({was:,} to {feature.eligible:,})")
            for feature in self.features
            if before and (was := _eligible(before, feature)) > feature.eligible
        )
        names = [words for _, words in drops]
        if len(names) > 4:
            names[3:] = [f"{len(names) - 3} other features"]
        return f"Fewer pages are eligible for {listed(names)}." if names else ""

    @property
    def trend(self) -> Trend | None:
        """Return errors and eligible pages over the latest audits. A replayed one counts once."""
        audits = self._view.audits
        past = [
            a for a, later in pairwise(audits) if a.totals and later.kind is not AuditKind.REPLAY
        ]
        if not (past := past[1 - AUDITS_SHOWN :]):
            return None
        totals = [*(audit.totals for audit in past if audit.totals), self._totals]
        errors = Series("Error findings", [each.errors for each in totals], more_is_better=False)
        features = [
            Series(f"Eligible for {feature.title}", [_eligible(each, feature) for each in totals])
            for feature in self.features
        ]
        features.sort(key=lambda series: (not series.change, series.change))
        return Trend([audit.audited_at[:10] for audit in (*past, audits[-1])], [errors, *features])

    @property
    def ignored(self) -> list[Ignored]:
        rows = []
        for entry, count in self._view.ignored.items():
            given = (
                (key, getattr(entry, key)) for key in ("rule", "code", "type", "path", "match")
            )
            what = ", ".join(f"{key} {value}" for key, value in given if value) or "every finding"
            rows.append(Ignored(what, entry.reason or "None given", entry.until or "No end", count))
        return rows

    def _headline(self) -> tuple[str, str]:
        """Return a tone and a headline. Only a site that was wholly seen gets good news."""
        summary, totals, incidents = self._summary, self._totals, self._view.incidents
        if any(incident.template for incident in incidents):
            return "error", f"{counted(self.regressed_pages, 'page')} got worse"
        if incidents:
            return "error", "The site got worse"
        if totals.errors:
            pages = {n for issue in self._issues if issue.finding.is_error for n in issue.pages}
            where = f", on {counted(len(pages), 'page')}" if pages else ""
            return "error", f"{counted(totals.errors, 'error')} to fix{where}"
        if totals.pages == summary.audited[Coverage.NOT_RECHECKED]:
            return "error", "No page could be audited"
        if lost := next((issue for issue in self._issues if issue.is_urgent), None):
            return (
                "warning",
                f"No errors found, but {counted(len(lost.pages), 'clicked page')} led nowhere",
            )
        if summary.not_seen:
            return (
                "warning",
                f"No errors found, but {counted(summary.not_seen, 'page')} went unseen",
            )
        if not summary.with_markup:
            return "warning", "No structured data was found"
        return "good", "No errors found"


def _eligible(totals: Totals, feature: Feature) -> int:
    return totals.eligibility.get(feature.name, {}).get("eligible", 0)
