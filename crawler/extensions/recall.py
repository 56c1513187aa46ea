"""The page of a task that needs no request: it was answered before, or it ends the process."""

from crawler.clock import timestamp
from crawler.errors import Fault
from crawler.items import Page
from crawler.ladder.tiers import Attempt, Reason, Tier, describe
from crawler.run.run import Run
from crawler.store.tasks import Outcome, Task

# A page that was in hand at this many crashes is tried alone, so that the next crash is its own.
SUSPECT_AFTER = 3
GIVE_UP_AFTER = 6


def recall(run: Run, task: Task) -> Page | None:
    """None if its response is in the inbox, and that is on another machine."""
    if task.outcome is None:
        reason = describe([Attempt(Tier.GET, Reason.CRASHED)])
        return Page(task, Outcome(None, None, None, None, 0, timestamp(), reason))
    page = Page(task, task.outcome)
    if task.attempts > GIVE_UP_AFTER:
        page.problem = f"reading it ended the process {GIVE_UP_AFTER} times"
        return page
    try:
        page.capture = run.capture(task)
    except Fault as error:
        if error.code == "inbox_remote":
            return None
        if error.code != "inbox_damaged":
            raise
        page.problem = str(error)
    return page
