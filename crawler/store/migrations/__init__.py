"""Bringing a database up to the tables that this code expects."""

import tempfile
from importlib.resources import files
from pathlib import Path

from sqlalchemy import Connection, inspect, text

from crawler.errors import BadInput, Fault
from crawler.store import tables
from crawler.store.views import create_views


def _scripts() -> dict[str, str]:
    """Return the scripts' names by revision, which is the number that each begins with."""
    names = (file.name for file in (files(__name__) / "versions").iterdir())
    return {name[:4]: name for name in names if name[:4].isdigit() and name.endswith(".py")}


def migrate(connection: Connection, name: str, *, upgrade: bool = True) -> None:
    """Create or upgrade the tables, inside the caller's transaction and lock."""
    scripts = _scripts()
    current = None
    if inspect(connection).has_table("alembic_version"):
        current = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if current == max(scripts):
        return
    if current is None:
        _create(connection, max(scripts))
        return
    if current not in scripts:
        raise Fault(
            f"The state database {name} has format {current}, newer than this tiercrawl's "
            f"{max(scripts)}. It was left as it is. Upgrade tiercrawl.",
            code="state_too_new",
        )
    if not upgrade:
        raise BadInput(
            f"The state database {name} belongs to an earlier version of tiercrawl, and was left "
            "as it is. Give the leader and every worker the same version."
        )
    upgrade_by_scripts(connection)


def _create(connection: Connection, revision: str) -> None:
    """Create the tables without Alembic, which takes longer to load than a page to audit."""
    tables.metadata.create_all(connection, checkfirst=False)
    create_views(connection)
    connection.execute(text("CREATE TABLE alembic_version (version_num VARCHAR(32) PRIMARY KEY)"))
    connection.execute(text("INSERT INTO alembic_version VALUES (:ours)"), {"ours": revision})


def upgrade_by_scripts(connection: Connection) -> None:
    from alembic.command import upgrade
    from alembic.config import Config

    # Alembic wants a real folder, and under Scrapyd this package stays zipped.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        folder = Path(temporary)
        (folder / "versions").mkdir()
        for file in ("env.py", *(f"versions/{name}" for name in _scripts().values())):
            (folder / file).write_bytes(files(__name__).joinpath(file).read_bytes())
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", temporary.replace("%", "%%"))
        upgrade(config, "head")
    create_views(connection)
