"""The two spellings of a URL: the one to request, and the one to show and join on."""

import ipaddress
import re
from urllib.parse import unquote

import idna
from w3lib.url import safe_url_string

DEFAULT_PORTS = {"http": 80, "https": 443}
_TRACKING = frozenset({"gclid", "gbraid", "wbraid", "fbclid", "msclkid", "mc_cid", "mc_eid"})

# Most URLs need no work: a lower-case name, no default port, no dot segment, nothing to escape.
_CLEAN = re.compile(
    r"https?://(?:[a-z0-9-]{1,63}\.){0,3}[a-z0-9][a-z0-9-]{0,60}"
    r"(?::(?:[1-9][0-9]{3}|[1-5][0-9]{4}|6[0-4][0-9]{3}))?"
    r"(?:/(?!\.)[\w.~,=+-]*)+(?:\?[\w.~,=+&/-]+)?",
    re.A,
)
_PARTS = re.compile(
    r"(?P<scheme>https?)://(?:[^/\\?#]*@)?"
    r"(?P<host>\[[^\]/?#]*\]|[^:/\\?#]*)(?::(?P<port>[0-9]{0,8}))?"
    r"(?P<path>[/\\][^?#]*)?(?:\?(?P<query>[^#]*))?(?:#.*)?",
    re.A | re.I | re.S,
)
_ESCAPES = re.compile(r"(?:%[0-9a-fA-F]{2})+")
_HASH_ROUTE = re.compile(r"[^#]*(#(?:!/?|/)[\w%].*)")
_HOST_NAME = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}\.?")
# With any that would come to follow two slashes once the first is gone.
_USERINFO = re.compile(r"(?<=//)[^/?#]*@(?:/++[^/?#]*@)*")
# The URL Standard trims control characters and spaces, and ignores tabs and line breaks anywhere.
_PADDING = "".join(map(chr, range(0x21))) + "\xa0\ufeff"
_IGNORED = dict.fromkeys(map(ord, "\t\r\n"))


def fetchable(url: str) -> str | None:
    """Return the URL to request, which Scrapy leaves unchanged, or None unless it is valid http(s).

    A user name and password are dropped: secrets come only from the environment.
    """
    if _CLEAN.fullmatch(url):
        return url
    parts = _PARTS.fullmatch(_trim(url))
    if not parts or not (authority := _authority(parts)):
        return None
    query = f"?{parts['query']}" if parts["query"] else ""
    try:
        scheme = parts["scheme"].lower()
        # The closing "#" keeps a space at the end of the path or query from being trimmed.
        safe = safe_url_string(f"{scheme}://{authority}{_path(parts)}{query}#x")
    except ValueError:
        return None
    return safe.removesuffix("#x")


def normalise(url: str) -> str:
    """Return the URL as the sheet shows it. Text that is no web URL is only trimmed."""
    if "?" not in url and not url.endswith("/") and _CLEAN.fullmatch(url):
        return url
    parts = _PARTS.fullmatch(fetchable(url) or "")
    if not parts:
        rest = _trim(without_password(_trim(url)))
        # The password may have been all that was wrong with it.
        return normalise(rest) if rest != url and fetchable(rest) else rest
    port = f":{parts['port']}" if parts["port"] else ""
    path = _upper_case_escapes(parts["path"]).rstrip("/") or "/"
    given = _upper_case_escapes(parts["query"] or "").split("&")
    pairs = sorted(pair for pair in given if pair and not is_tracking(pair))
    query = f"?{'&'.join(pairs)}" if pairs else ""
    return f"{parts['scheme']}://{parts['host']}{port}{path}{query}"


def _upper_case_escapes(text: str) -> str:
    """Return `text` with `%d1` as `%D1`, which means the same (RFC 3986 §6.2.2.1)."""
    return _ESCAPES.sub(lambda escapes: escapes[0].upper(), text)


def hash_route(url: str) -> str:
    """Return the fragment if it is an app's route, such as `#/item/1` or `#!item`, and else ""."""
    found = _HASH_ROUTE.match(url)
    return found[1] if found else ""


def without_password(text: str) -> str:
    """Remove the `user:password@` from every URL in the text."""
    return _USERINFO.sub("", text) if "@" in text else text


def _trim(url: str) -> str:
    return url.strip(_PADDING).translate(_IGNORED)


def is_tracking(pair: str) -> bool:
    name = pair.partition("=")[0].lower()
    return name.startswith("utm_") or name in _TRACKING


def _authority(parts: re.Match[str]) -> str | None:
    host = _host(parts["host"])
    default = DEFAULT_PORTS[parts["scheme"].lower()]
    port = int(parts["port"] or default)
    if not host or not 0 < port < 65536:
        return None
    return host if port == default else f"{host}:{port}"


def _host(host: str) -> str | None:
    try:
        if host.startswith("["):
            return None if "%" in host else f"[{ipaddress.IPv6Address(host[1:-1]).compressed}]"
        return ascii_host(unquote(host))
    except ValueError:
        return None


def ascii_host(name: str) -> str | None:
    """Return the host name in ASCII, or None or raise ValueError if it is invalid.

    It follows UTS #46, as browsers do. Python's codec would make fass.de of faß.de.
    """
    if not name.isascii():
        name = ".".join(map(_punycode, idna.uts46_remap(name, std3_rules=False).split(".")))
    name = name.lower()
    return name if len(name) <= 254 and _HOST_NAME.fullmatch(name) else None


def _punycode(label: str) -> str:
    return label if label.isascii() else f"xn--{label.encode('punycode').decode()}"


def _path(parts: re.Match[str]) -> str:
    """Return the path with dot segments resolved (RFC 3986 §5.2.4), as every browser sends it."""
    path = (parts["path"] or "/").replace("\\", "/")
    if "/." not in path:
        return path
    segments = path.split("/")[1:]
    kept: list[str] = []
    for segment in segments:
        if segment == "..":
            del kept[-1:]
        elif segment != ".":
            kept.append(segment)
    if segments[-1] in (".", ".."):
        kept.append("")
    return "/" + "/".join(kept)
