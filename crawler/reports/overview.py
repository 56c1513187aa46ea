"""How the site stands, in the sentences that the reports and the terminal share."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from crawler.checks.model import Severity
from crawler.reports.issues import Issue
from crawler.reports.labels import eligibility
from crawler.reports.summary import CLOSED, AuditSummary
from crawler.reports.view import AuditView, Coverage
from crawler.wording import counted, listed, printable

FIRST_STEPS = 3
_UNAUDITED = {
    Coverage.REDIRECTED: "redirected",
    Coverage.FOLDED: "with another canonical",
    Coverage.NOINDEX: "marked noindex",
    Coverage.GONE: "gone",
    Coverage.ORPHANED: "orphaned",
    CLOSED: "closed by robots.txt",
}


class Overview(NamedTuple):
    tone: str  # error, warning or good
    headline: str
    pages: str
    issues: str
    changes: str
    counts: Counter[str]  # of open issues, by grade
    first_steps: list[Issue]


def overview(view: AuditView, summary: AuditSummary) -> Overview:
    issues = summary.open_issues
    counts = Counter(issue.grade for issue in issues)
    grades = [counted(counts["regression"], "regression")] * bool(counts["regression"])
    grades += (counted(counts[grade], grade) for grade in ("error", "warning"))
    faults = [issue for issue in issues if issue.finding.severity is not Severity.INFO]
    return Overview(
        *_headline(summary, issues),
        pages=_pages(summary),
        issues=f"Issues: {', '.join(grades)}, {counts['info']:,} for information.",
        changes=" ".join(_changes(view, summary)),
        counts=counts,
        first_steps=faults[:FIRST_STEPS],
    )


def fix_first(said: Overview) -> str | None:
    """For a terminal. Regressions have lines of their own, and warnings can wait for the report."""
    if not said.first_steps or (issue := said.first_steps[0]).grade != "error":
        return None
    line = f"Fix first: {issue.finding.message}. {issue.where}. {issue.effect}"
    return printable(" ".join(line.split()))[:300]


def _headline(summary: AuditSummary, issues: list[Issue]) -> tuple[str, str]:
    """Only a site that was wholly seen gets good news."""

    def pages(grade: str) -> int:
        return len({page for issue in issues if issue.grade == grade for page in issue.pages})

    if worse := pages("regression"):
        return "error", f"{counted(worse, 'page')} got worse"
    if errors := sum(issue.grade == "error" for issue in issues):
        where = f", on {counted(pages('error'), 'page')}" if pages("error") else ""
        return "error", f"{counted(errors, 'error')} to fix{where}"
    if not summary.seen:
        return "error", "No page could be audited"
    if summary.not_seen:
        return "warning", f"No errors found, but {counted(summary.not_seen, 'page')} went unseen"
    if not summary.with_markup:
        return "warning", "No structured data was found"
    return "good", "No errors found"


def _pages(summary: AuditSummary) -> str:
    parts = [f"{summary.seen:,} audited", f"{summary.not_seen:,} not seen"]
    parts += (f"{n:,} {said}" for key, said in _UNAUDITED.items() if (n := summary.standings[key]))
    return f"{counted(len(summary.pages), 'page')}: {', '.join(parts)}."


def _changes(view: AuditView, summary: AuditSummary) -> Iterator[str]:
    if view.first:
        yield "This is the first audit, so there is nothing to compare it with."
        return
    new = sum(bool(issue.new) for issue in summary.issues)
    fixed = sum(bool(issue.fixed) for issue in summary.issues)
    came = f"{counted(new, 'issue')} appeared or spread" if new else "no issue appeared"
    went = f"{fixed:,} {'was' if fixed == 1 else 'were'} fixed on at least one page"
    yield f"Since the last audit, {came} and {went if fixed else 'none was fixed'}."
    before = next((a.eligibility for a in view.audits if a.number == view.against), None) or {}
    drops = sorted(
        (feature.eligible - was, f"{feature.title} ({was:,} to {feature.eligible:,})")
        for feature in eligibility(summary)
        if (was := before.get(feature.name, {}).get("eligible", 0)) > feature.eligible
    )
    if fewer := [said for _, said in drops]:
        most = fewer if len(fewer) <= 4 else [*fewer[:3], f"{len(fewer) - 3} other features"]
        yield f"Fewer pages are eligible for {listed(most)}."
