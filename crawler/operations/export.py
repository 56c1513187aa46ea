"""`tiercrawl export`: streaming a project's data to a file or standard output.

Each reader takes `since`, which is a timestamp or empty.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

import ijson
from zstandard import ZstdError

from crawler.clock import timestamp
from crawler.config.project import Project
from crawler.errors import BadInput, Fault
from crawler.formats import envelope
from crawler.formats.compressed import open_stored, plain_names, stored_forms
from crawler.formats.exports import (
    Row,
    tabulated,
    write_csv,
    write_jsonl,
    write_parquet,
    write_warc,
)
from crawler.formats.files import atomic
from crawler.formats.snapshot import Snapshot
from crawler.formats.workbook import write_table
from crawler.operations.latest_audit import LatestAudit
from crawler.records.specs import FieldSpec, Taxonomy
from crawler.records.typed_in import TypedField
from crawler.records.values import TYPES
from crawler.reports.findings import open_findings
from crawler.run.project_state import has_state, open_existing, open_store
from crawler.store.records import Records

_COLUMN_TYPES = {
    **dict.fromkeys(
        ("at", "fetched_at", "first_seen_at", "last_seen_at", "loaded_at"), "timestamp"
    ),
    **dict.fromkeys(("content_bytes", "block", "line", "clicks", "impressions"), "integer"),
    "is_active": "boolean",
    "changed": "texts",
}
_BY_ENDING = {
    ".csv": "csv",
    ".jsonl": "jsonl",
    ".xlsx": "xlsx",
    ".parquet": "parquet",
    ".warc": "warc",
    ".warc.gz": "warc",
}


def staging(project: Project, source: str | None, since: str) -> Iterator[Row]:
    """Yield the rows of each source's latest staging table."""
    files = plain_names(project.folder.staging("", "").parent.glob("*"))
    dated = re.compile(rf"(.+)_[\d-]{{10}}_{project.slug}\.json")
    latest = {named[1]: path for path in files if (named := dated.fullmatch(path.name))}
    with open_existing(project) as store:  # which knows better than a date in a name
        for state in reversed(store.runs.all() if store else ()):
            if stored_forms(path := project.folder.root / state.outputs.get("staging", "")):
                latest[state.source] = path
    for name in _chosen(project, "staging table", latest, source):
        with open_stored(latest[name]) as file:
            try:
                rows = ijson.items(file, "rows.item")
                yield from (
                    {"source": name} | r for r in rows if (r.get("fetched_at") or "") >= since
                )
            except (ijson.JSONError, TypeError, AttributeError, ZstdError):
                raise Fault(
                    f"{latest[name]} is damaged or was edited. The next run writes it again."
                ) from None


def findings(project: Project, source: str | None, since: str) -> Iterator[Row]:
    if since:
        raise BadInput("Findings take no --since. For what is new, run: tiercrawl compare")
    if source is not None:
        raise BadInput("Findings belong to the whole project, so leave out --source.")
    with open_existing(project) as store:
        if not (latest := LatestAudit.of(project, store)):
            raise BadInput(
                f"The project {project.slug} has no findings report yet. Only an audit writes one: "
                f"tiercrawl crawl site {project.slug}"
            )
        yield from open_findings(latest.result)


def records(project: Project, source: str | None, since: str) -> Iterator[Row]:
    """Yield the records of concepts and snapshots.

    A concept's name is the source of its records, and a page's URL is their id.
    """
    concepts, snapshots = _record_sources(project, source)
    if concepts:
        with open_store(project) as store:
            for record in Records(store.database, project.slug).all():
                if source in (None, record.concept) and record.loaded_at >= since:
                    yield _record(
                        record.concept, record.url, record.is_active, record.seen_at, record.fields
                    ) | {"loaded_at": record.loaded_at, **_keyed(record.key)}
    for name, snapshot in snapshots.items():
        log = snapshot.changes() if since else []
        # A changelog that was cut later than that cannot tell which records stayed the same.
        reaches = log and log[0]["at"] < since
        changed = {event.get("id") for event in log if event["at"] >= since}
        for entry in snapshot.entries():
            if entry.id in changed if reaches else entry.last_seen_at >= since:
                yield _record(name, entry.id, True, entry.last_seen_at, entry.fields) | {
                    "first_seen_at": entry.first_seen_at,
                    "provenance": entry.provenance,
                }


def changes(project: Project, source: str | None, since: str) -> Iterator[Row]:
    concepts, snapshots = _record_sources(project, source)
    if concepts:
        with open_store(project) as store:
            for run_id, change in Records(store.database, project.slug).changes():
                if source in (None, change.concept) and change.at >= since:
                    row = {"source": change.concept, "id": change.url, **_keyed(change.key)}
                    event = {"event": change.event, "at": change.at, "changed": change.changed}
                    yield row | event | {"run_id": run_id, "fields": change.fields}
    for name, snapshot in snapshots.items():
        yield from ({"source": name} | e for e in snapshot.changes() if e["at"] >= since)


def field_columns(project: Project, source: str | None) -> dict[str, str]:
    """Return each configured field's column type, which is text where sources disagree."""
    config, taxonomy = project.config, Taxonomy(project.config.concepts)
    declared: list[tuple[str, Mapping[str, FieldSpec | TypedField]]] = [
        *((name, taxonomy.fields(name)) for name in config.concepts),
        *((name, {**each.list_fields, **each.fields}) for name, each in config.sweeps.items()),
        *((name, each.fields) for name, each in config.typed_in.items()),
    ]
    kinds = defaultdict[str, set[str]](set)
    for owner, specs in declared:
        for name, spec in specs.items() if source in (None, owner) else ():
            kinds[f"fields.{name}"].add(TYPES[spec.type].column)
    return {name: each.pop() if len(each) == 1 else "text" for name, each in kinds.items()}


def _record_sources(project: Project, source: str | None) -> tuple[bool, dict[str, Snapshot]]:
    """Return whether any concept's records are wanted, and the wanted snapshots by name."""
    folder = project.folder
    snapshots = {path.parent.name for path in folder.data("").glob("*/current.json")}
    concepts = {*project.config.concepts, *(path.name for path in folder.records.glob("[!.]*"))}
    names = _chosen(project, "records", snapshots | concepts, source)
    wanted = {name: Snapshot(folder.data(name)) for name in names if name in snapshots}
    return bool(concepts.intersection(names)) and has_state(project), wanted


def _keyed(key: str | None) -> Row:
    return {"key": key} if key else {}


def inbox(project: Project, source: str | None, since: str) -> Iterator[envelope.Capture]:
    """Return the stored responses.

    `source` is checked at once, because a WARC's first record is written before any is read.
    """
    parts = envelope.parts(project.folder)
    names = _chosen(project, "responses", (part.parent.name for part in parts), source)
    captures = _captures(part for part in parts if part.parent.name in names)
    return (capture for capture in captures if capture.fetched_at >= since)


def _captures(parts: Iterable[Path]) -> Iterator[envelope.Capture]:
    for part in parts:
        with suppress(FileNotFoundError):  # pruned meanwhile
            yield from envelope.read_part(part)


def _record(source: str, key: str, active: bool, seen_at: str, fields: object) -> Row:
    return {
        "source": source,
        "id": key,
        "is_active": active,
        "last_seen_at": seen_at,
        "fields": fields,
    }


def _chosen(project: Project, what: str, known: Iterable[str], source: str | None) -> list[str]:
    names = sorted(set(known))
    if not names:
        raise BadInput(f"The project {project.slug} has no {what} yet. Run a crawl first.")
    if source is not None and source not in names:
        raise BadInput(f"The source {source!r} has no {what}. Choose from: {', '.join(names)}.")
    return [source] if source else names


# Each table's reader, and the columns that even an empty export has.
_TABLES = {
    "staging": (staging, ("source", "id", "url")),
    "findings": (findings, ("url",)),
    "records": (records, ("source", "id", "is_active", "last_seen_at")),
    "changes": (changes, ("source", "id", "event", "at", "changed")),
}


def export(
    project: Project,
    what: str,
    format_: str | None,
    source: str | None,
    path: Path | None,
    since: str | None = None,
) -> None:
    format_, since = _format(what, format_, path), _moment(since)
    if what == "inbox":
        captures = inbox(project, source, since)
        with _opened(path) as file:
            write_warc(file, captures, gzip=path is not None and path.suffix.lower() == ".gz")
        return
    read, columns = _TABLES[what]
    rows = read(project, source, since)
    if format_ == "parquet":
        fields = field_columns(project, source) if what in ("records", "changes") else {}
        types = _COLUMN_TYPES | fields | {"id": "integer" if what == "staging" else "text"}
        with _opened(path) as file:
            write_parquet(file, rows, [*columns, *fields], types)
        return
    if format_ == "jsonl":
        with _opened(path) as file:
            write_jsonl(file, rows)
        return
    with tabulated(rows, columns) as table:
        if path and format_ == "xlsx":
            write_table(path, {what: table})
        else:
            with _opened(path) as file:
                write_csv(file, table)


def _moment(since: str | None) -> str:
    if since is None:
        return ""
    try:
        given = datetime.fromisoformat(since.strip())
        return timestamp(given if given.tzinfo else given.replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        raise BadInput(
            f"--since is {since!r}. Give a date or a time, such as 2026-01-31 or 2026-01-31T09:30Z."
        ) from None


def _format(what: str, named: str | None, path: Path | None) -> str:
    possible = ("warc",) if what == "inbox" else ("csv", "jsonl", "xlsx", "parquet")
    name = path.name.lower() if path else ""
    implied = (format_ for ending, format_ in _BY_ENDING.items() if name.endswith(ending))
    # With one possible format, or no ending, the name cannot promise another.
    unclear = path is not None and path.suffix and len(possible) > 1
    chosen = named or next(implied, None if unclear else possible[0])
    if chosen is None:
        endings = " or ".join(f".{format_}" for format_ in possible)
        raise BadInput(f"The name {path} gives no format. End it in {endings}, or add --format.")
    if chosen not in possible:
        raise BadInput(f"Export {what} as {' or '.join(possible)}, not as {chosen}.")
    if chosen == "xlsx" and path is None:
        raise BadInput(f"A workbook needs a file: add -o {what}.xlsx.")
    if chosen == "parquet" and path is None:
        raise BadInput(f"Parquet needs a file: add -o {what}.parquet.")
    if chosen == "warc" and path is None and sys.stdout.isatty():
        raise BadInput("A WARC is not for a terminal: add -o inbox.warc.gz.")
    return chosen


def _opened(path: Path | None) -> AbstractContextManager[BinaryIO]:
    return atomic(path) if path else nullcontext(sys.stdout.buffer)
