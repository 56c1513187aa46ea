"""All of a page's structured data. A failure in one block or syntax costs only itself."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from crawler.markup import jsonld, rdfa
from crawler.markup.byte_search import contains
from crawler.markup.document import Document, json_ld_scripts
from crawler.markup.emitters import Emitters, Script, find_scripts, names_of
from crawler.markup.model import Block, Markup, Problem, ProblemCode, Syntax


def extract_markup(document: Document) -> Markup:
    """Return the page's JSON-LD, microdata and RDFa. Never raises."""
    if not document.is_html:
        return Markup()
    blocks: list[Block] = []
    problems: list[Problem] = []
    lowered = document.lowered
    emitters = Emitters(lowered)
    # These go first: where they build the tree, JSON-LD needs no scan of its own.
    for syntax, sign, read in (
        (Syntax.MICRODATA, b"itemscope", _read_microdata),
        (Syntax.RDFA, b"typeof=", _read_rdfa),
    ):
        try:
            blocks += read(document, emitters) if contains(lowered, sign) else ()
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
    found = _read_json_ld(
        (text, script.line, emitters.of_script(script, text))
        for text, script in zip(document.tags.json_ld, _scripts(document), strict=True)
    )
    named = tuple(map(emitters.with_writers, (*found.blocks, *blocks)))
    return Markup(named, (*found.problems, *problems), of_a_page=True)


def markup_from_json(texts: Iterable[str]) -> Markup:
    """Return the markup of JSON-LD that comes without a page. Each text is one block."""
    return _read_json_ld((text, None, None) for text in texts)


def with_texts(markup: Markup, texts: Mapping[int, str]) -> Markup:
    """Return the markup with these texts in its JSON-LD blocks. An empty text removes its block."""
    scripts = [block for block in markup.blocks if block.syntax is Syntax.JSON_LD]
    scripts += (Block(Syntax.JSON_LD, index, None, ()) for index in texts if index > len(scripts))
    kept = [block for block in scripts if texts.get(block.index) != ""]
    read = _read_json_ld((texts.get(b.index, b.source or ""), b.line, b.emitter) for b in kept)
    blocks = [replace(new, writers=old.writers) for new, old in zip(read.blocks, kept, strict=True)]
    blocks += (block for block in markup.blocks if block.syntax is not Syntax.JSON_LD)
    others = (problem for problem in markup.problems if problem.syntax is not Syntax.JSON_LD)
    return replace(markup, blocks=tuple(blocks), problems=(*read.problems, *others))


def _scripts(document: Document) -> list[Script]:
    """Return a script for each block, from the tree if odd HTML misleads the quick search."""
    count = len(document.tags.json_ld)
    scripts = list(find_scripts(document.utf8, document.lowered)) if count else []
    if len(scripts) != count:
        scripts = [
            Script(names_of(s), s.sourceline)  # type: ignore[arg-type]
            for s in json_ld_scripts(document.tree)
        ]
    return scripts if len(scripts) == count else [Script()] * count


def _read_json_ld(sources: Iterable[tuple[str, int | None, str | None]]) -> Markup:
    read = [
        jsonld.read_block(text, index, line, emitter)
        for index, (text, line, emitter) in enumerate(sources, 1)
    ]
    return Markup(
        tuple(block for block, _ in read), tuple(problem for _, problem in read if problem)
    )


def _read_microdata(document: Document, emitters: Emitters) -> list[Block]:
    from crawler.markup.microdata import read_microdata  # extruct is slow to import

    return read_microdata(document.tree, document.base_url, emitters.of_item)


def _read_rdfa(document: Document, emitters: Emitters) -> list[Block]:
    blocks = rdfa.read_rdfa(document) if rdfa.uses_schema_org(document.tree) else []
    return [replace(block, emitter=emitters.of_item()) for block in blocks]
