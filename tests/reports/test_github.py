import random

from markdown_it import MarkdownIt

from crawler.reports.github import Problem, annotations, job_summary

PIECES = [
    "`",
    "``",
    "\n\n",
    "\r",
    "\\",
    "![a](b)",
    "[a](b)",
    "<img src=a>",
    "<https://a.example>",
    " ",
]


def test_a_sites_text_is_only_ever_code_in_the_summary():
    choose = random.Random(1)
    for _ in range(200):
        text = "".join(choose.choices(PIECES, k=6))
        summary = job_summary("failed", [text], [Problem("Error", text, {text: text}, True)])
        parts = [part for block in MarkdownIt().parse(summary) for part in block.children or ()]
        prose = " ".join(part.content for part in parts if part.type != "code_inline")
        assert prose.split() == ["tiercrawl:", "failed", "❌", "Error"]
        assert sum(part.type == "code_inline" for part in parts) == 3


def test_the_summary_fits_and_says_what_it_left_out():
    summary = job_summary("failed", [], [Problem("Error", "語" * 500, {}, True)] * 700)
    assert len(summary.encode()) < 2**20
    assert summary.endswith(f"… and {700 - summary.count('Error')} more, in the report.\n")


def test_an_annotation_is_one_line_on_the_first_page_with_a_file():
    problem = Problem("Error", "5%0A\n::x ##[y]", {"/a": None, "/b": "v"}, False)
    lines = list(annotations([problem] * 11, {"/b": "a,b:\n.html"}.get))
    line = r"::warning title=Error,file=a%2Cb%3A%0A.html::5%250A ::x ##\u005by]%0A/a%0A/b v"
    assert lines == [line] * 10
