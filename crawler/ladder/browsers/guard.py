"""The check on every request that a browser makes, redirect hops included."""

from crawler.ladder.browsers.devtools import DevTools, Message
from crawler.ladder.politeness.url_policy import UrlPolicy

UNNEEDED = frozenset({"Image", "Media", "Font"})


async def guard(devtools: DevTools, policy: UrlPolicy) -> None:
    """Drop what is unneeded or refused, and give each origin its own credentials.

    On a browser's session this covers every frame, worker and pop-up; on a page's, that page.
    """

    async def decide(paused: Message) -> None:
        url = paused["request"]["url"]
        needed = paused["resourceType"] not in UNNEEDED
        if needed and (own := policy.on_staging(url)):
            await devtools.redirect(paused, own)
        elif not needed or await policy.refusal(url, page=False):
            await devtools.refuse(paused)
        else:
            await devtools.release(paused, policy.credentials(url))

    await devtools.intercept(decide, {"urlPattern": "*"})
