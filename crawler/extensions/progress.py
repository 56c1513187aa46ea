"""How far a run has come: a live display on a terminal, an occasional log line elsewhere."""

import logging
from time import monotonic
from typing import TYPE_CHECKING

from crawler.cli import console
from crawler.extensions.batch_writer import Finished
from crawler.reports.reasons import in_words
from crawler.run.run import Run
from crawler.run.summary import tier_counts
from crawler.store.frontier_queries import Tally

if TYPE_CHECKING:
    import rich.progress

logger = logging.getLogger(__name__)

LOG_EVERY_SECONDS = 10
FAILURES_LOGGED = 10
SILENCE_SECONDS = 30


class Progress:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._tally = Tally()
        self._failures_logged = 0
        self._logged_at = self._counted_at = self._heard_at = monotonic()
        self._bar = _start_bar(run.state.source) if console.is_live() else None

    def recount(self) -> None:
        self._counted_at = monotonic()
        self._tally = self._run.frontier.tally()
        self._show()

    def advance(self, pages: list[Finished]) -> None:
        self._heard_at = monotonic()
        for page in pages:
            expected = page.outcome.ok or page.task.context.guessed
            if page.task.kind.staged and not expected and page.task.outcome is None:
                self._log_failure(page)
        # Counting reads every row of the run, so a larger run is counted less often.
        pause = 0.2 + self._tally.total / 20_000 if self._bar else LOG_EVERY_SECONDS
        if monotonic() - self._counted_at >= pause:
            self.recount()

    def explain_silence(self, waiting: str) -> None:
        if monotonic() - self._heard_at >= SILENCE_SECONDS:
            self._heard_at = monotonic()
            logger.info("No page for %d seconds: waiting %s.", SILENCE_SECONDS, waiting)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()

    def _log_failure(self, page: Finished) -> None:
        self._failures_logged += 1
        if self._failures_logged <= FAILURES_LOGGED:
            why = in_words(page.outcome.error_message or "")
            why = "it redirects to a sign-in form" if page.task.context.sign_in else why
            logger.warning("Not fetched: %s: %s", page.task.url[:200], why)
        elif self._failures_logged == FAILURES_LOGGED + 1:
            report = "report" if self._run.project.is_temporary else "run report"
            logger.warning("Further failures are listed in the %s.", report)

    def _show(self) -> None:
        tally = self._tally
        if not tally.total:  # as when an export is read: there is nothing to fetch
            return
        done, total = tally.total - tally.waiting, tally.total + self._run.pages_to_come
        if self._bar:
            task = self._bar.task_ids[0]
            self._bar.update(task, completed=done, total=total, counts=tier_counts(tally))
        elif monotonic() - self._logged_at >= LOG_EVERY_SECONDS:
            self._logged_at = monotonic()
            logger.info("%s of %s URLs: %s", f"{done:,}", f"{total:,}", tier_counts(tally))


def _start_bar(source: str) -> "rich.progress.Progress":
    from rich import progress

    bar = progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn(source, markup=False),
        progress.BarColumn(bar_width=20),
        progress.MofNCompleteColumn(),
        progress.TextColumn("{task.fields[counts]}"),
        progress.TimeRemainingColumn(compact=True),
        progress.TextColumn("left"),
        console=console.terminal(),
        transient=True,
        redirect_stdout=False,
    )
    bar.add_task(source, total=None, counts="")
    bar.start()
    return bar
