"""Telling a run that is running from one that was killed and could not say so."""

import time

from crawler.store.runs import RunState, RunStatus
from crawler.store.state import Store

# Every command passes this lock as it opens the database, and asks for its source's next.
ENTRANCE = "_migrations"
_GRACE_SECONDS = 0.3


def killed_runs(store: Store, states: list[RunState]) -> set[str]:
    """The ids of those that say they are running although their source's lock is free.

    A lock is tested by taking it, and a run that started just then would give up with exit code 5.
    So newcomers are kept waiting at the entrance, and those already past it get time to go first.
    """
    running = [state for state in states if state.status is RunStatus.RUNNING]
    if not running:
        return set()
    with store.database.lock(ENTRANCE):
        time.sleep(_GRACE_SECONDS)
        return {state.run_id for state in running if _is_killed(store, state)}


def _is_killed(store: Store, state: RunState) -> bool:
    with store.database.lock(state.source, wait=False) as free:
        current = store.runs.get(state.run_id)  # it may have ended since it was read
        return free and current is not None and current.status is RunStatus.RUNNING
