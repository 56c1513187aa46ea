"""The address rule: request only the hosts that the user named, and public addresses."""

import re
from collections.abc import Iterable
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import NamedTuple
from urllib.parse import urlsplit

from crawler.discovery.urls import DEFAULT_PORTS, ascii_host

_SCHEME_AND_AUTHORITY = re.compile(r"https?://[^/?#]+", re.IGNORECASE)
_IPV6 = re.compile(r"[0-9a-f.]*:[0-9a-f:.]+")
_NAT64 = ip_network("64:ff9b::/96")  # RFC 6052


class Origin(NamedTuple):
    """RFC 6454's triple, with the host in lower-case ASCII."""

    scheme: str
    host: str
    port: int

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        port = "" if self.port == DEFAULT_PORTS[self.scheme] else f":{self.port}"
        return f"{self.scheme}://{host}{port}"


def origin_of(url: str) -> Origin | None:
    """Return the URL's origin, or None unless it is a well-formed http or https URL."""
    prefix = _SCHEME_AND_AUTHORITY.match(url)
    return _parse_origin(prefix[0]) if prefix else None


@lru_cache(maxsize=4096)  # each step of a request asks about its URL
def _parse_origin(prefix: str) -> Origin | None:
    # Browsers end the host at a backslash and Python does not: they would go to different places.
    if "\\" in prefix:
        return None
    try:
        parts = urlsplit(prefix)
        name = parts.hostname or ""
        host = name if _IPV6.fullmatch(name) else ascii_host(name)
        port = DEFAULT_PORTS[parts.scheme] if parts.port is None else parts.port
    except ValueError:
        return None
    return Origin(parts.scheme, host, port) if port and host else None


def is_public(address: IPv4Address | IPv6Address) -> bool:
    """Return True for a public address. IPv6 that wraps an IPv4 address is judged by that one."""
    if isinstance(address, IPv6Address):
        if address in _NAT64:
            return is_public(IPv4Address(address.packed[-4:]))
        if inner := address.ipv4_mapped or address.sixtofour:
            return is_public(inner)
        if address.is_site_local:
            return False
    return address.is_global and not (address.is_multicast or address.is_reserved)


def literal_address(host: str) -> IPv4Address | IPv6Address | None:
    """Return the address of a host that needs no look-up."""
    if f".{host}".rstrip(".").endswith(".localhost"):  # RFC 6761 §6.3
        return IPv4Address("127.0.0.1")
    try:
        return ip_address(host)
    except ValueError:
        return None


class AddressRule:
    """The hosts and ports that the user named, and the hosts that they denied."""

    def __init__(self, denied_hosts: Iterable[str] = ()) -> None:
        self._named: set[tuple[str, int]] = set()
        self._denied = tuple(_as_suffix(entry) for entry in denied_hosts if entry.strip())

    def name(self, origin: Origin) -> None:
        self._named.add(_host_and_port(origin))

    def is_named(self, origin: Origin) -> bool:
        return _host_and_port(origin) in self._named

    def is_denied(self, origin: Origin) -> bool:
        return f".{origin.host}".rstrip(".").endswith(self._denied)

    def allows(self, origin: Origin, address: IPv4Address | IPv6Address) -> bool:
        return self.is_named(origin) or is_public(address)


def _host_and_port(origin: Origin) -> tuple[str, int]:
    """Return the host and port, with 443 as 80, so that a named site may redirect to https."""
    return origin.host, 80 if origin.port == 443 else origin.port


def _as_suffix(entry: str) -> str:
    """Return `.host`, whether the entry is a host, `*.host` or a URL."""
    entry = entry.strip().lstrip("*.")
    origin = origin_of(entry if "://" in entry else f"http://{entry}")
    return "." + (origin.host if origin else entry.lower()).rstrip(".")
