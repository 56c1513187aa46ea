import re
from datetime import date
from pathlib import Path

from crawler import limits
from crawler.checks.auditor import AuditOptions, Auditor
from crawler.checks.model import MerchantOptions
from crawler.markup.document import Document
from crawler.markup.extract import extract_markup
from crawler.markup.graph import Graph
from crawler.spiders.site.spider import ALWAYS_QUEUED
from tests.support.pages import page, product
from tests.support.sites import sitemap

TABLE = Path(__file__).parents[2] / "docs" / "limits.md"
UNITS = {"GiB": 1024 * limits.MIB, "MiB": limits.MIB, "KiB": 1024, "": 1}
URL = "https://shop.example/a"


def audit(html):
    auditor = Auditor(AuditOptions(merchant=MerchantOptions(date(2026, 1, 1))))
    return auditor.audit(extract_markup(Document(URL, html.encode())), URL)


def test_the_table_gives_every_limit_as_the_code_has_it():
    rows = re.findall(r"\| ([\d,]+) ?([GMK]iB)?[^|]*\|[^|]*\| `(\w+)` \|", TABLE.read_text("utf-8"))
    stated = {name: int(number.replace(",", "")) * UNITS[unit] for number, unit, name in rows}
    assert stated | {"MIB": limits.MIB} == {k: v for k, v in vars(limits).items() if k.isupper()}


def test_thousands_of_products_that_share_thousands_of_offers_are_refused():
    offers = {"@id": "#o", "@type": "AggregateOffer", "offers": [f"/{n}" for n in range(3000)]}
    products = [{"@type": "Product", "offers": {"@id": "#o"}}] * 3000
    (finding,) = audit(page({"@graph": [offers, *products]})).findings
    assert finding.message == "Too many nodes refer to the same long lists"


def test_a_group_whose_thousand_variants_point_back_is_audited():
    variants = [product(str(n)) | {"isVariantOf": {"@id": "#g"}} for n in range(1000)]
    group = {"@id": "#g", "@type": "ProductGroup", "name": "Stools", "hasVariant": variants}
    assert audit(page(group)).types == ("ProductGroup",)


def test_a_node_keeps_only_so_many_types():
    (entity,) = Graph({"@id": "#a", "@type": f"T{n}"} for n in range(500)).entities
    assert len(entity.types) == limits.NODE_TYPES


def test_rdfa_properties_that_each_hold_the_whole_page_are_refused():
    nest = '<div vocab="https://schema.org/" typeof="Thing">' + '<div property="name">' * 200
    markup = extract_markup(Document(URL, page(body=nest + "<br>" * 10_000).encode()))
    assert [p.snippet for p in markup.problems] == ["its properties span too much of the page"]


def test_sitemap_urls_that_max_pages_puts_out_of_reach_are_counted_and_not_queued(serve, workspace):
    site = serve({"*": page()})
    paths = [*(f"/p/{number}" for number in range(ALWAYS_QUEUED + 500)), "/"]
    site.routes["/sitemap.xml"] = sitemap(dict.fromkeys(map(site.url, paths)))
    project = workspace.project(site, site={"max_pages": 2}, approval="manual")
    project.crawl("site").expect(0, "2 of 10,501 URLs", "10,499 URLs still to fetch")
    assert project.sql("SELECT count(*) FROM frontier WHERE kind = 'page'") == [
        (ALWAYS_QUEUED + 1,)
    ]
