"""How every peer extracts structured data: extruct, with only the site's two syntaxes."""

from typing import Any

import extruct


def item(url: str, html: bytes | str) -> dict[str, Any]:
    found = extruct.extract(
        html, base_url=url, encoding="utf-8", syntaxes=["json-ld", "microdata"], uniform=True
    )
    return {"url": url, "structured_data": found["json-ld"] + found["microdata"]}
