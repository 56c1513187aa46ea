"""A row's remaining work as separate tasks, since a person's status follows each of them."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby

from crawler.checks.model import Verdict
from crawler.reports.sheet.cross_check_notes import without_note

Task = tuple[str, str]  # a verb and its object

RECOMMENDED = "Add recommended"
REQUIRED = ("Add required", "Fix")
_CLAUSE = re.compile(r"(?:^|; )(Add required|Add recommended|Fix): ")


@lru_cache(maxsize=4096)
def tasks_of(work: str) -> tuple[Task, ...]:
    """`Add required: a, b; Fix: c; d` is four tasks. Work in any other form is one."""
    other, *clauses = _CLAUSE.split(work)
    if other:
        return (("", work),)
    return tuple(
        (verb, item)
        for verb, items in zip(clauses[::2], clauses[1::2], strict=True)
        for item in items.split(_separator(verb))
    )


def divide(verdict: Verdict, marked: str) -> tuple[Verdict, Verdict] | None:
    """The share of a verdict that the `marked` work names, and the rest, if it has both."""
    work = without_note(verdict.remaining_work)
    known = tasks_of(marked)
    share = [task for task in tasks_of(work) if task in known]
    rest = [task for task in tasks_of(work) if task not in known]
    if not share or not rest:
        return None
    note = verdict.remaining_work[len(work) :]
    return (
        verdict._replace(remaining_work=_worded(share) + note),
        verdict._replace(remaining_work=_worded(rest) + note),
    )


def _worded(tasks: Iterable[Task]) -> str:
    return "; ".join(
        f"{verb}: {_separator(verb).join(item for _, item in alike)}"
        for verb, alike in groupby(tasks, key=lambda task: task[0])
    )


def _separator(verb: str) -> str:
    return "; " if verb == "Fix" else ", "
