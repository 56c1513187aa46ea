"""A response's headers as the rules and the inbox read them: text, by lower-case name."""

from scrapy.http import Response


def plain_headers(response: Response) -> dict[str, str]:
    return {
        name.decode("latin-1").lower(): b", ".join(values).decode("latin-1")
        for name, values in response.headers.items()
    }
