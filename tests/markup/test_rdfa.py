import re

from extruct.rdfa import RDFaExtractor
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.markup import rdfa
from crawler.markup.document import Document

URL = "https://shop.example/p"
OPENINGS = [
    *("<div>", "<div lang=fr>", "<div typeof=Offer resource=#o>", "<div about=#a>"),
    *("<div property=offers typeof=Offer resource=#b>", "<div property=name>", "<div rel=brand>"),
    *("<div property=price content=5>", "<div resource=#r>", "<div rel=url href=/u>"),
    *("<div rel=schema:image href=/i>", "<div property=schema:name>"),
    *("<div vocab=http://other.example/>", "<div property=sku content=1 datatype=rdf:HTML>"),
]
PIECES = st.lists(st.sampled_from([*OPENINGS, *["</div>"] * 5, "Oak", "<i>stool</i>"]), max_size=14)


@settings(max_examples=60, deadline=None)
@given(st.sampled_from(["", "vocab=https://schema.org/"]), PIECES)
def test_leaving_out_the_elements_that_state_nothing_changes_no_statement(vocab, pieces):
    html = f"<body {vocab} typeof=schema:Product resource=#p>" + "".join(pieces)
    whole = RDFaExtractor().extract(html.encode(), base_url=URL)
    assert statements(rdfa.subjects_in(Document(URL, html.encode()))) == statements(whole)


def statements(subjects):
    """Without the names of blank nodes, which are drawn at random."""
    return sorted(
        re.sub(r"_:\w+", "_", repr((subject["@id"], name, value)))
        for subject in subjects
        for name, values in subject.items()
        if name != "@id"
        for value in values
    )
