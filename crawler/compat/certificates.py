"""Closing a gap in Twisted's check of a certificate's host name.

For a certificate that names no host at all, service_identity raises an error that Twisted only
logs, and the connection goes ahead.
"""

from typing import Any

from service_identity import CertificateError, VerificationError
from twisted.internet import _sslverify

# Read before it is replaced, so that a rename stops the crawl instead of opening the gap again.
_original = vars(_sslverify)["verify_service_identity"]


def refuse_nameless_certificates() -> None:
    _sslverify.verify_service_identity = _verify  # type: ignore[attr-defined]


def _verify(*arguments: Any, **named: Any) -> Any:
    try:
        return _original(*arguments, **named)
    except CertificateError as error:
        raise VerificationError(errors=[]) from error
