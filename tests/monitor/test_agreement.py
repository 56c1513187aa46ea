"""On random histories, every output says what is true of the site, and so they all agree."""

import random
import re
import tarfile
from collections import Counter
from contextlib import ExitStack, nullcontext, suppress
from copy import deepcopy
from itertools import count

import pytest
from sqlalchemy import text

from crawler.checks.observation import PageStatus
from crawler.checks.ruleset import all_rules
from crawler.config.project import load_project
from crawler.monitor.comparison import Comparer
from crawler.monitor.model import Closed, Opened
from crawler.monitor.observing import Rereader
from crawler.monitor.publish import Reach
from crawler.monitor.storage import SiteState
from crawler.monitor.storage.audits import AuditKind
from crawler.operations.accept import accept
from crawler.operations.compare import compare_audits
from crawler.operations.messages import Messages
from crawler.operations.status import project_status
from crawler.run.run import Run
from crawler.store.database import Database
from crawler.store.runs import RunStatus
from tests.release import shop as released_shop
from tests.release.frozen import archive_of
from tests.support.inputs import FULL_SIZE
from tests.support.known_site import (
    ANSWERS,
    DEFECTS,
    FOLDED,
    HOUSE_RULE,
    OF_HOUSE_RULE,
    SERVED,
    KnownPage,
    fault_named,
)
from tests.support.nights import NOINDEX, configure, nights_in
from tests.support.pages import page as html

SEEDS, STEPS = range(150 if FULL_SIZE else 3), 30
HOME = html({"@type": "Organization", "name": "Home", "url": released_shop.ORIGIN})
LOST_CRUMBS = {"lost BreadcrumbList", "lost breadcrumb"}
SITE_RULES = ("template.missing-type",)  # that this site breaks
RECHECK = Reach(scope="some pages", listed=True, partial=True)
ROWS = """
    SELECT o.url, t.rule, t.subject, {} FROM findings f JOIN finding_texts t ON t.id = f.text
    JOIN observations o ON o.page = f.page AND o.until IS NULL WHERE {}"""


class Killed(BaseException):
    pass


class History:
    """Takes random steps with a known site, and checks every output after each."""

    def __init__(self, nights, seed, monkeypatch):
        self.nights, self.random, self.monkeypatch = nights, random.Random(seed), monkeypatch
        self.origin, self.state = nights.origin, SiteState(nights.store)
        self.errors_elsewhere = set()  # of released pages that the history leaves alone
        self.pages, self.old_addresses, self.numbers = [], {}, count(1)
        self.house_rule, self.muted = False, None
        self.told = set()  # the incidents that the recipient believes to be open
        self.untold = set()  # those that have been open since the last message
        self.were_muted = set()  # and those that have been muted
        self.at_audit = {}  # by run: a copy of each page as it was then
        self.accepted = []  # each page that was accepted, with the runs that had published
        self.configure()

    def start(self):
        for _ in range(8):
            self.add_page()
        self.crawl()

    def start_from_release(self):
        """Take up the pages of `MonitoredShop`, which has had two bad deploys."""
        sound = frozenset({"crumbs", "sku"})
        for name, answer, dropped in [
            ("mug", SERVED, ()),
            ("chair", SERVED, ["product"]),
            ("sofa", SERVED, ["product"]),
            ("table", NOINDEX, ()),
            ("bed", NOINDEX, ()),
            ("desk", FOLDED, ()),
            ("lamp", SERVED, ["name"]),
        ]:
            good = sound - {"sku"} if name == "lamp" else sound
            page = KnownPage(f"/p/{name}", good.union(dropped), answer)
            page.see(SERVED, good, False, None)
            page.see(answer, page.defects, False, None)
            if name in ("sofa", "bed"):
                page.accept()
            self.pages.append(page)
        self.add_page()
        self.errors_elsewhere = {"no name"}
        self.check_status()
        for message in self.due():  # tests/release has what these say
            message.note_sent()
        self.told = {each.id for each in self.incidents()}
        self.crawl()

    def step(self):
        steps = {self.deploy: 12, self.crawl: 1, self.recheck: 3, self.replay: 1, self.move: 1}
        steps |= {self.add_page: 1, self.accept: 2, self.mute: 1, self.notify: 3}
        steps |= {self.change_house_rule: 2, self.upgrade: 1}
        (step,) = self.random.choices(list(steps), list(steps.values()))
        print(step.__name__, self.nights.count + 1)
        step()
        self.check_status()

    # What the site does.

    def add_page(self):
        defects = frozenset(self.random.sample(DEFECTS, self.random.randrange(3)))
        self.pages.append(KnownPage(f"/p/{next(self.numbers)}", defects))

    def edit(self, page):
        page.answer = self.random.choice(ANSWERS) if self.random.random() < 0.4 else SERVED
        if self.random.random() < 0.3:
            page.defects = page.good or frozenset()
        else:
            page.defects ^= {*self.random.sample(DEFECTS, self.random.randrange(3))}

    def deploy(self):
        for page in self.random.sample(self.pages, self.random.randint(1, 8)):
            self.edit(page)
        self.crawl()

    def move(self):
        page = self.random.choice(self.pages)
        if page.last and page.last[0] is SERVED:
            self.edit(page)
            page.answer = self.random.choice([SERVED, SERVED, NOINDEX])
            self.move_page(page)

    def move_page(self, page):
        old, page.path = page.path, f"/p/{next(self.numbers)}"
        print(" ", old, "moved to", page.path)
        earlier = [path for path, to in self.old_addresses.items() if to == old]
        self.old_addresses |= dict.fromkeys([old, *earlier], page.path)
        self.crawl()
        if "json" not in page.audited:  # only what is in sight follows a page
            page.errors.pop("bad json", None)

    # What its owner does.

    def crawl(self):
        self.fetch(self.pages, self.old_addresses, Reach())

    def recheck(self):
        self.edit(page := self.random.choice(self.pages))
        self.fetch([page], {}, RECHECK)

    def replay(self):
        seen = [(page, *page.last) for page in self.pages if page.last]
        self.publish(None, seen, Reach(AuditKind.REPLAY))

    def accept(self):
        pages = self.random.sample(self.pages, 3)
        accept(load_project("shop"), re.compile("|".join(f"{page.path}$" for page in pages)))
        for page in (page for page in pages if page.regressions):
            print(" ", page.path, "accepted")
            page.accept()
            self.accepted.append((page, set(self.at_audit)))

    def mute(self):
        self.muted = None if self.muted else self.random.choice(self.pages).path
        print(" ", self.muted, "muted")
        self.configure()

    def change_house_rule(self):
        self.house_rule = not self.house_rule
        self.configure()

    def upgrade(self):
        for rule in all_rules().values():
            object.__setattr__(rule, "revision", rule.revision + 1)

    def configure(self):
        audit = {"rules": "google", "fail_on": "regression"}
        audit["expect"] = [HOUSE_RULE] if self.house_rule else []
        audit["ignore"] = [{"match": f"{self.muted}$"}] if self.muted else []
        configure(self.nights.root, audit, self.origin)

    def fetch(self, pages, redirects, reach):
        responses = {"/": HOME} | redirects | {page.path: page.response() for page in pages}
        self.publish(responses, [(page, page.answer, page.defects) for page in pages], reach)

    def publish(self, responses, seen, reach):
        for page, answer, defects in seen:
            print(" ", page.path, answer, *sorted(defects))
        run = self.nights.begin(responses, reports="false", approval="report-only")
        if self.state.audits.latest() and self.random.random() < 0.25:
            run = self.kill_and_resume(run, reach)
        code = self.nights.finish(run, reach)
        run.state.published = True
        run.set_status(RunStatus.DONE, code)

        known = None if self.state.audits.latest().is_first else self.known_errors()
        for page, answer, defects in sorted(seen, key=lambda each: each[0].audited is None):
            if known is not None and page.audited is None:
                known |= self.known_errors()
            page.see(answer, defects, self.house_rule, known)
        self.at_audit[run.id] = {id(page): deepcopy(page) for page in self.pages}
        self.check_status()
        self.check_gate(code, run.state.notes.results)
        self.check_totals(run.state.notes.results["findings"])
        self.check_compare()

    def kill_and_resume(self, run, reach):
        """Stop publishing at a random statement, which must leave all of the audit or none."""
        left, before = count(self.random.randrange(40), -1), self.stored()
        transaction = Database.transaction

        def until_killed(database, **options):
            if options.get("write", True) and next(left) == 0:
                raise Killed
            return transaction(database, **options)

        with self.monkeypatch.context() as patch, suppress(Killed):
            patch.setattr(Database, "transaction", until_killed)
            self.nights.finish(run, reach)
        print("  killed")
        assert self.state.audits.of_run(run.id) or self.stored() == before
        return Run(run.project, run.store, run.store.runs.get(run.id))

    # What is true.

    def known_errors(self):
        return self.errors_elsewhere.union(*(page.known_errors() for page in self.pages))

    def regressions(self):
        pages = (page for page in self.pages if page.path != self.muted)
        return {(self.origin + page.path, fault) for page in pages for fault in page.regressions}

    # What the outputs say.

    def sql(self, query):
        return [tuple(row) for row in self.nights.store.database.rows(text(query))]

    def stored(self):
        return [self.sql(f"SELECT * FROM {table}") for table in ("findings", "observations")]

    def incidents(self):
        status = project_status("shop")
        assert status.problem is None
        return status.regressions

    def check_status(self):
        incidents = self.incidents()
        rows = self.sql("SELECT url, rule, type, feature FROM mart_findings WHERE regression")
        assert {(url, fault_named(*fault)) for url, *fault in rows} == self.regressions()
        in_view = self.sql("SELECT incident, url FROM mart_findings WHERE regression")
        assert {(each.id, url) for each in incidents for url in each.urls} == set(in_view)
        self.untold |= {each.id for each in incidents}
        self.were_muted |= {id_ for (id_,) in self.sql("SELECT incident FROM findings WHERE muted")}

    def check_gate(self, code, results):
        assert code == (4 if self.regressions() else 0)
        if code:
            pages = {url for url, _ in self.regressions()}
            assert f" on {len(pages)} page" in results["fail_on"]

    def check_totals(self, line):
        """The reports count from pages, and the views from rows."""
        said = {word: int(n) for n, word in re.findall(r"(\d+) (error|warning|new|fixed)", line)}
        columns = "errors, warnings, new, fixed, pages"
        *_, (*totals, pages) = self.sql(f"SELECT {columns} FROM mart_audit_history ORDER BY audit")
        assert [said.get(word, 0) for word in ("error", "warning", "new", "fixed")] == totals
        rows = Counter(severity for (severity,) in self.sql("SELECT severity FROM mart_findings"))
        assert [rows["error"], rows["warning"]] == totals[:2]
        assert self.sql("SELECT count(eligibility) FROM mart_pages") == [(pages,)]

        found = {
            (seen.url, finding.rule, finding.subject)
            for seen in (page.observation for page in self.state.observations.all())
            for finding in (seen.shared_audit.findings if seen.shared_audit else ())
        }
        unaudited = self.sql("SELECT url FROM mart_pages WHERE status != 'audited'")
        rows = self.sql(ROWS.format("f.incident", "f.closed_in IS NULL AND f.origin = 'page'"))
        assert {row[:3] for row in rows if not (row[3] and row[:1] in unaudited)} == found

    def check_compare(self):
        """Comparing an audit with the one before it decides what publishing did."""
        audits = self.state.audits.all()
        if len(audits) < 2:
            return
        decided, add = Counter(), Comparer.add

        def noting(comparer, pair):
            for step in pair.transitions:
                if isinstance(step, Opened) and step.how == "new":
                    finding = step.finding
                    decided[pair.after.url, finding.rule, finding.subject, bool(step.incident)] += 1
                elif isinstance(step, Closed) and step.how == "fixed":
                    finding = step.tracked.finding
                    decided[pair.after.url, finding.rule, finding.subject, "fixed"] += 1
            add(comparer, pair)

        with self.monkeypatch.context() as patch:
            patch.setattr(Comparer, "add", noting)
            report = compare_audits(load_project("shop"), audits[-2].run_id, audits[-1].run_id)
        last = audits[-1].number
        new = ROWS.format("f.incident IS NOT NULL", f"opened_in = {last} AND opened_as = 'new'")
        fixed = ROWS.format("closed_as", f"closed_in = {last} AND closed_as = 'fixed'")
        stored = Counter(
            (self.address(url), *rest) for url, *rest in self.sql(f"{new} UNION ALL {fixed}")
        )
        since = audits[-2].run_id
        # Publishing does not follow a site check's finding to a new address, to see it fixed.
        moved = {self.origin + p.path for p in self.pages if self.was(p, since).path != p.path}
        unfollowed = {(url, rule, "fixed") for url in moved for rule in SITE_RULES}
        accepted = {self.origin + page.path for page in self.touched_by_accepting(since)}
        differing = (decided - stored) + (stored - decided)
        assert [
            (url, rule, subject, how)
            for url, rule, subject, how in differing
            if url not in accepted and (url, rule, how) not in unfollowed
        ] == []
        self.check_comparison(report)
        if sum(audit.kind is AuditKind.CRAWL for audit in audits) > 1:
            self.check_comparison(compare_audits(load_project("shop"), None, None))

    def check_comparison(self, report):
        """It names the pages that have regressed since. To `compare`, accepting changes nothing."""
        lines = (line for line in report.comparison.lines if line.change.group == "regression")
        failing = {self.address(url) for line in lines for url in line.pages}
        assert report.fails is bool(failing)
        since, must, may = report.earlier.run_id, set(), set()
        if since not in self.at_audit:  # the release made it
            return
        for page in (page for page in self.pages if page.path != self.muted):
            was = self.was(page, since)
            new = page.regressions - was.regressions
            # A rule may reveal more of a regression that was open, which is no news.
            revealed = {e for e in OF_HOUSE_RULE if was.errors.get(e) or not was.house_rule}
            if new - revealed and was.path != self.muted:
                must.add(self.origin + page.path)
            if new:
                may.add(self.origin + page.path)
        accepted = {self.origin + page.path for page in self.touched_by_accepting(since)}
        assert (must - failing - accepted, failing - may - accepted) == (set(), set())

    def was(self, page, run):
        """Return the page as it was at a run's audit."""
        return self.at_audit.get(run, {}).get(id(page), KnownPage(page.path, house_rule=True))

    def touched_by_accepting(self, since):
        """Return the pages accepted since a run, and new ones, whose errors those make known."""
        accepted = [page for page, runs in self.accepted if since in runs]
        new = [page for page in self.pages if self.was(page, since).audited is None]
        return accepted and accepted + new

    def address(self, url):
        """Return where the page is now."""
        path = url.removeprefix(self.origin)
        return self.origin + self.old_addresses.get(path, path)

    def due(self):
        store = self.nights.store
        messages = Messages(load_project("shop"), store, pytest.fail, prints_mail=False).due()
        return [message for message in messages if message.template == "audit"]

    def notify(self):
        began, ended = set(), set()
        for message in self.due():
            news = message.values["news"]
            began, ended = ({each.id for each in part} for part in (news.began, news.ended))
            message.note_sent()
        assert self.due() == []
        now = {each.id for each in self.incidents()}
        assert began == now - self.told
        assert ended - self.were_muted == (self.told | self.untold) - now - self.were_muted
        self.told, self.untold, self.were_muted = now, set(), set()


@pytest.fixture
def history_in(tmp_path, monkeypatch):
    """Return a function that opens a history in `tmp_path`."""

    def opened(seed, *released):
        nights = stack.enter_context(nights_in(tmp_path, monkeypatch, *released))
        from_files = Rereader.response

        def capture(rereader, seen):
            return nights.inbox.get((seen.url, seen.seen_at)) or from_files(rereader, seen)

        monkeypatch.setattr(Rereader, "response", capture)
        # A new connection would compile all SQL again.
        for name in ("accept.open_store", "compare.open_existing", "status.open_store"):
            monkeypatch.setattr(f"crawler.operations.{name}", lambda _: nullcontext(nights.store))
        return History(nights, seed, monkeypatch)

    with ExitStack() as stack:
        for rule in all_rules().values():
            stack.callback(object.__setattr__, rule, "revision", rule.revision)
        yield opened


@pytest.mark.parametrize("seed", SEEDS)
def test_every_output_says_what_is_true_of_a_random_history(history_in, seed):
    history = history_in(seed)
    history.start()
    for _ in range(STEPS):
        history.step()


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 3])
def test_so_it_does_when_the_history_began_under_the_last_release(history_in, tmp_path, seed):
    with tarfile.open(archive_of("0.2", None)) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # since 3.11.4
        archive.extractall(tmp_path)
    history = history_in(seed, released_shop.ORIGIN, 5)
    history.start_from_release()
    for _ in range(STEPS):
        history.step()


@pytest.mark.parametrize(
    ("nights", "expected"),
    [
        ("audited, folded, noindex", {"noindex"}),
        ("audited, noindex, folded", {"folded"}),
        ("audited, noindex moved, audited crumbs", LOST_CRUMBS),
        ("audited, audited crumbs, noindex moved crumbs, audited crumbs", LOST_CRUMBS),
        ("audited name sku, audited name", set()),
        ("audited sku, audited sku product rule, audited sku", set()),
    ],
)
def test_a_page_is_held_to_its_last_good_state(history_in, nights, expected):
    """A night is the page's answer, its defects, and whether it moved or the house rule came."""
    history, page = history_in(0), KnownPage("/p/0")
    history.pages.append(page)
    for answer, *words in map(str.split, nights.split(",")):
        page.answer, page.defects = PageStatus(answer), frozenset(words).intersection(DEFECTS)
        if "rule" in words:
            history.change_house_rule()
        if "moved" in words:
            history.move_page(page)
        else:
            history.crawl()
    assert page.regressions == expected
