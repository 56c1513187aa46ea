"""The certificate authorities that every connection trusts, and why a certificate was refused."""

import logging
import os
import re
import ssl
import sys
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import certifi

from crawler.errors import causes

logger = logging.getLogger(__name__)

WRONG_NAME = 62  # X509_V_ERR_HOSTNAME_MISMATCH
_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR")
# OpenSSL's own path is that of the machine that built it, which may have been another system.
_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)
_PEM = re.compile(rb"-----BEGIN (?:TRUSTED )?CERTIFICATE-----([\w+/=\s]+)-----END")

_ADD_AUTHORITY = (
    "If it is your own or your company's, as behind a proxy that inspects traffic, add it to the "
    "system's store or name its PEM file in SSL_CERT_FILE."
)
_CAUSES = {  # by OpenSSL's verify codes
    (9,): "The certificate is not valid yet. Check this machine's clock.",
    (10,): "The certificate has expired, unless this machine's clock is wrong. Have it renewed.",
    (WRONG_NAME, 64): "The certificate is for another name than this host's. Check the address.",
    (18,): f"The certificate is self-signed. {_ADD_AUTHORITY}",
    (19,): f"This machine does not trust the certificate's authority. {_ADD_AUTHORITY}",
    (2, 20, 21): "The certificate's issuer is unknown: either the server does not send its "
    "intermediate certificate, which browsers often make up for, or this machine does not trust "
    f"the authority. {_ADD_AUTHORITY}",
}


class Roots(NamedTuple):
    certificates: list[bytes]  # in DER
    problems: list[str]


def roots() -> Roots:
    """Return the system's roots and certifi's, with those that the environment adds."""
    return _roots(*_named())


def bundle() -> bytes:
    """Return the roots as the content of a PEM file."""
    return "".join(map(ssl.DER_cert_to_PEM_cert, roots().certificates)).encode()


def client_context(protocol: Literal["http", "smtp"]) -> ssl.SSLContext:
    """Return a verifying context. Each protocol has its own, since HTTP clients set ALPN on it."""
    return _client_context(protocol, *_named())


def refusal(error: BaseException) -> str | None:
    """Return the cause and the remedy if the error came of a certificate, or else None."""
    refused = (each for each in causes(error) if isinstance(each, ssl.SSLCertVerificationError))
    if not (found := next(refused, None)):
        return None
    other = f"The certificate is not valid (OpenSSL's verify code {found.verify_code})."
    cause = next((words for codes, words in _CAUSES.items() if found.verify_code in codes), other)
    return " ".join([cause, *roots().problems])


def _named() -> Iterator[str]:
    return (os.environ.get(name, "") for name in _VARIABLES)


@cache
def _roots(file: str, folders: str) -> Roots:
    found, problems = [*_of_system(), *_read(certifi.where())], []
    for variable, paths in zip(_VARIABLES, (file, folders), strict=True):
        named = [der for path in paths.split(os.pathsep) if path for der in _read(path)]
        if paths and not named:
            problems.append(f"{variable} names {paths}, where no PEM certificate can be read.")
            logger.warning(problems[-1])
        found += named
    if not found:
        problems.append("This machine has no root certificates. Install tiercrawl again.")
    return Roots([*dict.fromkeys(found)], problems)


@cache
def _client_context(_protocol: str, file: str, folders: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for der in _roots(file, folders).certificates:
        with suppress(ssl.SSLError):  # a system's store may hold a malformed one
            context.load_verify_locations(cadata=der)
    return context


def _of_system() -> list[bytes]:
    if sys.platform == "win32":
        return [
            der
            for der, encoding, uses in ssl.enum_certificates("ROOT")
            if encoding == "x509_asn" and (uses is True or ssl.Purpose.SERVER_AUTH.oid in uses)
        ]
    if sys.platform == "darwin":
        import wassima  # the keychains, with their trust settings

        return wassima.root_der_certificates()
    paths = (ssl.get_default_verify_paths().openssl_cafile, *_BUNDLES)
    return [der for path in {*map(os.path.realpath, paths)} for der in _read(path)]


def _read(name: str) -> list[bytes]:
    """Return the certificates in a PEM file or a folder of them, skipping what cannot be read."""
    found: list[bytes] = []
    for file in Path(name).glob("*") if os.path.isdir(name) else [Path(name)]:  # noqa: PTH112
        with suppress(OSError, ValueError):
            found += map(b64decode, _PEM.findall(file.read_bytes()))
    return found
