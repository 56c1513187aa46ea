from io import BytesIO

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from crawler.checks.auditor import AuditOptions, Auditor
from crawler.checks.image_files import FIRST_BYTES, ImageFile, read_image
from crawler.checks.observation import Observation, PackedAudit, PageStatus, pack_links
from crawler.checks.regressions.indexing import BECAME_NOINDEX
from crawler.checks.ruleset import check_site
from crawler.checks.site import Site
from crawler.ladder.politeness.robots import rules_for
from crawler.markup.document import Document
from crawler.markup.extract import extract_markup
from crawler.run.auditing.site_files import closed_by
from tests.support.pages import page, product

SITE = "https://shop.example"
AUDITOR = Auditor(AuditOptions())


def audit(path, html, **headers):
    document = Document(SITE + path, html.encode(), "text/html")
    found = AUDITOR.audit(extract_markup(document), document.url, document, headers=headers)
    return PackedAudit.of(found).unpack()


def live(path, *nodes, links=(), lang="en", **facts):
    html = page(*nodes).replace("<html>", f'<html lang="{lang}">')
    packed = pack_links(SITE + link for link in links)
    seen = Observation(
        SITE + path,
        PageStatus.AUDITED,
        "",
        packed_audit=PackedAudit.of(audit(path, html)),
        packed_links=packed,
    )
    return seen.but(indexable=True, **facts)


def other(path, status, *hops, **facts):
    return Observation(SITE + path, status, "", redirects=[SITE + hop for hop in hops], **facts)


def found(*pages, **known):
    lines = check_site(Site(AuditOptions(), lambda: pages, **known))
    return sorted((u.removeprefix(SITE), f.rule, f.value.replace(SITE, "")) for u, f in lines)


def rules(*pages, **known):
    return [line[:2] for line in found(*pages, **known)]


GONE = other("/gone", PageStatus.GONE)
HIDDEN = other("/hidden", PageStatus.NOINDEX, indexable=False)
MOVED = other("/moved", PageStatus.REDIRECTED, "/a")
DOWN = other("/down", PageStatus.UNSEEN, http_status=503)


@pytest.mark.parametrize(
    ("canonical", "rule"),
    [
        (f"{SITE}/gone/", "dead"),
        (f"{SITE}/hidden", "noindex"),
        (f"{SITE}/moved", "redirected"),
        ("https://staging.example/a", "other-host"),
        ("https://www.shop.example/a", None),
        (f"{SITE}/a/", None),
        (f"{SITE}/down", None),
        (f"{SITE}/never-crawled", None),
    ],
)
def test_a_canonical_is_bad_only_if_its_target_is_known_to_be(canonical, rule):
    named = rules(live("/a", canonical=canonical), GONE, HIDDEN, MOVED, DOWN)
    assert named == [("/a", f"canonical.{rule}")] * bool(rule)


def test_a_staging_copy_may_name_other_hosts_and_keep_google_out():
    pages = live("/a", product(), canonical="https://live.example/a"), HIDDEN
    hidden = live("/b", canonical=f"{SITE}/hidden")
    assert not found(*pages, hidden, staging=True, closed=lambda url, agents: True)


def test_canonicals_that_disagree_are_named_and_one_said_twice_is_not():
    html = page(head='<link rel="canonical" href="/a">')
    for header, count in (("/a", 0), ("/b", 1)):
        findings = audit("/a", html, link=f'<{header}>; rel="canonical"').findings
        assert sum(f.rule == "canonical.several" for f in findings) == count


def test_a_link_is_broken_only_if_its_target_answered_that_it_is_gone():
    linking = live("/a", links=["/gone/", "/down", "/moved", "/hidden", "/never-crawled"])
    assert found(linking, GONE, DOWN, MOVED, HIDDEN) == [("/a", "link.broken", "/gone/")]


def test_chains_and_loops_are_told_hop_by_hop_on_the_linking_page_or_else_their_own():
    chain = other("/1", PageStatus.REDIRECTED, "/2", "/3")
    loop = other("/x", PageStatus.UNSEEN, *["/y", "/x"] * 10, missed="get=too_many_redirects")
    assert found(live("/a", links=["/x"]), chain, loop) == [
        ("/1", "redirect.chain", "/1 → /2 → /3"),
        ("/a", "redirect.loop", "/x → /y → /x"),
    ]


def test_sitemap_entries_that_are_no_page_to_index_are_named():
    ends = {"/gone": "/gone", "/hidden": "/hidden", "/moved": "/a", "/a": "/a/", "/down": "/down"}
    listed = {SITE + entry: SITE + ended for entry, ended in ends.items()}
    assert rules(live("/a"), GONE, HIDDEN, MOVED, DOWN, listed=listed) == [
        ("/a", "sitemap.redirects"),
        ("/gone", "sitemap.gone"),
        ("/hidden", "sitemap.noindex"),
        ("/moved", "sitemap.redirects"),
    ]


def test_a_sitemap_is_not_blamed_for_a_page_that_has_just_become_noindex():
    regressions = {HIDDEN.url: [BECAME_NOINDEX.finding(None, "")]}.get
    assert rules(HIDDEN, listed={HIDDEN.url: HIDDEN.url}, regressions=regressions) == []


@pytest.mark.parametrize(
    ("robots", "expected"),
    [
        ("User-agent: Googlebot\nDisallow: /", ["robots.image", "robots.page"]),
        ("User-agent: *\nDisallow: /*.jpg$", ["robots.image"]),
        ("User-agent: *\nDisallow: /\nUser-agent: Googlebot\nDisallow:", []),
        (
            "User-agent: Googlebot\nDisallow: /\nUser-agent: Googlebot-Image\nAllow: /",
            ["robots.page"],
        ),
        ("User-agent: Googlebot-News\nDisallow: /\nUser-agent: *\nCrawl-delay: 900", []),
    ],
)
def test_robots_txt_is_read_as_each_of_googles_crawlers_reads_it(robots, expected):
    def closed(url, agents):
        return rules_for(robots, *agents).refusal(url) is not None

    named = rules(live("/a", product()), live("/no-markup"), closed=closed)
    assert named == [("/a", rule) for rule in expected]


def test_allowing_an_index_page_opens_its_folders_own_address_to_google():
    closed = closed_by({SITE: "User-agent: *\r\nDisallow: /d/\r\nAllow: /d/index.html # home\r\n"})
    paths = ["/d/", "/d/index.html", "/d/a"]
    assert [closed(SITE + path, ("googlebot",)) for path in paths] == [False, False, True]


def first_bytes(body, content_type=""):
    return read_image(200, Document(SITE, body[:FIRST_BYTES], content_type))


@pytest.mark.parametrize("name", ["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF"])
def test_an_images_first_bytes_give_its_format_and_size_whatever_its_header_says(name):
    Image.effect_noise((400, 300), 80).save(file := BytesIO(), name)
    assert file.tell() > FIRST_BYTES
    expected = ImageFile(200) if name == "TIFF" else ImageFile(200, name, 400, 300)
    assert first_bytes(file.getvalue(), "text/plain") == expected


def test_a_drawing_is_an_image_and_a_page_with_a_drawing_in_it_is_not():
    assert first_bytes(b'<?xml version="1.0"?>\n<svg width="1"/>').format == "SVG"
    assert first_bytes(page(body="<svg></svg>").encode(), "image/jpeg").format is None


@given(st.sampled_from([b"\xff\xd8\xff", b"GIF89a", b"RIFF\x40\0\0\0WEBPVP8X", b"BM"]), st.binary())
def test_an_image_that_is_cut_short_keeps_its_format(signature, rest):
    assert first_bytes(signature + rest).format


@pytest.mark.parametrize(
    ("image", "rule"),
    [
        ("/gone.jpg", "gone"),
        ({"@type": "ImageObject", "contentUrl": "gone.jpg", "url": "/page"}, "gone"),
        ("/page", "format"),
        ("/small.jpg", "small"),
        (["/small.jpg", "/large.jpg"], None),
        ("/unanswered.jpg", None),
        ("data:image/gif;base64,AAAA", None),
    ],
)
def test_an_image_is_broken_only_by_what_its_answer_showed(image, rule):
    images = {
        f"{SITE}/gone.jpg": ImageFile(404),
        f"{SITE}/page": ImageFile(200),
        f"{SITE}/small.jpg": ImageFile(200, "JPEG", 100, 100),
        f"{SITE}/large.jpg": ImageFile(206, "JPEG", 250, 200),
    }
    named = rules(live("/a", product() | {"image": image}), images=images)
    assert named == [("/a", f"image.{rule}")] * bool(rule)


def org(name, **more):
    return {"@type": "Organization", "name": name} | more


ID = {"@id": f"{SITE}/#org"}
GTIN = {"gtin13": "0012345678905"}


@pytest.mark.parametrize(
    ("usual", "odd", "rule"),
    [
        (org("Acme", **ID), org("Zenith", **ID), "id-name"),
        (org("Acme", **ID), org("ACME Ltd.", **ID), None),
        (org("Acme", **ID), org("Acme", **ID) | {"@type": "WebSite"}, "id-type"),
        (org("Acme", **ID), org("Acme", **ID) | {"@type": "OnlineStore"}, None),
        (org("Acme", **{"@id": "#org"}), org("Zenith", **{"@id": "#org"}), None),
        (org("Acme", **{"@id": "_:b0"}), org("Zenith", **{"@id": "_:b0"}), None),
        (org("Acme", url=SITE, **ID), org("Zenith", url=f"{SITE}/", **ID), "site-owner"),
        (org("Acme", url=SITE), org("Zenith", url="https://zenith.example/"), None),
        (org("Acme", url=SITE), org("Zenith", url=SITE) | {"@type": "Store"}, None),
        (product("Stool") | GTIN, product("Table") | {"gtin12": "012345678905"}, "gtin"),
        (product("Stool") | GTIN | {"sku": "1"}, product("Seat") | GTIN | {"sku": "1"}, None),
        (product("Stool") | {"gtin": "00000000"}, product("Table") | {"gtin": "00000000"}, None),
    ],
)
def test_the_page_that_contradicts_the_others_is_named(usual, odd, rule):
    pages = live("/a", odd), live("/b", usual), live("/c", usual)
    assert found(*pages) == found(*pages[::-1])
    assert rules(*pages) == [("/a", f"conflict.{rule}")] * bool(rule)


def test_a_translated_name_is_no_contradiction():
    assert not found(
        live("/a", org("Red Cross", **ID)), live("/b", org("Rotes Kreuz", **ID), lang="de")
    )


@pytest.mark.parametrize(
    ("name", "target", "missing"),
    [
        ("brand", "/#brand", True),
        ("brand", f"{SITE}#org", False),
        ("brand", "/never-crawled#brand", False),
        ("brand", "https://other.example/#brand", False),
        ("brand", "urn:brand:1", False),
        ("mainEntityOfPage", "/#top", False),
    ],
)
def test_a_reference_is_missing_only_from_a_page_that_was_read(name, target, missing):
    pages = live("/", org("Acme", **ID)), live("/a", product() | {name: {"@id": target}})
    assert rules(*pages) == [("/a", "conflict.reference")] * missing
