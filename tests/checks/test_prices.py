from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.checks.model import AuditOptions, Commerce, Found, MerchantOptions
from crawler.checks.page import PageInput, Part, price_parity
from crawler.checks.prices import amounts_among, amounts_in, any_among, money_among
from crawler.checks.shown import shown_in
from crawler.checks.vocabulary.values import parse_price
from crawler.markup.document import Document
from crawler.markup.extract import extract_markup
from tests.support.inputs import CORPUS, needs_corpus, read_json, read_page

FORMATS = [",.", ".,", " ,", "\xa0,", "\u202f,", " .", "'.", "\u2019.", "\u066c\u066b"]
ZEROS = "0\u0660\u06f0\u0966\uff10"


def shows(html, price):
    page = Document("https://shop.example/", f"<p>{html}".encode(), "text/html; charset=utf-8")
    return any_among([Decimal(price)], amounts_among(shown_in(page.tree).everything))


@pytest.mark.parametrize(
    ("html", "price"),
    [
        ("49,- kr", "49.00"),
        ("₹1,23,456.50", "123456.5"),
        ("19<sup>99</sup>", "19.99"),
        ("19⁹⁹", "19.99"),
        ("19€99", "19.99"),
        ("<b>1.019,</b> <i>99</i>", "1019.99"),
        ("<b>19</b><b>.</b><b>99</b>", "19.99"),
        ("<s>59.99</s><b>49.99</b>", "49.99"),
        ("<td>2</td><td>499.00</td>", "499"),
        ("<b>1</b><b>499</b>", "1499"),
        ("KD 1.250", "1.25"),
        ("$19.99", "19.991667"),
        ("Rs.499.", "499"),
    ],
)
def test_a_price_is_found_as_shops_write_it(html, price):
    assert shows(html, price)


@pytest.mark.parametrize(
    ("html", "price"),
    [
        ("119.99", "19.99"),
        ("19.99", "19"),
        ("19.99", "99"),
        ("19.99", "1999"),
        ("<b>19</b>.99", "19"),
        ("1 234,56", "234.56"),
        ("25.12.2026", "25.12"),
        ("<script>19.99</script><noscript><b>19.99</b></noscript><!--19.99-->", "19.99"),
    ],
)
def test_a_price_is_not_found_inside_another_number_or_unseen_text(html, price):
    assert not shows(html, price)


@given(st.lists(st.sampled_from(["oak", "stool", "é", "-", "цена", "\n", ""])).map(" ".join))
def test_prose_takes_no_currency_or_multiple_from_a_number(prose):
    texts = ["A", prose, "USD\n 19.99", prose, "2 lakh", prose, "or 500 SEK", prose, "the end"]
    assert amounts_among(texts) == {Decimal("19.99"), 2, 200_000, 500}
    assert list(money_among(texts)) == [({Decimal("19.99")}, {"USD"}), ({500}, {"SEK"})]


@given(st.integers(1, 10**11), st.sampled_from(FORMATS), st.sampled_from(ZEROS))
def test_a_price_in_any_local_format_reads_as_itself_and_nothing_else(cents, marks, zero):
    price = Decimal(cents).scaleb(-2)
    digits = "".join(chr(ord(zero) + n) for n in range(10))
    written = f"{price:,.2f}".translate(str.maketrans(",.0123456789", marks + digits))
    assert amounts_in(f"Now {written} €.") == {price}


@given(st.text("0123456789.,' |€-²½①\u0663\u1369", max_size=60) | st.text())
def test_any_text_gives_only_finite_amounts(text):
    assert all(amount.is_finite() and amount >= 0 for amount in amounts_in(text))


@needs_corpus
def test_m7_agrees_with_the_labelled_prices_of_real_shops():
    options = AuditOptions(merchant=MerchantOptions(date(2020, 1, 1)))
    agreeing, false_alarms, caught = 0, [], []
    for name, labels in read_json(CORPUS / "products" / "ground-truth.json").items():
        path = CORPUS / "products" / f"{name}.html.gz"
        if not path.exists() or not labels.get("price"):
            continue
        page = Document(labels["url"], read_page(path), "text/html", "utf-8")
        markup = extract_markup(page)
        checked = PageInput(
            page.url,
            markup,
            options,
            [Part(markup.nodes, range(len(markup.nodes)), page.url, False)],
            page,
        )
        slots = [
            values
            for entity in checked.graph.entities
            for key, values in entity.properties.items()
            if key in ("price", "lowPrice", "highPrice")
        ]
        marked = [[parse_price(value) for value in values] for values in slots]
        result = list(price_parity.CHECK.run(checked))
        labelled = set(map(parse_price, labels["price"])) - {None}
        if Commerce.PRICE_COMPARED not in result or not any(
            labelled.intersection(prices) for prices in marked
        ):
            continue
        agreeing += 1
        if any(isinstance(found, Found) for found in result):
            false_alarms.append(name[:8])
        for alter in (lambda price: price + 1, lambda price: round(price * Decimal("1.1"), 2)):
            for values, prices in zip(slots, marked, strict=True):
                values[:] = [str(alter(price)) for price in prices if price]
            findings = price_parity.CHECK.run(checked)
            caught.append(any(isinstance(found, Found) for found in findings))
    print(f"{agreeing} pages, false alarms {false_alarms}, caught {sum(caught)} of {len(caught)}")
    assert (agreeing, false_alarms, len(caught)) == (40, [], 80)
    assert sum(caught) >= 75
