"""What a scenario's row says of a page's content."""

from typing import Any

from crawler.records.fields import Fields, PageView
from crawler.records.specs import FieldSpec
from crawler.records.values import composed

_DESCRIPTION = "//meta[translate(@name, 'DESCRIPTON', 'descripton') = 'description']/@content"
_FIELDS = Fields(
    {
        "title": FieldSpec(xpath="//title[not(ancestor::svg)]"),
        "description": FieldSpec(xpath=_DESCRIPTION),
        "h1s": FieldSpec(css="h1", type="list"),
    }
)


def outline(page: PageView | None) -> dict[str, Any]:
    if page is None:
        return {"title": None, "description": None, "h1s": [], "schema_types": []}
    types = {composed(name) for entity in page.graph.roots for name in entity.types}
    return _FIELDS.read(page) | {"schema_types": sorted(types)}
