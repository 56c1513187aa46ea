import json
import signal
import ssl
from functools import partial

import pytest
import trustme

from crawler.demo.server import Reply
from crawler.discovery.sample import Stratum
from crawler.errors import BadInput
from crawler.operations.scan_sides import site_url
from crawler.reports.scan import Extent
from tests.support.cli import until
from tests.support.pages import links, page, product
from tests.support.scans import limit_requests, stay_on_loopback

QUICK = ("-s", "DOWNLOAD_DELAY=0", "-s", "AUTOTHROTTLE_ENABLED=0", "-s", "TIERCRAWL_MAX_TIER=get")


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("shop.example", "https://shop.example/"),
        (" <www.Shop.example/p/1#top>", "https://www.shop.example/p/1"),
        ("http://shop.example", "http://shop.example/"),
        ("shop.example:8443", "https://shop.example:8443/"),
        ("localhost:1313", "http://localhost:1313/"),
    ],
)
def test_an_address_is_taken_as_people_type_it(typed, url):
    assert site_url(typed) == url


@pytest.mark.parametrize("typed", ["", "shop", "ftp://shop.example", "https://a:b@shop.example"])
def test_anything_else_is_refused(typed):
    with pytest.raises(BadInput):
        site_url(typed)


def test_an_estimate_extends_only_to_the_unread_urls_of_the_same_stratum():
    strata = {f"https://a.example/p/{n}": Stratum("/p/*") for n in range(1000)}
    strata |= {f"https://a.example/s/{n}": Stratum("/s/*") for n in range(6)}
    read = [*strata][:50] + [*strata][1000:]
    extent = Extent(60, 56, 950, 0, strata, {url: url for url in read})
    assert extent.estimate(set(read[:5])) == (100, 46, 210)
    assert extent.estimate(set(read[:50])) == (1000, 930, 1000)
    assert extent.estimate(set(read[50:])) is None


def shop(serve, products, hops=0):
    """Its products lack a price, and each is reached through so many redirects."""
    site = serve({"/": page(product())})
    entries = "".join(f"<url><loc>{site.origin}/p/{n}</loc></url>" for n in range(products))
    site.routes["/sitemap.xml"] = Reply(f"<urlset>{entries}</urlset>", content_type="text/xml")

    def answer(visit):
        if visit.path.count("x") < hops and visit.path.startswith("/p/"):
            return Reply(status=301, headers={"Location": f"{visit.path}x"})
        return page(product() | {"offers": {"@type": "Offer"}})

    site.routes["*"] = answer
    return site


@pytest.fixture
def scan(workspace, tmp_path_factory):
    """Start a scan, and check afterwards that it has left no temporary file."""
    temporary = tmp_path_factory.mktemp("temporary")

    def start(*arguments, most=40, env=None):
        env = {"TMPDIR": str(temporary), **(env or {})}
        prepare = partial(limit_requests, most)
        return workspace.start("scan", *arguments, env=env, prepare=prepare)

    yield start
    assert not [*temporary.iterdir()]


def files(workspace):
    return [path for path in workspace.root.iterdir() if path.name != "logs"]


def test_a_small_site_is_read_whole_and_leaves_only_its_report(serve, workspace, scan):
    site, monitor = shop(serve, 5), serve({})
    env = {"TIERCRAWL_PING_URL": monitor.origin, "TIERCRAWL_DATABASE_URL": "nonsense"}
    result = scan(site.url("/p/unlisted?token=hush"), *QUICK, env=env).wait()
    result.expect(0, "7 in all", "Do these first", "tiercrawl init my-site")
    (report,) = files(workspace)
    html = report.read_text("utf-8")
    assert "merchant_m2" in html
    assert not monitor.visits
    for absent in ("sample", "hush", "crawl scrapling", ".xlsx"):
        assert absent not in result.out + result.err + html.partition("<main>")[2]


def test_a_large_site_is_sampled_with_estimates_apart(serve, workspace, scan):
    site = shop(serve, 2000)
    result = json.loads(scan(site.origin, "--json", *QUICK).wait().expect(0).out)
    assert result["requests"] == len(site.visits) == 40
    assert (result["sample"], result["urls_found"]) == (True, 2001)
    first = result["issues"][0]
    assert first["pages"] == result["patterns"][0]["read"] < 40
    assert first["estimate"]["likely"] == 2000
    assert "This is a sample" in (workspace.root / result["report"]).read_text("utf-8")


def test_redirects_cannot_take_it_past_the_budget_or_pass_for_failures(serve, scan):
    site = shop(serve, 200, hops=3)
    result = json.loads(scan(site.origin, "--json", *QUICK).wait().expect(0).out)
    assert len(site.visits) <= 40
    assert (result["sample"], result["pages_not_seen"]) == (True, 0)


def test_all_reads_past_the_budget(serve, scan):
    site = shop(serve, 12)
    scan(site.origin, "--all", *QUICK, most=5).wait().expect(0, "13 in all")


def test_a_site_that_refuses_us_gets_no_report(serve, workspace, scan):
    site = serve({"*": Reply("No.", 403)})
    result = scan(site.origin, *QUICK).wait().expect(3, "refused it")
    assert "max_tier" not in result.err
    assert not files(workspace)


def test_a_site_that_has_moved_names_the_address_to_scan(serve, workspace, scan):
    new = serve({"/": page(product())})
    old = serve({"/": Reply(status=301, headers={"Location": new.origin})})
    named = f"TIERCRAWL_NAMED_URLS={old.origin},{new.origin}"  # since they are private
    scan(old.origin, *QUICK, "-s", named).wait().expect(3, new.origin)
    assert not files(workspace)


@pytest.fixture
def scan_named(serve, workspace, tmp_path_factory):
    """Scan shop.example, which redirects to `home`. Only `certified` names have https."""

    def run(typed, home, certified):
        def answer(scheme, visit):
            if f"{scheme}://{visit.headers['Host']}" != home:
                return Reply(status=301, headers={"Location": home + visit.path})
            pages = {"/": page(body=links("/p/1")), "/p/1": page(product())}
            return pages.get(visit.path, Reply("", 404))

        authority, roots = trustme.CA(), tmp_path_factory.mktemp("roots") / "roots.pem"
        authority.cert_pem.write_to_path(roots)
        secure = plain = serve({"*": partial(answer, "http")})
        if certified:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            authority.issue_cert(*certified).configure_cert(tls)
            secure = serve({"*": partial(answer, "https")}, tls=tls)
        named = f"TIERCRAWL_NAMED_URLS=http://shop.example,https://shop.example,{home}"  # private
        options = "-s", named, "-s", "TIERCRAWL_RETRIES=0", *QUICK
        prepare = partial(stay_on_loopback, {80: plain.port, 443: secure.port})
        env = {"SSL_CERT_FILE": str(roots)}
        return workspace.run("scan", typed, *options, env=env, prepare=prepare)

    return run


@pytest.mark.parametrize("typed", ["shop.example", "http://shop.example"])
def test_a_site_is_reported_at_the_address_that_it_redirects_to(scan_named, typed):
    home = "https://www.shop.example"
    result = scan_named(typed, home, ["shop.example", "www.shop.example"])
    result.expect(0, "2 audited", f"--domain {home} ")


def test_a_site_with_no_https_is_read_over_http_unless_https_was_typed(scan_named):
    home = "http://shop.example"
    scan_named("shop.example", home, []).expect(0, "2 audited", "read over http", f"{home} ")
    scan_named("https://shop.example", home, []).expect(3)


def test_a_refused_certificate_is_no_reason_to_use_http(scan_named):
    scan_named("shop.example", "http://shop.example", ["b.example"]).expect(3, "another name")


def test_ctrl_c_reports_on_what_was_read(serve, workspace, scan):
    site = shop(serve, 2000)
    running = scan(site.origin, "--all", *QUICK, "-s", "DOWNLOAD_DELAY=0.02")
    until(lambda: len(site.visits) > 30)
    result = running.signal(signal.SIGINT).wait().expect(130, "This is a sample")
    assert "resumes" not in result.err
    assert len(files(workspace)) == 1
