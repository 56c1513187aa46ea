"""How the peers extract structured data: extruct, on the tree that each has already parsed."""

from typing import Any


def item(url: str, page: object, *more_syntaxes: str) -> dict[str, Any]:
    import extruct  # slow to import, and the empty callback must not pay for it

    syntaxes = ["json-ld", "microdata", *more_syntaxes]
    found = extruct.extract(page, base_url=url, syntaxes=syntaxes, uniform=True, errors="ignore")
    return {"url": url, "structured_data": [node for nodes in found.values() for node in nodes]}
