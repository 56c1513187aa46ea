"""TLS for test servers, under an authority that nothing trusts until a test says so."""

import ssl

import trustme

_AUTHORITY = trustme.CA()


def server_tls(host="127.0.0.1"):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    _AUTHORITY.issue_cert(host).configure_cert(context)
    return context


def authority_file(folder):
    """For SSL_CERT_FILE."""
    _AUTHORITY.cert_pem.write_to_path(folder / "authority.pem")
    return folder / "authority.pem"
