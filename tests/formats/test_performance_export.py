"""Search Console's export, in the forms that people have it."""

import random
from datetime import date
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from openpyxl import Workbook

from crawler.checks.traffic import Period
from crawler.errors import BadInput
from crawler.formats.performance_export import read_export

A, B = "https://shop.example/a", "http://www.shop.example/b?x=1,2"
ROWS = {A: (7456, 120000), B: (0, 31)}
HEADER = "Top pages,Clicks,Impressions,CTR,Position"
BODY = f'{A},7456,120000,6.21%,3.2\n"{B}",0,31,0%,48'
PAGES = f"{HEADER}\n{BODY}"
QUERIES = (
    f"Top queries,Clicks,Impressions,CTR,Position\noak,9,90,10%,1\n{A},5,50,10%,1\nelm,1,2,50%,4"
)
FEBRUARY = Period(date(2026, 2, 1), date(2026, 2, 28))


def chart(days=range(28, 0, -1)):
    return "\n".join(["Date,a,b,c,d", *(f"2026-02-{day:02},1,10,10%,2" for day in days)])


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "export"
        if isinstance(content, dict):
            with ZipFile(path, "w", ZIP_DEFLATED) as archive:
                for name, text in content.items():
                    archive.writestr(name, text)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_export(path)

    return read


def test_a_zip_in_any_language_gives_its_pages_and_the_period_of_its_chart(read):
    tables = {
        "日付.csv": chart(),
        "クエリ.csv": QUERIES,
        "ページ.csv": f"上位のページ,クリック数,表示回数,CTR,掲載順位\n{BODY}",
        "検索での見え方.csv": "検索での見え方,クリック数,表示回数,CTR,掲載順位",
        "フィルタ.csv": f"フィルタ,値\nページ,{A}",
        "__MACOSX/._ページ.csv": b"\0\5\x16\7",
    }
    assert read(tables) == (ROWS, FEBRUARY)


def test_a_workbook_gives_the_same(tmp_path):
    book = Workbook()
    for day in range(1, 29):
        book.active.append([date(2026, 2, day), 1, 10, 0.1, 2])
    sheet = book.create_sheet("Seiten")
    for row in (HEADER.split(","), [A, 7456.0, 120000, 0.0621, 3.2], [B, 0, 31, 0, 48]):
        sheet.append(row)
    book.save(tmp_path / "export.xlsx")
    assert read_export(tmp_path / "export.xlsx") == (ROWS, FEBRUARY)


@pytest.mark.parametrize(
    "content",
    [
        PAGES,
        PAGES.replace(",", "\t").replace("1\t2", "1,2").encode("utf-16"),
        f"\ufeffMay;;\r\n\r\n;S;K;I;CTR;P\r\n;{A};7.456;120.000;6,21 %;3,2\r\n;{B};0;31;0 %;48",
        f'{HEADER}\n{A},"7,456.00","1,20,000",0.06,3\n"{B}",0,31,0,48\nTotal,7456,120031,,',
        f'Page,Clicks,Impressions,Position\n{A},7456,120000,3.2\n"{B}",0,31,48',
        {"Chart.csv": chart([2, 9, 16]), "Pages.csv": PAGES},
        {
            "Chart.csv": chart(),
            "Pages.csv": f'{A},7456,9,120000,80,6%,11%,3,4\n"{B}",0,5,31,50,0%,10%,4,4',
        },
    ],
    ids=["alone", "tabs", "German", "grouped", "no CTR", "by week", "comparison"],
)
def test_without_a_chart_of_days_the_period_is_unknown(read, content):
    assert read(content) == (ROWS, None)


@pytest.mark.parametrize(
    "content",
    [
        f"Top pages,Clicks,Impressions\n{A},7,90",
        f"Páginas principais,Cliques,Impressões,Posição\n{A},7,90,3",
        f"排名靠前的网页,点击次数,展示\n{A},7,90",
        f"Seiten,Neu Klicks,Alt Klicks,Neu Impressionen,Alt Impressionen\n{A},7,8,90,80",
        f"Sayfa,a,b,c\n{A},7,90,3.5",
        f"Top pages,Clicks,Impressions,CTR,Position\n{A},7,90,7.78,3.5",
        f"Sayfa,a,b,c,d\n{A},7,90,7.78E-02,3",
    ],
    ids=range(7),
)
def test_impressions_are_known_by_their_heading_or_by_the_other_columns(read, content):
    assert read(content).rows == {A: (7, 90)}


@pytest.mark.parametrize(
    "content",
    [
        f"Top pages,Clicks,Position\n{A},2,14",
        f"上位のページ,クリック数,掲載順位\n{A},2,14",
        f"Top pages,Impressions,Position\n{A},2,14",
        f"Sayfa,a,b\n{A},2,14",
        f"{A},2,14",
        f"Sayfa,a,b,c,d\n{A},2,14,1,4",
        f"Top pages,New Clicks,Old Clicks\n{A},2,14",
        f"Top pages,New Clicks,Old Clicks,New CTR,Old CTR\n{A},2,14,1%,3%\n{A}2,0,0,0%,0%",
        f"Top pages,New Clicks,Old Clicks,New Position,Old Position\n{A},2,14,3.5,4.1",
        f"Top pages,New Impressions,Old Impressions,New CTR,Old CTR\n{A},2,14,0%,0%",
    ],
    ids=range(10),
)
def test_no_other_measure_is_taken_for_impressions(read, content):
    with pytest.raises(BadInput, match="all four"):
        read(content)


def test_a_url_with_a_line_break_adds_its_clicks_and_a_repeated_row_does_not(read):
    assert read(f'{PAGES}\n{BODY}\n"{A}\n",2,4,50%,1').rows == ROWS | {A: (7458, 120004)}


def test_any_grouping_of_digits_gives_the_number(read):
    draw = random.Random(1)
    rows = {f"{A}{n}": (c := draw.randrange(10 ** draw.randint(1, 9)), c * 2) for n in range(200)}
    for mark in ("", ".", ",", "\u202f", "'"):
        lines = (f"{url};{c:_};{i:_};50%;1".replace("_", mark) for url, (c, i) in rows.items())
        assert read("\n".join(lines)).rows == rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no table of pages"),
        (QUERIES, "no table of pages"),
        (
            {"Chart.csv": chart(), "Critical issues.csv": "Issue,Validation,Items\nx,y,1"},
            "no table",
        ),
        (f"URL,Last crawled\n{A},2026-02-01", "not clicks"),
        (f"Top pages,Impressions\n{A},5", "not clicks"),
        (f"Address,Status,Size,Words,Depth\n{A},200,5120,300,2", "not clicks"),
        (f"{A},120,7,6%,3", "more clicks than impressions"),
        (f"{PAGES}\n{A}2,1.5K,9,1%,1", "line 4: '1.5K'"),
        ({"Pages.csv": bytes(51 * 2**20)}, "more than 50 MiB"),
        (b"PK\3\4 cut short", "damaged"),
    ],
    ids=range(10),
)
def test_another_file_is_refused_with_the_cause(read, content, message):
    with pytest.raises(BadInput, match=message):
        read(content)
