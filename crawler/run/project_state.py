"""Opening a project's state, and refusing any database but the one that holds it.

The folder names the database and its latest run. The run tells whether another address leads to
the same data, as after a change of host name or a dump and restore.
"""

import atexit
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from crawler.cli.signals import last_clean_ups
from crawler.config.project import Project
from crawler.errors import BadInput
from crawler.formats.files import write_atomically
from crawler.formats.folder import Folder
from crawler.formats.manifest import highest_number
from crawler.run.auditing.inbox_history import audited_manifests
from crawler.store.database import Database
from crawler.store.dialects import URL_VARIABLE, Postgres, Sqlite
from crawler.store.state import Store

SQLITE = "SQLite"
POSTGRES = "PostgreSQL"  # at an address that was not recorded


class StateLocation(NamedTuple):
    database: str | None  # SQLITE, POSTGRES, a PostgreSQL URL, or None if there is no telling
    run_ids: list[str]  # the right database has one of them


def scratch_folder(slug: str) -> Folder:
    """Return a project folder that is deleted when the process ends."""
    scratch = TemporaryDirectory(prefix="tiercrawl-", ignore_cleanup_errors=True)
    atexit.register(scratch.cleanup)
    last_clean_ups.append(scratch.cleanup)
    return Folder(Path(scratch.name) / slug)


def with_scratch_folder(project: Project) -> Project:
    """Return the project for a dry run, whose inbox and state lie in a scratch folder."""
    return replace(project, scratch=scratch_folder(project.slug))


@contextmanager
def open_store(project: Project, *, rebuilding: bool = False) -> Iterator[Store]:
    """Open the project's state. Raises BadInput if the database is not the one that holds it.

    `rebuilding` is for a caller that can do without state that was lost.
    """
    folder, dialect = project.outputs, dialect_of(project)
    if isinstance(dialect, Sqlite) and not folder.database.exists():
        _require_location(folder, None, rebuilding=rebuilding)  # before the file is created
    with closing(Database(dialect)) as database:
        store = Store(database, project.slug, lambda: highest_number(folder))
        _require_location(folder, store, rebuilding=rebuilding)
        yield store


@contextmanager
def open_existing(project: Project) -> Iterator[Store | None]:
    """Open the project's state, or yield None if it has none yet."""
    with open_store(project) if has_state(project) else nullcontext() as store:
        yield store


def dialect_of(project: Project) -> Sqlite | Postgres:
    url = os.environ.get(URL_VARIABLE)
    if url and project.scratch is None:
        return Postgres(url, project.slug)
    return Sqlite(project.outputs.database, project.outputs.locks)


def has_state(project: Project) -> bool:
    """Return whether there is a database to open, without creating SQLite's file.

    Raises BadInput if there should be one.
    """
    if isinstance(dialect_of(project), Postgres) or project.folder.database.exists():
        return True
    _require_location(project.folder, None)
    return False


def read_location(folder: Folder) -> StateLocation:
    """Return the recorded location, or else what the folder's files show of it."""
    with suppress(FileNotFoundError, ValueError):
        database, *run_ids = folder.state_location.read_text("utf-8").strip().splitlines()
        return StateLocation(database, run_ids)
    records = folder.run_records()
    run_ids = [path.stem for path in (*records, *folder.manifests())]
    if folder.moved_database.exists():
        return StateLocation(POSTGRES, run_ids)
    if any(folder.locks.glob("[!_]*.lock")) or _sqlite_has_runs(folder):
        return StateLocation(SQLITE, run_ids)  # only SQLite locks a source with a file
    return StateLocation(POSTGRES if records else None, run_ids)


def record_location(folder: Folder, store: Store, *run_ids: str) -> None:
    """Record the store's database as the project's. With no run, it may be empty."""
    with store.database.lock("_location"):
        lines = "".join(f"{line}\n" for line in (_name(store), *run_ids))
        write_atomically(folder.state_location, lines.encode())


def _require_location(folder: Folder, store: Store | None, *, rebuilding: bool = False) -> None:
    """Raise BadInput unless `store` holds the project's state. None is a missing SQLite file.

    `rebuilding` allows the right database to have lost that state.
    """
    (expected, run_ids), actual = read_location(folder), _name(store)
    slug = folder.slug
    adopt = f"tiercrawl migrate {slug} --adopt"
    if expected == SQLITE != actual:
        raise BadInput(
            f"The state of {slug} is in {folder.database}, but {URL_VARIABLE} names {actual}. "
            f"Unset the variable, or move the state there: tiercrawl migrate {slug}. "
            f"To use that database as it is, run: {adopt}",
            code="wrong_database",
        )
    has_run = store is not None and any(map(store.runs.get, run_ids))
    if has_run and (actual != SQLITE or expected == SQLITE):
        return
    if expected not in (actual, None):
        found = "is not set" if actual == SQLITE else f"names {actual}, which lacks its runs"
        raise BadInput(
            f"The state of {slug} is in {expected}, but {URL_VARIABLE} {found}. Set it to the "
            f"database that the project used before. To use {actual} as it is, run: {adopt}",
            code="wrong_database",
        )
    restored = expected == actual and store is not None and store.runs.newest()  # from a backup
    kept_results = run_ids and (folder.manifests() or folder.run_records())
    if kept_results and not (restored or rebuilding):
        where = folder.database if actual == SQLITE else actual
        elsewhere = "" if expected else f"If they are in another database, correct {URL_VARIABLE}. "
        rebuild = f", or rebuild it from the inbox: tiercrawl audit {slug}"
        raise BadInput(
            f"The project {slug} has earlier runs, but {where} lacks them. {elsewhere}"
            f"Restore it from a backup{rebuild if audited_manifests(folder) else ''}. "
            f"To go on without them, run: {adopt}",
            code="state_lost",
        )


def _name(store: Store | None) -> str:
    """Name SQLite without its path, since a project's folder may be moved or copied."""
    if store is None or isinstance(store.database.dialect, Sqlite):
        return SQLITE
    return store.database.name


def _sqlite_has_runs(folder: Folder) -> bool:
    if not folder.database.exists():
        return False
    with closing(Database(Sqlite(folder.database, folder.locks))) as database:
        return bool(Store(database, folder.slug).runs.newest())
