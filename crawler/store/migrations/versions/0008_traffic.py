"""Keep each URL's clicks and impressions from Search Console."""

import sqlalchemy as sa

from crawler.store.migrations import sql

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    sql.create(
        "traffic",
        "project id",
        (sa.Text, "project"),
        (sa.BigInteger, "id"),
        (sa.Text, "url"),
        (sa.BigInteger, "clicks impressions page?"),
    )
