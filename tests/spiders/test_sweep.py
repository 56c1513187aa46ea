import json
import threading
import time
from dataclasses import replace
from string import ascii_lowercase

import pytest

from crawler.config.sources import Sweep
from crawler.config.validation import dotted, problems
from crawler.demo.server import NOT_FOUND, Reply
from crawler.records.specs import FieldSpec
from crawler.spiders.sweep.search import post_options, read_terms, search_task
from crawler.store.contexts import ListingContext
from tests.support.budget import BUDGET_MINUTES, SPENT, let_the_clock_jump
from tests.support.cli import read_lines, until
from tests.support.shelter import (
    PET_PATH,
    PETS,
    PHOTO_PATH,
    SEARCH_PATH,
    Pet,
    Shelter,
    shelter_sweep,
)

BLOCK_PAGE = "<title>Access denied</title><h1>Access denied</h1><p>You have been blocked.</p>"
REDESIGNED = "<title>Shelter</title><h2>A new look</h2><p>Meet this lovely animal.</p>"


class Roster:
    def __init__(self, serve, workspace, pets=None, **sweep):
        self.shelter = Shelter(pets)
        self.pets = self.shelter.pets
        self.site = serve(self.shelter.routes())
        self.project = workspace.project(self.site)
        self.release = threading.Event()
        self.configure(**sweep)

    def configure(self, **changes):
        sweep = shelter_sweep(self.site.origin) | changes
        self.project.configure(sweeps={"pets": {k: v for k, v in sweep.items() if v is not None}})

    def sweep(self, **arguments):
        self.site.visits.clear()
        self._logged = len(self.log())
        result = self.project.crawl("sweep", **arguments)
        self.site.routes.update(self.shelter.routes())
        return result

    def spoil(self, path, reply, when=lambda query: True):
        """For the next sweep. With no reply, the request hangs."""
        usual = self.site.routes[path]

        def route(visit):
            if not when(visit.query):
                return usual(visit)
            if reply is None:
                self.release.wait(30)
            return reply

        self.site.routes[path] = route

    def sweep_out_of_time(self, path, hangs, once):
        """Some requests hang, and the budget ends `once` that holds of the frontier."""
        usual, spent = self.site.routes[path], self.project.workspace.root / SPENT

        def route(visit):
            if not hangs(visit.query):
                return usual(visit)
            until(lambda: spent.exists() or self.project.sql(f"SELECT {once} FROM frontier")[0][0])
            spent.touch()
            time.sleep(0.5)  # the sweep reads its clock four times a second
            return None

        self.site.routes[path] = route
        return self.sweep(budget_minutes=BUDGET_MINUTES, prepare=let_the_clock_jump)

    def records(self):
        return {
            r["id"]: r["fields"] for r in self.project.json("data/pets/current.json")["records"]
        }

    def log(self):
        path = "data/pets/changelog.json"
        return self.project.json(path) if self.project.files(path) else []

    def news(self):
        return [(e["event"], e["id"], *e["changed"]) for e in self.log()[self._logged :]]

    def bytes(self, pattern="data/**/*.*"):
        return {path: path.read_bytes() for path in self.project.files(pattern) if path.is_file()}

    def photos(self):
        return {path.stem for path in self.project.files("data/pets/photos/*")}

    def asked(self, path):
        return [visit.query["id"] for visit in self.site.visits if visit.path == path]

    def health(self):
        return self.project.sql("select last_status from mart_ingest_health")[0][0]


@pytest.fixture
def roster(serve, workspace):
    made = []
    yield lambda *pets, **sweep: made.append(Roster(serve, workspace, *pets, **sweep)) or made[-1]
    for each in made:
        each.release.set()


def test_a_small_roster_survives_an_item_selector_that_finds_nothing(roster):
    r = roster(terms=[""])
    r.sweep().expect(0)
    good = r.bytes()
    r.configure(terms=[""], item={"css": "a.renamed"}, no_results=None, next_page=None)
    r.sweep().expect(0, "REFUSED", "records to 0")
    assert r.bytes() == good


@pytest.mark.long
def test_one_roster_through_good_days_and_bad(roster):
    pets = {f"p{n:03}": Pet(letter + str(n)) for n, letter in enumerate(ascii_lowercase)}
    r = roster(pets, guards={"shrink_from": 20, "refuse_from": 20})

    r.sweep().expect(0, "26 added")
    assert r.news() == [("added", i) for i in r.pets]
    assert r.records()["p001"] == {
        "name": "b1",
        "species": "dog",
        "age": 3,
        "photo": "photos/p001.jpg",
    }
    assert r.photos() == set(r.pets)

    # Churn, with one page that is down.
    del r.pets["p000"]
    r.pets |= {"p001": Pet("b1", age=4), "p002": Pet("c2", age=9), "p100": Pet("abc")}
    r.spoil(PET_PATH, Reply("", 500), lambda query: query["id"] == "p002")
    r.sweep().expect(0)
    assert r.news() == [("removed", "p000"), ("updated", "p001", "age"), ("added", "p100")]
    assert (r.asked(PET_PATH)[0], r.asked(PHOTO_PATH)) == ("p100", ["p100"])
    assert (r.records()["p002"]["age"], r.photos(), r.health()) == (3, set(r.pets), "ok")
    good = r.bytes()

    r.spoil(PET_PATH, REDESIGNED)
    r.sweep().expect(0, "refused", "0 of 26 detail pages gave a name")
    assert (r.bytes(), r.health()) == (good, "fail")

    r.spoil(SEARCH_PATH, "<h1>Animals</h1><p>None today.</p>", lambda query: query["q"] > "k")
    r.sweep(on_refusal="fail").expect(3, "11 of 26 previous records were seen", "accept_shrink")
    assert (r.bytes(), r.asked(PET_PATH)) == (good, [])

    r.spoil(SEARCH_PATH, BLOCK_PAGE, lambda query: query["q"] in "xyz")
    r.sweep().expect(0, "3 of 26 queries failed")
    assert (r.bytes(), r.health()) == (good, "fail")

    # Out of time among the details: the listing was whole, and the stalest page came first.
    del r.pets["p003"]
    r.pets["p004"] = Pet("e4", age=5)
    stalest_is_read = "sum(done AND url LIKE '%id=p002')"
    r.sweep_out_of_time(PET_PATH, lambda q: q["id"] != "p002", stalest_is_read).expect(0, "budget")
    assert r.news() == [("updated", "p002", "age"), ("removed", "p003")]
    assert (r.records().keys(), r.records()["p004"]["age"]) == (r.pets.keys(), 3)

    r.sweep().expect(0)
    assert (r.news(), r.health()) == ([("updated", "p004", "age")], "ok")


def test_a_listing_with_a_failed_or_unfinished_query_removes_nobody(roster):
    r = roster(photo=None)
    r.sweep().expect(0)
    del r.pets["a101"]
    r.spoil(SEARCH_PATH, BLOCK_PAGE, lambda query: query["q"] in "bc")
    r.sweep().expect(0, "2 of 26 queries failed, so no record was removed")
    r.sweep_out_of_time(SEARCH_PATH, lambda query: query["q"] == "z", "sum(NOT done) = 1").expect(
        0, "1 of 26 queries failed, so no record was removed", "budget"
    )
    assert (r.records().keys(), len(r.log())) == (PETS.keys(), len(PETS))


def test_an_outage_notice_or_a_redirect_with_status_200_removes_and_renames_nobody(roster):
    outage = "<title>Shelter</title><h1>Down for maintenance</h1><p>Please come back later.</p>"
    sign_in = "<title>Shelter</title><h1>Sign in</h1><p>Staff only.</p><input type=password>"
    r = roster(
        {f"p{letter}": Pet(letter) for letter in "abcd"},
        terms=list("abcd"),
        no_results=None,
        guards={"max_failed_queries": 1},
    )
    r.sweep().expect(0, "4 added")
    r.site.routes["/welcome"] = REDESIGNED
    away = Reply(status=302, headers={"Location": "/welcome"})
    for term, reply in zip("abc", (outage, sign_in, away), strict=True):
        r.spoil(SEARCH_PATH, reply, lambda query, term=term: query["q"] == term)
    r.spoil(PET_PATH, outage)
    r.sweep().expect(0, "3 of 4 queries failed")
    assert r.news() == []


def test_a_real_halving_needs_accept_shrink_and_a_dry_run_changes_nothing(roster):
    r = roster(terms=[""], details="new", guards={"shrink_from": 7}, changelog_events=4)
    r.sweep().expect(0)
    for gone in list(PETS)[:4]:
        del r.pets[gone]
    before = r.bytes("**/*")
    r.sweep(dry_run="true").expect(0, "3 of 7 previous")
    r.sweep(dry_run="true", accept_shrink="true").expect(0, "removed a101", "4 removed")
    r.sweep(dry_run="true", accept_change="true").expect(0, "by accept_change", "4 removed")
    assert r.bytes("**/*") == before

    r.sweep(accept_shrink="true").expect(0, "Let through")
    assert [event["event"] for event in r.log()] == ["removed"] * 4
    assert (r.photos(), r.asked(PET_PATH)) == (set(r.pets), [])
    assert "3 of 7" in r.project.runs()[-1]["outputs"]["accepted_shrink"]


def test_a_bad_page_or_photo_spoils_no_record_and_most_photos_are_never_pruned(roster):
    r = roster(terms=[""], photo_refresh_days=0, guards={"warn_from": 3})
    r.sweep().expect(0)
    records, photos = r.records(), r.bytes("data/pets/photos/*")
    for gone in list(PETS)[:4]:
        del r.pets[gone]
    r.pets |= {"a107": replace(PETS["a107"], coat="red"), "a108": Pet("Unread")}
    r.spoil(PET_PATH, REDESIGNED, lambda query: query["id"] in ("a105", "a108"))
    r.spoil(PHOTO_PATH, Reply(b"junk", content_type="image/png"), lambda q: q["id"] == "a106")
    r.sweep().expect(0, "2 of 4 detail pages gave a name", "No photo was pruned: 4 of 7")
    assert r.records() == {i: records[i] for i in ("a105", "a106", "a107")}
    now = r.bytes("data/pets/photos/*")
    assert [path.stem for path in photos if now[path] != photos[path]] == ["a107"]


def test_a_corrupt_or_newer_snapshot_is_left_as_it_is(roster):
    r = roster(terms=["z"])
    current = r.project.root / "data/pets/current.json"
    current.parent.mkdir(parents=True)
    for text, why in (("{", "corrupt"), (json.dumps({"schema_version": "2.0"}), "newer")):
        current.write_text(text)
        r.sweep().expect(0, why)
        assert (r.bytes(), r.health()) == ({current: text.encode()}, "fail")


@pytest.mark.parametrize("past_the_end", ["empty", "missing", "first again"])
def test_numbered_pages_end_however_the_site_ends_them(roster, past_the_end):
    r = roster()
    r.configure(
        search_url=r.site.url(SEARCH_PATH) + "?page={page}",
        **dict.fromkeys(["terms", "next_page", "detail_url", "fields", "photo"]),
        list_fields={"name": {"css": "a"}},
        links={"web": "https://search.example/?q={name}"},
    )
    usual = r.shelter.search
    if past_the_end == "missing":
        r.spoil(SEARCH_PATH, NOT_FOUND, lambda query: query["page"] == "4")
    elif past_the_end == "first again":
        r.site.routes[SEARCH_PATH] = lambda v: usual(
            replace(v, target=SEARCH_PATH) if v.query["page"] == "4" else v
        )
    r.sweep().expect(0, "7 added")
    assert r.site.hits(SEARCH_PATH) == 4
    assert r.records()["a105"]["web"] == "https://search.example/?q=Pepper%20%26%20Salt"


def test_endless_results_and_an_unexplained_empty_page_are_failed_queries(roster):
    r = roster(terms=["", "xx", "yy", "zo"], max_pages=2, no_results={"css": ".none"})
    r.spoil(SEARCH_PATH, REDESIGNED, lambda query: query["q"] == "yy")
    r.sweep().expect(0, "2 of 4 queries failed")
    reasons = [each["reason"] for each in r.project.json("outputs/failures/pets.json")["failures"]]
    assert "no_results" in reasons[0]
    assert "max_pages" in reasons[1]


def test_a_killed_sweep_resumes_without_searching_again(roster):
    r = roster(terms="terms.txt")
    (r.project.root / "terms.txt").write_text("r & s\nË\ni\n", "utf-8")
    r.spoil(PET_PATH, None, lambda query: query["id"] == "a107")
    running = r.project.start("sweep")
    until(lambda: "a107" in r.asked(PET_PATH))
    running.signal().wait()
    r.site.routes.update(r.shelter.routes())
    r.sweep().expect(0, "Resuming")
    assert r.site.hits(SEARCH_PATH) == 0
    assert r.records().keys() == r.photos() == PETS.keys() - {"a103"}


def test_a_terms_file_may_come_from_an_editor_or_a_spreadsheet(tmp_path):
    path = tmp_path / "terms.txt"
    path.write_text('# names\r\n Zoe\u0308 \r\n\r\n"Smith, J"\r\nLee, A\r\n', "utf-16")
    assert read_terms(path) == ["Zoë", "Smith, J", "Lee, A"]


@pytest.mark.parametrize(
    ("name", "changes", "said"),
    [
        ("site", {}, "sweeps.site has the name of another source"),
        ("calls", {}, "sweeps.calls has the name of another source"),
        ("../x", {}, "lower-case letters"),
        ("pets", {"links": {"map": "https://m.example/{nmae}"}}, "{nmae}, which is no field"),
        ("pets", {"search_url": "https://s.example/?q={query}"}, "only {term} and {page}"),
        ("pets", {"cursor": {"css": "a"}}, "need each other"),
        ("pets", {"form": {}, "json": {}}, "Keep one"),
        ("pets", {"form": {"q": "{query}"}}, "form has {query}"),
        ("pets", {"name_field": "title"}, "has no 'title'"),
        ("pets", {"list_fields": {"age": {"css": "b"}}}, "'age' twice"),
        ("pets", {"guards": {"min_seen": 50}}, "min_seen must be at most 1"),
    ],
)
def test_a_sweep_that_cannot_work_is_a_configuration_error(name, changes, said):
    config = {
        "project_id": "x",
        "domain": "https://s.example",
        "contact_email": "a@s.example",
        "sweeps": {name: shelter_sweep("https://s.example") | changes},
        "feeds": {"calls": {"portal": "https://d.example", "dataset": "abcd-1234", "key": "k"}},
    }
    assert said in "\n".join(f"{dotted(path)} {why}" for path, why in problems(config))


@pytest.mark.parametrize(
    ("block", "path"),
    [
        ({"matches": {"m": {"source": "pest", "feed": "pets", "feed_time": "t"}}}, "m.source"),
        ({"matches": {"m": {"source": "pets", "feed": "pest", "feed_time": "t"}}}, "m.feed"),
        ({"notify": {"requests": {"r": {"source": "pest", "to": ["a@s.example"]}}}}, "r.source"),
        ({"stale_after_hours": {"pest": 1, "pets": 1, "site": 1}}, "stale_after_hours"),
    ],
)
def test_a_mistyped_source_name_is_a_configuration_error(block, path):
    config = {"project_id": "x", "domain": "https://s.example", "contact_email": "a@s.example"}
    ((where, why),) = problems(config | {"typed_in": {"pets": {}}} | block)
    assert dotted(where).endswith(path)
    assert "'pest', which is no source" in why
    assert "pets" in why


def test_a_lost_field_or_an_empty_promised_page_changes_no_record(serve, workspace):
    def listing(ids, tag="b", more=""):
        return "<h1>Goods</h1>" + "".join(f"<p id={n}><{tag}>5</{tag}></p>" for n in ids) + more

    link = "<a href=/2>Next</a>"
    site = serve({"/1": listing(range(25), more=link), "/2": listing(range(25, 30))})
    sweep = {
        "search_url": site.url("/1"),
        "item": {"css": "p[id]"},
        "id": {"css": "::attr(id)"},
        "next_page": {"css": "a::attr(href)"},
        "list_fields": {"price": {"css": "b", "type": "price"}},
    }
    project = workspace.project(site, sweeps={"goods": sweep})
    project.crawl("sweep").expect(0, "30 added")
    good = project.json("data/goods/current.json")

    site.routes["/2"] = REDESIGNED
    project.crawl("sweep").expect(0, "1 of 1 queries failed")
    site.routes.update({"/1": listing(range(25), "i", link), "/2": listing(range(25, 30))})
    project.crawl("sweep", on_refusal="fail").expect(3, "goods.price has a value in 5 of 30")
    assert project.json("data/goods/current.json") == good
    project.crawl("sweep", accept_change="true").expect(0, "Let through", "25 updated")


def test_a_sweep_posts_json_and_follows_its_cursor(serve, workspace):
    answers = {
        ("a", None): {"hits": [{"id": 1, "name": "Ann"}], "next": 'c"1'},
        ("a", 'c"1'): {"hits": [{"id": 2, "name": "Al"}], "next": None},
        ("b", None): {"hits": []},
    }

    def api(visit):
        asked = json.loads(visit.body)
        return Reply(json.dumps(answers[asked["q"], asked["after"]]), content_type="text/json")

    site = serve({"/api": api})
    sweep = {
        "search_url": site.url("/api"),
        "json": {"q": "{term}", "after": "{cursor}"},
        "terms": ["a", "b"],
        "cursor": {"jmespath": "next"},
        "item": {"jmespath": "hits"},
        "id": {"jmespath": "id"},
        "list_fields": {"name": {"jmespath": "name"}},
    }
    project = workspace.project(site, sweeps={"people": sweep}, cache="read-write")
    feed = project.root / "items.jsonl"
    project.crawl("sweep", "-O", str(feed)).expect(0, "2 added")
    fed = {r["key"]: r["fields"] for item in read_lines(feed) for r in item["records"]}
    assert fed == {"1": {"name": "Ann"}, "2": {"name": "Al"}}

    answers |= {("a", 'c"1'): {"hits": []}, ("b", None): {"error": "busy"}}
    project.crawl("sweep").expect(0, "2 of 2 queries failed")


def test_a_form_is_encoded_and_a_terms_own_braces_stay_text():
    spec, form = FieldSpec(css="a"), {"q": "{term}", "p": "{page}"}
    sweep = Sweep(search_url="https://s.example/{page}", item=spec, id=spec, form=form)
    task = search_task(sweep, ListingContext(term="é&{page}"), 1)
    assert task.url == "https://s.example/2"
    assert post_options(sweep, task) == {
        "method": "POST",
        "body": "q=%C3%A9%26%7Bpage%7D&p=2",
        "headers": {"Content-Type": "application/x-www-form-urlencoded"},
    }
