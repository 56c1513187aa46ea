"""Chromium's network errors (net/base/net_error_list.h) as the ladder's reasons."""

from crawler.ladder.tiers import Reason

# The first fragment found decides.
FRAGMENTS = (
    ("ERR_NAME_", Reason.DNS_ERROR),
    ("ERR_DNS_", Reason.DNS_ERROR),
    ("TIMED_OUT", Reason.TIMEOUT),
    ("CERT", Reason.TLS_ERROR),
    ("SSL", Reason.TLS_ERROR),
    ("ERR_TOO_MANY_REDIRECTS", Reason.TOO_MANY_REDIRECTS),
    ("TOO_BIG", Reason.TOO_LARGE),
    ("ERR_UNSAFE_", Reason.REFUSED_ADDRESS),
    ("URL_SCHEME", Reason.REFUSED_ADDRESS),
    ("ERR_INVALID_URL", Reason.INVALID_URL),
    ("ERR_INSUFFICIENT_RESOURCES", Reason.BROWSER_ERROR),
    ("ERR_OUT_OF_MEMORY", Reason.BROWSER_ERROR),
)


def reason_for(error: str) -> Reason:
    """Whatever else goes wrong on the network is the connection's fault, not the browser's."""
    found = (reason for fragment, reason in FRAGMENTS if fragment in error)
    return next(found, Reason.CONNECTION_ERROR)
