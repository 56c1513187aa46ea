"""Measure the share of the real pages' errors that `tiercrawl fix` mends, and that it adds none."""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator

from crawler.checks.corrections import correct
from crawler.checks.model import AuditOptions
from crawler.markup.document import Document
from crawler.markup.model import Syntax
from crawler.operations import fixing
from crawler.operations.given_page import GivenPage
from crawler.operations.inspection import inspect
from tests.support.inputs import CORPUS, read_json, read_page


def pages() -> Iterator[Document]:
    known = read_json(CORPUS / "products" / "ground-truth.json")
    for path in sorted([*CORPUS.glob("products/*.html.gz"), *CORPUS.glob("recipes/*.html.gz")]):
        name = path.name.removesuffix(".html.gz")
        url = known[name]["url"] if name in known else f"https://{name}/recipe"
        yield Document(url, read_page(path), "text/html")


def errors(document: Document) -> Counter[tuple[str, str]]:
    findings = inspect(GivenPage(document), AuditOptions()).audit.findings
    return Counter((finding.rule, finding.subject) for finding in findings if finding.is_error)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--show", action="store_true", help="print every correction")
    show = parser.parse_args().show
    totals: Counter[str] = Counter()
    left: Counter[str] = Counter()
    for document in pages():
        page = correct(document, AuditOptions())
        written = Document(document.url, page.body, document.content_type)
        before, after = errors(document), errors(written)
        in_tags = [each for each in page.corrections if each.syntax is not Syntax.JSON_LD]
        totals.update(
            {
                "pages": 1,
                "errors": before.total(),
                "errors mended in the written page": (before - after).total(),
                "errors mended by a change of attributes": sum(
                    finding.is_error for each in in_tags for finding in each.mends
                ),
                "errors added": (after - before).total(),
                "other findings mended": sum(
                    not finding.is_error for each in page.corrections for finding in each.mends
                ),
                "corrections": len(page.corrections),
                "pages that a second run changes": correct(written, AuditOptions()).body
                != page.body,
            }
        )
        left.update(finding.message for finding, _ in page.left if finding.is_error)
        if show and page.corrections:
            print(fixing.as_text(document.url, page), end="\n\n")
    for name, count in (*totals.items(), *((f"left: {m}", n) for m, n in left.most_common())):
        print(f"{count:5d}  {name}")
    return int(bool(totals["errors added"] or totals["pages that a second run changes"]))


if __name__ == "__main__":
    sys.exit(main())
