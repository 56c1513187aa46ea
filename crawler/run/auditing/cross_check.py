"""The optional step that asks DataForSEO which types it sees on the live pages.

Each call is kept in the inbox and logged, and none is paid for twice.
"""

import logging
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, dataclass, replace
from datetime import timedelta
from typing import Any

import msgspec
import orjson
from more_itertools import ilen

from crawler.clock import now, timestamp
from crawler.config.project import Project
from crawler.discovery.urls import normalise
from crawler.errors import BadInput
from crawler.formats.envelope import next_free
from crawler.formats.events import events_after
from crawler.formats.json_schemas import validator, write_checked
from crawler.run.auditing.observing import observations_of
from crawler.run.auditing.publication import LIVE_TYPES
from crawler.run.run import Run
from crawler.services.dataforseo import (
    INSTANT_PAGES,
    MICRODATA,
    Answer,
    Client,
    NoReply,
    Unavailable,
)
from crawler.sheet.rows import rows_of
from crawler.wording import counted

logger = logging.getLogger(__name__)

_WAITS = (1, 3, 10)  # seconds, for a host that is busy or a result that is still in progress
_EXAMPLES = 3
STEP = "optional_dfs_cross_check"
WINDOW = timedelta(hours=24)
_KIND = "dataforseo_mcp"


@dataclass(frozen=True)
class PaidCall:
    run_id: str
    endpoint: str
    page: str  # normalised
    request: dict[str, Any]
    sent_at: str
    http_status: int | None = None  # None, with the body, if no reply came
    body: str | None = None

    @property
    def answer(self) -> Answer:
        return Answer(self.http_status, self.body)


class PaidCalls:
    """A run's calls. Hold one lock for the project, as the budget and the folder are shared."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._folder = run.folder.inbox / "dfs"
        self._answers: dict[tuple[str, str], Answer] = {}
        sending = run.state.notes.dfs_sending
        for owner, call in sorted(self._unused(), key=lambda pair: pair[1].sent_at):
            self._account(owner, call)  # it may have been killed before the event
            if sending and sending["sent_at"] == call.sent_at:
                sending = None
        if sending:
            self._keep(msgspec.convert(sending, PaidCall))

    def spent(self) -> float:
        """Return the credits spent in the last 24 hours."""
        credits = (
            event["cost"].get("credits")
            for event in events_after(self._run.folder, timestamp(now() - WINDOW))
            if isinstance(event.get("cost"), dict)
            and isinstance(event.get("source"), dict)
            and event["source"].get("kind") == _KIND
        )
        return sum(amount for amount in credits if isinstance(amount, int | float))

    def paid(self, page: str) -> bool:
        return (INSTANT_PAGES, page) in self._answers

    def ask(self, client: Client, endpoint: str, page: str, task: dict[str, Any]) -> Answer:
        """Return the endpoint's answer, paying only if none is kept, or raise Unavailable."""
        if known := self._answers.get((endpoint, page)):
            return known
        run = self._run
        call = PaidCall(run.id, endpoint, page, task, timestamp())
        if endpoint == INSTANT_PAGES:
            # Announced first, so that a run killed while it waits does not send it again.
            run.state.notes.dfs_sending = asdict(call)
            run.save()
        try:
            status, body = client.post(endpoint, task)
        except NoReply as silence:
            self._keep(call)
            raise Unavailable(str(silence)) from None
        except Unavailable:
            run.state.notes.dfs_sending = None
            raise
        answer = self._keep(replace(call, http_status=status, body=body))
        if answer.outage:
            raise Unavailable(f"DataForSEO answered with {answer.outage}")
        return answer

    def _keep(self, call: PaidCall) -> Answer:
        run = self._run
        name = f"{run.state.date}-{call.endpoint}-schema-{run.project.slug}.json"
        content = {"schema_version": "1.0", "project": run.project.slug} | asdict(call)
        write_checked(next_free(self._folder / name), content, "dfs")
        run.state.notes.dfs_sending = None
        return self._account(run, call)

    def _account(self, owner: Run, call: PaidCall) -> Answer:
        answer = call.answer
        charged = call.endpoint == INSTANT_PAGES and answer.charged
        price = owner.project.config.dataforseo.credits_per_url
        owner.event(
            "provenance",
            f"dfs/{call.endpoint}/{call.sent_at}/{call.page}",
            source={"kind": _KIND, "response_bytes": len((call.body or "").encode())},
            operation="ingest",
            target_table=f"dfs_{call.endpoint}",
            target_excel_sheet=None,
            rows_written=int(not answer.problem),
            cost={"provider": "dataforseo", "credits": price * charged, "usd": answer.usd},
        )
        if charged or not answer.problem:
            self._answers[call.endpoint, call.page] = answer
        return answer

    def _unused(self) -> Iterator[tuple[Run, PaidCall]]:
        """Yield this run's calls, and the recent ones of runs whose check never finished."""
        run, oldest = self._run, timestamp(now() - WINDOW)
        first_date = min(run.state.date, timestamp(now() - 2 * WINDOW)[:10])
        owners: dict[str, Run | None] = {run.id: run}
        for path in self._folder.glob("[0-9]*.json"):
            content = None
            with suppress(orjson.JSONDecodeError):
                content = orjson.loads(path.read_bytes()) if path.name >= first_date else None
            if not validator("dfs").is_valid(content):
                continue
            call = msgspec.convert(content, PaidCall, strict=False)
            if call.run_id not in owners:
                state = run.store.runs.get(call.run_id)
                owners[call.run_id] = Run(run.project, run.store, state) if state else None
            owner = owners[call.run_id]
            if owner and (owner is run or (owner.due(STEP) and call.sent_at > oldest)):
                yield owner, call


def check_inputs(project: Project, steps: Sequence[str]) -> None:
    """Raise BadInput if the check is asked for and cannot be made."""
    if not project.config.audit.cross_validate_dfs:
        return
    if STEP in steps:
        _client(project)
    elif "cross_validate_dfs" in project.arguments:
        raise BadInput(f"{_not_in_a_crawl(project)} Leave the argument out of this command.")


def check_approvable(run: Run) -> None:
    """Raise BadInput if approval could not make the check, while the run can still wait."""
    if run.due(STEP) and run.project.config.audit.cross_validate_dfs:
        with _lock(run):
            if not _over_budget(run, PaidCalls(run), _pages(run)):
                _client(run.project)


def cross_check(run: Run) -> list[str]:
    """Make the check if it is due. Return what to tell a person, if one must now decide."""
    wanted = run.project.config.audit.cross_validate_dfs
    if wanted and STEP not in run.state.steps and run.state.audits:
        run.notice(_not_in_a_crawl(run.project))
    if not wanted:
        run.mark(STEP, "skipped")
    if run.due(STEP) and (obstacle := _attempt(run)):
        run.mark(STEP, "awaiting_approval")
        return [
            f"The DataForSEO cross-check is held: {obstacle}.",
            "Approval runs the check if that has been put right, and otherwise skips it.",
        ]
    return []


def finish_or_skip(run: Run) -> None:
    """Make a held check once the run is approved, or skip it if it is still blocked."""
    if not run.due(STEP):
        return
    wanted = run.project.config.audit.cross_validate_dfs
    if obstacle := _attempt(run) if wanted else "cross_validate_dfs has been turned off":
        run.mark(STEP, "skipped")
        done = ilen(run.mapping(LIVE_TYPES, list[str]).items())
        after = f" after {counted(done, 'page')}" if done else ""
        run.notice(f"The DataForSEO cross-check was skipped{after}: {obstacle}.")


def _attempt(run: Run) -> str | None:
    """Make the check, and return what stopped it, if anything did."""
    with _lock(run):
        calls, pages = PaidCalls(run), _pages(run)
        if excess := _over_budget(run, calls, pages):
            return excess
        client, missed, was_busy = _client(run.project), [], False
        live = run.mapping(LIVE_TYPES, list[str])
        run.mark(STEP, "running")
        logger.info("Cross-checking %s with DataForSEO.", counted(len(pages), "page"))
        for page, url in _addresses(run, pages).items():
            try:
                answer = _markup(calls, client, page, url)
            except Unavailable as outage:
                return f"{outage}. Check the account, its credentials and dataforseo.base_url"
            # Its code also stands for an invalid field, which is one page's fault alone.
            if answer.host_is_busy and was_busy:
                return f"DataForSEO stays busy with this host ({answer.problem}). Try later"
            was_busy = answer.host_is_busy
            if answer.problem:
                missed.append(f"{page} ({answer.problem})")
            else:
                live.update({page: answer.types()})
    if missed:
        run.notice(
            f"DataForSEO did not check {counted(len(missed), 'page')}: "
            f"{'; '.join(missed[:_EXAMPLES])}. The replies are in inbox/dfs/."
        )
    checked = f"{len(pages) - len(missed):,} of {counted(len(pages), 'page')}"
    run.result("cross_check", f"DataForSEO: {checked} checked.")
    run.mark(STEP, "done")
    return None


def _markup(calls: PaidCalls, client: Client, page: str, url: str) -> Answer:
    for wait in (0, *_WAITS):
        time.sleep(wait)
        loaded = calls.ask(client, INSTANT_PAGES, page, {"url": url, "validate_micromarkup": True})
        if not loaded.host_is_busy:
            break
    if loaded.problem:
        return loaded
    for wait in (0, *_WAITS):
        time.sleep(wait)
        answer = calls.ask(client, MICRODATA, page, loaded.microdata_task(url))
        if not answer.unfinished:
            break
    return answer


def _over_budget(run: Run, calls: PaidCalls, pages: list[str]) -> str | None:
    terms = run.project.config.dataforseo
    unpaid = sum(not calls.paid(page) for page in pages)
    estimate, spent = unpaid * terms.credits_per_url, calls.spent()
    if not estimate or estimate + spent <= terms.budget_credits_per_day:
        return None
    return (
        f"{counted(unpaid, 'page')} would take {estimate:,.10g} credits, {spent:,.10g} were spent "
        f"in the last 24 hours, and dataforseo.budget_credits_per_day is "
        f"{terms.budget_credits_per_day:,.10g}"
    )


def _pages(run: Run) -> list[str]:
    """Return the pages worth paying for, which have a row that could get a note."""
    return sorted(
        seen.url
        for seen in observations_of(run)
        if (audit := seen.shared_audit) and any(row.checkable for row in rows_of(audit))
    )


def _addresses(run: Run, pages: list[str]) -> dict[str, str]:
    """Return each page's URL as it was fetched, since the normalised one may not serve it."""
    addresses = {page: page for page in pages}
    for task in run.frontier.tasks():
        if task.outcome and task.outcome.ok:
            url = task.outcome.final_url or task.url
            if (page := normalise(url)) in addresses:
                addresses[page] = url
    return addresses


def _client(project: Project) -> Client:
    return Client.from_environment(project.config.dataforseo.base_url, os.environ)


def _lock(run: Run) -> AbstractContextManager[bool]:
    return run.store.database.lock("_dfs")


def _not_in_a_crawl(project: Project) -> str:
    return (
        "A crawl does not make the paid DataForSEO cross-check. After it, run: "
        f"tiercrawl audit {project.slug} -a cross_validate_dfs=true."
    )
