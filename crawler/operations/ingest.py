"""Putting one typed-in record into a source's snapshot."""

import logging
import secrets
from dataclasses import asdict, replace
from uuid import uuid4

import msgspec

from crawler.clock import timestamp
from crawler.config.model import Config
from crawler.config.project import Project
from crawler.config.sources import TypedIn
from crawler.errors import BadInput
from crawler.formats.events import append_once, log_size
from crawler.formats.snapshot import Snapshot
from crawler.records.snapshots import Fields, SeenRecord, reconcile, with_links
from crawler.records.typed_in import TypedField, read_typed
from crawler.records.values import tidy
from crawler.run.mirroring import refresh_matches
from crawler.run.project_state import open_store
from crawler.wording import did_you_mean

logger = logging.getLogger(__name__)


def form_of(config: Config, source: str) -> TypedIn:
    """Return the source's form: a sweep's own fields, overridden by those under `typed_in`."""
    known = sorted({*config.sweeps, *config.typed_in})
    if source not in known:
        raise BadInput(
            f'There is no source {source!r} under "sweeps" or "typed_in".'
            f"{did_you_mean(source, known)} See docs/sources.md."
        )
    form = config.typed_in.get(source, TypedIn())
    swept = config.sweeps[source].fields if source in config.sweeps else {}
    fields = {name: msgspec.convert(asdict(spec), TypedField) for name, spec in swept.items()}
    return replace(form, fields=fields | dict(form.fields))


def ingest(project: Project, source: str, form: TypedIn, text: str) -> str:
    """Add or update the record, and return a line that says what became of it."""
    key = replace(form.fields.get(form.id, TypedField()), required=True)
    typed, warnings = read_typed(text, {**form.fields, form.id: key})
    for warning in warnings:
        logger.warning("%s", warning)
    record = tidy(str(typed[form.id] if form.id in form.fields else typed.pop(form.id)))
    seen = SeenRecord(record, typed, whole=False, provenance="manual")
    mirror, snapshot = project.config.mirrors[source], Snapshot(project.folder.data(source))

    def finish(fields: Fields) -> Fields:
        return with_links(dict.fromkeys(form.fields) | fields, mirror.links)

    with open_store(project) as store:
        with store.database.lock(f"_snapshot-{source}"):
            at = timestamp()
            steps = reconcile(snapshot.entries(), [seen], at, complete=False, finish=finish)
            summary = snapshot.write(steps, at, mirror.changelog_events)
            _log(project, source, at)
        refresh_matches(project, store.database, source, logger.warning)
    return f"{source}: record {record!r} was {next(iter(summary.events), 'unchanged')}."


def _log(project: Project, source: str, at: str) -> None:
    event = {
        "schema_version": "1.0",
        "event_kind": "provenance",
        "event_id": str(uuid4()),
        "timestamp": at,
        "project_id": project.config.project_id,
        "run_id": f"{project.slug}-{at[:10]}-{secrets.token_hex(2)}",
        "source": {"kind": "manual", "row_count": 1},
        "operation": "ingest",
        "target_table": f"{source}_snapshot",
        "target_excel_sheet": None,
        "rows_written": 1,
    }
    append_once(project.folder, event, log_size(project.folder))
