import ssl

import trustme

from tests.support.pages import page


def test_a_trusted_certificate_that_names_no_host_is_refused(serve, workspace, tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("someone@shop.example").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    site = serve({"/": page()}, tls=tls)
    trust = {"SSL_CERT_FILE": str(tmp_path / "authority.pem")}
    workspace.project(site).crawl("scrapling", urls="/", env=trust).expect(3)
    assert not site.visits
