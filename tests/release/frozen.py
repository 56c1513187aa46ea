"""A workspace as the release left it, opened by today's code on the morning after."""

import io
import json
import sqlite3
import tarfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import openpyxl
import psycopg
import time_machine

from tests.release.cyrillic_shop import CyrillicShop
from tests.release.shop import ORIGIN, UPGRADE, MonitoredShop, Shop
from tests.support import postgres
from tests.support.cli import Project, read_lines
from tests.support.mail import mail_server

FIXTURES = Path(__file__).with_name("fixtures")
# Each frozen workspace, by name, and the shop that it crawled.
SHOPS = {"0.1": Shop, "0.2": MonitoredShop, "escapes": CyrillicShop}


def _prepare(shift, then):
    time_machine.travel(time.time() + shift).start()
    if then:
        then()


def archive_of(name, database):
    return FIXTURES / f"{name}-{'postgres' if database else 'sqlite'}.tar.xz"


def select(folder, database, query):
    """Return a query's rows as dicts. `{raw}` and `{marts}` stand for PostgreSQL's schemas."""
    if database:
        connection, query = psycopg.connect(database), query.format(raw="raw.", marts="marts.")
    else:
        connection = sqlite3.connect(folder / "_state" / "state.sqlite3")
        query = query.format(raw="", marts="")
    with closing(connection):
        cursor = connection.execute(query)
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor]


class Frozen:
    """A thawed workspace. Whatever is named `released` is the release's output for `shop`."""

    def __init__(self, name, workspace, site, database):
        self.site, self._workspace, self._database = site, workspace, database
        self._shift = UPGRADE.timestamp() - time.time()
        with tarfile.open(archive_of(name, database)) as archive:
            archive.extraction_filter = getattr(tarfile, "data_filter", None)  # since 3.11.4
            archive.extractall(workspace.root)
        workspace.environment |= site.environment
        if database:
            workspace.environment["TIERCRAWL_DATABASE_URL"] = database
            with psycopg.connect(database) as connection:
                connection.execute((workspace.root / "database.sql").read_text("utf-8"))
        self.shop, self.outlet = Project(workspace, "shop"), Project(workspace, "outlet")
        self.released_sheet, self.released_findings = self.sheet(), self.findings()

    def released(self, name):
        """Return an output that scripts/freeze_release.py recorded, for version 0.2 or later."""
        return json.loads((self._workspace.root / "outputs.json").read_bytes())[name]

    def view(self, name):
        query = f"SELECT * FROM {{marts}}{name} WHERE project = 'shop'"
        return select(self.shop.root, self._database, query)

    def mail_due(self):
        """Run `notify`, and return the texts that it sent."""
        with mail_server() as mailbox:
            self.run("notify shop", env=mailbox.environment).expect(0)
        return [message.get_content() for message in mailbox.messages]

    def regressions(self):
        """Return the path and the code of each open regression."""
        rows = [row for row in self.view("mart_findings") if row["regression"]]
        return {(unquote(path_of(row["url"])), row["code"]) for row in rows}

    def run(self, line, *, env=None, prepare=None):
        prepare = partial(_prepare, self._shift, prepare)
        return self._workspace.run(*line.split(), env=env, prepare=prepare)

    def sql(self, query):
        """`{raw}` and `{marts}` stand for PostgreSQL's schemas."""
        if self._database:
            return postgres.sql(self._database, query.format(raw="raw.", marts="marts."))
        with closing(sqlite3.connect(self.shop.root / "_state" / "state.sqlite3")) as database:
            return database.execute(query.format(raw="", marts="")).fetchall()

    def book(self, path=None):
        return openpyxl.load_workbook(io.BytesIO((path or self.shop.workbook).read_bytes()))

    def sheet(self):
        """Type, status, location, scope, note and owner. The work may be reworded."""
        rows = self.book()["schema"].iter_rows(min_row=4, max_col=7, values_only=True)
        return [(*row[:2], path_of(row[2]), row[3], *row[5:]) for row in rows if any(row)]

    def latest(self, name, project=None):
        return (project or self.shop).files(f"outputs/reports/*-{name}")[-1]

    def findings(self, project=None):
        return read_lines(self.latest("schema-findings.jsonl", project))

    def new(self):
        return {(path_of(each["url"]), each["code"]) for each in self.findings() if each["new"]}

    def fixed(self):
        heading, *rows = self.book(self.latest("schema-findings.xlsx"))["fixed"].values
        return {(path_of(row[heading.index("url")]), row[heading.index("code")]) for row in rows}

    def runs(self, project, status):
        return [run["run_id"] for run in project.runs() if run["status"] == status]

    def exported(self, what):
        lines = self.run(f"export shop {what} --format jsonl").expect(0).out.splitlines()
        return [json.loads(line) for line in lines]


def path_of(url):
    return url.removeprefix(ORIGIN)


def identities(findings):
    return {
        (path_of(each["url"]), each["code"], each["severity"], each["type"], each["path"])
        for each in findings
    }
