import json
import subprocess
import sys
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import parse

import pytest
import yaml

from crawler.demo.server import Reply
from crawler.discovery.scope import SiteScope
from crawler.discovery.static_site import UNNAMED, StaticSite
from crawler.errors import BadInput
from crawler.formats.json_schemas import check
from crawler.operations.scan_sides import sides_of, source_of
from tests.support import saved_sites
from tests.support.pages import links, page, product
from tests.support.scans import limit_requests, stay_on_loopback
from tests.support.systems import needs_posix

HOME = "https://shop.example"
BARE, WWW = "http://shop.example", "http://www.shop.example"
NOINDEX = '<meta name="robots" content="noindex">'
QUICK = ("-s", "DOWNLOAD_DELAY=0", "-s", "AUTOTHROTTLE_ENABLED=0", "-s", "TIERCRAWL_RETRIES=0")
ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text("utf-8"))


def shop(home=HOME, head="", without=(), count=3):
    """Return a shop's pages by path. Nothing links to /unlinked/, which has an error."""
    paths = [f"/p/stool-{n}/" for n in range(count)]
    nodes = {path: [product(f"Stool {path}", without=without)] for path in paths}
    nodes |= {"/": [], "/unlinked/": [product(without=["name"])]}
    return {
        path: page(
            *found,
            title=path,
            head=f'{head}<link rel="canonical" href="{home}{path}">',
            body=links(*(home + each for each in paths if path == "/")),
        )
        for path, found in nodes.items()
    }


def build(folder, pages):
    for path, text in pages.items():
        file = folder / (path[1:] + "index.html" * path.endswith("/"))
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8")
    return folder


def robots(closed):
    return {"/robots.txt": Reply(f"User-agent: *\nDisallow: {closed}", content_type="text/plain")}


def failed(junit):
    cases = parse(junit).iter("testcase")
    return {case.get("name") for case in cases if case.find("failure") is not None}


@pytest.mark.parametrize(
    ("typed", "why"),
    [
        *((typed, "no folder") for typed in ["dist", "./site.v2", "out/html", "", r"C:\site"]),
        ("empty", "no HTML page"),
        ("empty/404.html", "is a file"),
    ],
)
def test_a_folder_that_was_not_built_is_refused(tmp_path, monkeypatch, typed, why):
    monkeypatch.chdir(build(tmp_path / "empty", {"/404.html": ""}).parent)
    with pytest.raises(BadInput, match=why):
        source_of(typed)


@pytest.mark.parametrize(
    ("named", "against", "home"),
    [
        (f"{HOME}/docs", None, f"{HOME}/docs/"),
        ("", None, UNNAMED),
        ("", f"{HOME}/docs", f"{HOME}/docs/"),
        ("", f"{HOME}/docs/p/stool-1", f"{HOME}/docs/"),
        ("", f"{HOME}/p/stool-1/", f"{HOME}/"),
        ("https://www.shop.example", f"{HOME}/", "https://www.shop.example/"),
        ("http://shop.example", f"{HOME}/", f"{HOME}/"),
        ("http://localhost:1313", f"{HOME}/", f"{HOME}/"),
    ],
)
def test_a_folder_is_read_where_it_would_be_deployed(tmp_path, named, against, home):
    folder = StaticSite(build(tmp_path, shop(named)))
    side = sides_of(folder, against, whole=False, level=None)[-1]
    assert (side.home, "TIERCRAWL_ALIAS" in side.settings) == (home, False)


def test_neither_side_reads_what_the_build_leaves_to_another_server(tmp_path):
    rules = [f"{path} https://other.example/:splat 200" for path in ("/blog/*", "/p/*", "/*")]
    rules += ["/old/* https://other.example/ 301", "/app/* /index.html 200"]
    folder = StaticSite(build(tmp_path, shop() | {"/_redirects": "\n".join(rules)}))
    left, read = ["/blog", "/blog/a/?b"], ["/", "/blogs", "/p/lost/", "/old/a", "/app/a"]
    for side in sides_of(folder, f"{HOME}/", whole=False, level=None):
        scope = SiteScope([HOME], exclude=side.project.config.site.exclude)
        assert [path for path in left + read if scope.includes(HOME + path)] == read


def test_a_live_site_with_nothing_at_the_builds_base_path_is_not_blamed(tmp_path):
    folder = StaticSite(build(tmp_path, shop(f"{HOME}/repo")))
    live, _ = sides_of(folder, f"{HOME}/", whole=False, level=None)
    assert f"{HOME}/repo/" in live.advice


def test_a_folder_is_read_whole_and_asks_no_host(workspace, serve):
    named = serve({})
    home = named.url("/docs")
    rules = {
        "/_redirects": f"/docs/away {named.origin}/",
        "/robots.txt": "User-agent: *\nDisallow: /",
    }
    build(workspace.root / "public", shop(home) | rules | {"/é.html": page(body=links("away"))})
    no_pages = "/node_modules/a/test.html", f"/127.0.0.1-{named.port}-scan.html"
    build(workspace.root / "public", dict.fromkeys(no_pages, page("{")))

    workspace.run("scan", "public", "--fail-on=error", "--junit=j.xml", "-o", "r.html").expect(4)

    assert failed(workspace.root / "j.xml") == {f"{home}/unlinked"}
    assert f"{home}/%C3%A9.html" in (workspace.root / "j.xml").read_text("utf-8")
    assert f"{home}/unlinked" in (workspace.root / "r.html").read_text("utf-8")
    assert not named.visits


def test_a_short_breadcrumb_is_told_in_plain_words(workspace):
    step = {"@type": "ListItem", "position": 1, "name": "Posts"}
    trail = {"@context": "https://schema.org", "@type": "BreadcrumbList", "itemListElement": [step]}
    build(workspace.root / "public", {"/": page(), "/posts/": page(trail, title="Posts")})
    said = "BreadcrumbList has too few items", "Begin the breadcrumb trail with the home page"
    workspace.run("scan", "public").expect(0, *said)


def test_a_folder_passes_against_a_local_server_of_the_same_build(workspace, serve):
    about = page(title="About")
    build(workspace.root / "public", shop() | {"/about.html": about})
    moved = Reply("", 308, headers={"Location": "/about"})
    live = serve(shop() | {"/about.html": moved, "/about": about})

    result = workspace.run("scan", "public", "--against", live.origin, "--json", *QUICK).expect(0)

    check(found := json.loads(result.out), "comparison")
    assert (found["pages_compared"], found["changes"]) == (6, [])


@pytest.mark.long
@pytest.mark.parametrize("shells", [["/app/"], ["/app/", "/p/stool-1/"]])
def test_a_folders_page_may_need_scripts_only_if_the_live_one_does(workspace, serve, shells):
    shell = '<!doctype html><title>App</title><div id="root"></div><script src="/a.js"></script>'
    script = "root.innerHTML = '<h1>App</h1>' + '<p>Some words of the app.</p>'.repeat(50)"
    live = serve(shop() | {"/app/": shell, "/a.js": Reply(script, content_type="text/javascript")})
    build(workspace.root / "public", shop() | dict.fromkeys(shells, shell))

    result = workspace.run("scan", "public", "--against", live.origin, *QUICK)

    result.expect(*((4, "1 page could not be read") if shells[1:] else (0, "could not be seen")))


@pytest.mark.long
@pytest.mark.parametrize(
    ("live", "built", "codes"),
    [("", "", set()), (WWW, WWW, set()), (WWW, BARE, {"canonical_changed"})],
    ids=["unnamed", "same", "lost www"],
)
def test_a_folder_is_served_with_www_if_the_live_site_is(workspace, serve, live, built, codes):
    def answer(visit):
        if visit.headers["Host"].startswith("www."):
            return shop(live).get(visit.path, Reply("", 404))
        return Reply("", 301, headers={"Location": WWW + visit.path})

    build(workspace.root / "public", shop(built))
    options = "--against", BARE, "--json", "-s", f"TIERCRAWL_NAMED_URLS={BARE},{WWW}", *QUICK
    prepare = partial(stay_on_loopback, {80: serve({"*": answer}).port})

    result = workspace.run("scan", "public", *options, prepare=prepare)

    found = json.loads(result.expect(4 if codes else 0).out)
    changes = (change for change in found["changes"] if change["group"] != "finding")
    assert (found["pages_compared"], {change["code"] for change in changes}) == (5, codes)


@pytest.mark.parametrize(("without", "code"), [((), 0), (["offers"], 4)])
def test_a_preview_may_be_closed_to_search_engines(workspace, serve, without, code):
    build(workspace.root / "live", shop())
    preview = serve(shop(head=NOINDEX, without=without) | robots("/"))

    options = "--against=live", "--junit=j.xml", "-o", "r.html", "-s", "ROBOTSTXT_OBEY=0"
    result = workspace.run("scan", preview.origin, *options, *QUICK)

    result.expect(code, "Compared 5 pages")
    assert len(failed(workspace.root / "j.xml")) == (3 if code else 0)
    shown = (workspace.root / "r.html").read_text("utf-8").partition('id="data"')[0]
    assert f"--domain {HOME} " in shown
    assert ("3 pages got worse" in shown and "3 pages under /p/ lost" in shown) == bool(code)


def test_a_preview_that_robots_txt_closes_is_not_read(workspace, serve):
    build(workspace.root / "live", shop())
    preview = serve(shop() | robots("/"))
    result = workspace.run("scan", preview.origin, "--against=live", *QUICK)
    result.expect(4, "-s ROBOTSTXT_OBEY=0")
    assert {visit.path for visit in preview.visits} == {"/robots.txt"}


def test_only_the_previews_robots_txt_is_lifted(workspace, serve):
    live, preview = serve(robots("/p/stool-1/")), serve(robots("/"))
    for site in (live, preview):
        site.routes |= shop(site.origin)
    options = "--against", live.origin, "--set=ROBOTSTXT_OBEY=0"
    workspace.run("scan", preview.origin, *options, *QUICK).expect(0, "Compared 3 pages")
    assert not live.hits("/p/stool-1/")


def test_a_folder_is_reported_at_its_own_address_and_with_no_project(workspace, serve):
    changed = {"/new/": page(title="New"), "/p/stool-1/": shop(head=NOINDEX)["/p/stool-1/"]}
    build(workspace.root / "public", shop() | changed)
    live = serve(shop())

    result = workspace.run("scan", "public", "--against", live.origin, "--junit=j.xml", *QUICK)

    result.expect(4, f"{HOME}/p/stool-1")
    assert "Not fetched" not in result.err
    assert failed(workspace.root / "j.xml") == {f"{HOME}/p/stool-1"}
    html = (workspace.root / "shop.example-scan.html").read_text("utf-8")
    assert f"tiercrawl init shop --domain {HOME} " in html
    assert live.origin not in html
    assert "tiercrawl accept" not in html


@pytest.mark.long
@pytest.mark.parametrize(
    ("pages", "phrase"),
    [
        (shop(head=NOINDEX), "noindex"),
        (shop("http://localhost:1313"), "canonical"),
        ({"/": shop()["/"]}, "Only 1 of the 5 pages"),
        (dict.fromkeys(shop(), ""), "did not finish"),
        (shop() | {"/p/stool-1/": ""}, "Regressions on 1 page"),
        (shop() | {"/p/new/": page("{")}, "new error"),
    ],
    ids=["noindex", "localhost", "home alone", "empty files", "one empty file", "new page"],
)
def test_a_broken_build_fails(workspace, pages, phrase):
    build(workspace.root / "live", shop())
    build(workspace.root / "public", pages)
    workspace.run("scan", "public", "--against=live", "--junit=j.xml").expect(4, phrase)
    assert failed(workspace.root / "j.xml")


@pytest.mark.long
@pytest.mark.parametrize("down_first", [True, False])
def test_a_side_that_is_down_fails(workspace, serve, down_first):
    sides = [build(workspace.root / "public", shop()), serve({"*": Reply("", 500)}).origin]
    later, earlier = sides if down_first else sides[::-1]
    result = workspace.run("scan", later, "--against", earlier, "--junit=j.xml", *QUICK)
    result.expect(3 if down_first else 4, "did not finish")
    assert failed(workspace.root / "j.xml")


@pytest.mark.long
@pytest.mark.parametrize("later", ["folder", "preview"])
@pytest.mark.parametrize("without", [(), ["offers"]], ids=["same", "broken"])
def test_a_large_site_is_compared_on_its_samples_pages(workspace, serve, later, without):
    live = serve({})
    live.routes |= shop(live.origin, count=450)
    pages = shop(live.origin, without=without, count=450)
    site = serve(pages).origin if later == "preview" else build(workspace.root / "public", pages)

    result = workspace.run("scan", site, "--against", live.origin, "--json", *QUICK)

    found = json.loads(result.expect(4 if without else 0, "This is a sample").out)
    assert 250 < found["pages_compared"] < len(live.visits) <= 300
    if without:
        assert found["pages_regressed"] == found["pages_compared"] - 1
    else:
        assert found["changes"] == []


def test_an_old_error_outside_the_sample_is_no_regression_in_the_report(workspace, serve):
    pages = shop(count=12)
    build(workspace.root / "public", pages)
    options = "--against", serve(pages).origin, "--fail-on=error", "-o", "r.html", *QUICK

    result = workspace.run("scan", "public", *options, prepare=partial(limit_requests, 12))

    result.expect(4, "This is a sample", "No regression", "Fails --fail-on error")
    assert "got worse" not in (workspace.root / "r.html").read_text("utf-8")


def recorded_states():
    index = saved_sites.FOLDER / "index.json"
    states = json.loads(index.read_bytes())["states"] if index.exists() else {}
    return [(name, state["kind"]) for name, state in states.items() if name.startswith("blog")]


@pytest.mark.long
@saved_sites.needs_sites
@pytest.mark.parametrize(("state", "kind"), recorded_states())
def test_only_the_recorded_blogs_harmful_builds_fail(workspace, state, kind):
    for folder, name in (("live", "blog-0"), ("public", state)):
        saved = saved_sites.read_state(saved_sites.FOLDER, name)
        replies = saved_sites.replies_of(saved, {saved["origin"]: HOME}).items()
        moved = (f"{path} {r.headers['Location']}" for path, r in replies if r.status == 301)
        files = {path: reply.body for path, reply in replies if reply.status == 200}
        build(workspace.root / folder, files | {"/_redirects": "\n".join(moved)})
    verdict = (4, "Regressions on") if kind == "harmful" else (0, "No regression")
    workspace.run("scan", "public", "--against=live").expect(*verdict)


def test_the_action_pastes_no_expression_into_a_script():
    scripts = [step["run"] for step in ACTION["runs"]["steps"] if "run" in step]
    assert scripts
    assert not any("${{" in script for script in scripts)


@needs_posix
def test_the_actions_step_fails_with_a_summary_annotations_and_junit(workspace):
    root, folder = workspace.root, "-my $(site), 1"
    odd = page(product(price="\n::add-mask::a ##[error]`![b](https://b.example)"), title="odd")
    build(root / "live", shop())
    build(root / folder, shop() | {"/p/stool-1/": odd})
    inputs = {name: each.get("default", "") for name, each in ACTION["inputs"].items()}
    inputs |= {"site": folder, "against": "live"}
    values = {f"${{{{ inputs.{name} }}}}": value for name, value in inputs.items()}
    values["${{ steps.install.outputs.tiercrawl }}"] = Path(sys.executable).with_name("tiercrawl")
    step = ACTION["runs"]["steps"][-1]
    env = {name: str(values[value]) for name, value in step["env"].items()}
    env |= {"GITHUB_STEP_SUMMARY": str(root / "summary.md"), "GITHUB_WORKSPACE": str(root)}

    done = subprocess.run(
        ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
        cwd=root,
        env=workspace.environment | env,
        capture_output=True,
        text=True,
    )

    said = done.stdout + done.stderr
    assert done.returncode == 4, said
    commands = [line for line in said.splitlines() if line.lstrip().startswith("::")]
    place = "::error title=Regression,file=-my $(site)%2C 1/p/stool-1/index.html"
    assert {line[: len(place)] for line in commands} == {place}
    assert "add-mask" in said
    assert "##[" not in said
    assert (root / "summary.md").read_text("utf-8").startswith("## tiercrawl: failed")
    assert failed(root / inputs["junit"]) == {f"{HOME}/p/stool-1"}
    assert (root / inputs["report"]).exists()
