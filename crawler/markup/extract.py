"""All of a page's structured data. A failure in one block or syntax costs only itself."""

from collections.abc import Iterable

from crawler.markup import jsonld, rdfa
from crawler.markup.document import Document
from crawler.markup.model import Block, Markup, Problem, ProblemCode, Syntax


def extract_markup(document: Document) -> Markup:
    """Never raises, and parses no page whose bytes show that it has no markup."""
    if not document.is_html:
        return Markup()
    blocks: list[Block] = []
    problems: list[Problem] = []
    # Some template engines write the plus sign of the script's type as an entity.
    if b"application/ld" in document.lowered or b"ld+json" in document.lowered:
        found = _read_json_ld(
            (script.text or "", script.sourceline)  # type: ignore[misc]
            for script in jsonld.scripts(document.tree)
        )
        blocks += found.blocks
        problems += found.problems
    for syntax, read in ((Syntax.MICRODATA, _read_microdata), (Syntax.RDFA, _read_rdfa)):
        try:
            blocks += read(document)
        except Exception as error:  # extruct and rdflib raise anything on odd markup
            problems.append(
                Problem(
                    ProblemCode.UNREADABLE_MARKUP,
                    block=1,
                    line=1,
                    column=1,
                    message=f"the page's {syntax} could not be read",
                    snippet=str(error)[:120],
                    syntax=syntax,
                )
            )
    return Markup(tuple(blocks), tuple(problems))


def markup_from_json(texts: Iterable[str]) -> Markup:
    """JSON-LD that arrives without a page, one text a block."""
    return _read_json_ld((text, None) for text in texts)


def _read_json_ld(sources: Iterable[tuple[str, int | None]]) -> Markup:
    read = [jsonld.read_block(text, index, line) for index, (text, line) in enumerate(sources, 1)]
    return Markup(
        tuple(block for block, _ in read), tuple(problem for _, problem in read if problem)
    )


def _read_microdata(document: Document) -> list[Block]:
    if b"itemscope" not in document.lowered:
        return []
    from crawler.markup.microdata import read_microdata  # extruct is slow to import

    return read_microdata(document.tree, document.base_url)


def _read_rdfa(document: Document) -> list[Block]:
    if b"typeof=" in document.lowered and rdfa.uses_schema_org(document.tree):
        return rdfa.read_rdfa(document)
    return []
