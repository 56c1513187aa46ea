"""A browser check like those of bot-protection services, which clears itself for a real browser."""

import hashlib

from crawler.demo.server import Reply, Route, Visit

COOKIE = "clearance"

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>Just a moment...</title>
<meta name="robots" content="noindex, nofollow">
<link rel="icon" href="data:,">
<body style="font: 18px system-ui; margin: 20vh auto; max-width: 32em">
<h1>Checking your browser</h1>
<p>This takes a moment. You will be sent on automatically.</p>
<noscript>Enable JavaScript and cookies to continue.</noscript>
<script>
if (!navigator.webdriver && !/HeadlessChrome|tiercrawl/i.test(navigator.userAgent)) {
  setTimeout(() => {
    document.cookie = "%s; path=/; samesite=lax";
    location.reload();
  }, 300);
}
</script>
</body>
</html>
"""


def behind_interstitial(route: Route) -> Route:
    """Answer 403 until the visitor has earned the cookie, which clears every such route."""

    def guarded(visit: Visit) -> str | Reply | None:
        clearance = _clearance(visit.headers.get("User-Agent", ""))
        if clearance not in map(str.strip, visit.headers.get("Cookie", "").split(";")):
            return Reply(_PAGE % clearance, 403, headers={"Cache-Control": "no-store"})
        return route(visit) if callable(route) else route

    return guarded


def _clearance(user_agent: str) -> str:
    """Real services bind their cookie to the user agent that earned it."""
    return f"{COOKIE}={hashlib.sha256(user_agent.encode()).hexdigest()[:32]}"
