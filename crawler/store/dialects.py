"""The little that differs between SQLite and PostgreSQL: connecting, locking and the clock."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from hashlib import blake2b
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout
from sqlalchemy import (
    URL,
    BigInteger,
    ColumnElement,
    Connection,
    Engine,
    Executable,
    Float,
    Table,
    cast,
    create_engine,
    event,
    func,
    literal,
    make_url,
    select,
)
from sqlalchemy.dialects import sqlite
from sqlalchemy.engine.interfaces import DBAPIConnection
from sqlalchemy.exc import ArgumentError

from crawler.errors import BadInput, Fault
from crawler.installation import how_to_install
from crawler.store.tables import adapt_to_postgres

if TYPE_CHECKING:
    from sqlalchemy.dialects import postgresql

URL_VARIABLE = "TIERCRAWL_DATABASE_URL"
LEASE = "_lease-"  # the prefix of locks that are used once
LEASE_SECONDS = 60
# Either side notices within half a minute that the other's machine has gone.
_KEEPALIVES = {"keepalives_idle": 10, "keepalives_interval": 5, "keepalives_count": 3}

Ask = Callable[[Executable], Any]


class Sqlite:
    def __init__(self, file: Path, locks: Path) -> None:
        self.name = str(file)
        self._file = file
        self._inode: int | None = None
        self._locks = locks

    def engine(self, **options: Any) -> Engine:
        self._locks.mkdir(parents=True, exist_ok=True)
        url = URL.create("sqlite", database=self.name)
        # Another source may be publishing a large audit.
        engine = create_engine(url, connect_args={"timeout": 120}, **options)
        event.listen(engine, "connect", _prepare_sqlite)
        return engine

    def opening(self) -> AbstractContextManager[object]:
        """Lock while opening, since turning WAL on fails if another process is doing the same."""
        return FileLock(self._locks / "_migrations.lock")

    def begin_migration(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN")
        self._inode = self._current_inode()

    def begin_writing(self, connection: Connection, *, alone: bool) -> None:
        if self._current_inode() != self._inode:
            # SQLite would go on writing to a file that nobody can open again.
            raise Fault(
                f"The state database {self.name} was deleted or replaced while in use. Rebuild "
                "what earlier runs knew with `tiercrawl audit PROJECT`, if there were any, "
                "then run the same command again.",
                code="database_error",
            )
        # A deferred transaction that reads and then writes fails at once when it meets another
        # writer; an immediate one waits its turn.
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    def _current_inode(self) -> int | None:
        with suppress(FileNotFoundError):
            return self._file.stat().st_ino
        return None

    @staticmethod
    def insert(table: Table) -> sqlite.Insert:
        return sqlite.insert(table)

    def epoch(self) -> ColumnElement[float]:
        return literal(time.time())

    def expire_when_silent(self, ask: Ask, *, on: bool) -> None:
        """Do nothing, since a file lock cannot be taken from a living process."""

    def shrink(self) -> None:
        """Give the room of deleted rows back. If the file is busy or the disk full, do nothing."""
        uri = f"{self._file.absolute().as_uri()}?mode=rw"
        with suppress(sqlite3.Error), closing(sqlite3.connect(uri, timeout=1, uri=True)) as own:
            if own.execute("PRAGMA auto_vacuum").fetchall() == [(0,)]:  # an earlier release's
                own.executescript("PRAGMA auto_vacuum=INCREMENTAL; VACUUM")
            own.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")

    @contextmanager
    def lock(self, ask: Ask, name: str, wait: float | None) -> Iterator[bool]:
        lock = FileLock(path := self._locks / f"{name}.lock")
        with suppress(Timeout):
            lock.acquire(timeout=-1 if wait is None else wait)
        try:
            yield lock.is_locked
        finally:
            if lock.is_locked and name.startswith(LEASE):
                with suppress(OSError):
                    path.unlink()
            lock.release()


def _prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # we issue BEGIN ourselves
    is_new = connection.execute("PRAGMA page_count").fetchall() == [(0,)]
    layout = ("page_size=16384", "auto_vacuum=INCREMENTAL") if is_new else ()
    for pragma in (*layout, "journal_mode=WAL", "synchronous=FULL"):
        connection.execute(f"PRAGMA {pragma}")


class Postgres:
    """The PostgreSQL dialect. A database holds many projects, so locks are named by project."""

    def __init__(self, url: str, project: str) -> None:
        try:
            parsed = make_url(url.strip())
        except (ArgumentError, ValueError):
            parsed = None
        if parsed is None or parsed.get_backend_name() not in ("postgres", "postgresql"):
            raise BadInput(f"{URL_VARIABLE} must look like postgresql://user:password@host/name.")
        self._url = parsed.set(drivername="postgresql+psycopg")
        self._project = project
        self.name = parsed.set(query={}).render_as_string(hide_password=True)

    def engine(self, **options: Any) -> Engine:
        adapt_to_postgres()
        defaults = _KEEPALIVES | {"connect_timeout": 10, "tcp_user_timeout": 30_000}
        arguments = {name: value for name, value in defaults.items() if name not in self._url.query}
        try:
            engine = create_engine(
                self._url, connect_args=arguments | {"client_encoding": "utf8"}, **options
            )
        except ImportError:
            raise BadInput(
                f"{URL_VARIABLE} is set, but the PostgreSQL driver is missing. "
                f"{how_to_install('postgres')}"
            ) from None
        event.listen(engine, "connect", _prepare_postgres, insert=True)
        return engine

    def opening(self) -> AbstractContextManager[object]:
        return nullcontext()

    def begin_migration(self, connection: Connection) -> None:
        connection.execute(select(func.pg_advisory_xact_lock(_key("_migrations"))))
        for schema in ("raw", "marts"):
            # IF NOT EXISTS would still demand the right to create schemas.
            if connection.scalar(select(func.to_regnamespace(schema))) is None:
                connection.exec_driver_sql(f"CREATE SCHEMA {schema}")

    def begin_writing(self, connection: Connection, *, alone: bool) -> None:
        if alone:
            connection.execute(select(func.pg_advisory_xact_lock(_key(self._project))))

    @staticmethod
    def insert(table: Table) -> "postgresql.Insert":
        from sqlalchemy.dialects import postgresql

        return postgresql.insert(table)

    def epoch(self) -> ColumnElement[float]:
        """Return the server's time, since the workers' clocks may differ."""
        return cast(func.extract("epoch", func.clock_timestamp()), Float)

    def expire_when_silent(self, ask: Ask, *, on: bool) -> None:
        """Have the server end this session, and so release its locks, if the worker freezes."""
        # The last is for a worker that is cut off while the server is sending to it.
        for setting in (
            "idle_session_timeout",
            "idle_in_transaction_session_timeout",
            "tcp_user_timeout",
        ):
            ask(select(func.set_config(setting, f"{LEASE_SECONDS if on else 0}s", False)))

    def shrink(self) -> None:
        """Do nothing, since the server's autovacuum frees deleted rows for the next run's."""

    @contextmanager
    def lock(self, ask: Ask, name: str, wait: float | None) -> Iterator[bool]:
        key, deadline = _key(f"{self._project}/{name}"), time.monotonic() + (wait or 0)
        while not (won := ask(select(func.pg_try_advisory_lock(key)))):
            if wait is not None and time.monotonic() >= deadline:
                break
            time.sleep(0.05)
        try:
            yield won
        finally:
            if won:
                with suppress(Fault):  # the lock went with the connection
                    ask(select(func.pg_advisory_unlock(key)))


def _prepare_postgres(connection: DBAPIConnection, _record: object) -> None:
    """Set up the session with SET, since PgBouncer refuses these as startup options."""
    cursor = connection.cursor()
    cursor.execute("SET search_path = raw, marts")
    for name, value in _KEEPALIVES.items():
        cursor.execute(f"SET tcp_{name} = {value}")
    cursor.close()
    connection.commit()


def _key(name: str) -> ColumnElement[int]:
    digest = blake2b(f"tiercrawl/{name}".encode(), digest_size=8).digest()
    return literal(int.from_bytes(digest, signed=True), BigInteger)
