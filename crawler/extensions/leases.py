"""The processes that share one run. Whichever holds the source's lock leads, and alone publishes.

There is no coordinator. A worker's rows are leased to a lock that dies with it, and when the leader
dies, the next worker to ask for the source's lock gets it, unless it lacks the project's folder.
"""

import logging
import os
import secrets
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from time import monotonic

from crawler.errors import BadInput, Fault
from crawler.run.inbox import seal_parts
from crawler.run.joining import WAIT_FOR_A_LEADER_SECONDS, parent_is_gone, require_same_version
from crawler.run.run import Run
from crawler.run.start import this_process
from crawler.store.claims import LEADER, Claims
from crawler.store.dialects import LEASE, LEASE_SECONDS, Sqlite
from crawler.store.runs import RunState, RunStatus
from crawler.store.tasks import Kind, Task

logger = logging.getLogger(__name__)

_SAVE_EVERY_SECONDS = 60
_SEAL_EVERY_SECONDS = 10


def require_joinable(state: RunState, fingerprint: str, *, exporting: bool) -> None:
    if exporting:
        raise BadInput("A worker's feed would hold only its share. Use `tiercrawl export` instead.")
    if state.fingerprint != fingerprint:
        raise BadInput(
            f"Run {state.run_id} began with another configuration or other input files than this "
            "worker has. Undo the change, or join from an empty workspace."
        )


class Silence:
    """How long a sign of life has not changed, counting only time in which it was watched."""

    def __init__(self) -> None:
        self._sign: object = None
        self._seconds = self._at = 0.0

    def seconds(self, sign: object, at: float) -> float:
        self._seconds = self._seconds + min(at - self._at, 1) if sign == self._sign else 0
        self._sign, self._at = sign, at
        return self._seconds


class Leases:
    def __init__(self, run: Run, held: ExitStack) -> None:
        """Put the locks in `held`, so that they last as long as this process's part in the run."""
        self.name = secrets.token_hex(8)
        self.dismissed = False  # the run ended, or paused, under another's lead
        self._run = run
        self._held = held
        self._database = run.store.database
        self._claims = Claims(self._database, run.id)
        self._passed_on = False  # whether rows waited for the leader at its last look
        self._leaderless = Silence()
        self._sealed_at = self._saved_at = monotonic()
        self._expiring = False
        self._inode = 0
        self._silences: dict[str, Silence] = {}
        if run.following:
            held.enter_context(self._database.lock(LEASE + self.name))

    def poll(self) -> None:
        """Renew the lease, and lead or follow. Call it every second or so."""
        if self._run.following:
            self.renew()
            self._expire_when_silent(True)
            self._follow()
        if not self._run.following:
            self._lead()

    def renew(self) -> None:
        """Renew a follower's lease, or raise Fault if it has expired.

        Each commit calls it too, so that a follower writes nothing once its lease has expired.
        """
        if self._run.following and (file := self._file(self.name)):
            with suppress(FileNotFoundError):
                self._inode = self._inode or file.stat().st_ino
                if file.stat().st_ino == self._inode:  # testing a lock makes its file anew
                    os.utime(file)
                    return
            raise Fault(
                f"It was silent for {LEASE_SECONDS} seconds, so its pages went to the others.",
                code="lease_expired",
            )

    def stop_expiring(self) -> None:
        """Keep the database session however silent it is, since publishing may take minutes."""
        self._expire_when_silent(False)

    def claim(self, kinds: Sequence[Kind], room: int, allowed: int) -> list[Task]:
        """Claim tasks for this worker. Those passed on have already counted against `allowed`."""
        claims = self._claims
        if self._passed_on and room > 0:
            if tasks := claims.claim_passed_on(room, self.name):
                return tasks
            self._passed_on = False
        if self._run.remote:  # a rendering is compared with a response in the inbox
            kinds = [kind for kind in kinds if kind is not Kind.RENDER]
        return claims.claim(kinds, allowed, self.name) if allowed > 0 else []

    def pass_on(self, task: Task) -> None:
        self._claims.pass_on(task)

    def others_are_busy(self) -> bool:
        return bool(self._claims.holders() - {self.name})

    def leave(self) -> None:
        self._claims.release(self.name, blameless=True)

    def _expire_when_silent(self, on: bool) -> None:
        if on != self._expiring:
            self._expiring = on
            self._database.dialect.expire_when_silent(self._database.value, on=on)

    def _file(self, holder: str) -> Path | None:
        """Return the lock file that is the lease, or None if PostgreSQL ends silent sessions."""
        on_files = isinstance(self._database.dialect, Sqlite)
        return self._run.folder.locks / f"{LEASE}{holder}.lock" if on_files else None

    def _expire_if_silent(self, holder: str) -> None:
        if file := self._file(holder):
            silence = self._silences.setdefault(holder, Silence())
            with suppress(FileNotFoundError, PermissionError):  # Windows spares an open file
                # Not the time of modification, which testing the lock may set.
                if silence.seconds(file.stat().st_atime_ns, monotonic()) >= LEASE_SECONDS:
                    with self._database.transaction():  # not in the middle of its commit
                        file.unlink()
                    logger.warning("A worker has gone silent, so its pages go to the others.")

    def _lead(self) -> None:
        run = self._run
        others = self._claims.holders() - {self.name}
        self._passed_on = LEADER in others
        for holder in others - {LEADER}:
            with self._database.lock(LEASE + holder, wait=0) as dead:
                if dead:
                    self._claims.release(holder, blameless=False)
                else:
                    self._expire_when_silent(True)
                    self._expire_if_silent(holder)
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
            require_same_version(run.state)
            if won and not self.dismissed and run.remote:
                self._await_leader()
            elif won and not self.dismissed:
                logger.warning("The leader, %s, is gone. This worker takes over.", run.state.holder)
                self._held.enter_context(attempt.pop_all())
                run.following, run.state.holder = False, this_process()
                run.save()

    def _await_leader(self) -> None:
        """Raise Fault if no leader returns in time. What is fetched meanwhile is safe."""
        holder = self._run.state.holder
        if self._leaderless.seconds(holder, monotonic()) >= WAIT_FOR_A_LEADER_SECONDS:
            raise Fault(
                f"The leader, {holder}, is gone, and taking over needs the project's folder. "
                f"Nothing is lost: the leader's same command {self._run.state.rerun_verb}s "
                f"run {self._run.id}.",
                code="leader_gone",
            )
