"""Finding out whether the browser tiers work, without visiting anything."""

import asyncio
from contextlib import suppress

from crawler.errors import Fault
from crawler.ladder.browsers.driver import NO_SANDBOX, PROVIDERS, launch_config
from crawler.ladder.browsers.locate import find_browser, named_browser
from crawler.ladder.browsers.tier import REMEDY
from crawler.ladder.tiers import Tier

_SECONDS = 30


def try_browser(configured: str | None, endpoint: str | None) -> str:
    """Say which browser ran a script in each tier, or raise Fault with the remedy."""
    executable = find_browser(configured)
    if not (endpoint or executable):
        if named := named_browser(configured):
            raise Fault(f"TIERCRAWL_BROWSER={named} is not a program. Correct or unset it.")
        raise Fault(f"No browser was found. {REMEDY}")
    try:
        trials = {asyncio.run(_version(tier, executable, endpoint)) for tier in PROVIDERS}
    except Exception:
        # The endpoint is never shown: it often holds a token.
        raise Fault(
            "No browser answers at TIERCRAWL_BROWSER_ENDPOINT. Start one, or unset it."
            if endpoint
            else f"{executable} would not start. {REMEDY}"
        ) from None
    version, sandbox_failed = max(trials)
    verdict = f"{'The remote browser' if endpoint else executable} ({version}) ran a script."
    return f"{verdict} {NO_SANDBOX}" if sandbox_failed else verdict


async def _version(tier: Tier, executable: str | None, endpoint: str | None) -> tuple[str, bool]:
    """The browser's version, and whether it had to do without its sandbox."""
    provider = PROVIDERS[tier](launch_config(executable, endpoint))
    try:
        async with asyncio.timeout(_SECONDS):
            await provider.start()
            browser = await provider.launch_browser()
            page = await browser.new_page()
            await page.evaluate("document.title")
            await browser.close()
            return str(browser.version), provider.sandbox_failed
    finally:
        with suppress(Exception):
            await asyncio.wait_for(provider.close(), _SECONDS)
