"""The connection to a project's state, its transactions and its locks."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from hashlib import blake2b
from typing import Any

import orjson
from sqlalchemy import Connection, Executable, Row, Select, Table
from sqlalchemy.exc import DBAPIError

from crawler.errors import Fault
from crawler.store.dialects import Postgres, Sqlite
from crawler.store.migrations import migrate

AnyRow = Row[*tuple[Any, ...]]

BATCH = 500
REBUILD = "Move it away, then rebuild it from the inbox: tiercrawl audit PROJECT"
_RETRY = "Check that it is reachable, writable and has room, then run the same command again."


def url_key(*parts: object) -> bytes:
    """Return a 16-byte digest of the parts, as a key for what may outgrow an index."""
    text = "\0".join(map(str, parts))
    return blake2b(text.encode(errors="replace"), digest_size=16).digest()


def digest_id(value: str | bytes) -> int:
    """Return a 64-bit id that stands for the value. Ids need no lookup, and sort alike anywhere."""
    raw = value.encode(errors="replace") if isinstance(value, str) else value
    return int.from_bytes(blake2b(raw, digest_size=8).digest(), signed=True)


class Database:
    """One project's connection. A statement outside `transaction()` is a transaction of its own."""

    def __init__(self, dialect: Sqlite | Postgres, *, upgrade: bool = True) -> None:
        self.name = dialect.name
        self.dialect = dialect
        self._lost = False
        self._engine = dialect.engine(
            json_serializer=lambda value: orjson.dumps(value).decode(),
            json_deserializer=_from_json,
        )
        with self._plain_errors(), dialect.opening():
            self._connection = self._engine.connect()
            try:
                with self.transaction(write=False) as connection:
                    dialect.begin_migration(connection)
                    migrate(connection, self.name, upgrade=upgrade)
            except BaseException:
                self.close()
                raise

    @property
    def in_use(self) -> bool:
        return self._connection.in_transaction()

    def close(self) -> None:
        self._connection.close()
        self._engine.dispose()

    @contextmanager
    def transaction(self, *, write: bool = True, alone: bool = True) -> Iterator[Connection]:
        """Begin a transaction, or join the one in progress.

        A project's writers take turns. One that needs only row locks may pass `alone=False`.
        """
        if self._connection.in_transaction():
            yield self._connection
            return
        if self._lost:
            # SQLAlchemy would connect again, without the locks that made this run the only one.
            raise Fault(f"The connection to {self.name} was lost. {_RETRY}", code="database_error")
        with self._plain_errors(), self._connection.begin():
            if write:
                self.dialect.begin_writing(self._connection, alone=alone)
            yield self._connection

    @contextmanager
    def rolled_back(self) -> Iterator[None]:
        """Run a transaction that is always rolled back."""
        with self.transaction() as connection:
            yield
            connection.rollback()

    def rows(self, query: Executable) -> Sequence[AnyRow]:
        with self.transaction(write=False) as connection:
            return connection.execute(query).all()

    def pairs(self, query: Executable) -> dict[Any, Any]:
        """Return the second column by the first."""
        return {row[0]: row[1] for row in self.rows(query)}

    def value(self, query: Executable) -> Any:
        rows = self.rows(query)
        return rows[0][0] if rows else None

    def stream(self, query: Select[Any], key: Any, batch: int = BATCH) -> Iterator[AnyRow]:
        """Yield rows in the order of the unique column `key`, holding no cursor between batches."""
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

    def insert_plain(
        self, table: Table, columns: Sequence[str], rows: Sequence[tuple[Any, ...]]
    ) -> None:
        """Insert rows of numbers and of our own text, which need no converting.

        This leaves out SQLAlchemy's work on each value, which is most of a large insert's cost.
        """
        if rows:
            with self.transaction() as connection:
                marker = "?" if connection.dialect.paramstyle == "qmark" else "%s"
                names, values = ", ".join(columns), ", ".join(marker for _ in columns)
                statement = f"INSERT INTO {table.name} ({names}) VALUES ({values})"
                connection.exec_driver_sql(statement, list(rows))

    def upsert(
        self,
        table: Table,
        rows: Sequence[Mapping[str, Any]],
        *,
        keeping: Sequence[str] = (),
        unless_newer: str | None = None,
    ) -> None:
        """Insert, or replace the given columns of the row that has the same primary key.

        The columns in `keeping` are only inserted. `unless_newer` names a column of run numbers.
        """
        if rows:
            replaced = tuple(name for name in rows[0] if name not in keeping)
            self.execute_many(_upsert(self.dialect.insert, table, replaced, unless_newer), rows)

    def insert_new(self, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
        """Insert the rows, skipping those whose primary key is taken."""
        self.execute_many(self.dialect.insert(table).on_conflict_do_nothing(), rows)

    def lock(self, name: str, *, wait: float | None = None) -> AbstractContextManager[bool]:
        """Take a named lock, and yield whether it was acquired within `wait` seconds.

        The lock is released if its holder dies.
        """
        return self.dialect.lock(self.value, name, wait)

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            self._lost |= error.connection_invalidated
            raise _explain(error, self.name) from error


@cache  # building one costs more than running it
def _upsert(
    insert_into: Callable[[Table], Any],
    table: Table,
    replaced: tuple[str, ...],
    unless_newer: str | None,
) -> Executable:
    insert = insert_into(table)
    keys = [column.name for column in table.primary_key]
    changes = {name: insert.excluded[name] for name in replaced if name not in keys}
    due = table.c[unless_newer] <= insert.excluded[unless_newer] if unless_newer else None
    statement: Executable = insert.on_conflict_do_update(
        index_elements=keys, set_=changes, where=due
    )
    return statement


def _from_json(stored: str | bytes | float) -> Any:
    """Parse a JSON column. SQLite returns JSON that is a bare number as that number."""
    return orjson.loads(stored) if isinstance(stored, str | bytes) else stored


def _explain(error: DBAPIError, name: str) -> Fault:
    cause = str(error.orig).strip().splitlines()[0]
    primary_code = getattr(error.orig, "sqlite_errorcode", 0) & 0xFF
    if primary_code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return Fault(
            f"The state database {name} is corrupt ({cause}). {REBUILD}",
            code="state_corrupt",
        )
    return Fault(f"The state database {name} failed: {cause}. {_RETRY}", code="database_error")
