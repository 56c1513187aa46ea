"""What the migrations from 0003 on do to tables. Once they are released, this is frozen too."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa
from alembic import op
from more_itertools import chunked
from sqlalchemy.dialects import postgresql, sqlite

Row = dict[str, Any]
BATCH = 500


def is_postgres() -> bool:
    return op.get_bind().dialect.name == "postgresql"


def create(name: str, key: str, *groups: tuple[Any, str], **options: Any) -> None:
    """Create a table from types, each with its columns. A name that ends in `?` may be null."""
    columns = (
        sa.Column(each.rstrip("?"), kind, nullable=each.endswith("?"), autoincrement=False)
        for kind, names in groups
        for each in names.split()
    )
    op.create_table(name, *columns, sa.PrimaryKeyConstraint(*key.split()), **options)


class _Text(sa.TypeDecorator[str]):
    """Text without NUL, which PostgreSQL refuses."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and value.replace("\0", "\ufffd")


def reflected(name: str) -> sa.Table:
    table = sa.Table(name, sa.MetaData(), autoload_with=op.get_bind())
    for column in table.c:
        if isinstance(column.type, sa.JSON):
            column.type = sa.JSON(none_as_null=column.nullable is True)
        elif isinstance(column.type, sa.Text):
            column.type = _Text()
    return table


def select(query: sa.Select[Any]) -> list[Row]:
    return [dict(row) for row in op.get_bind().execute(query).mappings()]


def batches(query: sa.Select[Any], key: Sequence[sa.ColumnElement[Any]]) -> Iterator[list[Row]]:
    page = first = query.order_by(*key).limit(BATCH)
    while rows := select(page):
        yield rows
        page = first.where(sa.tuple_(*key) > tuple(rows[-1][column.name] for column in key))


def insert(table: sa.Table, rows: Iterable[Row]) -> None:
    """Insert the rows whose keys are free."""
    dialect = postgresql if is_postgres() else sqlite
    for batch in chunked(rows, 10 * BATCH):
        op.get_bind().execute(dialect.insert(table).on_conflict_do_nothing(), batch)
