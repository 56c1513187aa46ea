"""Moving a project to PostgreSQL while none of its sources runs."""

from contextlib import ExitStack, closing

from crawler.config.project import Project
from crawler.errors import BadInput
from crawler.run.start import dialect_of, source_lock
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
    with ExitStack() as held:
        source = held.enter_context(closing(Database(Sqlite(folder.database, folder.locks))))
        target = held.enter_context(closing(Database(dialect)))
        store = Store(source, project.slug)
        for state in store.runs.with_status(RunStatus.RUNNING):
            held.enter_context(source_lock(store, state.source))
        moved = move_state(source, target, project.slug)
    folder.database.replace(kept := folder.database.with_name("state.moved.sqlite3"))
    return f"Moved {counted(moved, 'row')} to {target.name}. The old file is now {kept}."
