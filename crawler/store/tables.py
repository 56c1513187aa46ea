"""The tables as they are now. A change here needs a migration, and a test holds the two equal.

Every table names its project, directly or through its run, because PostgreSQL holds many.
Timestamps are text in the one format of `crawler.clock`, which sorts.
"""

from collections.abc import Callable
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    TypeDecorator,
    text,
    types,
)

metadata = MetaData()


class Text(TypeDecorator[str]):
    """Text with NUL replaced. A site may serve it, and PostgreSQL refuses it."""

    impl = types.Text
    cache_ok = True

    def bind_processor(self, dialect: object) -> Callable[[str | None], str | None]:
        """Return the converter itself, which saves the extra call of `process_bind_param`."""
        return lambda value: value and value.replace("\0", "\ufffd")


# SQLite numbers rows by itself only in a column declared exactly INTEGER.
Serial = BigInteger().with_variant(Integer(), "sqlite")
_UNFINISHED = text("status IN ('running', 'paused')")
_ONE_UNFINISHED = Index(
    "one_unfinished_run_per_source", "project", "source", unique=True, sqlite_where=_UNFINISHED
)


def adapt_to_postgres() -> None:
    """Make the partial indexes partial in PostgreSQL too.

    Doing so where they are defined would load its dialect for SQLite's users.
    """
    _ONE_UNFINISHED.dialect_kwargs["postgresql_where"] = _UNFINISHED
    _REGRESSIONS.dialect_kwargs["postgresql_where"] = _REGRESSION
    _LATEST_STATES.dialect_kwargs["postgresql_where"] = _LATEST


def _number(name: str) -> Column[int]:
    """Return a column for a run's or an audit's number, since a clock may misorder them."""
    return Column(name, Integer, nullable=False, server_default="0")


runs = Table(
    "ingest_runs",
    metadata,
    Column("run_id", Text, primary_key=True),
    Column("project", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("spider", Text, nullable=False),
    Column("skill", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("holder", Text, nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("arguments", JSON, nullable=False),
    Column("started_at", Text, nullable=False),
    Column("updated_at", Text, nullable=False),
    Column("finished_at", Text),
    Column("exit_code", Integer),
    Column("sealed", Boolean, nullable=False),
    Column("published", Boolean, nullable=False),
    Column("scraped", Integer, nullable=False),
    Column("parsed", Integer, nullable=False),
    Column("skipped", Integer, nullable=False),
    Column("warnings", Integer, nullable=False),
    Column("errors", Integer, nullable=False),
    Column("steps", JSON, nullable=False),
    Column("outputs", JSON, nullable=False),
    Column("failure", JSON(none_as_null=True)),
    Column("notices", JSON, nullable=False),
    Column("notes", JSON, nullable=False),
    _number("number"),
    _number("ended_in"),
    Index("runs_by_source", "project", "source", "number"),
    Index("runs_by_number", "project", "number", unique=True),
    _ONE_UNFINISHED,
)

# A row is pending until it has `fetched_at`, then captured until it is `done`.
frontier = Table(
    "frontier",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("run_id", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("url", Text, nullable=False),
    Column("url_key", LargeBinary, nullable=False),  # a digest: long URLs outgrow an index
    Column("supplied", Text),
    Column("position", Integer),
    Column("repeat_of", Integer),  # the position at which the same URL was first listed
    Column("depth", Integer, nullable=False),
    Column("context", JSON, nullable=False),
    Column("done", Boolean, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("holder", Text),
    Column("tier", Text),
    Column("final_url", Text),
    Column("http_status", Integer),
    Column("content_hash", Text),
    Column("content_bytes", Integer),
    Column("fetched_at", Text),
    Column("error_message", Text),
    Column("part", Text),
    Column("part_offset", BigInteger),
    Column("part_length", Integer),
    Column("problem", Text),
    Column("reused", Boolean, nullable=False),
    Column("free", Boolean, nullable=False),
    Column("derived", LargeBinary),
    Column("turn", Integer, nullable=False, server_default="0"),
    Index("frontier_by_url", "run_id", "url_key", unique=True),
    Index("frontier_by_position", "run_id", "position"),
    Index("frontier_in_order", "run_id", "id"),
    Index("frontier_queue", "run_id", "done", "holder", "kind", "turn", "id"),
)

# Responses that are captured but not yet sealed into the inbox.
spool = Table(
    "spool",
    metadata,
    Column("task_id", Serial, primary_key=True, autoincrement=False),
    Column("run_id", Text, nullable=False),
    Column("tier", Text, nullable=False),
    Column("size", Integer, nullable=False),
    Column("entry", LargeBinary, nullable=False),
    Index("spool_by_run", "run_id", "tier", "task_id", "size"),
)


def _id(name: str, *, key: bool = False) -> Column[int]:
    """Return a column for a 64-bit digest, which stands for a URL, a text or some markup."""
    return Column(name, BigInteger, primary_key=key, nullable=False, autoincrement=False)


# What a run saw of pages, until it is published into `observations`.
run_pages = Table(
    "run_pages",
    metadata,
    Column("task_id", BigInteger, primary_key=True, autoincrement=False),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("run_id", Text, nullable=False),
    _id("page"),
    Column("status", Text, nullable=False),
    Column("observation", LargeBinary, nullable=False),  # MessagePack
    Index("run_pages_by_page", "run_id", "page"),
)

# What a run saw of a roster or a feed, until it is published into a snapshot.
run_records = Table(
    "run_records",
    metadata,
    Column("run_id", Text, primary_key=True),
    Column("id", LargeBinary, primary_key=True),  # UTF-8, which sorts alike in every database
    Column("rank", Integer, primary_key=True, autoincrement=False),
    Column("fields", JSON, nullable=False),
    Column("whole", Boolean, nullable=False),
    Column("detailed_at", Text),
)

_LATEST = text("until IS NULL")
_LATEST_STATES = Index("latest_observations", "project", "page", unique=True, sqlite_where=_LATEST)

# Every state that a page has had. It held from the audit `since` up to, but not in, `until`.
# `crawler.checks.observation.Observation` describes most columns.
observations = Table(
    "observations",
    metadata,
    Column("project", Text, primary_key=True),
    _id("page", key=True),  # of its normalised URL
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("since", Integer, nullable=False),
    Column("until", Integer),
    _id("digest"),  # of all that makes it another state
    # When the page was last asked for. These change though the page does not.
    Column("run_id", Text, nullable=False),
    Column("run_number", Integer, nullable=False),
    Column("seen_at", Text, nullable=False),
    Column("seen_in", Integer, nullable=False),
    Column("replayed", Boolean, nullable=False),  # that run read the inbox or an export
    Column("missed", Text),
    Column("url", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("note", Text),
    Column("page_url", Text),
    Column("http_status", Integer),
    Column("redirects", JSON(none_as_null=True)),
    Column("canonical", Text),
    Column("indexable", Boolean),
    Column("blocks", Integer),
    Column("linked", Boolean, nullable=False),
    Column("fetch_profile", Text, nullable=False),
    Column("ruleset", Text),
    Column("accepted", Boolean, nullable=False),
    Column("template", Text, nullable=False),
    Column("eligibility", JSON(none_as_null=True)),  # null unless the page is in the audit
    Column("markup", BigInteger),
    Column("own_audit", LargeBinary),
    Column("links", LargeBinary),
    Column("places", Text),  # JSON, kept only for the latest state
    _LATEST_STATES,
)

# The part of an audit that the pages of one template share. A row never changes.
markups = Table(
    "markups",
    metadata,
    Column("project", Text, primary_key=True),
    _id("id", key=True),
    Column("packed", LargeBinary, nullable=False),
    Column("types", JSON, nullable=False),
    Column("shape", JSON(none_as_null=True)),
    Column("place_of", JSON, nullable=False),  # by a finding's text: which of a page's places
)

# What each distinct finding says, whichever pages have it. A row never changes.
finding_texts = Table(
    "finding_texts",
    metadata,
    Column("project", Text, primary_key=True),
    _id("id", key=True),
    *(Column(name, Text, nullable=False) for name in ("rule", "subject", "code", "severity")),
    *(Column(name, Text, nullable=False) for name in ("path", "message", "fix", "node")),
    *(Column(name, Text) for name in ("feature", "type", "value", "emitter")),
)

_REGRESSION = text("incident IS NOT NULL")
# SQLite prefers the primary key to an index that lacks a column of the query.
_OF_REGRESSIONS = ("project", "page", "closed_in", "muted", "origin", "incident")
_REGRESSIONS = Index("regressions_by_page", *_OF_REGRESSIONS, sqlite_where=_REGRESSION)

# Each finding's life on one page. `crawler.monitor.model` describes the values.
findings = Table(
    "findings",
    metadata,
    Column("project", Text, primary_key=True),
    _id("page", key=True),  # 0 for the whole site
    Column("number", Integer, primary_key=True, autoincrement=False),
    _id("text"),
    Column("origin", Text, nullable=False),
    Column("first_seen_run", Text, nullable=False),
    Column("opened_in", Integer, nullable=False),
    Column("opened_as", Text, nullable=False),
    Column("closed_in", Integer),
    Column("closed_as", Text),
    Column("settled_in", Integer),  # the audit since which it can no longer return
    Column("muted", Boolean, nullable=False),
    Column("url", Text),  # the domain, for a finding of the whole site
    Column("incident", Text),  # of a regression
    Column("baseline_page", BigInteger),
    Column("baseline_version", Integer),
    _REGRESSIONS,
    sqlite_with_rowid=False,
)

# Numbered as they publish, which a late approval makes differ from the order of their runs.
# `crawler.monitor.storage.audits.Audit` describes the columns.
audits = Table(
    "audits",
    metadata,
    Column("project", Text, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("run_id", Text, nullable=False),
    Column("audited_at", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("previous", Integer, nullable=False),
    Column("scope", Text),
    Column("widened", Boolean, nullable=False),
    Column("pages_seen", Integer, nullable=False),
    Column("site_rules", JSON, nullable=False),
    Column("site_inputs", Text),
    *(Column(name, Integer) for name in ("pages", "errors", "warnings", "infos")),
    *(Column(name, Integer) for name in ("new", "fixed", "not_rechecked")),
    Column("eligibility", JSON(none_as_null=True)),
)

# Search Console's rows for the latest period, which `key_values` names.
traffic = Table(
    "traffic",
    metadata,
    Column("project", Text, primary_key=True),
    _id("id", key=True),
    Column("url", Text, nullable=False),  # as Google spells it
    Column("clicks", BigInteger, nullable=False),
    Column("impressions", BigInteger, nullable=False),
    Column("page", BigInteger),  # the one that it counts for, as of the latest audit
)

# Every URL that `site` has found, and what lets the next crawl skip it.
sitemap_log = Table(
    "sitemap_log",
    metadata,
    Column("project", Text, primary_key=True),
    Column("source", Text, primary_key=True),
    Column("url_key", LargeBinary, primary_key=True),
    Column("url", Text, nullable=False),
    Column("lastmod", Text),
    Column("first_seen_at", Text, nullable=False),
    Column("last_seen_at", Text, nullable=False),
    Column("is_active", Boolean, nullable=False),
    Column("reason", Text),
    Column("copy", JSON(none_as_null=True)),
    Column("derived", LargeBinary),
    _number("run_number"),
)

# Where in the inbox each URL's latest response lies, for runs that use the cache.
cache = Table(
    "cache",
    metadata,
    Column("project", Text, primary_key=True),
    Column("url_key", LargeBinary, primary_key=True),
    Column("copy", JSON, nullable=False),
)

# The latest state of every record. `url_key` is a digest of its page's URL and of its key, if any.
records = Table(
    "records",
    metadata,
    Column("project", Text, primary_key=True),
    Column("url_key", LargeBinary, primary_key=True),
    Column("url", Text, nullable=False),
    Column("concept", Text, nullable=False),
    Column("fields", JSON, nullable=False),
    Column("record_hash", Text, nullable=False),
    Column("html_raw_hash", Text, nullable=False),
    Column("is_active", Boolean, nullable=False),
    Column("loaded_at", Text, nullable=False),
    Column("seen_at", Text, nullable=False),
    _number("seen_in"),
    _number("run_number"),
    Column("key", Text),
    Column("page_key", LargeBinary),  # a digest of the URL alone
    Column("missed", Boolean),
    Index("records_by_page", "project", "page_key"),
)

# Every change to a record, with the fields that it had afterwards.
record_changes = Table(
    "record_changes",
    metadata,
    Column("project", Text, primary_key=True),
    Column("id", LargeBinary, primary_key=True),  # sorts by run
    *(Column(name, Text, nullable=False) for name in ("run_id", "at", "event", "concept", "url")),
    Column("key", Text),
    Column("changed", JSON, nullable=False),
    Column("fields", JSON, nullable=False),
)


def _sheet_table(name: str, *columns: Column[Any]) -> Table:
    keys = (Column(key, Text, primary_key=True) for key in ("project", "id"))
    return Table(name, metadata, *keys, *columns)


# The rows that we last wrote to the sheet, to tell what people have changed on them since.
sheet_rows = _sheet_table(
    "sheet_rows",
    Column("key", Text, nullable=False),
    Column("tasks", JSON, nullable=False),
    Column("status", Text),
    Column("note", Text),
    Column("side", Text),  # during a write, `before` or `after` if only that sheet has the row
)

# The statuses and notes that people typed, on the sheet or off it. A status has no `note`.
annotations = _sheet_table(
    "annotations",
    *(Column(name, Text, nullable=False) for name in ("schema_type", "status", "location")),
    *(Column(name, Text, nullable=False) for name in ("scope", "remaining_work")),
    Column("page", Text),
    Column("spreads", Boolean, nullable=False),
    Column("note", Text),
    Column("cells", JSON(none_as_null=True)),
    Column("left_on", Text),
)

# The pages of each shared row, and those on which an annotation's tasks are open. The id is the
# row's or the annotation's, with the number of the part.
sheet_pages = _sheet_table(
    "sheet_pages",
    Column("tasks", JSON, nullable=False),
    Column("urls", LargeBinary, nullable=False),  # up to 1,000, compressed
)

# When each host may next be asked, for every process that uses this database.
rate_limits = Table(
    "rate_limits",
    metadata,
    Column("host", Text, primary_key=True),
    Column("free_at", Double, nullable=False),  # seconds since 1970
    Column("booked_at", Double),  # tells of a clock that has stepped back
)

# Small things that a project remembers between runs.
key_values = Table(
    "key_values",
    metadata,
    Column("project", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("value", JSON, nullable=False),
)

# What a project remembers that grows with its site, as a row for each key of a named mapping.
mappings = Table(
    "mappings",
    metadata,
    Column("project", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("digest", LargeBinary, primary_key=True),  # of the key, which may outgrow an index
    Column("key", JSON, nullable=False),  # a string; as text it could not hold NUL
    Column("value", JSON, nullable=False),
)
