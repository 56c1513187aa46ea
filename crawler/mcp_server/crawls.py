"""The tools that start a crawl and follow it. The crawl is the command that a person would run."""

import os
import subprocess
import time
from dataclasses import dataclass, field
from tempfile import TemporaryFile
from typing import Annotated, Any
from uuid import uuid4

from pydantic import Field

from crawler import processes
from crawler.clock import now, timestamp
from crawler.config.project import Project, load_project
from crawler.discovery.urls import normalise
from crawler.errors import BadInput, Fault, Locked
from crawler.formats.url_list import parse_urls
from crawler.mcp_server.addresses import names_host, web_url
from crawler.mcp_server.results import Result, Slug, site_text
from crawler.monitor.storage import SiteState
from crawler.operations.status import Condition, open_run, same_command
from crawler.run.project_state import open_existing
from crawler.run.start import RESUME_WITHIN, START_ID, killed_runs
from crawler.store.runs import RunState, RunStatus

MOST_URLS = 50
WAIT_SECONDS = 50  # many clients give up on a call after a minute
_POLL_SECONDS = 0.2
_LOG_CHARACTERS = 1500


@dataclass(frozen=True)
class Crawls:
    settings: dict[str, str]
    _children: dict[str, processes.Process] = field(default_factory=dict)  # by run id

    def start_crawl(
        self,
        project: Slug,
        urls: Annotated[
            list[str] | None,
            Field(min_length=1, max_length=MOST_URLS, description="URLs or paths to recheck."),
        ] = None,
        full: Annotated[bool, Field(description="Also fetch pages that seem unchanged.")] = False,
    ) -> Result:
        """Crawl a project's whole site or, given `urls`, recheck only those to confirm a fix.

        It returns once the run has begun: pass its `run_id` to follow_crawl. The run makes a new
        audit and updates the project's workbook and reports, unless it needs a person's approval.
        """
        loaded = load_project(project)
        spider = "scrapling" if urls else "site"
        # A cached copy would confirm nothing.
        arguments = {"urls": _listed(urls, loaded), "cache": "off"} if urls else {}
        arguments |= {"full": "true"} if full and not urls else {}
        _refuse_if_unfinished(loaded, spider, arguments)
        line = processes.python("crawler.cli", "crawl", spider)
        for flag, pairs in (("-a", {"project": project} | arguments), ("-s", self.settings)):
            line += [word for name, value in pairs.items() for word in (flag, f"{name}={value}")]
        start_id = uuid4().hex
        # Detached, and with its own log, it outlives a client that goes away.
        with TemporaryFile() as log:
            child = processes.start_detached(
                line,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | {START_ID: start_id},
            )
            state = _run_of(child, loaded, spider, start_id)
            if state is None:
                log.seek(0)
                output = log.read().decode(errors="replace").strip()[-_LOG_CHARACTERS:]
                raise Fault(f"The crawl did not begin (exit code {child.returncode}). {output}")
        self._children[state.run_id] = child
        return self.follow_crawl(project, state.run_id, 0)

    def follow_crawl(
        self,
        project: Slug,
        run_id: str,
        wait_seconds: Annotated[float, Field(ge=0, le=WAIT_SECONDS)] = 30,
    ) -> Result:
        """Wait for a run to end, at most `wait_seconds`, and say how far it is or how it ended.

        Only a person can approve a run that is `awaiting_approval`: show them its `commands`.
        `whole_site` counts audited pages and their findings, not issues.
        """
        loaded, deadline = load_project(project), time.monotonic() + wait_seconds
        while True:
            # Our own child says that it is done a moment before it lets go of its lock.
            busy = run_id in self._children and self._children[run_id].poll() is None
            progress = _progress(loaded, run_id)
            if (
                not (busy or progress["status"] == Condition.RUNNING)
                or time.monotonic() >= deadline
            ):
                return progress
            time.sleep(_POLL_SECONDS)


def _listed(given: list[str], project: Project) -> str:
    """Return the spider's list of URLs, checked as it will read them, since it trusts them all."""
    urls = [*dict.fromkeys(_as_served([web_url(text, project) for text in given], project))]
    text = "\n".join(urls)
    read = [listed.url for listed in parse_urls(text, project.config.domain).urls]
    if foreign := [url for url in read if not names_host(project, url)]:
        raise BadInput(
            f"{foreign[0]} is not on a host that {project.slug}'s configuration names, so "
            "nothing was fetched. To look at another site's page, use inspect."
        )
    if unclear := [url for url in urls if url not in read]:
        raise BadInput(f"{unclear[0]} reads as a list. Write its , as %2C and its ; as %3B.")
    return text


def _as_served(urls: list[str], project: Project) -> list[str]:
    """Spell known URLs as the site does, since it may answer 404 without a trailing slash."""
    with open_existing(project) as store:
        known = SiteState(store).observations.lookup(map(normalise, urls)) if store else {}
    served = {normalise(url): url for page in known.values() if (url := page.observation.page_url)}
    return [served.get(normalise(url), url) for url in urls]


def _refuse_if_unfinished(project: Project, source: str, arguments: dict[str, str]) -> None:
    """Raise Locked if this crawl would abandon an unfinished run, which a person must decide."""
    last = _latest(project, source)
    if last is None or last.status not in (RunStatus.RUNNING, RunStatus.PAUSED):
        return
    if _progress(project, last.run_id)["status"] == Condition.RUNNING:
        raise Locked(f"The run {last.run_id} is in progress. Wait for it with follow_crawl.")
    resumable = not last.notes.gate and last.updated_at >= timestamp(now() - RESUME_WITHIN)
    if resumable and last.arguments != arguments:
        raise Locked(
            f"The run {last.run_id} is unfinished, and this one would abandon it. "
            f"A person can finish it with: {same_command(last)}"
        )


def _run_of(
    child: processes.Process, project: Project, source: str, start_id: str
) -> RunState | None:
    """Wait for the run that the child starts or resumes. Return None if it ends without one."""
    while True:
        ended = child.poll() is not None
        state = _latest(project, source)
        if state and state.notes.start_id == start_id:
            return state
        if ended:
            return None
        time.sleep(_POLL_SECONDS)


def _latest(project: Project, source: str) -> RunState | None:
    with open_existing(project) as store:
        return store.runs.latest(source) if store else None


def _progress(project: Project, run_id: str) -> Result:
    with open_existing(project) as store:
        if not (store and (state := store.runs.get(run_id))):
            raise BadInput(f"{project.slug} has no run {run_id!r}. list_projects gives its runs.")
        result: dict[str, Any] = {"run_id": run_id, "source": state.source, "status": state.status}
        if state.status not in (RunStatus.DONE, RunStatus.FAILED):
            run = open_run(store, state, killed_runs(store, [state]))
            result |= {
                "status": run.condition,
                "holder": run.holder,
                "commands": run.commands or None,
            }
            result |= {"urls_done": run.urls_done, "urls_known": run.urls_known}
        else:
            result |= {"urls_fetched": state.scraped, "urls_skipped": state.skipped}
            result["urls_failed"] = max(state.errors - bool(state.failure), 0)
        audit = SiteState(store).audits.of_run(run_id)
    if audit and audit.totals:
        totals = ("pages", "errors", "warnings", "new", "fixed", "not_rechecked")
        result["whole_site"] = {name: getattr(audit.totals, name) for name in totals}
    notes = state.notes
    lines = [*notes.regressions, *notes.results.values(), *state.notices]
    lines += notes.preview if state.status is RunStatus.AWAITING_APPROVAL else ()
    return result | {
        "published": state.published,
        "exit_code": state.exit_code,
        "failure": state.failure and state.failure["message"],
        "summary": site_text("\n".join(lines) or None, 4000),
    }
