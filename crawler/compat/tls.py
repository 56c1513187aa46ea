"""Making Scrapy's HTTP/1.1 client verify certificates against our roots, and say why one fails."""

import ssl
from contextlib import suppress
from functools import cached_property, partial

from OpenSSL import SSL, crypto
from scrapy.core.downloader.contextfactory import _ScrapyClientContextFactory
from scrapy.core.downloader.handlers.http11 import HTTP11DownloadHandler
from scrapy.crawler import Crawler
from service_identity import CertificateError, VerificationError
from service_identity.cryptography import verify_certificate_hostname, verify_certificate_ip_address
from twisted.internet._sslverify import ClientTLSOptions
from twisted.internet.ssl import CertificateOptions
from twisted.protocols.tls import TLSMemoryBIOProtocol
from twisted.python.failure import Failure

from crawler import trust


class VerifyingHandler(HTTP11DownloadHandler):
    """Scrapy's own uses OpenSSL's default paths, which are empty on Windows and most Macs."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        stock = type(self._contextFactory) is _ScrapyClientContextFactory
        if stock and crawler.settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES"):
            self._contextFactory = _ContextFactory.from_crawler(crawler)  # type: ignore[assignment]


class _ContextFactory(_ScrapyClientContextFactory):
    @cached_property
    def options(self) -> CertificateOptions:
        """Return the options whose one context, and so whose roots, all connections share."""
        options = self._get_cert_options()
        store = options.getContext().get_cert_store()
        assert store is not None
        for der in trust.roots().certificates:
            with suppress(crypto.Error):  # a system's store may hold a malformed one
                store.add_cert(crypto.load_certificate(crypto.FILETYPE_ASN1, der))
        return options

    def creatorForNetloc(self, hostname: bytes, port: int) -> ClientTLSOptions:  # type: ignore[override]  # noqa: N802
        return _Verifier(self.options._makeTLSConnection, hostname.decode("ascii"))


class _Verifier(ClientTLSOptions):
    """Twisted's own drops OpenSSL's verify code, and accepts a certificate that names no host."""

    def clientConnectionForTLS(self, protocol: TLSMemoryBIOProtocol) -> SSL.Connection:  # noqa: N802
        connection = super().clientConnectionForTLS(protocol)
        connection.set_verify(SSL.VERIFY_PEER, partial(self.verify, protocol))
        return connection

    def verify(
        self,
        protocol: TLSMemoryBIOProtocol,
        _connection: SSL.Connection,
        certificate: crypto.X509,
        code: int,
        depth: int,
        ok: int,
    ) -> bool:
        if ok and (depth > 0 or self.is_named_in(certificate)):
            return True
        error = ssl.SSLCertVerificationError()
        error.verify_code = trust.WRONG_NAME if ok else code
        protocol.failVerification(Failure(error))  # type: ignore[no-untyped-call]
        return False

    def is_named_in(self, certificate: crypto.X509) -> bool:
        by_name = self._hostnameIsDnsName
        check = verify_certificate_hostname if by_name else verify_certificate_ip_address
        try:
            check(certificate.to_cryptography(), self._hostnameASCII)
        except (VerificationError, CertificateError, ValueError):
            return False
        return True
