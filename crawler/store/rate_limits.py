"""One pace for each host, however many processes crawl it."""

from sqlalchemy import case

from crawler.store.database import Database
from crawler.store.tables import paces


def take_turn(database: Database, host: str, spacing: float, not_before: float = 0) -> float:
    """Book the host's next free moment, at least `not_before` away. Returns the wait."""
    now = database.dialect.epoch()
    earliest = now + not_before
    start = case((paces.c.free_at > earliest, paces.c.free_at), else_=earliest)
    insert = database.dialect.insert(paces).values(host=host, free_at=earliest + spacing)
    booking = insert.on_conflict_do_update(
        index_elements=["host"], set_={"free_at": start + spacing}
    )
    with database.transaction(alone=False) as connection:
        return float(connection.scalar(booking.returning(paces.c.free_at - spacing - now)) or 0)
