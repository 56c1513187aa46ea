"""An article's headline. It is not judged, only watched for change."""

from collections.abc import Iterator

from crawler.checks.merchant import is_subject
from crawler.checks.model import Fact
from crawler.checks.page import PageCheck, PageInput

_CHARACTERS = 200


def _run(page: PageInput) -> Iterator[Fact]:
    for entity in (entity for part in page.parts for entity in part.graph.entities):
        headline = entity.properties.get("headline", [None])[0]
        if isinstance(headline, str) and is_subject(entity):
            yield Fact("headline", headline.strip()[:_CHARACTERS])
            return


CHECK = PageCheck(_run, [])
