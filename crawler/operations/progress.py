"""The statuses and notes that people have typed in the sheet, by issue."""

from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from crawler.checks.model import Status
from crawler.config.project import Project
from crawler.discovery.urls import normalise
from crawler.reports.faults import faults
from crawler.reports.issues import Issue
from crawler.sheet.rows import WHOLE_SITE, tasks_of
from crawler.sheet.writer import read_annotations
from crawler.store.state import Store

SHELVED = (Status.DEFERRED, Status.CANCELED)


class Progress(NamedTuple):
    """What people have said of one issue."""

    pages: dict[Status, int]  # the commonest first; TODO where they have set no status
    notes: tuple[str, ...] = ()

    @property
    def shelved(self) -> bool:
        """Return True if it is deferred or cancelled on every page, so not to be recommended."""
        return all(status in SHELVED for status in self.pages)

    @property
    def status(self) -> Status:
        """Return the status of most of its pages, or of those with work left if there are any."""
        return next(status for status in self.pages if self.shelved or status not in SHELVED)


def read_progress(project: Project, store: Store) -> Callable[[Issue], Progress]:
    """Read the workbook once, and return the function that gives an issue's progress."""
    # A page's own status comes last, so that it overrides that of a shared row.
    typed = sorted(read_annotations(store, project.outputs), key=lambda each: bool(each.page))
    key_of = cache(normalise)

    def progress(issue: Issue) -> Progress:
        shown = {example.fault for example in issue.examples.values()} or faults([issue.finding])
        tasks = tasks_of(finding for fault in shown for finding in fault.findings)
        about = [each for each in typed if each.tasks & tasks]
        if not about:
            return Progress({Status.TODO: len(issue.pages) or 1})
        statuses = dict.fromkeys([*map(key_of, issue.urls)] or [WHOLE_SITE], Status.TODO)
        notes = []
        for each in about:
            urls = [url for url, ids in each.open.items() if url in statuses and ids & tasks]
            if each.text is None:
                statuses |= dict.fromkeys(urls, each.row.status)
            elif urls and each.text not in notes:
                notes.append(each.text)
        return Progress(dict(Counter(statuses.values()).most_common()), tuple(notes))

    return progress
