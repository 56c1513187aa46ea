"""The build gate: `fail_on`, JUnit output, and the pages that a run could not judge."""

from pathlib import Path

from crawler.checks.observation import PageStatus
from crawler.discovery.urls import normalise
from crawler.errors import Exit
from crawler.monitor.result import Coverage, PageView
from crawler.monitor.verdict import failing_findings
from crawler.reports.faults import faults
from crawler.reports.junit import Case, write_junit
from crawler.run.auditing.missed_pages import missed_pages
from crawler.run.run import Run
from crawler.store.contexts import PageContext
from crawler.store.tasks import Kind
from crawler.wording import counted

FAILURES_SHOWN = 10
NOTHING_TO_COMPARE = (
    "fail_on=regression compared nothing: this is the project's first audit. If a build has lost "
    "the project's folder, this deploy is unchecked. For a gate that needs no state, run: "
    "tiercrawl scan NEW --against LIVE"
)
_UNAUDITED = {
    PageStatus.NOINDEX: "marked noindex",
    PageStatus.UNSEEN: "not seen",
    PageStatus.GONE: "gone",
    PageStatus.REDIRECTED: "redirected",
    PageStatus.ORPHANED: "orphaned",
}


class Gate:
    def __init__(self, run: Run) -> None:
        self._run, self._junit = run, run.project.options.junit
        level = run.project.config.audit.fail_on
        self._level = None if level in ("off", "issue") else level  # a recheck judges its issue
        self._regressed_pages = 0
        self._failures = 0  # other than regressions, which the summary lists as incidents
        self._first_failures: list[str] = []
        self._cases: list[Case] = []
        self._unjudged = _unjudged(run, self._level)
        self._why_nothing = _why_nothing(run)
        if self._why_nothing:
            run.notice(self._why_nothing)
        elif self._level == "regression" and _is_first_audit(run):
            run.notice(NOTHING_TO_COMPARE)
            self._cases.append(Case("run", "compared with an audit", skipped=NOTHING_TO_COMPARE))

    @property
    def audited_nothing(self) -> bool:
        return self._why_nothing is not None

    def add(self, page: PageView) -> None:
        if not (self._level or self._junit):
            return
        failing = failing_findings(page, self._level, feed=self._run.state.notes.feed_name)
        others = [finding for finding in failing if finding not in page.regressions]
        self._regressed_pages += len(others) < len(failing)
        self._failures += len(others)
        room = FAILURES_SHOWN - len(self._first_failures)
        shown = faults(others)[:room] if room else ()
        self._first_failures += (f"{page.url[:200]}: {fault.finding.message}" for fault in shown)
        if self._junit and (failing or (page.in_run and page.url not in self._unjudged)):
            tested = page.coverage is Coverage.CHECKED
            skipped = None if tested else ": ".join(filter(None, [page.coverage, page.note]))
            failures = tuple(f"{f.message} ({f.code}). {f.fix}" for f in failing)
            self._cases.append(Case(page.template or "site", page.url, failures, skipped))

    def close(self) -> Exit:
        """Write the JUnit file and return the exit code.

        The summary names the failing pages, since a build's log may be all that anyone reads.
        """
        run, level = self._run, self._level
        if self._junit:
            if self._why_nothing:
                self._cases.append(Case("run", "audited a page", (self._why_nothing,)))
            self._cases += (Case("unjudged", url, (why,)) for url, why in self._unjudged.items())
            write_junit(Path(self._junit).expanduser(), run.project.slug, sorted(self._cases))
        reasons = []
        if self._regressed_pages:
            reasons.append(f"regressions are open on {counted(self._regressed_pages, 'page')}")
        if self._failures:
            noun = "other failing finding" if reasons else "failing finding"
            reasons.append(counted(self._failures, noun))
        if self._unjudged:
            reasons.append(f"{counted(len(self._unjudged), 'page')} left unjudged")
        if not (level and (reasons or self._why_nothing)):
            return Exit.OK
        why = ", with ".join(reasons) or "no page was audited"
        run.result("fail_on", f"fail_on={level}: {why}, so exit 4.")
        unjudged = [f"{url[:200]}: {why}" for url, why in self._unjudged.items()][:FAILURES_SHOWN]
        for number, failure in enumerate(sorted(self._first_failures) + unjudged):
            run.result(f"failure {number}", f"  {failure}")
        return Exit.FINDINGS


def _unjudged(run: Run, level: str | None) -> dict[str, str]:
    """Return why each page that the gate answers for was not read, by its normalised URL.

    Only a page that was served before can have regressed, and one that is down has been judged.
    """
    return {
        normalise(page.url): f"The page could not be read ({page.why})"
        for page in (missed_pages(run) if level else ())
        if not page.down and (page.was_served or level != "regression")
    }


def _is_first_audit(run: Run) -> bool:
    return [audit.run_id for audit in run.site.audits.all()] == [run.id]


def _why_nothing(run: Run) -> str | None:
    """Return why the run audited no page, if so. A folded page counts as audited."""
    statuses = run.pages.statuses()
    if statuses.keys() - {*_UNAUDITED, PageStatus.CONSULTED}:
        return None
    why = [
        f"{counted(statuses[s], 'page')} {words}" for s, words in _UNAUDITED.items() if statuses[s]
    ]
    if unwanted := sum(
        context.unwanted for _, context in run.frontier.urls(Kind.PAGE, PageContext)
    ):
        targeted = run.project.config.site.target and run.state.spider in ("site", "audit")
        words = (
            "not matched by site.target, or not HTML" if targeted else "not HTML, or off the site"
        )
        why.append(f"{counted(unwanted, 'page')} {words}")
    return f"No page was audited: {'; '.join(why) or 'none was found'}."
