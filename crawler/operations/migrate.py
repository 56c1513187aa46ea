"""Changing the database that holds a project's state."""

from contextlib import ExitStack, closing

from crawler.config.project import Project
from crawler.errors import BadInput
from crawler.run.auditing.inbox_history import audited_manifests
from crawler.run.project_state import SQLITE, dialect_of, read_location, record_location
from crawler.run.start import source_lock
from crawler.store.database import Database
from crawler.store.dialects import URL_VARIABLE, Postgres, Sqlite
from crawler.store.runs import RunStatus
from crawler.store.state import Store
from crawler.store.to_postgres import move_state
from crawler.wording import counted


def move_to_postgres(project: Project) -> str:
    folder, dialect = project.folder, dialect_of(project)
    if not isinstance(dialect, Postgres):
        raise BadInput(f"Set {URL_VARIABLE} to the PostgreSQL database to move into.")
    if not folder.database.exists():
        raise BadInput(f"There is nothing to move: {folder.database} does not exist.")
    if (location := read_location(folder).database) not in (SQLITE, None):
        raise BadInput(f"There is nothing to move: the state of {project.slug} is in {location}.")
    with ExitStack() as held:
        source = held.enter_context(closing(Database(Sqlite(folder.database, folder.locks))))
        target = held.enter_context(closing(Database(dialect)))
        store = Store(source, project.slug)
        for state in store.runs.with_status(RunStatus.RUNNING):
            held.enter_context(source_lock(store, state.source))
        moved = move_state(source, target, project.slug)
        _record(project, Store(target, project.slug))
    folder.database.replace(kept := folder.moved_database)
    return f"Moved {counted(moved, 'row')} to {target.name}. The old file is now {kept}."


def adopt_database(project: Project) -> str:
    """Make the database that the environment selects the project's own, copying nothing."""
    with closing(Database(dialect_of(project))) as database:
        _record(project, store := Store(database, project.slug))
        message = f"The state of {project.slug} is now in {database.name}."
        if store.runs.newest():
            return message
    rebuild = f" To rebuild it from the inbox: tiercrawl audit {project.slug}"
    return f"{message} It is empty.{rebuild if audited_manifests(project.folder) else ''}"


def _record(project: Project, store: Store) -> None:
    latest = store.runs.all()[:1]
    record_location(project.folder, store, *(state.run_id for state in latest))
