"""Approving or rejecting a waiting run, from another process."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from crawler.config.project import Project
from crawler.errors import BadInput, Exit, Halt
from crawler.formats.compressed import stored_forms
from crawler.formats.manifest import withhold
from crawler.run.auditing.cross_check import STEP as CROSS_CHECK
from crawler.run.auditing.cross_check import check_approvable
from crawler.run.finish import publish
from crawler.run.project_state import open_store
from crawler.run.publisher import Publisher
from crawler.run.retention import free_room
from crawler.run.run import Run
from crawler.run.start import source_lock
from crawler.run.summary import summarise
from crawler.store.runs import RunState, RunStatus
from crawler.store.state import Store

logger = logging.getLogger(__name__)


def approve(
    project: Project, run_id: str | None, publisher_of: Callable[[Store, RunState], Publisher]
) -> Exit:
    with _locked_run(project, run_id) as (store, state):
        publisher = publisher_of(store, state)
        check_approvable(publisher.run)
        # A crash from here on leaves it waiting, for the same command to finish.
        state.status, state.failure = RunStatus.AWAITING_APPROVAL, None
        exit_code = publish(publisher)
        summarise(publisher.run)
        if state.settled:
            store.runs.close(state)
        free_room(publisher.run)
        return exit_code


def reject(project: Project, run_id: str | None) -> Exit:
    with _locked_run(project, run_id, failed_too=False) as (store, state):
        run = Run(project, store, state)
        if stored_forms(manifest := project.folder.manifest(state.source, run.id)):
            withhold(manifest)
        if run.due(CROSS_CHECK):
            run.mark(CROSS_CHECK, "skipped")
        run.fail(Halt("A person rejected the run.", code="rejected"), "request_approval")
        store.runs.close(state)
        free_room(run)
    logger.info("Run %s is rejected. Nothing was published, and its inbox is kept.", run.id)
    return Exit.OK


@contextmanager
def _locked_run(
    project: Project, run_id: str | None, *, failed_too: bool = True
) -> Iterator[tuple[Store, RunState]]:
    with open_store(project) as store:
        chosen = _choose(store, project, run_id, failed_too)
        with source_lock(store, chosen.source):
            # Someone else may have decided before the lock was won.
            yield store, _choose(store, project, chosen.run_id, failed_too)


def _choose(store: Store, project: Project, run_id: str | None, failed_too: bool) -> RunState:
    waiting = store.runs.with_status(RunStatus.AWAITING_APPROVAL)
    if failed_too and (run_id or not waiting):
        failed = store.runs.with_status(RunStatus.FAILED)
        unpublished = [state for state in failed if state.failed_to_publish]
        waiting += unpublished if run_id else unpublished[:1]
    chosen = [state for state in waiting if run_id in (None, state.run_id)]
    if len(chosen) == 1:
        return chosen[0]
    names = ", ".join(state.run_id for state in waiting)
    if chosen:
        raise BadInput(f"Several runs are waiting, so name one: {names}.")
    if run_id is None:
        raise BadInput(f"No run of {project.slug!r} is waiting for approval.")
    state = store.runs.get(run_id)
    what = f"is {state.status}, not waiting" if state else "does not exist"
    raise BadInput(f"The run {run_id!r} {what}." + (f" Waiting: {names}." if waiting else ""))
