"""The durur rules: when a run has gone too wrong to publish."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from scrapy.crawler import Crawler
from scrapy.http import Response

from crawler.errors import Halt, Pause
from crawler.ladder.handler import REFUSED_CERTIFICATE
from crawler.ladder.tiers import Reason, Tier
from crawler.reports.reasons import explained
from crawler.run.auth import unauthorised
from crawler.store.tasks import Task

BROWSER_ATTEMPTS_BEFORE_JUDGING = 10
KNOWN_PAGES_BEFORE_JUDGING = 10

_REMEDIES: dict[str, str] = {
    "http_403": "Ask the site's owner to allow this crawler, or raise max_tier.",
    "http_404": "Check the URLs.",
    "http_429": "Raise politeness.delay.",
    Reason.CHALLENGE: "Ask the site's owner to allow this crawler.",
    Reason.JS_SHELL: "To render it, allow the fetch tier (max_tier).",
    Reason.MISSING_CONTENT: "Open one in a private window. If the site announces an outage or "
    "shows a waiting room, try later. If it asks for consent or a sign-in, send the cookie that "
    "this earns, with `auth` (see SECURITY.md). If the page is there, check ladder.require, "
    "and that a browser may run its scripts.",
    Reason.DNS_ERROR: "Check its spelling and the network.",
    Reason.CONNECTION_ERROR: "Check the address, and that the server is up.",
    Reason.TIMEOUT: "Raise ladder.timeout, or try later.",
    Reason.TLS_ERROR: "Check that the address serves HTTPS, with TLS 1.2 or later. If it opens "
    "in a browser, a proxy or a virus scanner on this side may be the cause.",
    Reason.ROBOTS_DISALLOWED: "Have it allow `tiercrawl`.",
    Reason.ROBOTS_UNREACHABLE: "That forbids the whole site (RFC 9309): check it for a server "
    "error, no answer, or a redirect to a refused address.",
    Reason.BROWSER_UNAVAILABLE: "The run's log gives the remedy, as does `tiercrawl doctor`.",
    Reason.INVALID_URL: "Mend the list, which takes http and https URLs.",
}
_AFTER_A_BROWSER: dict[str, str] = {
    "http_403": "The site refuses this crawler, in a browser too: ask its owner to allow it.",
    Reason.JS_SHELL: "The pages stay empty in a browser too: open one yourself, and if it fills "
    "slowly, raise ladder.render_wait.",
}
_NEED_NO_SETTING = (
    *("http_404", Reason.CHALLENGE, Reason.DNS_ERROR, Reason.BROWSER_UNAVAILABLE),
    *(Reason.ROBOTS_DISALLOWED, Reason.ROBOTS_UNREACHABLE),
)
# A scan has no configuration to change, and no run report.
SCAN_REMEDIES: dict[str, str] = {
    reason: "Open it in a browser, and try again later."
    for reason in (*Reason, *(f"http_{status}" for status in range(200, 600)))
    if reason not in _NEED_NO_SETTING
} | {
    "http_403": _REMEDIES[Reason.CHALLENGE],
    Reason.JS_SHELL: "Open it in a browser. If it is a folder, serve it and scan its URL.",
    Reason.CONNECTION_ERROR: "Check the address, with its http or https, and that the site is up.",
    Reason.TLS_ERROR: "Check its certificate. If it has no https, type http:// first.",
}
SHOPIFY_ADVICE = (
    "Shopify limits crawlers that it does not know (429). The shop's owner can make a signature "
    "that exempts this one, under Online Store > Preferences > Crawler access. Send it with "
    '"auth": [{"headers_env": {"Signature": "SHOP_SIGNATURE", "Signature-Input": '
    '"SHOP_SIGNATURE_INPUT", "Signature-Agent": "SHOP_SIGNATURE_AGENT"}}], and set those variables.'
)


def remedies_of(crawler: Crawler) -> dict[str, str]:
    """Return the remedies that depend on what this crawl sent and saw, by reason."""
    refused = crawler.stats.get_value(REFUSED_CERTIFICATE)
    return {"http_401": unauthorised(crawler)} | ({Reason.TLS_ERROR: refused} if refused else {})


def require_majority(ok: int, failures: Iterable[str], remedies: Mapping[str, str] = {}) -> None:
    """Raise Halt if more URLs failed than were fetched.

    `failures` holds the error message of each URL that counts against the run. `remedies` take
    the place of the usual ones.
    """
    last_attempts = Counter(map(_decisive_attempt, failures))
    last_reasons: Counter[str] = Counter()
    for attempt, times in last_attempts.items():
        last_reasons[attempt[-1]] += times
    failed = last_reasons.total()
    if failed > ok:
        reason, times = last_reasons.most_common(1)[0]
        remedy = _REMEDIES.get(reason, "The run report gives each URL's reasons.")
        if any((tier, reason) in last_attempts for tier in (Tier.FETCH, Tier.STEALTHY_FETCH)):
            remedy = _AFTER_A_BROWSER.get(reason, remedy)
        remedy = remedies.get(reason, remedy)
        why = explained(reason)
        raise Halt(
            f"{failed:,} of {ok + failed:,} URLs could not be fetched, which is more than half. "
            f"For {times:,} of them, {why}. {remedy}"
            if ok + failed > 1
            else f"The only URL could not be fetched: {why}. {remedy}",
            code="too_many_durur",
        )


def _decisive_attempt(message: str) -> tuple[str, ...]:
    """Return the last attempt, or the first if a missing browser hides missing content."""
    attempts = [tuple(attempt.split("=")) for attempt in message.split("; ")]
    replaced = attempts[0][-1] == Reason.MISSING_CONTENT
    return attempts[0 if replaced and attempts[-1][-1] == Reason.BROWSER_UNAVAILABLE else -1]


def require_majority_of_live(
    ok: int, failed: Iterable[Task], remedies: Mapping[str, str] = {}
) -> None:
    """Raise Halt if most URLs failed, not counting dead, forbidden and members' pages.

    Those are findings, unless there is no other page.
    """
    messages = (
        outcome.error_message
        for task in failed
        if (outcome := task.outcome)
        and outcome.error_message
        and not (ok and (outcome.gone or outcome.disallowed or task.context.sign_in))
    )
    require_majority(ok, messages, remedies)


def require_majority_read(fetched: int, problems: Sequence[str]) -> None:
    """Raise Halt if most pages could not be read, as when a spider's `parse` always raises."""
    if len(problems) * 2 > fetched:
        raise Halt(
            f"{len(problems):,} of {fetched:,} pages could not be read, which is more than half. "
            f"The first: {problems[0]}. For the tracebacks, crawl again with -L DEBUG.",
            code="spider_error",
        )


def changed_site(
    known: int, changes: Counter[str], example: str, left_site: bool = False, ended: int = 0
) -> Halt | None:
    """Return a halt if more than half of the `known` pages have changed.

    `changes` counts them by what became of them, such as "answer 404 or 410". A small site is
    judged only if pages `left_site` for another, and none is as it was. Those that `ended` in
    ordinary turnover do not count.
    """
    wholly_moved = left_site and changes.total() == known
    changed = changes.total() - (0 if left_site else ended)
    if (known < KNOWN_PAGES_BEFORE_JUDGING and not wholly_moved) or changed * 2 <= known:
        return None
    remedy = " If the site has moved, make its new address the domain." if left_site else ""
    seen = "; ".join(f"{pages:,} {change}" for change, pages in changes.most_common())
    return Halt(
        f"{changes.total():,} of {known:,} known pages changed at once: {seen}. One of them is "
        f"{example[:200]}. The sheet and the stored pages were left alone. Crawl again once the "
        f"site is back or, if this is meant, add -a accept_change=true.{remedy}",
        code="site_changed",
    )


def walled_site(url: str, text: str, *, is_scan: bool) -> Halt:
    """Return the halt for a site that gives one page, with this text, in place of its own."""
    remedy = (
        "If that is the whole site, run `tiercrawl inspect` on it."
        if is_scan
        else "If it asks for consent or a sign-in, send the cookie that this earns, with `auth` "
        "(see SECURITY.md). If that is the whole site, add -a accept_change=true once."
    )
    return Halt(
        f"The site seems to show only a holding page, a block or a sign-in form, so nothing was "
        f"audited. Open {url[:200]} in a private window: it says {text[:80]!r}. {remedy}",
        code="site_walled",
    )


def unavailable_site(origin: str, reason: str, until: datetime | None, rerun: str | None) -> Pause:
    """Return the pause for a host that has stopped serving pages.

    `until` is what Retry-After asked for. `rerun` is the run's `rerun_verb`, or None for a worker,
    since only a leader pauses the run.
    """
    state, verb = (
        ("The run is paused with its pages kept", f"{rerun}s")
        if rerun
        else ("The run is left to its leader", "joins")
    )
    if until:
        return Pause(
            f"{origin} answers {reason}, and asks us to wait until {until:%Y-%m-%d %H:%M:%S} UTC "
            f"(Retry-After). {state}. After that time, the same command {verb} it."
        )
    return Pause(
        f"{origin} stopped serving pages ({reason}), even those that it had served. {state}. "
        f"Once the site answers again, the same command {verb} it. "
        "To crawl more gently, raise politeness.delay; to wait longer, politeness.outage_wait."
    )


def abandoned_site(origin: str, reason: str) -> Halt:
    """Return the halt for a host that has stopped serving a scan."""
    message = f"{origin} stopped serving pages: {explained(reason)}. Scan it again later."
    return Halt(message, code=Pause.code)


def closed_site(origin: str, reason: str, *, remedies: Mapping[str, str], resumable: bool) -> Halt:
    """Return the halt or pause for a host that has served this run no page at all."""
    remedy = _REMEDIES.get(Reason.CHALLENGE if reason == "http_403" else reason, "")
    remedy = remedies.get(reason, remedy)
    message = (
        f"{origin} serves no page ({reason}), not even those that earlier runs fetched. {remedy}"
    )
    if resumable:
        then = "The run is paused. Once the site answers again, the same command resumes it."
        return Pause(f"{message.rstrip()} {then}")
    then = "Nothing was published. Once the site answers again, run the same command."
    return Halt(f"{message.rstrip()} {then}", code=Pause.code)


def is_shopify(response: Response) -> bool:
    headers = response.headers
    powered = (headers.get("Powered-By") or b"").lower() == b"shopify"
    return powered or "X-ShopId" in headers or b"Shopify.shop = " in response.body


def broken_browser(attempts: Counter[Tier], errors: Counter[Tier]) -> Halt | None:
    for tier, tried in attempts.items():
        if tried > BROWSER_ATTEMPTS_BEFORE_JUDGING and errors[tier] * 2 > tried:
            return Halt(
                f"The browser itself failed in {errors[tier]} of {tried} attempts on the {tier} "
                "tier. Check that Chromium starts here and has enough memory, or crawl without "
                "it: -a max_tier=get.",
                code="browser_unstable",
            )
    return None


def unclosed_browser() -> Halt:
    return Halt(
        "A browser would not close and had to be killed, so the machine may be short of memory "
        "or processes. Check it, then run the same command again.",
        code="browser_not_closed",
    )
