"""Nights of a site, published by the real store, checks and workbook without a crawl."""

import json
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import openpyxl

from crawler.checks.auditor import Auditor
from crawler.checks.packing import pack
from crawler.checks.page_results import PageResult, PageStatus
from crawler.clock import timestamp
from crawler.config.arguments import Scope
from crawler.config.project import load_project
from crawler.markup.document import Document
from crawler.markup.extract import extract_markup
from crawler.operations.notes import notes_off_sheet
from crawler.reports.changes import audited_site
from crawler.run.auditing.publication import Publication
from crawler.run.auditing.run_audit import audit_options
from crawler.run.run import Run
from crawler.run.start import open_store
from crawler.store.runs import RunState, RunStatus
from tests.support.pages import page, product

ORIGIN = "https://shop.example"
NOINDEX, GONE, ORPHANED = PageStatus.NOINDEX, PageStatus.GONE, PageStatus.ORPHANED
NO_MARKUP = page()
FIRST_NIGHT = datetime(2026, 3, 1, tzinfo=UTC)


def lacking(*names):
    return page(product(without=names))


class Nights:
    """A page is its HTML, the status that it had instead, or the path to which it redirects."""

    def __init__(self, root, store):
        self.root, self.store, self.count = root, store, 0
        self.workbook = root / "master.xlsx"

    def publish(self, pages, audit=None, **arguments):
        configure(self.root, audit)
        at = timestamp(FIRST_NIGHT + timedelta(days=self.count))
        self.count += 1
        steps = {"write_excel": "pending", "render_report": "pending"}
        names = f"shop-{at[:10]}-0000", "shop", "site", "site", "schema-audit", "test", "same"
        state = RunState(*names, {}, at, at, steps, notes={"events_from": 0, "sittings": 1})
        run = Run(
            load_project("shop", arguments, Scope(options=("sheet", "reports"))), self.store, state
        )
        self.store.runs.save(state)
        auditor = Auditor(audit_options(run))
        results = [[_result(ORIGIN + path, seen, at, auditor)] for path, seen in pages.items()]
        self.store.pages.note(run.id, enumerate(results))
        try:
            Publication(run, "scrapling_local").publish()
        finally:
            run.become(RunStatus.DONE)
        return state.notes["results"]

    @contextmanager
    def editing(self):
        book = openpyxl.load_workbook(self.workbook)
        yield book["schema"]
        book.save(self.workbook)

    def type(self, place, status=None, note=None, work=None):
        """On the first Product row at that place. An empty note deletes the one that is there."""
        with self.editing() as sheet:
            rows = sheet.iter_rows(min_row=4, max_col=6)
            there = (r for r in rows if r[0].value == "Product" and _place(r[2].value) == place)
            row = next(r for r in there if work in (None, r[4].value))
            row[1].value = status or row[1].value
            row[5].value = row[5].value if note is None else note or None

    def rows(self):
        """Place, status, work and note, of the Product rows that name properties to add."""
        sheet = openpyxl.load_workbook(self.workbook)["schema"]
        return [
            (_place(location), status, work, note)
            for name, status, location, _, work, note in sheet.iter_rows(4, None, 1, 6, True)
            if name == "Product" and (status == "DONE" or (work or "Add r").startswith("Add r"))
        ]

    def typed(self):
        """Place, status and note, of the rows on which a person has typed."""
        marks = ("ONGOING", "DEFERRED", "CANCELED")
        return sorted((at, s, note) for at, s, _, note in self.rows() if note or s in marks)

    def notes(self):
        sheet = openpyxl.load_workbook(self.workbook)["schema"]
        return [note for (note,) in sheet.iter_rows(4, None, 6, 6, True) if note]

    def pages(self):
        """As tonight's reports show them."""
        queries = self.store.queries
        return audited_site(queries, queries.audit(), load_project("shop").config).pages()

    def off_sheet(self):
        return notes_off_sheet(load_project("shop"))


@contextmanager
def nights_in(folder, monkeypatch):
    monkeypatch.setenv("TIERCRAWL_WORKSPACE", str(folder))
    monkeypatch.delenv("TIERCRAWL_DATABASE_URL", raising=False)
    (root := folder / "projects" / "shop").mkdir(parents=True)
    configure(root)
    with open_store(load_project("shop")) as store:
        yield Nights(root, store)


def configure(root, audit=None):
    config = {"project_id": "shop", "domain": ORIGIN, "contact_email": "seo@shop.example"}
    config["audit"] = {"rules": "baseline"} | (audit or {})
    (root / "project.config.json").write_text(json.dumps(config))


def _place(location):
    return location.removeprefix(ORIGIN)


def _result(url, seen, at, auditor):
    if isinstance(seen, PageStatus):
        return PageResult(url, seen, at, indexable=False if seen is NOINDEX else None)
    if seen.startswith("/"):
        return PageResult(url, PageStatus.REDIRECTED, at, note=ORIGIN + seen)
    document = Document(url, seen.encode(), "text/html")
    audit = pack(auditor.audit(extract_markup(document), url, document, status=200))
    return PageResult(url, PageStatus.AUDITED, at, audit=audit, page_url=url, indexable=True)
