"""Who we say we are."""

from crawler import __version__

PRODUCT = "tiercrawl"  # also the token that robots.txt addresses us by


def user_agent(contact_email: str | None) -> str:
    product = f"{PRODUCT}/{__version__}"
    return f"{product} (+mailto:{contact_email})" if contact_email else product
