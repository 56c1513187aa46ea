import json
import logging
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler import masking
from crawler.demo.server import Reply
from crawler.discovery.urls import fetchable, normalise
from crawler.errors import BadInput
from crawler.masking import mask_query_of, masked
from crawler.mcp_server.addresses import web_url
from crawler.mcp_server.results import tidied
from tests.support.pages import links, page, product

SECRET = "s3cr3tvalue"


@pytest.fixture(autouse=True)
def _no_feeds(monkeypatch):
    monkeypatch.setattr(masking, "_feed_queries", {})


@pytest.mark.parametrize(
    "text",
    [
        "https://a.example/?token={}",
        "https://a.example/?a=1&access_token={}&b=2#top",
        "<GET https://a.example/?API-Key={}> (referer: None)",
        "from https://a.example/?X-Amz-Signature={}: it timed out.",
        "https://a.example/?user%5Bpassword%5D={}",
        "https://a.example/?x-vercel-protection-bypass={}",
        "https://a.example/#id_token={}",
        "https://a.example/p;jsessionid={}",
        "https://a.example/in?next=/p?key={}",
        "https://a.example/in?next=%2Fp%3Ftoken%3D{}",
        "https://a.example/in?next=%252Fp%253Ftoken%253D{}",
        "https://a.example/?password_confirmation={}",
        "https://a.example/?Passwort={}",
        "https://a.example/?auth_code={}",
        "https://a.example/?activation_key={}",
        "https://a.example/?_csrf={}",
        "https://a.example/?_vercel_share={}",
        '<a href="/p?a=1&amp;sig={}">',
        '{{"url": "/p?a=1\\u0026client_secret={}\\"", "b": 1}}',
        "ftp://me:{}@a.example/items.csv",
    ],
)
def test_a_secret_is_masked_and_nothing_else_is(text):
    assert masked(text.format("eyJh.b-c_d%2F==")) == text.format("REDACTED")


@pytest.mark.parametrize(
    "name",
    [
        "q",
        "keyword",
        "author",
        "sort_key",
        "pageToken",
        "passenger",
        "design",
        "monkey",
        "zip_code",
    ],
)
def test_an_ordinary_parameter_is_left_alone(name):
    assert masked(url := f"https://a.example:8443/@me?{name}=1&token=") == url


@pytest.mark.parametrize("spelling", [str, fetchable, normalise])
@pytest.mark.parametrize(
    "url",
    [
        "https://a.example/feed.xml?z=one&a=two",
        "https://a.example/f%c3%a9ed/?z=é one'&a=%ff.",
        "https://a.example?barekey",
        "https://a.example/feed?utm_source=x&k=a+b/c==",
    ],
)
def test_a_feeds_whole_query_is_masked_however_it_is_spelt(url, spelling):
    mask_query_of(url)
    address = spelling(url).partition("?")[0]
    assert masked(f"from {spelling(url)}: gone") == f"from {address}?REDACTED: gone"


def test_pages_that_share_a_feeds_path_or_query_keep_theirs():
    mask_query_of("https://a.example/index.php?route=feed&id=1")
    for url in ("/index.php?route=product&id=1", "/index.php?id=12", "/blog?id=1"):
        assert masked(url) == url


@given(st.lists(st.sampled_from([*"?&=\"\\ @:/.'é\n", "token", "://", "%26"])).map("".join))
def test_masked_json_is_still_json_and_masking_twice_changes_nothing(text):
    once = masked(json.dumps([text, text]))
    assert (len(json.loads(once)), masked(once)) == (2, once)


def test_an_agent_gets_no_secret_and_cannot_fetch_the_masked_url():
    result = tidied({"items": [{"url": f"https://a.example/?token={SECRET}"}]})
    assert result == {"items": [{"url": "https://a.example/?token=REDACTED"}]}
    with pytest.raises(BadInput, match="stands for a secret"):
        web_url(result["items"][0]["url"], None)


def leaks(project, *results):
    """Return the names of the outputs that show the secret."""
    texts = {f"command {n}": result.out + result.err for n, result in enumerate(results)}
    patterns = ("outputs/reports/*", "outputs/failures/*", "_state/workflows/*", "_state/events*")
    for path in (path for pattern in patterns for path in project.files(pattern)):
        if path.suffix == ".xlsx":
            with zipfile.ZipFile(path) as book:
                texts[path.name] = str([book.read(name) for name in book.namelist()])
        else:
            texts[path.name] = path.read_text("utf-8")
    return [name for name, text in texts.items() if SECRET in text]


def told(project):
    commands = (["status"], ["status", "--json"], ["notify"])
    return [project.command(*command) for command in commands]


@pytest.mark.parametrize("configured", [True, False])
def test_a_feeds_query_reaches_only_its_server(serve, workspace, configured):
    site = serve({"/p": page(product())})
    site.routes["/feed"] = Reply("", status=302, headers={"Location": f"/file?x={SECRET}2"})
    feed = {"product_feed": site.url(f"/feed?shop=7&k={SECRET}")}
    project = workspace.project(site, **(feed if configured else {}))
    arguments = {} if configured else feed

    failed = project.crawl("merchant", "-L", "DEBUG", **arguments).expect(3, "/feed?REDACTED")
    assert leaks(project, failed, *told(project)) == []

    rows = f"id\tlink\tprice\tavailability\none\t{site.url('/p')}\t1.00 EUR\tin stock"
    site.routes["/file"] = lambda visit: rows if visit.query == {"x": f"{SECRET}2"} else ""
    held = project.crawl("merchant", "-L", "DEBUG", approval="manual", **arguments).expect(0)
    approved = project.command("approve").expect(0, "1 disagreement")
    assert leaks(project, held, approved, *told(project)) == []


def test_a_pages_secret_reaches_no_log_report_or_alert(serve, workspace):
    start, gone = f"/p?a=1&token={SECRET}", f"/gone?api_key={SECRET}"
    site = serve({"/p": page(product(), body=links(gone, "/q")), "/q": page(product())})
    project = workspace.project(site, site={"start_urls": [site.url(start)]})
    first = project.crawl("site", "-L", "DEBUG").expect(0, "token=REDACTED")
    site.routes["/p"] = page(body=links(gone, "/q"))
    junit = project.root / "outputs" / "reports" / "junit.xml"

    second = project.crawl("site", fail_on="regression", junit=junit).expect(4)

    compared = [
        project.command("compare", *flag).expect(4, "REDACTED") for flag in ([], ["--json"])
    ]
    looked_at = [
        workspace.run(name, site.url(start), *flag).expect(0, "token=REDACTED")
        for name, *flag in (["inspect", "--json"], ["fix"])
    ]
    assert leaks(project, first, second, *compared, *looked_at, *told(project)) == []
    assert "token=REDACTED" in junit.read_text()
    assert site.url(start) in [row["url"] for row in project.staging("site")]


def test_a_traceback_is_masked_for_any_handler(caplog):
    masking.mask_logs()
    logging.getLogger("other").error("failed", exc_info=OSError(f"/p?token={SECRET}"))
    assert "OSError: /p?token=REDACTED" in caplog.text
