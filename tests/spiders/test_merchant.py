"""`crawl merchant`, from a feed to every output."""

import gzip
import shutil

from crawler.demo.server import Reply
from tests.support.cli import Project, read_lines
from tests.support.clocks import off_by
from tests.support.pages import links, page, product

OPEN = "select url, rule, value from mart_findings where code like 'feed_%'"


def write_feed(path, *rows):
    lines = ["id\tlink\tprice\tavailability", *("\t".join([*row, "in stock"]) for row in rows)]
    path.write_text("\n".join(lines))
    return str(path)


def variants(site):
    head = f'<link rel="canonical" href="{site.url("/p")}">'
    prices = {"1": "10.00", "2": "20.00"}
    return lambda visit: page(product(price=prices[visit.query.get("v", "1")]), head=head)


def test_findings_reach_every_output_and_stand_until_the_feed_is_read_again(workspace, serve):
    site = serve({"/": page(body=links("/p", "/p?v=1", "/p?v=2", "/q")), "/q": page(product())})
    site.routes["/p"] = variants(site)
    project = workspace.project(site)
    rows = [
        ("one", site.url("/p?v=1"), "10.00 EUR"),
        ("two", site.url("/p?v=2"), "10.00 EUR"),
        ("one", site.url("/q"), "50.00 EUR"),
        ("gone", site.url("/gone"), "1.00 EUR"),
        ("lost", "", "1.00 EUR"),
    ]
    feed = write_feed(workspace.root / "feed.txt", *rows)
    project.crawl("merchant", "-O", "items.jsonl", product_feed=feed, fail_on="warning").expect(
        4, "Product feed: 5 items; 2 disagreements, 1 unpaired, 2 invalid."
    )
    expected = {
        (site.url("/p?v=2"), "feed.price", "item two: feed 10.00 EUR, markup 20.00"),
        (site.url("/q"), "feed.price", "item one: feed 50.00 EUR, markup 49.00"),
        (site.url("/q"), "feed.repeated-id", "item one: line 4"),
        (site.url("/gone"), "feed.dead-link", "item gone: the page was not found (HTTP 404)"),
        (site.origin, "feed.missing", "item lost"),
    }

    def of_feed(findings):
        return {(f["url"], f["rule"], f["value"]) for f in findings if f["code"][:5] == "feed_"}

    def stands():
        assert set(project.sql(OPEN)) == expected
        assert (
            of_feed(read_lines(project.files("outputs/reports/*-findings.jsonl")[-1])) == expected
        )
        assert "markup give different prices" in str(project.sheet())

    stands()
    items = read_lines(workspace.root / "items.jsonl")
    assert of_feed(f for item in items for f in item["findings"]) == {
        found for found in expected if found[0] != site.origin
    }
    project.crawl("site").expect(0, " 0 fixed")
    stands()
    shutil.rmtree(project.root / "_state")
    project.command("audit").expect(0)
    stands()

    site.routes["/q"] = Reply(status=403)
    write_feed(workspace.root / "feed.txt", rows[0], ("two", rows[1][1], "20 EUR"), rows[2])
    # Fixed are the price of `two` and the dead link. This state knows no earlier run of the feed.
    project.crawl("merchant", product_feed=feed).expect(0, " 0 new, 2 fixed")
    assert {(url, rule) for url, rule, _ in project.sql(OPEN)} == {
        (site.url("/q"), f"feed.{name}") for name in ("price", "repeated-id", "not-read")
    }


def test_a_later_crawl_brings_the_findings_up_to_date_with_the_pages(workspace, serve):
    paths = ["/mended", "/changed", "/same", "/sound", "/retired", "/bare"]
    site = serve({path: page(product(price="20.00")) for path in paths})
    project = workspace.project(site)
    prices = dict.fromkeys([*paths, "/restored"], "10 EUR") | {"/sound": "20 EUR"}
    rows = [(path[1:], site.url(path), price) for path, price in prices.items()]
    project.crawl("merchant", product_feed=write_feed(workspace.root / "feed.txt", *rows)).expect(0)
    for path, price in {"/mended": 10, "/restored": 10, "/changed": 30, "/sound": 30}.items():
        site.routes[path] = page(product(price=f"{price}.00"))
    site.routes |= {"/retired": Reply(status=404), "/bare": page()}
    expected = {
        "item changed: feed 10 EUR, markup 30.00",
        "item same: feed 10 EUR, markup 20.00",
        "item bare: feed 10 EUR, markup 20.00",  # a page that loses its markup is not fixed
    }
    project.crawl("scrapling", urls=",".join(prices)).expect(0)
    assert {value for *_, value in project.sql(OPEN)} == expected
    shutil.rmtree(project.root / "_state")
    project.command("audit").expect(0)
    assert {value for *_, value in project.sql(OPEN)} == expected


def test_reading_one_feed_leaves_the_findings_of_another_open(workspace, serve):
    site = serve({f"/{name}": page(product(price="20.00")) for name in "abc"})
    project = workspace.project(site)

    def check(file, prices, **options):
        rows = [(name, site.url(f"/{name}"), f"{price} EUR") for name, price in prices.items()]
        feed = write_feed(workspace.root / file, *rows)
        return project.crawl("merchant", product_feed=feed, **options)

    def disputed():
        return sorted(url[-1] for url, *_ in project.sql(OPEN))

    check("de-2027-01-01.txt", {"a": 10, "b": 10, "c": 10}).expect(0)
    check("at.txt", {"a": 20, "b": 10}, fail_on="warning").expect(
        4, " 0 new, 0 fixed", "1 disagreement,", "Other feeds have 2 open", "/b: The feed"
    )
    assert disputed() == ["a", "b", "c"]
    check("ch.txt", {"a": 20, "b": 20, "c": 20}).expect(0, " 0 fixed")
    project.command("prune", "--max-size", "1B").expect(0)
    shutil.rmtree(project.root / "_state")
    project.command("audit").expect(0)
    assert disputed() == ["a", "b", "c"]
    check("de-fixed.txt", {"a": 20, "b": 10, "c": 10}).expect(0, " 0 new, 1 fixed")
    check("de-2027-01-02.txt", {"a": 20, "b": 20}).expect(0, " 1 fixed")
    assert disputed() == ["b"]

    check("de.txt", {"a": 20, "b": 20}, prepare=off_by(days=46)).expect(0, " 0 fixed", "45 days")
    assert disputed() == []
    assert "1 fixed" not in project.command("compare").expect(0).out


def test_a_feeds_findings_fail_a_build_unless_they_are_ignored(workspace, serve):
    site = serve({"/p": page()})
    feed = write_feed(
        workspace.root / "feed.txt", ("a", site.url("/p"), "1 EUR"), ("b", "", "1 EUR")
    )
    site.routes["/feed.gz"] = Reply(
        gzip.compress((workspace.root / feed).read_bytes()), content_type="application/gzip"
    )
    audit = {"fail_on": "warning", "ignore": [{"code": "feed_unpaired", "reason": "Known."}]}
    project = workspace.project(site, product_feed=site.url("/feed.gz"), audit=audit)
    project.crawl("merchant").expect(4, "1 failing finding", ": A feed item has no link")
    audit["ignore"].append({"code": "feed_invalid", "reason": "Known."})
    project.configure(audit=audit)
    project.crawl("merchant").expect(0, "0 unpaired, 0 invalid")
    project.crawl("merchant", product_feed=site.url("/none")).expect(3, "not found (HTTP 404)")
    project.crawl("merchant", product_feed="none.xml").expect(2, "does not exist")


def test_the_demo_shop_shows_each_kind_of_finding(workspace):
    workspace.run("demo", "--feed").expect(0)
    assert {rule.removeprefix("feed.") for _, rule, _ in Project(workspace, "demo").sql(OPEN)} == {
        *("price", "sale-price", "price-ratio", "price-not-shown", "currency", "availability"),
        *("condition", "no-offer", "dead-link", "invalid"),
    }
