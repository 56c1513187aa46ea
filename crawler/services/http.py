"""The HTTP client for services that get a password, and the reading of their replies."""

import logging
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import orjson

from crawler import trust

if TYPE_CHECKING:
    from httpx2 import Client

logging.getLogger("httpx2").setLevel(logging.WARNING)  # it logs every request

_LOOPBACK = ("127.0.0.1", "::1", "localhost")


def service_client(
    account: tuple[str, str] | None, timeout: float, proxy: str | None = None
) -> "Client":
    """Return a client with no redirects and no implicit proxy, which would get the password."""
    from httpx2 import Client  # slow to import, and few runs need it

    auth = account and (account[0].encode(errors="replace"), account[1].encode(errors="replace"))
    return Client(
        auth=auth,
        timeout=timeout,
        proxy=proxy,
        follow_redirects=False,
        trust_env=False,
        verify=trust.client_context("http"),
    )


def json_or_none(reply: str | bytes) -> Any:
    try:
        return orjson.loads(reply)
    except orjson.JSONDecodeError:
        return None


def is_confidential(url: str) -> bool:
    """Return True if what is sent there is encrypted, or stays on this machine."""
    address = urlsplit(url)
    return address.scheme == "https" or address.hostname in _LOOPBACK


def proxy_for(url: str) -> str | None:
    """Return HTTPS_PROXY, unless NO_PROXY names the service or it is on this machine."""
    address, proxy = urlsplit(url), getproxies().get("https")
    if not proxy or address.hostname in _LOOPBACK or proxy_bypass(address.netloc):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
