"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "frontier",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("url_key", sa.LargeBinary(), nullable=False),
        sa.Column("supplied", sa.Text(), nullable=True),
        sa.Column("position", sa.Integer(), nullable=True),
        sa.Column("repeat_of", sa.Integer(), nullable=True),
        sa.Column("depth", sa.Integer(), nullable=False),
        sa.Column("context", sa.JSON(), nullable=False),
        sa.Column("done", sa.Boolean(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("holder", sa.Text(), nullable=True),
        sa.Column("tier", sa.Text(), nullable=True),
        sa.Column("final_url", sa.Text(), nullable=True),
        sa.Column("http_status", sa.Integer(), nullable=True),
        sa.Column("content_hash", sa.Text(), nullable=True),
        sa.Column("content_bytes", sa.Integer(), nullable=True),
        sa.Column("fetched_at", sa.Text(), nullable=True),
        sa.Column("error_message", sa.Text(), nullable=True),
        sa.Column("part", sa.Text(), nullable=True),
        sa.Column("part_offset", sa.BigInteger(), nullable=True),
        sa.Column("part_length", sa.Integer(), nullable=True),
        sa.Column("problem", sa.Text(), nullable=True),
        sa.Column("reused", sa.Boolean(), nullable=False),
        sa.Column("free", sa.Boolean(), nullable=False),
        sa.Column("derived", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("frontier_by_position", "frontier", ["run_id", "position"], unique=False)
    op.create_index("frontier_by_url", "frontier", ["run_id", "url_key"], unique=True)
    op.create_index("frontier_in_order", "frontier", ["run_id", "id"], unique=False)
    op.create_index(
        "frontier_queue", "frontier", ["run_id", "done", "holder", "kind", "id"], unique=False
    )
    op.create_table(
        "ingest_runs",
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("spider", sa.Text(), nullable=False),
        sa.Column("skill", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("holder", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("arguments", sa.JSON(), nullable=False),
        sa.Column("started_at", sa.Text(), nullable=False),
        sa.Column("updated_at", sa.Text(), nullable=False),
        sa.Column("finished_at", sa.Text(), nullable=True),
        sa.Column("exit_code", sa.Integer(), nullable=True),
        sa.Column("sealed", sa.Boolean(), nullable=False),
        sa.Column("published", sa.Boolean(), nullable=False),
        sa.Column("scraped", sa.Integer(), nullable=False),
        sa.Column("parsed", sa.Integer(), nullable=False),
        sa.Column("skipped", sa.Integer(), nullable=False),
        sa.Column("warnings", sa.Integer(), nullable=False),
        sa.Column("errors", sa.Integer(), nullable=False),
        sa.Column("steps", sa.JSON(), nullable=False),
        sa.Column("outputs", sa.JSON(), nullable=False),
        sa.Column("failure", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("notices", sa.JSON(), nullable=False),
        sa.Column("notes", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("run_id"),
    )
    op.create_index(
        "one_unfinished_run_per_source",
        "ingest_runs",
        ["project", "source"],
        unique=True,
        sqlite_where=sa.text("status IN ('running', 'paused')"),
        postgresql_where=sa.text("status IN ('running', 'paused')"),
    )
    op.create_index(
        "runs_by_source", "ingest_runs", ["project", "source", "started_at"], unique=False
    )
    op.create_table(
        "memos",
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("project", "name"),
    )
    op.create_table(
        "pages",
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("url_key", sa.LargeBinary(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("standing", sa.Text(), nullable=False),
        sa.Column("seen_at", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=True),
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("missed", sa.Text(), nullable=True),
        sa.Column("audit", sa.LargeBinary(), nullable=True),
        sa.Column("crawl", sa.Text(), nullable=False),
        sa.Column("run_started_at", sa.Text(), nullable=False),
        sa.Column("earlier", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("project", "url_key"),
    )
    op.create_table(
        "sightings",
        sa.Column("task_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("url_key", sa.LargeBinary(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("standing", sa.Text(), nullable=False),
        sa.Column("seen_at", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=True),
        sa.Column("audit", sa.LargeBinary(), nullable=True),
        sa.Column("crawl", sa.Text(), nullable=False),
        sa.Column("missed", sa.Text(), nullable=True),
        sa.Column("extracts", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("task_id", "number"),
    )
    op.create_index("sightings_by_run", "sightings", ["run_id", "url_key"], unique=False)
    op.create_table(
        "sitemap_log",
        sa.Column("project", sa.Text(), primary_key=True),
        sa.Column("source", sa.Text(), primary_key=True),
        sa.Column("url_key", sa.LargeBinary(), primary_key=True),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("lastmod", sa.Text()),
        sa.Column("first_seen_at", sa.Text(), nullable=False),
        sa.Column("last_seen_at", sa.Text(), nullable=False),
        sa.Column("is_active", sa.Boolean(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("copy", sa.JSON()),
        sa.Column("derived", sa.LargeBinary()),
    )
    op.create_table(
        "observations",
        sa.Column("run_id", sa.Text(), primary_key=True),
        sa.Column("id", sa.LargeBinary(), primary_key=True),
        sa.Column("rank", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("fields", sa.JSON(), nullable=False),
        sa.Column("whole", sa.Boolean(), nullable=False),
        sa.Column("detailed_at", sa.Text()),
    )
    op.create_table(
        "cache",
        sa.Column("project", sa.Text(), primary_key=True),
        sa.Column("url_key", sa.LargeBinary(), primary_key=True),
        sa.Column("copy", sa.JSON(), nullable=False),
    )
    op.create_table(
        "records",
        sa.Column("project", sa.Text(), primary_key=True),
        sa.Column("url_key", sa.LargeBinary(), primary_key=True),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("concept", sa.Text(), nullable=False),
        sa.Column("fields", sa.JSON(), nullable=False),
        sa.Column("record_hash", sa.Text(), nullable=False),
        sa.Column("html_raw_hash", sa.Text(), nullable=False),
        sa.Column("is_active", sa.Boolean(), nullable=False),
        sa.Column("loaded_at", sa.Text(), nullable=False),
        sa.Column("seen_at", sa.Text(), nullable=False),
        sa.Column("run_started_at", sa.Text(), nullable=False),
    )
    op.create_table(
        "spool",
        sa.Column(
            "task_id",
            sa.BigInteger().with_variant(sa.Integer(), "sqlite"),
            autoincrement=False,
            nullable=False,
        ),
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("tier", sa.Text(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("entry", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("task_id"),
    )
    op.create_index("spool_by_run", "spool", ["run_id", "tier", "task_id", "size"], unique=False)
    op.create_table(
        "paces",
        sa.Column("host", sa.Text(), primary_key=True),
        sa.Column("free_at", sa.Double(), nullable=False),
    )
    marts = "marts." if op.get_bind().dialect.name == "postgresql" else ""
    op.execute(
        f"""
        CREATE VIEW {marts}mart_ingest_health AS
        SELECT source AS source_id,
               finished_at AS last_run_at,
               CASE WHEN published THEN 'ok' ELSE 'fail' END AS last_status,
               project
        FROM (
            SELECT project, source, finished_at, published,
                   ROW_NUMBER() OVER (
                       PARTITION BY project, source ORDER BY finished_at DESC, started_at DESC
                   ) AS recency
            FROM ingest_runs
            WHERE finished_at IS NOT NULL
        ) AS finished
        WHERE recency = 1
        """
    )
