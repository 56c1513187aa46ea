"""Nights of a site, published by the real store, checks and workbook without a crawl."""

import json
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import openpyxl

from crawler.checks.observation import Observation, PageStatus
from crawler.clock import timestamp
from crawler.config.arguments import Scope
from crawler.config.project import load_project
from crawler.formats.envelope import Capture
from crawler.ladder.tiers import Tier
from crawler.markup.document import Document
from crawler.markup.extract import extract_markup
from crawler.monitor.observing import audit_of, with_response
from crawler.monitor.publish import Reach
from crawler.monitor.result import latest_result
from crawler.monitor.storage import SiteState
from crawler.operations.notes import notes_off_sheet
from crawler.run.auditing.publication import Publication
from crawler.run.auditing.run_audit import RunAudit
from crawler.run.project_state import open_store
from crawler.run.run import Run
from crawler.store.runs import RunState, RunStatus
from tests.support.pages import page, product

ORIGIN = "https://shop.example"
NOINDEX, GONE, ORPHANED = PageStatus.NOINDEX, PageStatus.GONE, PageStatus.ORPHANED
UNSEEN, WHOLE_SITE = PageStatus.UNSEEN, Reach()
NO_MARKUP = page()
FIRST_NIGHT = datetime(2026, 3, 1, tzinfo=UTC)


def lacking(*names):
    return page(product(without=names))


class Nights:
    """A page is its HTML, the status that it had instead, or the path to which it redirects.

    It may also be a pair: the status that a crawl gives it, and its HTML.
    """

    def __init__(self, root, store, origin=ORIGIN, count=0):
        self.root, self.store, self.origin, self.count = root, store, origin, count
        self.workbook = root / "master.xlsx"
        self.inbox = {}  # each response, by its URL and time
        self._last_seen = {}  # by path: the page, its time and its run's number

    def publish(self, pages, audit=None, **arguments):
        configure(self.root, audit, self.origin)
        run = self.begin(pages, **arguments)
        try:
            self.finish(run)
        finally:
            run.set_status(RunStatus.DONE)
        return run.state.notes.results

    def begin(self, pages=None, **arguments):
        """Return a run that has seen these pages. Without any, it has read the inbox again."""
        at = timestamp(FIRST_NIGHT + timedelta(days=self.count))
        self.count += 1
        steps = {"write_excel": "pending", "render_report": "pending"}
        names = f"shop-{at[:10]}-0000", "shop", "site", "site", "schema-audit", "test", "same"
        state = RunState(*names, {}, at, at, steps)
        scope = Scope(("approval",), ("sheet", "reports"))
        run = Run(load_project("shop", arguments, scope), self.store, state)
        self.store.runs.save(state)
        auditor = RunAudit(run).auditor
        if pages is None:
            seen = [
                self._observation(path, it, then, auditor).but(crawl=then, seen_in=number)
                for path, (it, then, number) in self._last_seen.items()
            ]
        else:
            seen = [self._observation(path, it, at, auditor) for path, it in pages.items()]
            answered = {path: it for path, it in pages.items() if it is not UNSEEN}
            self._last_seen |= {path: (it, at, state.number) for path, it in answered.items()}
        run.pages.add(enumerate([each] for each in seen))
        return run

    def finish(self, run, reach=WHOLE_SITE):
        """Publish the run, and return its exit code."""
        return Publication(run, RunAudit(run), reach, "scrapling_local").publish()

    def _observation(self, path, seen, at, auditor):
        url = self.origin + path
        if seen is NOINDEX:
            return Observation(url, seen, at, indexable=False, ruleset=auditor.fingerprint)
        if isinstance(seen, PageStatus):
            why = "timeout" if seen is UNSEEN else None
            return Observation(url, seen, at, why, linked=seen is not ORPHANED)
        status, html = seen if isinstance(seen, tuple) else (PageStatus.AUDITED, seen)
        if html.startswith("/"):
            target = self.origin + html
            return Observation(url, PageStatus.REDIRECTED, at, note=target, redirects=(target,))
        document = Document(url, html.encode(), "text/html")
        capture = self.inbox[url, at] = Capture(url, Tier.GET, 200, {}, at, (), document)
        markup = extract_markup(document)
        audit, audited = audit_of(auditor, capture, markup), status is PageStatus.AUDITED
        read = Observation(url, status, at, page_url=url)
        return with_response(read, capture, markup, audit, audited=audited)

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
        return latest_result(SiteState(self.store), load_project("shop").config).pages()

    def off_sheet(self):
        return notes_off_sheet(load_project("shop"))


@contextmanager
def nights_in(folder, monkeypatch, origin=ORIGIN, count=0):
    """`folder` may hold a workspace of that origin already, from the first `count` nights."""
    monkeypatch.setenv("TIERCRAWL_WORKSPACE", str(folder))
    monkeypatch.delenv("TIERCRAWL_DATABASE_URL", raising=False)
    (root := folder / "projects" / "shop").mkdir(parents=True, exist_ok=True)
    configure(root, None, origin)
    with open_store(load_project("shop")) as store:
        yield Nights(root, store, origin, count)


def configure(root, audit=None, origin=ORIGIN):
    config = {"project_id": "shop", "domain": origin, "contact_email": "seo@shop.example"}
    config["audit"] = {"rules": "baseline"} | (audit or {})
    (root / "project.config.json").write_text(json.dumps(config))


def _place(location):
    return location.removeprefix(ORIGIN)
