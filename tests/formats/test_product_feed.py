"""Reading a Merchant Center feed."""

import bz2
import gzip
import io
import random
import zipfile
from pathlib import Path

import pytest
from openpyxl import Workbook

from crawler import limits
from crawler.checks.product_feed.items import faults
from crawler.errors import BadInput
from crawler.formats.product_feed import read_feed

ROWS = [
    ["id", "title", "link", "price", "sale price"],
    ["é-1", "Mug", "https://shop.example/p?a=1&copy=2", "15.00 EUR", ""],
    ["b-2", "Jug", "https://shop.example/q", "20.00 EUR", "18.00 EUR"],
]
WANTED = [(row[0], *row[2:]) for row in ROWS[1:]]
SHIPPING = "<g:shipping><g:price>4.00 EUR</g:price></g:shipping>"


def table(rows=ROWS, delimiter="\t"):
    return "".join(delimiter.join(row) + "\n" for row in rows)


def item(name, title, link, price, sale):
    return (
        f"<item><title>{title}</title>{SHIPPING}<g:id>{name}</g:id><link>{link}</link>"
        f"<g:price>{price}</g:price><g:sale_price><![CDATA[{sale}]]></g:sale_price></item>"
    )


def rss(rows=ROWS[1:], declared="UTF-8"):
    items = "".join(item(*row) for row in rows)
    return f'<?xml version="1.0" encoding="{declared}"?><rss><channel>{items}</channel></rss>'


def atom():
    entries = "".join(
        f'<entry><id>urn:x</id><link rel="self" href="/x"/><link href="{link}"/><g:id>{name}</g:id>'
        f"<g:price>{price}</g:price><g:sale_price>{sale}</g:sale_price></entry>"
        for name, link, price, sale in WANTED
    )
    return f'\n<feed xmlns="http://www.w3.org/2005/Atom">{entries}</feed><!-- cached -->'


def zipped(**files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return packed.getvalue()


def workbook():
    book = Workbook()
    for row in ROWS:
        book.active.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def read(content):
    data = content.encode() if isinstance(content, str) else content
    return list(read_feed(io.BytesIO(data), Path("feed")))


FORMS = {
    "tsv": table(),
    "csv": table(delimiter=","),
    "pipes": table(delimiter="|"),
    "excel": ("sep=;\nMy feed\n\n" + table(delimiter=";") + ";;;;\n").replace("\n", "\r\n"),
    "capitals": table([[name.upper() for name in ROWS[0]], *ROWS[1:]]),
    "utf-16": table().encode("utf-16"),
    "windows-1252": table().encode("cp1252"),
    "control character": table().replace("Mug", "M\x03\0g"),
    "stray quotes": table().replace("Mug", '"Mug').replace("Jug", 'Jug 7"'),
    "unclosed quote": table().replace("Mug", '"Mug'),
    "cell of two lines": table(delimiter=",").replace("Mug", '"A mug,\nblue"'),
    "rss": rss(),
    "rss in latin-1": rss(declared="ISO-8859-1").encode("latin-1"),
    "rss in utf-16": rss(declared="UTF-16").encode("utf-16"),
    "item in cdata": rss().replace("Mug", "<![CDATA[</item><item>]]>&nbsp;\x0b"),
    "atom": atom(),
    "gzip twice": gzip.compress(gzip.compress(rss().encode())),
    "bzip2": bz2.compress(table().encode()),
    "zip": zipped(**{"feed.txt": table(), "__MACOSX/._feed.txt": "x"}),
    "xlsx": workbook(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_items(form):
    items = read(FORMS[form])
    assert [(i.id, i.link, i.price, i.sale_price) for i in items] == WANTED
    assert not any(item.damage for item in items)


@pytest.mark.parametrize(
    "content",
    [
        table().replace("Mug", "Mug\tblue\tlarge"),
        rss().replace("Mug", "Mug<br>"),
        rss().replace("</item>", "", 1),
    ],
)
def test_a_bad_row_costs_only_itself(content):
    bad, good = read(content)
    assert bad.damage
    assert (good.damage, good.id, good.price) == ("", "b-2", "20.00 EUR")


def test_items_are_whole_wherever_a_chunk_ends():
    draw = random.Random(16)
    titles = (f"<![CDATA[{'<item>' * draw.randrange(200)}]]>" for _ in range(1000))
    rows = [(str(n), title, "https://a.example/", "1 EUR", "") for n, title in enumerate(titles)]
    assert [(i.id, i.damage) for i in read(rss(rows))] == [(row[0], "") for row in rows]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no items"),
        ("name,url\nMug,https://a.example\n", "id and link"),
        (table(ROWS[:1]), "no items"),
        ("<!doctype html><html>Sign in</html>", "web page"),
        (rss()[:-60], "cut short after item number 1"),
        (gzip.compress(rss().encode())[:-20], "cannot be unpacked"),
        (zipped(a=table())[:10] + zipped(a=table())[40:], "cannot be unpacked"),
        (zipped(a=table(), b=table()), "holds 2 files"),
        (gzip.compress(b"x" * 2 * limits.MIB), "line of more than"),
        (gzip.compress(b"<rss><item>" + b"x" * 2 * limits.MIB), "does not end"),
    ],
    ids=range(10),
)
def test_an_unfit_feed_is_refused_with_its_cause(content, cause):
    with pytest.raises(BadInput, match=cause):
        read(content)


def test_a_feed_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "FEED_ITEMS", 1)
    with pytest.raises(BadInput, match="more than 1 items"):
        read(table())


def test_any_damage_gives_items_or_a_refusal():
    draw, outcomes = random.Random(16), set()
    for content in FORMS.values():
        for _ in range(20):
            data = bytearray(content.encode() if isinstance(content, str) else content)
            data[draw.randrange(len(data))] = draw.choice(b'\0"<>&\t\n\xff')
            try:
                outcomes.add(bool(read(bytes(data))))
            except BadInput:
                outcomes.add("refused")
    assert outcomes == {True, "refused"}


@pytest.mark.parametrize(
    ("title", "found"),
    [
        ("Caf&eacute; stool", ["item a: &eacute; stool"]),
        ("Salt & pepper", ["item a: & pepper"]),
        ("<![CDATA[Caf&eacute; & bar]]>", []),
        ("Caf&#233; &amp; bar", []),
    ],
)
def test_an_ampersand_that_xml_forbids_is_a_fault_of_an_item_that_is_still_read(title, found):
    [only] = read(rss([("a", title, "https://a.example/", "1 EUR", "")]))
    assert (only.damage, only.price) == ("", "1 EUR")
    assert [f.value for f in faults(only._replace(availability="in_stock"))] == found


def test_only_googles_namespace_gives_attributes_whatever_its_prefix():
    feed = rss().replace("<g:id>", "<c:price>cheap</c:price><g:id>")
    renamed = feed.replace("g:", "ns1:").replace(
        "<rss>", '<rss xmlns:ns1="http://base.google.com/ns/1.0">'
    )
    assert read(feed) == read(renamed) == read(rss())


def test_xml_is_utf8_whatever_a_description_declares():
    feed = rss().replace("Mug", '<![CDATA[<meta charset="windows-1251">]]>')
    assert read(feed.replace(' encoding="UTF-8"', ""))[0].id == "é-1"


def test_every_gtin_column_is_read():
    rows = [["id", "gtin", "link", "gtin", "gtin"], ["a", "1", "https://a.example/", "", "3"]]
    assert read(table(rows))[0].gtin == "1,3"
