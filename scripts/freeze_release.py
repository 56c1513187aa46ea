"""Make the frozen workspaces of tests/release with a released version.

    python -m scripts.freeze_release 0.1|0.2|escapes CHECKOUT

CHECKOUT holds commit c104bd8 for 0.1, and ea7a150 for the others. The workspaces stand for what
users already have, so make them again only to add to them, and never to make a test pass.
"""

import argparse
import json
import os
import platform
import signal
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from datetime import datetime, timedelta
from pathlib import Path

import openpyxl

from tests.release.cyrillic_shop import RUG, STOOL, VASE
from tests.release.frozen import SHOPS, archive_of, select
from tests.release.shop import (
    FIRST_DAY,
    LAST_EVENING,
    LOWER_CASE_ESCAPES,
    ORIGIN,
    PAUSED,
    UPGRADE,
    WAITING,
    Shop,
)
from tests.support import postgres
from tests.support.cli import CONTACT, QUICK, until
from tests.support.mail import mail_server
from tests.support.shelter import shelter_sweep

# The release's command line, on a given date and under a host name that is nobody's.
LAUNCHER = """
import os, platform, time, time_machine
time_machine.travel(time.time() + float(os.environ["CLOCK_SHIFT"])).start()
platform.node = lambda: "workstation"
from crawler.cli import main
from scrapy.exceptions import DropItem

class StopAfterCapture:
    def process_item(self, page):
        if page.task.url.endswith(os.environ["ONLY_CAPTURED"]):
            raise DropItem("left unfinished")
        return page

if os.environ.get("ONLY_CAPTURED"):
    from crawler import settings
    settings.ITEM_PIPELINES[StopAfterCapture] = 150
main()
"""

CONFIG = QUICK | {
    "domain": ORIGIN,
    "contact_email": CONTACT,
    "profiles": ["e-commerce"],
    "currency": "EUR",
    "concepts": {
        "thing": {"fields": {"name": {"css": "h1"}}},
        "product": {
            "parent": "thing",
            "match": "/p/",
            "fields": {"price": {"css": ".price", "type": "price"}},
        },
    },
    "sweeps": {"pets": shelter_sweep(ORIGIN) | {"terms": ["i", "z"]}},
}
EDITS = [
    ("URLs", "Add recommended", "DEFERRED", "After the spring sale"),
    ("/p/stool", "Add required", "ONGOING", "Zoë has the prices"),
    ("/p/lamp", "Add recommended", "CANCELED", None),
    ("/blog/care", "Fix", None, "Ask the agency"),
    ("org-level", "merchant M4", "CANCELED", "We only sell for collection"),
]
MORE_EDITS = [
    ("/p/vase", "Add required", "ONGOING", "The name comes on Tuesday"),
    ("/p/old-basket", "Add required", "DEFERRED", "Waiting for the photographer"),
    ("/p/pair", "Add required", "ONGOING", "The saucer is not sold alone"),
    (LOWER_CASE_ESCAPES, "Add required", "DEFERRED", "Comes with the new café range"),
]
VIEWS = (
    "mart_audit_history",
    "mart_findings",
    "mart_ingest_health",
    "mart_pages",
    "mart_record_changes",
    "mart_records",
)


class Release:
    """Runs the release's commands in one workspace."""

    def __init__(self, checkout: Path, root: Path, database: str | None, shop: Shop) -> None:
        self.root, self.database, self._shop = root, database, shop
        self._environment = shop.environment | {"PYTHONPATH": str(checkout), "PYTHONUTF8": "1"}
        if database:
            self._environment["TIERCRAWL_DATABASE_URL"] = database

    def set_clock(self, moment: datetime) -> None:
        self._environment["CLOCK_SHIFT"] = str(moment.timestamp() - time.time())

    def start(
        self, line: str, stdout: int | None = None, **variables: str
    ) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-c", LAUNCHER, *line.split()]
        return subprocess.Popen(
            command, cwd=self.root, env=self._environment | variables, stdout=stdout
        )

    def run(self, line: str, **variables: str) -> None:
        if code := self.start(line, **variables).wait():
            sys.exit(f"`{line}` ended with {code}.")

    def output(self, line: str) -> str:
        """Return what a command prints. It may exit with 4, since regressions are open."""
        process = self.start(line, stdout=subprocess.PIPE)
        printed, _ = process.communicate()
        if process.returncode not in (0, 4):
            sys.exit(f"`{line}` ended with {process.returncode}.")
        return printed.decode()

    def add_project(self, slug: str, **config: object) -> Path:
        (folder := self.root / "projects" / slug).mkdir(parents=True)
        text = json.dumps({"project_id": slug} | CONFIG | config, indent=2)
        (folder / "project.config.json").write_text(text)
        return folder

    def pause(self, project: str, line: str, *, unanswered: str, captured: str = "") -> None:
        """Interrupt a crawl when it has finished every page but these."""
        route, paused = self._shop.routes[unanswered], threading.Event()
        self._shop.routes[unanswered] = lambda _: paused.wait(60) and None
        process = self.start(f"crawl {line} -a project={project}", ONLY_CAPTURED=captured)
        wanted = {(ORIGIN + unanswered, False)}
        if captured:
            wanted.add((ORIGIN + captured, True))
        try:
            until(lambda: self._unfinished(project) == wanted)
        finally:
            process.send_signal(signal.SIGINT)
            code = process.wait()
            paused.set()
        self._shop.routes[unanswered] = route
        if code != 130 or self._unfinished(project) != wanted:
            sys.exit(f"`{line}` did not pause as planned.")

    def _unfinished(self, project: str) -> set[tuple[str, bool]]:
        """Return the URLs that are not done, each with whether its response is stored."""
        query = (
            "SELECT url, id IN (SELECT task_id FROM {raw}spool) AS stored FROM {raw}frontier "
            f"WHERE NOT done AND run_id LIKE '{project}-%'"
        )
        rows = select(self.root / "projects" / project, self.database, query)
        return {(row["url"], bool(row["stored"])) for row in rows}


def annotate(workbook: Path, edits: list[tuple[str, str, str | None, str | None]]) -> None:
    """Edit the sheet as a person does. An edit is a location, its work, a status and a note."""
    book = openpyxl.load_workbook(workbook)
    sheet = book["schema"]
    sheet["F3"], sheet["G3"] = "note", "owner"
    for location, work, status, note in edits:
        (row,) = (
            row
            for row in sheet.iter_rows(min_row=4, max_col=7)
            if row[2].value.endswith(location) and (row[4].value or "").startswith(work)
        )
        row[1].value = status or row[1].value
        row[5].value, row[6].value = note, note and "web team"
    sheet.append(["Event", "TODO", f"{ORIGIN}/open-day", "page-level", "Plan it", "Our own row"])
    budget = book.create_sheet("budget")
    for line in (["task", "days"], ["markup", 3], ["photos", 2], ["total", "=SUM(B2:B3)"]):
        budget.append(line)
    book.save(workbook)


def use_version_1(release: Release, shop: Shop) -> None:
    folder = release.add_project("shop")
    release.add_project("outlet")

    release.set_clock(FIRST_DAY)
    release.run("crawl site -a project=shop")
    release.run("crawl sweep -a project=shop")

    release.set_clock(FIRST_DAY + timedelta(days=1))
    shop.second_day()
    release.run("crawl site -a project=shop -a full=true")
    release.run("crawl sweep -a project=shop")
    annotate(folder / "master.xlsx", EDITS)

    release.set_clock(LAST_EVENING)
    shop.third_day()
    release.run("crawl site -a project=shop")
    with mail_server() as mailbox:
        release.run("notify shop", **mailbox.environment)
    release.run(f"crawl scrapling -a project=shop -a approval=manual -a urls={','.join(WAITING)}")
    listed = f"scrapling -a urls={','.join(PAUSED)}"
    release.pause("shop", listed, captured="/p/plate", unanswered="/p/spoon")
    release.run("crawl sweep -a project=outlet")
    release.pause("outlet", "site", captured="/p/stool", unanswered="/p/rug")


def use_version_2(release: Release, shop: Shop) -> None:
    """Monitor the shop for three days. What the last crawl found is not mailed."""
    ignored = {"code": "missing_required", "match": "/p/seconds", "reason": "Sold unnamed"}
    folder = release.add_project("shop", audit={"ignore": [ignored]})
    release.add_project("outlet")

    with mail_server() as mailbox:
        release.set_clock(FIRST_DAY)
        release.run("crawl site -a project=shop")
        release.run("crawl sweep -a project=shop")
        release.run("notify shop", **mailbox.environment)
        annotate(folder / "master.xlsx", EDITS + MORE_EDITS)

        release.set_clock(FIRST_DAY + timedelta(days=1))
        shop.second_day()
        release.run("crawl site -a project=shop -a full=true")
        release.run("crawl sweep -a project=shop")
        release.run("notify shop", **mailbox.environment)

    release.set_clock(FIRST_DAY + timedelta(days=1, hours=2))
    release.run("accept shop --match /p/(sofa|bed)")
    release.run("crawl scrapling -a project=shop -a urls=/p/chair,/p/mug")

    release.set_clock(LAST_EVENING)
    shop.third_day()
    release.run("crawl site -a project=shop")
    release.set_clock(LAST_EVENING + timedelta(minutes=10))
    release.run(f"crawl scrapling -a project=shop -a approval=manual -a urls={','.join(WAITING)}")
    release.pause("shop", f"scrapling -a urls={','.join(PAUSED)}", unanswered="/p/spoon")
    release.run("crawl sweep -a project=outlet")
    release.pause("outlet", "site", unanswered="/p/rug")

    release.set_clock(UPGRADE)
    views = "SELECT * FROM {{marts}}{} WHERE project = 'shop'".format
    outputs = {
        "views": {name: select(folder, release.database, views(name)) for name in VIEWS},
        "status": json.loads(release.output("status shop --json")),
        "compare": json.loads(release.output("compare shop --json")),
        "compare_from_first_day": json.loads(
            release.output("compare shop --from 2026-03-02 --json")
        ),
        "notes": release.output("notes shop"),
        "mail_sent": [message.get_content() for message in mailbox.messages],
        "mail_due": release.output("notify shop"),
    }
    (release.root / "outputs.json").write_text(json.dumps(outputs, indent=1, default=str))


def use_with_escapes(release: Release, shop: Shop) -> None:
    folder = release.add_project("shop")
    release.set_clock(FIRST_DAY)
    release.run("crawl site -a project=shop")
    book = openpyxl.load_workbook(folder / "master.xlsx")
    book["schema"]["F3"] = "note"
    typed = {STOOL: "ONGOING", VASE: "DEFERRED", RUG: "CANCELED"}
    for row in book["schema"].iter_rows(min_row=4, max_col=6):
        for path, status in typed.items():
            if row[2].value == ORIGIN + path.lower() and row[0].value == "Product":
                row[1].value, row[5].value = status, f"Why it is {status}"
    book.save(folder / "master.xlsx")

    release.set_clock(LAST_EVENING)
    shop.second_day()
    release.run("crawl site -a project=shop -a full=true")
    with mail_server() as mailbox:
        release.run("notify shop", **mailbox.environment)


USES = {"0.1": use_version_1, "0.2": use_version_2, "escapes": use_with_escapes}


def pack(root: Path, archive: Path) -> None:
    private = [os.fsencode(word) for word in (root.parent, f" on {platform.node()}", sys.prefix)]
    for file in filter(Path.is_file, root.rglob("*")):
        if found := [word for word in private if word in file.read_bytes()]:
            sys.exit(f"{file} holds {found}, which is particular to this machine.")

    def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
        moment = LAST_EVENING.timestamp()
        return member.replace(uid=0, gid=0, uname="", gname="", mtime=moment, deep=False)

    with tarfile.open(archive, "w:xz") as tar:
        for entry in sorted(root.iterdir()):
            tar.add(entry, entry.name, filter=anonymous)


def dump(database: str) -> str:
    """Plain SQL that any client can run, so without psql's backslash commands."""
    options = ["--inserts", "--no-owner", "--no-privileges"]
    text = subprocess.check_output([postgres.programs() / "pg_dump", *options, database], text=True)
    lines = (line for line in text.splitlines(True) if not line.startswith(("\\", "--", "SET ")))
    return "".join(filter(str.strip, lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=USES)
    parser.add_argument("checkout", type=Path)
    options = parser.parse_args()
    with postgres.cluster() as cluster:
        for database in (None, cluster.new_database()):
            with tempfile.TemporaryDirectory() as folder, SHOPS[options.name]() as shop:
                root = Path(folder) / "workspace"
                USES[options.name](Release(options.checkout.resolve(), root, database, shop), shop)
                if database:
                    (root / "database.sql").write_text(dump(database), "utf-8")
                pack(root, archive_of(options.name, database))


if __name__ == "__main__":
    main()
