"""Feed our own parsers seeded mutations of sound input, and report whatever breaks a promise.

    python scripts/fuzz.py [--seconds 120] [--seed 1] [PARSER ...]

A parser may refuse an input with its own error. Any other error, or a stall, is a failure.
"""

import argparse
import gzip
import logging
import signal
import sys
import tempfile
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date
from functools import cache
from io import BytesIO
from pathlib import Path
from random import Random
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import openpyxl
import orjson

from crawler.checks.auditor import AuditOptions, Auditor
from crawler.checks.corrections import correct
from crawler.checks.model import MerchantOptions
from crawler.discovery.links import LinkReader
from crawler.discovery.sitemaps import NotASitemap, parse_sitemap
from crawler.discovery.urls import fetchable, normalise
from crawler.errors import BadInput
from crawler.formats.performance_export import read_export
from crawler.formats.product_feed import read_feed
from crawler.formats.sf_entries import markup_of, read_entry, rebuild
from crawler.formats.sf_exports import Export, write_envelope
from crawler.formats.spreadsheets import read_sheets
from crawler.formats.url_list import parse_urls, read_url_file
from crawler.markup.document import Document
from crawler.markup.extract import extract_markup
from crawler.operations import fixing
from crawler.records.typed_in import TypedField, read_typed

SITE = "https://shop.example"
STALL_SECONDS = 2  # of processor time, for one small input
MERCHANT = MerchantOptions(date(2026, 1, 1), "EUR")
AUDITORS = [Auditor(AuditOptions("baseline")), Auditor(AuditOptions("google", MERCHANT))]
FIELDS = {kind: TypedField(type=kind) for kind in ("date", "number", "list", "url")}
FIELDS["name"] = TypedField(required=True)
SPLINTERS = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"#%&',-./:;<=>?@[\\]{|}\x7f\x80\xff"),
    *(letter.encode() for letter in "\ufeff\u2028\xa0\xdf\u0130\xb2\u0663\uff0f\U0001f600"),
    *b"\\ud800 \\u0000 &#0; &amp; %00 %2e .. // /* <!-- <![CDATA[ ]]> xn-- [::1] :99999".split(),
    *b"NaN 1e999 -0 0000 9999-12-31T23:59:59-23:59 0001-01-01 ``` ### \xff\xfe utf-16".split(),
    b"9" * 5000,
]
VALUES = b'null true [] {} [[]] "" -1 1e308 "1e999999" "NaN" {"@id":"#a"} {"@value":{}}'.split()


def markup(data: bytes) -> None:
    script = b'<!doctype html><p>49,00</p><script type="application/ld+json">%b</script>'
    document = Document(SITE, script % data, "text/html; charset=utf-8")
    found = extract_markup(document)
    for auditor in AUDITORS:
        orjson.dumps(auditor.audit(found, SITE, document).findings, default=list)


def sitemaps(data: bytes) -> None:
    for body in (data, gzip.compress(data, mtime=0)[: len(data)]):
        with suppress(NotASitemap):
            parse_sitemap(body, f"{SITE}/sitemap.xml")


def urls(data: bytes) -> None:
    text = data.decode(errors="replace")
    assert normalise(normalise(text)) == normalise(text)
    document = Document(f"{SITE}/a/b?c", b'<a href="%b">' % data, "text/html")
    for url in filter(None, [fetchable(text), *LinkReader(bool).links(document)]):
        assert url.startswith(("http://", "https://"))
        assert fetchable(url) == url


def tables(data: bytes) -> None:
    with suppress(BadInput):
        parse_urls(data.decode(errors="replace"), SITE)
    with saved(data) as path:
        deque((row for sheet in read_sheets(path) for row in sheet.rows), 0)
    with saved(data) as path:
        read_url_file(path, SITE)


def search_console(data: bytes) -> None:
    for content in (data, zipped({"Pages.csv": data})):
        with saved(content) as path:
            traffic = read_export(path)
            assert traffic.rows


def screaming_frog(data: bytes) -> None:
    suffix = ".json" if data.startswith(b'{"rows"') else ".jsonl" if data[:1] == b"{" else ".csv"
    with saved(data, suffix) as path:
        export = Export((path,))
        export.check()
        entries = list(map(read_entry, export.rows()))
        AUDITORS[1].audit(rebuild(entry.triple for entry in entries if entry.triple), SITE)
        for entry in entries:
            AUDITORS[1].audit(markup_of(entry.markup, SITE), SITE)
        kept = Export((path.with_name("inbox.json"),))
        head = {"schema_version": "1.0", "run_id": "a-2026-01-01-0000", "project": "a", "files": []}
        write_envelope(kept.files[0], head, export.rows())
        assert list(map(read_entry, kept.rows())) == entries


def feeds(data: bytes) -> None:
    with suppress(BadInput):
        deque(read_feed(BytesIO(data), Path("feed")), 0)


def workbooks(data: bytes) -> None:
    """Read the data as an xlsx file, or as the sheet inside one."""
    if not data.startswith(b"PK"):
        data = zipped(empty_workbook() | {"xl/worksheets/sheet1.xml": data})
    feeds(data)
    for read in (read_export, read_url_file, lambda path: Export((path,)).check()):
        with saved(data, ".xlsx") as path:
            read(path)


def fix(data: bytes) -> None:
    script = b'<!doctype html><h1>Stool</h1><script type="application/ld+json">%b</script>'
    for body in (data, script % data):
        page = correct(Document(SITE, body, "text/html"), AuditOptions())
        assert page.corrections or page.body == body
        fixing.as_text(SITE, page).encode()
        fixing.as_json(SITE, page)


def forms(data: bytes) -> None:
    with suppress(BadInput):
        orjson.dumps(read_typed(data.decode(errors="replace"), FIELDS).fields)


@contextmanager
def saved(data: bytes, suffix: str = ".csv") -> Iterator[Path]:
    """Yield a file that holds the data, which its reader may refuse."""
    with tempfile.TemporaryDirectory() as folder, suppress(BadInput):
        path = Path(folder, f"input{suffix}")
        path.write_bytes(data)
        yield path


def zipped(members: dict[str, bytes]) -> bytes:
    with ZipFile(file := BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(ZipInfo(name), content, ZIP_DEFLATED)
    return file.getvalue()


@cache
def empty_workbook() -> dict[str, bytes]:
    openpyxl.Workbook().save(file := BytesIO())
    with ZipFile(file) as archive:  # docProps has the time, which would differ between runs
        return {name: archive.read(name) for name in archive.namelist() if "core" not in name}


PAGES = b"Top pages,Clicks,Impressions,CTR,Position\nhttps://shop.example/,1,20,5%,3.2\n"
SHEET = (
    b'<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetData>'
    b'<row r="1"><c r="A1" t="inlineStr"><is><t>URL</t></is></c><c t="str"><v>Type</v></c></row>'
    b'<row r="2"><c t="str"><f>HYPERLINK("https://shop.example/")</f><v>https://shop.example/</v>'
    b'</c><c r="B2" s="0"><v>1</v></c><c><v>2e1</v></c><c t="d"><v>2026-01-01</v></c></row>'
    b"</sheetData></worksheet>"
)
SEEDS: dict[Callable[[bytes], None], list[bytes]] = {
    markup: [
        b'{"@context":"https://schema.org","@type":"Product","@id":"#a","name":"Stool","gtin":"1",'
        b'"image":"/a.jpg","offers":{"@type":"Offer","price":"49.00","priceCurrency":"EUR",'
        b'"priceValidUntil":"2030-01-01","availability":"InStock","url":"https://shop.example/"},'
        b'"aggregateRating":{"@type":"AggregateRating","ratingValue":"4","ratingCount":"2"}}',
        b'{"@context":{"s":"https://schema.org/"},"@graph":[{"@type":"s:BreadcrumbList",'
        b'"itemListElement":[{"@type":"ListItem","position":"1","item":{"@id":"#a"}}]},'
        b'{"@type":"Event","@id":"#a","startDate":"2030-01-01T10:00+01:00","duration":"PT1H"}]}',
        b'//<![CDATA[\n{"@type":"ProductGroup","hasVariant":[{"@type":"Product","offers":'
        b'{"@type":"AggregateOffer","lowPrice":"1","highPrice":"2",}}]};\n//]]>',
    ],
    sitemaps: [
        b'<?xml version="1.0" encoding="utf-8"?><urlset><url><loc>https://shop.example/a?b&amp;c'
        b"</loc><lastmod>2026-01-01T10:00:00+01:00</lastmod></url></urlset>",
        b'<!DOCTYPE a [<!ENTITY b "c">]><sitemapindex><sitemap><loc>/&b;</loc></sitemap>',
        b"<rss><channel><item><link>/a</link><pubDate>Thu, 01 Jan 2026 10:00:00 +0100</pubDate>"
        b"</item></channel></rss>",
        b'<feed><entry><link href="/a"/><updated>2026-01-01</updated></entry></feed>',
        b"https://shop.example/a\r\nhttps://shop.example/b\n",
    ],
    urls: [
        b"https://user:word@Shop.example:443/a/../b%2fc/?utm_source=d&e=f#g",
        "http://bücher.example/é?ü".encode(),
        b"http://[::1]:80/",
        b"../a/./b;c?d",
        b"//shop.example\\a",
    ],
    tables: [
        b'Title\nURL;Clicks\n"https://shop.example/a;b";1\n/c;2\n',
        b"# A list\r\nshop.example/a\r\nhttps://shop.example/b,https://shop.example/c\r\n",
        b'sep=,\nAddress,Note\nhttps://shop.example/,"two\nlines"\n',
        "url\tnote\nhttps://shop.example/é\t1\n".encode("utf-16"),
    ],
    search_console: [
        PAGES,
        b'Seiten;a;b;c;d;e;f\nhttps://shop.example/a;"1.200";3;14 000,00;30;8,5 %;0,1\n',
        zipped({"Chart.csv": b"Date,Clicks\n2026-01-01,1\n2026-01-02,1\n", "Pages.csv": PAGES}),
    ],
    screaming_frog: [
        b'"Adresse","Fehler","Typ-1","Indexierbarkeit"\n"https://shop.example/","1","Offer",""\n',
        b'URL,JSON-LD\nhttps://shop.example/,"{""@type"":""Product""} [""{}""]"\n',
        b"URL,Subject,Predicate,Object\nhttps://shop.example/,subject1,type,Product\n"
        b"https://shop.example/,subject1,offers,subject2\nhttps://shop.example/,subject2,id,#a\n",
        b'{"Address":"https://shop.example/","Errors":"0","Total Types":"1","Type-1":"Event"}\n',
        b'{"rows":[{"url":"https://shop.example/","errors":"2","json_ld":{"@type":"Event"}}]}',
    ],
    feeds: [
        b'id\tlink\tprice\n"a"\thttps://shop.example/\t1.00 EUR\n',
        b'<?xml version="1.0" encoding="utf-8"?><rss><channel><item><g:id>a</g:id>'
        b"<link><![CDATA[https://shop.example/?a&b]]></link></item></channel></rss>",
        zipped({"feed.csv": b"id,link\na,https://shop.example/\n"}),
    ],
    workbooks: [SHEET, zipped(empty_workbook() | {"xl/worksheets/sheet1.xml": SHEET})],
    fix: [
        b'{"@context":"http://schema.org","@type":"product","name":"A &amp;amp; B","image":"/a",'
        b'"offers":{"@type":"Offer","price":"49,00 EUR","availability":"in stock",},"Sku":"1"}',
        b'//<![CDATA[\n{"@type":"Event","name":"A\nB","startDate":"3 March 2030","location":"Hall",'
        b'"organizer":{"@id":"#a"}}{"@type":"BreadcrumbList","itemListElement":[{"name":"A"}]};',
        b'{"@context":"https://schema.org","@type":"Product","name":"%b","review":{"author":"A"},'
        b'"review":[{"reviewRating":{"ratingValue":"4,5"}}],"offers":{"price":"1"}}'
        % (b"A " * 200),
        b'<html lang="de"><meta charset="windows-1252"><script type="application/json+ld">{"@type":'
        b'"Article"}</script><p itemscope itemtype="https://schema.org/offer">\x80<meta '
        b'itemprop="Price" content="4,5"><b vocab="https://schema.org/" typeof="person">A</b></p>',
    ],
    forms: [
        b"### Name\n\nA\n\n### Date\n\n3 March 2026\n\n### Number\n\n4.5 kg\n\n### List\n\n"
        b"- [x] a\n- [ ] b\n\n### Url\n\nhttps://shop.example/\n\n### Other\n\n```\nc\n```",
        b'{"name":"A","date":"2026-03-03","number":4.5,"list":["a"],"url":"https://shop.example"}',
    ],
}


def mutate(seeds: Sequence[bytes], random: Random) -> bytes:
    data = random.choice(seeds)
    for _ in range(random.randint(1, 4)):
        start = random.randint(0, len(data))
        end = start + random.choice((0, 0, 1, 4, 30))
        other = random.choice(seeds)
        borrowed = other[random.randrange(len(other)) :][: random.randint(1, 40)]
        new = random.choice((b"", random.randbytes(1), borrowed, *random.sample(SPLINTERS, 3)))
        # Swapping a whole value keeps JSON readable, so that what lies behind the parser is tried.
        if random.random() < 0.6 and (colon := data.find(b'":"', start)) >= 0:
            start, end = colon + 2, data.find(b'"', colon + 3) + 1 or len(data)
            new = random.choice((random.choice(VALUES), b'"%b"' % new))
        data = data[:start] + new + data[end:]
    return data


def fuzz(parser: Callable[[bytes], None], seconds: float, seed: int) -> bool:
    """Prints the shortest input for each place that failed. True if none did."""
    random, deadline, tried = Random(seed), time.monotonic() + seconds, 0
    failures: dict[str, bytes] = {}
    while time.monotonic() < deadline:
        data = mutate(SEEDS[parser], random)
        tried += 1
        signal.setitimer(signal.ITIMER_VIRTUAL, STALL_SECONDS)
        try:
            parser(data)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)[-3:]
            place = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
            place = f"{type(error).__name__} at {place}"
            failures[place] = min(data, failures.get(place, data), key=len)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    print(f"{parser.__name__}: {tried:,} inputs, {len(failures)} kinds of failure", flush=True)
    for place, data in failures.items():
        print(f"  {place}\n    {data!r}", flush=True)
    return not failures


def stalled(*_: object) -> None:
    raise TimeoutError


def main() -> int:
    parsers = {parser.__name__: parser for parser in SEEDS}
    options = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    options.add_argument("parsers", nargs="*", help=f"any of {', '.join(parsers)}; all by default")
    options.add_argument("--seconds", type=float, default=120, help="for each parser")
    options.add_argument("--seed", type=int, default=1)
    given = options.parse_args()
    if unknown := set(given.parsers) - set(parsers):
        options.error(f"no parser is called {min(unknown)}")
    logging.disable(logging.WARNING)  # about odd input, which all of it is
    signal.signal(signal.SIGVTALRM, stalled)
    passed = [fuzz(parsers[name], given.seconds, given.seed) for name in given.parsers or parsers]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
