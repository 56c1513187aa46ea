"""The processes that share one run. Whichever holds the source's lock leads, and alone publishes.

There is no coordinator. A worker's rows are leased to a lock that dies with it, and when the leader
dies, the next worker to ask for the source's lock gets it.
"""

import logging
import secrets
from contextlib import ExitStack
from time import monotonic

from crawler.errors import BadInput
from crawler.run.inbox_writer import seal_parts
from crawler.run.run import Run
from crawler.run.start import parent_is_gone, this_process
from crawler.store.dialects import LEASE
from crawler.store.runs import RunState, RunStatus

logger = logging.getLogger(__name__)

_SAVE_EVERY_SECONDS = 60
_SEAL_EVERY_SECONDS = 10


def require_joinable(state: RunState, fingerprint: str, *, exporting: bool) -> None:
    if exporting:
        raise BadInput("A worker's feed would hold only its share. Use `tiercrawl export` instead.")
    if state.fingerprint != fingerprint:
        raise BadInput(
            f"Run {state.run_id} began with another configuration or other input files than this "
            "worker has. Give all workers the same workspace."
        )


class Leases:
    def __init__(self, run: Run, held: ExitStack) -> None:
        """Locks go into `held`, to last as long as the process's part in the run."""
        self.name = secrets.token_hex(8)
        self.dismissed = False  # the run ended, or paused, under another's lead
        self._run = run
        self._held = held
        self._database = run.store.database
        self._sealed_at = self._saved_at = monotonic()
        self._expiring = False
        if run.following:
            held.enter_context(self._database.lock(LEASE + self.name))

    def look_around(self) -> None:
        """Call every second or so: it is also the sign of life that keeps the lease."""
        if self._run.following:
            self._expire_when_silent(True)
            self._follow()
        if not self._run.following:
            self._lead()

    def stand_down(self) -> None:
        """Publishing may be silent for minutes."""
        self._expire_when_silent(False)

    def others_are_busy(self) -> bool:
        return bool(self._run.frontier.holders() - {self.name})

    def leave(self) -> None:
        self._run.frontier.release(self.name, blameless=True)

    def _expire_when_silent(self, on: bool) -> None:
        if on != self._expiring:
            self._expiring = on
            self._database.dialect.expire_when_silent(self._database.value, on=on)

    def _lead(self) -> None:
        run = self._run
        others = run.frontier.holders() - {self.name}
        for holder in others:
            with self._database.lock(LEASE + holder, wait=0) as dead:
                if dead:
                    run.frontier.release(holder, blameless=False)
                else:
                    self._expire_when_silent(True)
        # `updated_at` decides whether a killed run is resumed.
        if monotonic() - self._saved_at >= _SAVE_EVERY_SECONDS:
            self._saved_at = monotonic()
            run.save()
        if others and monotonic() - self._sealed_at >= _SEAL_EVERY_SECONDS:
            self._sealed_at = monotonic()
            seal_parts(run)

    def _follow(self) -> None:
        run = self._run
        with ExitStack() as attempt:
            won = attempt.enter_context(self._database.lock(run.state.source, wait=0))
            run.state = run.store.runs.get(run.id) or run.state
            self.dismissed = run.state.status is not RunStatus.RUNNING or parent_is_gone()
            if won and not self.dismissed:
                logger.warning("The leader, %s, is gone. This worker takes over.", run.state.holder)
                self._held.enter_context(attempt.pop_all())
                run.following, run.state.holder = False, this_process()
                run.save()
