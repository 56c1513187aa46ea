"""A scan's verdict: its comparison, its exit code, and what a build server shows of it."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from crawler.checks.model import Severity
from crawler.discovery.static_site import StaticSite
from crawler.errors import Exit
from crawler.monitor.verdict import FAILING
from crawler.operations.scan_sides import Side
from crawler.reports import github
from crawler.reports.comparison import Report, as_cases, sentence
from crawler.reports.github import Problem
from crawler.reports.junit import Case, write_junit
from crawler.reports.summary import UNSEEN
from crawler.wording import counted


@dataclass
class Verdict:
    sides: Sequence[Side]  # as they were crawled, the judged one last
    level: str | None  # --fail-on

    @property
    def report(self) -> Report | None:
        """Return the comparison, if there are two sides and both were audited."""
        results = self.sides[-1].results
        return results.compared if results else None

    @property
    def unfinished(self) -> str | None:
        """Return why there can be no good verdict, whatever was found."""
        for side in self.sides:
            if not side.summary:
                return f"The scan of {side.name} did not finish. {side.advice}".rstrip()
        if self.report:
            return self.report.unfinished
        side = self.sides[-1]
        empty = self.level and side.summary and not side.summary.audited
        return f"No page of {side.name} was audited." if empty else None

    @cached_property
    def problems(self) -> list[Problem]:
        """Return the regressions and the failing issues or, with nothing to compare, all issues."""
        regressions = self.report.regressions if self.report else []
        found = [
            Problem("Regression", sentence(line), dict(line.served()), True) for line in regressions
        ]
        return found + [each for each in self._issues() if each.fails or not self.report]

    @property
    def exit_code(self) -> Exit:
        """Return the first crawl's that failed. A later side that was halted fails the gate."""
        codes = [side.exit_code for side in self.sides]
        if codes == [Exit.OK, Exit.HALTED]:
            return Exit.FINDINGS
        fails = self.unfinished or any(problem.fails for problem in self.problems)
        return next(filter(None, codes), Exit.FINDINGS if fails else Exit.OK)

    def failures(self) -> Iterator[str]:
        """Yield the reasons for failing that no comparison gives."""
        if not self.report and (why := self.unfinished):
            yield why
        for issue in (issue for issue in self._issues() if issue.fails):
            yield f"Fails --fail-on {self.level}: {issue.message}"

    def write_junit(self, path: Path) -> None:
        """Write a test for each page. With no --fail-on or --against, an error fails its test."""
        summary, failures = self.sides[-1].summary, defaultdict(list)
        if self.report:
            cases = {case.name: case for case in as_cases(self.report)}
        else:
            unfinished = (
                [Case("run", "the scan finished", (why,))] if (why := self.unfinished) else []
            )
            cases = {case.name: case for case in unfinished}
        renamed = self.sides[-1].renamed
        pages = {renamed(page.served): page for page in summary.pages} if summary else {}
        for issue in self._issues(None if self.report else "error"):
            for url in issue.pages if issue.fails else ():
                failures[url].append(issue.message)
        for url in dict.fromkeys([*pages, *failures]):
            page = pages.get(url)
            name, group = (renamed(page.url), page.template) if page else (url, "")
            skipped = (
                page.coverage if page and (not page.markup or page.coverage in UNSEEN) else None
            )
            if url in failures or not self.report:
                case = cases.get(name, Case(group or "site", name, (), skipped))
                cases[name] = case._replace(failures=(*case.failures, *failures.get(url, ())))
        write_junit(path, "tiercrawl scan", cases.values())

    def tell_github(self) -> None:
        """Write the job's summary, and print the annotations."""
        problems = [Problem("Unfinished", why, {}, True)] if (why := self.unfinished) else []
        problems += sorted(self.problems, key=lambda problem: not problem.fails)
        side = self.sides[-1]
        if self.report:
            pages = counted(len(self.report.comparison.paired), "page")
            notes = [f"Compared {pages} of {side.name} with {self.sides[0].name}."]
            notes += self.report.notices
        else:
            audited = side.summary.audited.total() if side.summary else 0
            notes = [f"Audited {counted(audited, 'page')} of {side.name}."]
        judged = self.level or len(self.sides) > 1
        verdict = "failed" if self.exit_code else "passed" if judged else "findings"
        if path := os.environ.get("GITHUB_STEP_SUMMARY"):
            with Path(path).open("a", encoding="utf-8") as file:
                file.write(github.job_summary(verdict, notes, problems))
        for command in github.annotations(problems, self._file_of):
            print(command)

    def _issues(self, default_level: str | None = None) -> Iterator[Problem]:
        """Yield the judged side's errors and warnings, other than regressions."""
        side, failing = self.sides[-1], FAILING.get(self.level or default_level or "", ())
        for issue in side.summary.issues_in("open") if side.summary else ():
            severity = issue.finding.severity
            if severity is not Severity.INFO and len(issue.regressed) < max(len(issue.pages), 1):
                message = f"{issue.finding.message}. {issue.where}."
                pages = dict.fromkeys(map(side.renamed, issue.urls or [side.home]))
                yield Problem(severity.capitalize(), message, pages, severity in failing)

    def _file_of(self, url: str) -> str | None:
        """Return the page's file, if it lies in the repository."""
        side, root = self.sides[-1], Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
        file = side.source.file_of(url, side.home) if isinstance(side.source, StaticSite) else None
        return file.relative_to(root).as_posix() if file and file.is_relative_to(root) else None
