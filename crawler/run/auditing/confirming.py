"""Fetching failed and changed pages once more at the end of a run, before it is judged."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import msgspec
from more_itertools import chunked, flatten

from crawler.checks.observation import READ, Observation, PackedAudit, PageStatus
from crawler.checks.pipeline_findings import carried_over
from crawler.discovery.urls import normalise
from crawler.items import Page
from crawler.ladder.escalation import NO_CONTENT
from crawler.ladder.tiers import Reason
from crawler.monitor.confirmation import Answer, Change, cause_name, confirm, to_fetch_again
from crawler.monitor.model import Origin, TrackedFinding
from crawler.monitor.page_history import Context, History
from crawler.monitor.precedence import followed_by, of_one_run
from crawler.monitor.reconcile import open_after, reconcile
from crawler.monitor.storage.findings import OPEN, REGRESSION, unsettled
from crawler.monitor.storage.observations import StoredPage, digest_of
from crawler.run.auditing.observing import NOT_HTML, folding, observation_of, observe
from crawler.run.run import Run
from crawler.store.contexts import PageContext
from crawler.store.database import BATCH
from crawler.store.tasks import Kind, Task

# Failures that any visitor would meet. A challenge or a rate limit is aimed at this crawler,
# 407 comes from its proxy, and 404 and 410 say that the page is gone.
_OF_THE_SITE = (
    *(f"http_{status}" for status in range(400, 600) if status not in (404, 407, 410, 429)),
    *(f"http_{status}" for status in NO_CONTENT),
    *(Reason.TIMEOUT, Reason.CONNECTION_ERROR, Reason.TLS_ERROR, Reason.DNS_ERROR),
    *(Reason.EMPTY_BODY, Reason.TOO_MANY_REDIRECTS),
)


def note_answer(page: Page) -> None:
    """Keep a confirming fetch's observation in its task, so that it reaches no audit."""
    own = [seen for seen in page.results if seen.url == normalise(page.task.url)]
    page.task.derived = msgspec.msgpack.encode(of_one_run(own)) if own else None
    page.results = []


class Confirming:
    def __init__(self, run: Run, context: Context) -> None:
        self._run = run
        self._context = context
        self._folded = folding(run)

    def changes(self) -> Iterator[tuple[Task, Change]]:
        """Yield each fetched page that has changed, failed or has an open regression."""
        run = self._run
        if not run.site.audits.latest():
            return
        regressed = run.site.regressed_urls()
        for batch in chunked(run.frontier.fetched(Kind.PAGE), BATCH):
            tasks = {normalise(task.url): task for task in batch}
            known = run.site.observations.lookup(tasks)
            pairs = [
                (page, seen)
                for seen in map(self._folded, map(of_one_run, run.pages.of_pages(known)))
                if (page := known[seen.url]).digest != digest_of(seen) or seen.url in regressed
            ]
            for page, before, now in self._judged(pairs):
                url = page.observation.url
                yield tasks[url], Change(url, page.template, before, now)

    def tasks(self) -> Iterator[Task]:
        changes = [(task.url, change) for task, change in self.changes()]
        asked = {change.url: url for url, change in changes}
        for url, times in to_fetch_again(change for _, change in changes):
            for n in range(times):
                context = PageContext(guessed=True)
                yield Task(asked[url], Kind.CONFIRM, context=context, variant=str(n))

    def settle(self) -> list[Task]:
        """Mark the first answers that the second ones confirm or overturn, and return no task."""
        run = self._run
        if run.state.notes.intermittent is not None:  # a run that was killed has done it
            return []
        in_doubt = run.frontier.spent(Kind.CONFIRM)[0] or run.site.findings.count(OPEN & REGRESSION)
        found = list(self.changes()) if in_doubt else []
        earlier = {} if run.project.is_gate else self._still_intermittent()
        again = self._second_answers()
        set_aside, intermittent = confirm([change for _, change in found], again, earlier)
        marked = []
        for task, change in found:
            context = task.context_as(PageContext)
            context.set_aside = change.url in set_aside
            context.recovered = change.failed and change.before in again.get(change.url, ())
            context.down = not context.set_aside and _is_outage(_error_of(task))
            if task.outcome and (context.set_aside or context.down):
                marked.append((task, list(observe(Page(task, task.outcome)))))
        with run.store.database.transaction():
            run.frontier.annotate((task.id, task.context) for task, _ in marked)
            run.pages.drop(task.id for task, _ in marked)
            run.pages.add((task.id, seen) for task, seen in marked)
            run.state.notes.intermittent = intermittent
            run.store.runs.save(run.state)
        return []

    def _still_intermittent(self) -> dict[str, int]:
        """Return the intermittent causes, but for those whose regressions were accepted."""
        site = self._run.site
        if not (stored := dict(site.intermittent.items())):
            return {}
        rows = flatten(site.findings.all(OPEN & REGRESSION).values())
        return {name: stored[name] for row in rows if (name := cause_name(row.finding)) in stored}

    def _second_answers(self) -> dict[str, list[Answer]]:
        packed = filter(None, (task.derived for task in self._run.frontier.tasks(Kind.CONFIRM)))
        seen = [self._folded(msgspec.msgpack.decode(each, type=Observation)) for each in packed]
        seen = list(map(self._with_pipeline_findings, seen))
        known = self._run.site.observations.lookup(each.url for each in seen)
        answers = defaultdict(list)
        for page, _, answer in self._judged([(known[each.url], each) for each in seen]):
            answers[page.observation.url].append(answer)
        return answers

    def _with_pipeline_findings(self, again: Observation) -> Observation:
        """Add those of the first answer, since a second one passes no item pipeline."""
        first = observation_of(self._run, again.url)
        if not (first and again.audit):
            return again
        return again.but(packed_audit=PackedAudit.of(carried_over(again.audit, first.shared_audit)))

    def _judged(
        self, pairs: Sequence[tuple[StoredPage, Observation]]
    ) -> Iterator[tuple[StoredPage, Answer, Answer]]:
        """Yield each page with how it stands, and how it would stand after the observation."""
        site = self._run.site
        tracked = site.findings.of_pages([page.page for page, _ in pairs], unsettled())
        for page, seen in pairs:
            before, rows = page.observation, tracked[page.page]
            if seen.status is PageStatus.UNSEEN and _is_outage(seen.note):
                seen = seen.but(confirmed=True)
            now = followed_by(before, seen)
            own = [row for row in rows if row.origin is not Origin.SITE]
            history = History(site.observations.since(before))
            after = open_after(own, reconcile(own, history, now, self._context).transitions)
            # Site checks need the whole site. Those of a missing page last until it is served.
            of_site = [r for r in rows if r.origin is Origin.SITE and before.status not in READ]
            lasting = [] if now.status in READ else of_site
            yield page, _answer(before, own + of_site), _answer(now, after + lasting)


def _answer(seen: Observation, rows: Iterable[TrackedFinding]) -> Answer:
    causes = frozenset(cause_name(row.finding) for row in rows if row.incident and row.is_open)
    return Answer(seen.status in READ and not seen.is_down, causes)


def _error_of(task: Task) -> str | None:
    if task.context_as(PageContext).was_html:
        return NOT_HTML
    return task.outcome.error_message if task.outcome and not task.context.sign_in else None


def _is_outage(error: str | None) -> bool:
    """Return True if the error message tells of a page that Google could not read either."""
    reasons = [attempt.partition("=")[2] for attempt in (error or "").split("; ")]
    blank = Reason.JS_SHELL in reasons[1:]  # even in a browser
    failed = error == NOT_HTML or blank or reasons[0].startswith(_OF_THE_SITE)
    return failed and Reason.CHALLENGE not in reasons
