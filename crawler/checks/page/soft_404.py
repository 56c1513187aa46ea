"""Pages that say "not found" under status 200."""

import re
from collections.abc import Iterator
from html import unescape
from itertools import islice
from typing import cast

from crawler.checks.model import Finding, PageAudit, Severity
from crawler.checks.page import PageCheck, PageInput
from crawler.checks.rich_results.query import is_any
from crawler.checks.rule import Rule
from crawler.markup.byte_search import offsets
from crawler.markup.document import Document
from crawler.markup.tree import Element

SOFT_404 = Rule(
    "page.soft-404",
    "soft_404",
    Severity.WARNING,
    "The page says that it was not found, but its status is 200",
    "Restore the page, redirect it to its successor, or answer 404 or 410.",
    "https://developers.google.com/search/docs/crawling-indexing/http-network-errors",
    row_type="(soft 404)",
    row_work="Restore the page, or answer 404",
    cost="Google drops such a page from its results.",
)

# Sought in the bytes first, since most pages need no tree.
_HEADING = re.compile(rb"<(title|h1)(?:\s[^<>]{0,500})?>(.{1,400}?)</\1", re.I | re.S)
_SOUGHT = 200  # of each; every icon may have a title
_TITLE = "(//title[not(ancestor::svg)])[1]"
_SHOWN_H1 = (
    "//h1[not(ancestor-or-self::*[self::template or self::noscript or @hidden"
    " or contains(translate(@style, ' ', ''), 'display:none')])]"
)
_PROSE = "//text()[ancestor::p][ancestor::main or ancestor::article]"
_ARTICLE = 3000  # characters of prose, which no error page has
_TAG = re.compile(r"<[^<>]*>")
_SEPARATOR = re.compile(r"\s[-\u2013\u2014/»:]+\s|[|·•]|::|:\s")
_NOT_WORDS = re.compile(r"[\W_]+")
_APOLOGY = (
    r"(?:(?:404|410|error|erreur|errore|erro|fehler|fout|błąd|ошибка|o+ps|whoops|uh oh|sorry"
    r"|we re sorry|désolé|lo sentimos|leider) ?)*"
)
_THING = r"(?:page|product|item|article|post|recipe|file|content|listing|job|url)"
_PHRASES = (
    rf"(?:(?:the|this|that) )?(?:requested )?(?:{_THING} )?"
    r"(?:you (?:requested|(?:are |re |were )looking for) )?"
    r"(?:(?:was |is )?not found|(?:can ?not|can t|could not|couldn t) be found"
    r"|(?:does not|doesn t) exist|no longer exists)",
    r"(?:the|this|that) page (?:is no longer|is not|isn t) available",
    rf"(?:we )?(?:can ?not|can t|could not|couldn t) (?:seem to )?find (?:the|this|that) {_THING}"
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
    rf"{_APOLOGY}(?:{'|'.join(_PHRASES)}) ?{_APOLOGY}|(?:error|erreur|fehler) 404|404(?: error)?"
)
# A page that describes one of these has content, whatever that is called.
_CONTENT = ("Product", "Article", "Recipe", "Event", "JobPosting", "QAPage", "Book", "Movie")


def _run(page: PageInput) -> Iterator[Finding]:
    assert page.document
    if not any(map(_says_not_found, set(_headings_in_bytes(page.document)))):
        return
    tree = page.document.tree
    described = any(is_any(entity.types, _CONTENT) for entity in page.graph.entities)
    if described or sum(map(len, cast(list[str], tree.xpath(_PROSE)))) > _ARTICLE:
        return
    for heading in _headings(tree):
        text = " ".join(" ".join(map(str, heading.itertext())).split())
        if _says_not_found(text):
            yield SOFT_404.finding(None, str(heading.tag), value=text)
            return


def _headings_in_bytes(document: Document) -> Iterator[str]:
    for tag in (b"<title", b"<h1"):
        for offset in islice(offsets(document.lowered, tag), _SOUGHT):
            if heading := _HEADING.match(document.utf8, offset):
                yield unescape(_TAG.sub(" ", heading[2].decode(errors="ignore")))


def _headings(tree: Element) -> Iterator[Element]:
    """Yield the title and the first h1, and the next h1 if the first is a link, as a logo is."""
    yield from cast(list[Element], tree.xpath(_TITLE))
    for heading in cast(list[Element], tree.xpath(_SHOWN_H1))[:2]:
        yield heading
        if not heading.xpath(".//a | ancestor::a"):
            return


def _says_not_found(text: str) -> bool:
    parts = [_NOT_WORDS.sub(" ", part).strip().lower() for part in _SEPARATOR.split(text[:400])]
    # Between other parts, a bare number is a model or a page of a list.
    parts[1:-1] = [part for part in parts[1:-1] if part != "404"]
    return any(map(_NOT_FOUND.fullmatch, parts))


def soft_404_of(audit: PageAudit | None) -> Finding | None:
    findings = audit.findings if audit else ()
    return next((finding for finding in findings if finding.rule == SOFT_404.id), None)


CHECK = PageCheck(_run, [SOFT_404], lambda page: page.status == 200 and page.is_html, order=5)
