"""Pages that say "not found" under status 200."""

import re
from collections.abc import Iterator
from html import unescape

from crawler.checks.model import Finding, Severity
from crawler.checks.page import Page, PageCheck
from crawler.checks.rich_results.query import is_any
from crawler.checks.rule import Rule

SOFT_404 = Rule(
    "page.soft-404",
    "soft_404",
    Severity.WARNING,
    "The page says that it was not found, but its status is 200",
    "Restore the page, redirect it to its successor, or answer 404 or 410.",
    "https://developers.google.com/search/docs/crawling-indexing/http-network-errors",
    row_type="(soft 404)",
    row_work="Restore the page, or answer 404",
)

# Read from the bytes, since most pages need no tree.
_HEADINGS = (
    re.compile(rb"<title(?:\s[^<>]{0,200})?>([^<]{1,300})<", re.I),
    re.compile(rb"<h1(?:\s[^<>]{0,500})?>(.{1,400}?)</h1", re.I | re.S),
)
_TAG = re.compile(r"<[^<>]*>")
_SEPARATOR = re.compile(r"\s[-\u2013\u2014/»:]+\s|[|·•]|::")
_NOT_WORDS = re.compile(r"[\W_]+")
_APOLOGY = (
    r"(?:(?:404|410|error|erreur|errore|erro|fehler|fout|błąd|ошибка|o+ps|whoops|uh oh|sorry"
    r"|we re sorry|désolé|lo sentimos|leider) ?)*"
)
_THING = r"(?:page|product|item|article|post|recipe|file|content|listing|job|url)"
_SAYINGS = (
    rf"(?:(?:the|this|that) )?(?:requested )?(?:{_THING} )?"
    r"(?:you (?:requested|(?:are |re |were )looking for) )?"
    r"(?:(?:was |is )?not found|(?:can ?not|can t|could not|couldn t) be found"
    r"|(?:does not|doesn t) exist|no longer exists)",
    rf"(?:we )?(?:can ?not|can t|could not|couldn t) find (?:the|this|that) {_THING}"
    r"(?: you (?:are |re |were )looking for)?",
    r"(?:die )?(?:(?:seite|produkt|artikel) )?(?:wurde )?(?:leider )?nicht gefunden",
    r"(?:page|produit|article) (?:introuvable|non trouvée?)|cette page n existe pas",
    r"(?:página|producto|produto) n(?:o|ão) encontrad[oa]",
    r"(?:pagina|prodotto) non trovat[oa]|(?:pagina|product) niet gevonden",
    r"nie znaleziono strony|strona nie została znaleziona|stránka nenalezena",
    r"sidan (?:hittades inte|kunde inte hittas)|siden (?:blev ikke fundet|ble ikke funnet)",
    r"sivua ei löytynyt|sayfa bulunamadı|(?:страница|товар) не найдена?",
    r"(?:お探しの)?ページ[がは]見つかりません(?:でした)?|页面(?:不存在|未找到)|找不到[页頁]面",
    r"페이지를 찾을 수 없습니다",
)
# A whole part of the heading, so "How to fix 404 not found" and "404 Main Street" are neither.
_NOT_FOUND = re.compile(
    rf"{_APOLOGY}(?:{'|'.join(_SAYINGS)}) ?{_APOLOGY}|(?:error|erreur|fehler) 404|404(?: error)?"
)
# A page that describes one of these has content, whatever that is called.
_CONTENT = ("Product", "Article", "Recipe", "Event", "JobPosting", "QAPage", "Book", "Movie")


def _applies(page: Page) -> object:
    return page.status == 200 and page.document and page.document.is_html


def _run(page: Page) -> Iterator[Finding]:
    assert page.document
    for name, pattern in zip(("title", "h1"), _HEADINGS, strict=True):
        found = pattern.search(page.document.utf8)
        text = unescape(_TAG.sub(" ", found[1].decode(errors="ignore"))) if found else ""
        parts = (_NOT_WORDS.sub(" ", part).strip().lower() for part in _SEPARATOR.split(text))
        if any(map(_NOT_FOUND.fullmatch, parts)):
            if not any(is_any(entity.types, _CONTENT) for entity in page.graph.entities):
                yield SOFT_404.finding(None, name, value=" ".join(text.split()))
            return


CHECK = PageCheck(_run, [SOFT_404], _applies, order=5)
