"""A response's headers as the rules and the inbox read them: text, by lower-case name."""

from scrapy.http import Response

# A crawler's name governs the rest of its own header, so a comma would join two into one.
_SEPARATORS = {b"x-robots-tag": b"\n"}


def plain_headers(response: Response) -> dict[str, str]:
    joined = (
        (name, _SEPARATORS.get(name.lower(), b", ").join(values))
        for name, values in response.headers.items()
    )
    return {name.decode("latin-1").lower(): value.decode("latin-1") for name, value in joined}
