"""An article's headline. It is not judged, only watched for change."""

from collections.abc import Iterator

from crawler.checks.merchant import is_subject
from crawler.checks.model import Fact
from crawler.checks.page import PageCheck, PageInput, Part

_CHARACTERS = 200


def _run(page: PageInput) -> Iterator[Fact]:
    for part in page.parts:
        if (headline := part.once(_headline)) is not None:
            yield Fact("headline", headline)
            return


def _headline(part: Part) -> str | None:
    for entity in part.graph.entities:
        headline = entity.properties.get("headline", [None])[0]
        if isinstance(headline, str) and is_subject(entity):
            return headline.strip()[:_CHARACTERS]
    return None


CHECK = PageCheck(_run, [])
