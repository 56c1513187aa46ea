"""Saving, restoring and reading a project's state, on either database."""

import shutil

import psycopg

from tests.support.cli import Project
from tests.support.crashes import watch
from tests.support.postgres import sql


class OnSqlite:
    """The state is in the project's folder, so it is saved and restored with it."""

    watch = staticmethod(watch)

    def __init__(self, project):
        self._project, self.env = project, {}

    def save(self, name):
        shutil.copytree(self._project.root, self._project.workspace.root / name)

    def restore(self, name):
        shutil.rmtree(self._project.root)
        shutil.copytree(self._project.workspace.root / name, self._project.root)

    def sql(self, query):
        """Read from a copy, as opening the file mends it."""
        copy = Project(self._project.workspace, "copy")
        shutil.copytree(self._project.root / "_state", copy.root / "_state")
        rows = copy.sql(query)
        shutil.rmtree(copy.root)
        return rows


class OnPostgres(OnSqlite):
    def __init__(self, url, project):
        super().__init__(project)
        self._url, self.env = url, {"TIERCRAWL_DATABASE_URL": url}
        self._server, self._name = url.rsplit("/", 1)

    def save(self, name):
        super().save(name)
        self._administer(f"CREATE DATABASE {self._name}_{name} TEMPLATE {self._name}")

    def restore(self, name):
        super().restore(name)
        self._administer(f"DROP DATABASE {self._name}")
        self._administer(f"CREATE DATABASE {self._name} TEMPLATE {self._name}_{name}")

    def sql(self, query):
        return sql(f"{self._url}?options=-csearch_path%3Draw,marts", query)

    @staticmethod
    def watch(fatal=None):
        """`watch` knows a commit that writes by SQLite's counter. Here only those get an id."""
        writers = set()

        def total_changes(connection):
            asked = connection.execute("SELECT pg_current_xact_id_if_assigned()::text")
            writers.update(filter(None, asked.fetchone()))
            return len(writers)

        psycopg.Connection.total_changes = property(total_changes)
        watch(fatal)

    def _administer(self, statement):
        sql(f"{self._server}/postgres", statement)
