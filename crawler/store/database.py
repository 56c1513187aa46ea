"""The connection to a project's state, its transactions and its locks."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any

import orjson
from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, Executable, Row, Select, Table, create_engine, event
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import DBAPIError

from crawler.errors import Fault
from crawler.store.migrations import migrate

BATCH = 500
_BUSY_SECONDS = 120  # another source may be publishing a large audit


def url_key(*parts: object) -> bytes:
    text = "\0".join(map(str, parts))
    return blake2b(text.encode(errors="replace"), digest_size=16).digest()


class Database:
    """One connection. A statement outside `transaction()` is a transaction of its own."""

    def __init__(self, file: Path, locks: Path) -> None:
        self.name = str(file)
        self._locks = locks
        locks.mkdir(parents=True, exist_ok=True)
        self._engine = create_engine(
            URL.create("sqlite", database=str(file)),
            connect_args={"timeout": _BUSY_SECONDS},
            json_serializer=lambda value: orjson.dumps(value).decode(),
            json_deserializer=orjson.loads,
        )
        event.listen(self._engine, "connect", _prepare_sqlite)
        with self.lock("_migrations"), self._plain_errors():
            self._connection = self._engine.connect()
            with self.transaction() as connection:
                migrate(connection, self.name)

    def close(self) -> None:
        self._connection.close()
        self._engine.dispose()

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[Connection]:
        """Joins the transaction in progress, if there is one."""
        if self._connection.in_transaction():
            yield self._connection
            return
        with self._plain_errors(), self._connection.begin():
            if write:
                # A deferred transaction that reads and then writes fails at once when it
                # meets another writer; an immediate one waits its turn.
                self._connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield self._connection

    @contextmanager
    def rehearsal(self) -> Iterator[None]:
        """A transaction that is always undone."""
        with self.transaction() as connection:
            yield
            connection.rollback()

    def rows(self, query: Executable) -> Sequence[Row[*tuple[Any, ...]]]:
        with self.transaction(write=False) as connection:
            return connection.execute(query).all()

    def value(self, query: Executable) -> Any:
        rows = self.rows(query)
        return rows[0][0] if rows else None

    def stream(self, query: Select[Any], key: Any, batch: int = BATCH) -> Iterator[Row[Any]]:
        """Rows in the order of the unique column `key`, with no cursor held between batches."""
        page = first = query.order_by(key).limit(batch)
        while rows := self.rows(page):
            yield from rows
            if len(rows) < batch:
                return
            page = first.where(key > rows[-1]._mapping[key])

    def execute(self, statement: Executable) -> None:
        with self.transaction() as connection:
            connection.execute(statement)

    def execute_many(self, statement: Executable, rows: Sequence[Mapping[str, Any]]) -> None:
        if rows:
            with self.transaction() as connection:
                connection.execute(statement, rows)

    def upsert(
        self,
        table: Table,
        rows: Sequence[Mapping[str, Any]],
        *,
        keeping: Sequence[str] = (),
        unless_newer: str | None = None,
    ) -> None:
        """Insert, or replace the given columns of the row that has the same primary key.

        The columns in `keeping` are only inserted. `unless_newer` names a column of timestamps.
        """
        if rows:
            insert = sqlite.insert(table)
            keys = [column.name for column in table.primary_key]
            changes = {n: insert.excluded[n] for n in rows[0] if n not in (*keys, *keeping)}
            due = table.c[unless_newer] <= insert.excluded[unless_newer] if unless_newer else None
            self.execute_many(insert.on_conflict_do_update(keys, set_=changes, where=due), rows)

    @contextmanager
    def lock(self, name: str, *, wait: float | None = None) -> Iterator[bool]:
        """Yields whether it was won within `wait` seconds. It dies with its holder."""
        lock = FileLock(self._locks / f"{name}.lock")
        with suppress(Timeout):
            lock.acquire(timeout=-1 if wait is None else wait)
        try:
            yield lock.is_locked
        finally:
            lock.release()

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            raise _explain(error, self.name) from error


def _prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # `transaction` issues BEGIN itself
    for pragma in ("page_size=16384", "journal_mode=WAL", "synchronous=FULL"):
        connection.execute(f"PRAGMA {pragma}")


def _explain(error: DBAPIError, name: str) -> Fault:
    cause = str(error.orig).strip().splitlines()[0]
    if "malformed" in cause or "not a database" in cause:
        return Fault(
            f"The state database {name} is corrupt ({cause}). Move it away; the inbox is unharmed.",
            code="state_corrupt",
        )
    return Fault(
        f"The state database {name} failed: {cause}. Check that it is reachable and writable "
        "and that its disk has room, then run the same command again.",
        code="database_error",
    )
