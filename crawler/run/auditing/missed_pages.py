"""The pages that a run should have read and could not, which keep it from being good news."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from crawler.checks.observation import READ, Observation, PageStatus
from crawler.discovery.urls import normalise
from crawler.ladder.tiers import Reason
from crawler.masking import masked
from crawler.run.run import Run
from crawler.store.contexts import PageContext
from crawler.store.tasks import Kind, Task
from crawler.wording import counted

# Fewer may have failed by chance, so they count once the next run misses them too.
FEWEST_PAGES, LEAST_SHARE = 3, 0.1
# What these say of a link that never gave a page is that it leads to none.
_NO_PAGE = (
    *(f"http_{status}" for status in range(200, 500) if status not in (407, 408, 429)),
    *(Reason.TOO_LARGE, Reason.TOO_MANY_REDIRECTS, Reason.REFUSED_ADDRESS, Reason.INVALID_URL),
)


class MissedPage(NamedTuple):
    url: str
    why: str
    was_served: bool = False  # to an earlier run
    again: bool = False  # the last run that asked for it missed it too
    down: bool = False  # for every visitor, which is for a regression to tell


def missed_pages(run: Run) -> Iterator[MissedPage]:
    """Yield the pages that the run could not fetch or read, leaving out those that are gone."""
    for task, why in run.frontier.troubles() if run.state.fetches else ():
        if task.kind is Kind.PAGE and task.outcome and not task.outcome.gone:
            known = _last_served(run, normalise(task.url))
            if is_missed(task, why, was_served=known is not None):
                down = task.context_as(PageContext).down or bool(known and known.is_down)
                again = bool(known and known.missed)
                yield MissedPage(task.url, why, known is not None, again, down)


def is_missed(task: Task, why: str, *, was_served: bool) -> bool:
    """Return True if the failure leaves a page unknown, and is not itself the answer."""
    context, outcome = task.context_as(PageContext), task.outcome
    assert outcome is not None
    if outcome.disallowed or context.sign_in or context.unwanted:
        return False
    if was_served or context.walled:
        return not context.recovered
    is_link = task.depth > 0 and not context.listed
    return not (is_link and (why.endswith(_NO_PAGE) or task.redirected(outcome)))


def shortfall(missed: Sequence[MissedPage], total: int) -> str | None:
    """Return a sentence if a run of `total` URLs missed more than chance explains."""
    if len(missed) >= max(FEWEST_PAGES, total * LEAST_SHARE):
        pages, what = missed, f"{len(missed):,} of {total:,} URLs could not be read"
    elif pages := [page for page in missed if page.again and not page.down]:
        what = f"{counted(len(pages), 'known page')} could not be read for two runs in a row"
    else:
        return None
    return f"The run is incomplete: {what}, such as {pages[0].url[:200]} ({pages[0].why})."


def note_shortfall(run: Run) -> None:
    """Note whether the run is incomplete. Call it before its audit replaces what was known."""
    notes = run.state.notes
    if notes.incomplete is None:
        missed, total = list(missed_pages(run)), run.frontier.tally().total
        notes.incomplete = masked(shortfall(missed, total) or "")
        notes.unexplained = bool(shortfall([page for page in missed if not page.down], total))


def note_walls(run: Run) -> None:
    """Say which URLs a wall answered, however few they are."""
    tasks = (task for task, _ in run.frontier.troubles() if task.kind is Kind.PAGE)
    if urls := [task.url[:200] for task in tasks if task.context_as(PageContext).walled]:
        run.notice(
            f"{counted(len(urls), 'URL')} gave the same bare page as others, and went unaudited: "
            f"{', '.join(urls[:FEWEST_PAGES])}{', …' if urls[FEWEST_PAGES:] else '.'} "
            "That is how a block, a consent wall or an outage looks. Open one in a private window.",
            "If it is the real page, name something that it has in ladder.require.",
        )


def _last_served(run: Run, url: str) -> Observation | None:
    """Return the page that the URL last gave, itself or through a redirect."""
    page = run.site.observations.lookup([url]).get(url)
    if page and page.observation.status is PageStatus.REDIRECTED:
        target = page.observation.note or ""
        page = run.site.observations.lookup([target]).get(target)
    return page.observation if page and page.observation.status in READ else None
