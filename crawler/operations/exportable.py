"""What a project can export, read a row at a time."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import ijson

from crawler.config.project import Project
from crawler.errors import BadInput, Fault
from crawler.formats import envelope
from crawler.formats.flat import Row
from crawler.formats.snapshot import Snapshot
from crawler.reports.changes import audited_site
from crawler.reports.findings import open_findings
from crawler.run.start import has_state, open_store
from crawler.store.runs import RunStatus

_DAY = "????-??-??"


def staging(project: Project, source: str | None) -> Iterator[Row]:
    """Each source's latest table."""
    files = sorted(project.folder.staging("", "").parent.glob(f"*_{_DAY}_{project.slug}.json"))
    latest = {re.sub(r"_[\d-]{10}_[^_]+$", "", path.name): path for path in files}
    if has_state(project):  # which knows better than a date in a name
        with open_store(project) as store:
            for state in reversed(store.runs.with_status(*RunStatus)):
                if (path := project.folder.root / state.outputs.get("staging", "")).is_file():
                    latest[state.source] = path
    for name in _chosen(project, "staging table", latest, source):
        with latest[name].open("rb") as file:
            try:
                yield from ({"source": name} | row for row in ijson.items(file, "rows.item"))
            except (ijson.JSONError, TypeError):
                raise _damaged(latest[name]) from None


def findings(project: Project, source: str | None) -> Iterator[Row]:
    if source is not None:
        raise BadInput("Findings belong to the whole project, so leave out --source.")
    if has_state(project):
        with open_store(project) as store:
            if audit := store.queries.audit():
                yield from open_findings(audited_site(store.queries, audit, project.config))
                return
    raise BadInput(
        f"The project {project.slug} has no findings report yet. Only an audit writes one: "
        f"tiercrawl crawl site -a project={project.slug}"
    )


def records(project: Project, source: str | None) -> Iterator[Row]:
    """A concept's name is the source of its records, and a page's URL is its record's id."""
    folder = project.folder
    snapshots = {path.parent.name for path in folder.data("").glob("*/current.json")}
    concepts = {*project.config.concepts, *(path.name for path in folder.records.glob("[!.]*"))}
    names = _chosen(project, "records", snapshots | concepts, source)
    if concepts.intersection(names) and has_state(project):
        with open_store(project) as store:
            for record in store.queries.records():
                if source in (None, record.concept):
                    yield _record(
                        record.concept, record.url, record.is_active, record.seen_at, record.fields
                    ) | {"loaded_at": record.loaded_at}
    for name in sorted(snapshots.intersection(names)):
        for entry in Snapshot(folder.data(name)).entries():
            yield _record(name, entry.id, True, entry.last_seen_at, entry.fields) | {
                "first_seen_at": entry.first_seen_at,
                "provenance": entry.provenance,
            }


def inbox(project: Project, source: str | None) -> Iterator[envelope.Capture]:
    """Unlike the others, it checks `source` at once: a WARC's first record precedes any read."""
    parts = envelope.parts(project.folder)
    names = _chosen(project, "responses", (part.parent.name for part in parts), source)
    return _captures(part for part in parts if part.parent.name in names)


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
        raise _nothing(project, what)
    if source is not None and source not in names:
        raise BadInput(f"The source {source!r} has no {what}. Choose from: {', '.join(names)}.")
    return [source] if source else names


def _nothing(project: Project, what: str) -> BadInput:
    return BadInput(f"The project {project.slug} has no {what} yet. Run a crawl first.")


def _damaged(path: Path) -> Fault:
    return Fault(f"{path} is damaged or was edited. The next run writes it again.")
