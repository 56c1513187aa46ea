"""The headers that sign a crawl in. The configuration names variables; the secrets are in them."""

from base64 import b64encode
from collections.abc import Iterator, Mapping

from crawler.config.fetching import Auth
from crawler.config.model import Config
from crawler.errors import BadInput
from crawler.ladder.politeness.addresses import origin_of

USER_VARIABLE, PASSWORD_VARIABLE = "TIERCRAWL_HTTP_USER", "TIERCRAWL_HTTP_PASSWORD"


def credentials_for(config: Config, environment: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """Secret headers by origin."""
    entries = config.auth
    if entries is None:
        wanted = environment.get(USER_VARIABLE) or environment.get(PASSWORD_VARIABLE)
        entries = (Auth(USER_VARIABLE, PASSWORD_VARIABLE),) if wanted else ()
    found: dict[str, dict[str, str]] = {}
    for entry in entries:
        origin = str(origin_of(entry.origin or config.domain))
        headers = found.setdefault(origin, {})
        for name, value in _headers(entry, environment):
            if name in headers:
                raise BadInput(f"auth gives {origin} two {name} headers. Remove one.")
            headers[name] = value
    return found


def _headers(entry: Auth, environment: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    if entry.user_env and entry.password_env:
        user = _secret(entry.user_env, environment)
        if ":" in user:
            raise BadInput(f"{entry.user_env} holds a colon, which Basic auth forbids in a name.")
        pair = f"{user}:{_secret(entry.password_env, environment)}"
        yield "Authorization", f"Basic {b64encode(pair.encode(errors='surrogateescape')).decode()}"
    for name, variable in entry.headers_env.items():
        value = _secret(variable, environment).strip()
        if not (value.isascii() and value.isprintable()):
            raise BadInput(f"{variable} cannot be sent as a header. Make it one line of ASCII.")
        yield name.title(), value


def _secret(variable: str, environment: Mapping[str, str]) -> str:
    # A secret read from a file tends to keep its line ending.
    value = environment.get(variable, "").rstrip("\r\n")
    if not value.strip():
        raise BadInput(f"Signing in to the site needs {variable}. Set it in the environment.")
    return value


def unauthorised(signed_in: bool) -> str:
    """The remedy for a 401."""
    if signed_in:
        return "The site refused the credentials that were sent: the user or password is wrong."
    return (
        f"The site wants a password, and none was sent: set {USER_VARIABLE} and "
        f"{PASSWORD_VARIABLE}, or see `auth` in SECURITY.md."
    )
