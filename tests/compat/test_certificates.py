"""Every client trusts the same roots, and a refused certificate's cause is named."""

import ssl
from datetime import UTC, datetime

import pytest
import trustme

from crawler import trust
from crawler.errors import Fault
from crawler.services.channels import Channel
from crawler.services.http import service_client
from tests.support.pages import page

AUTHORITY = trustme.CA()
HOST = "127.0.0.1"


def tls_of(certificate, *, chain=True):
    if not chain:
        key, leaf = certificate.private_key_pem.bytes(), certificate.cert_chain_pems[0].bytes()
        certificate = trustme.LeafCert(key, leaf, [])
    certificate.configure_cert(context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
    return context


@pytest.fixture
def authority(tmp_path):
    (folder := tmp_path / "authorities").mkdir()
    AUTHORITY.cert_pem.write_to_path(folder / "ours.pem")
    return folder / "ours.pem"


def faulty():
    past = {
        "not_before": datetime(2020, 1, 1, tzinfo=UTC),
        "not_after": datetime(2021, 1, 1, tzinfo=UTC),
    }
    return [
        ("has expired", tls_of(AUTHORITY.issue_cert(HOST, **past))),
        ("for another name", tls_of(AUTHORITY.issue_cert("shop.example"))),
        ("for another name", tls_of(AUTHORITY.issue_cert("someone@shop.example"))),
        ("intermediate", tls_of(AUTHORITY.create_child_ca().issue_cert(HOST), chain=False)),
        ("does not trust", tls_of(trustme.CA().issue_cert(HOST))),
    ]


@pytest.mark.smoke
def test_a_page_is_fetched_only_under_a_sound_certificate(serve, workspace, authority):
    sound = serve({"/": page()}, tls=tls_of(AUTHORITY.create_child_ca().issue_cert(HOST)))
    refused = [serve({"/": page()}, tls=tls) for _, tls in faulty()]
    urls = ",".join(site.url("/") for site in (sound, *refused))
    # OpenSSL itself finds nothing here, since the folder's file has no hashed name.
    empty = {"SSL_CERT_FILE": "", "SSL_CERT_DIR": str(authority.parent)}
    said = workspace.project(sound).crawl("scrapling", urls=urls, env=empty)
    said.expect(3, "5 of 6 URLs", "(tls_error). The certificate")
    assert "verify_certificates" not in said.err
    assert sound.visits
    assert not any(site.visits for site in refused)


def test_inspect_names_the_cause(serve, workspace, authority):
    site = serve({"/": page()}, tls=faulty()[0][1])
    said = workspace.run("inspect", site.url("/"), env={"SSL_CERT_FILE": str(authority)})
    said.expect(3, "tls_error. The certificate has expired")


def test_a_service_is_refused_with_the_cause(serve, authority, monkeypatch):
    from httpx2 import ConnectError

    monkeypatch.setenv("SSL_CERT_FILE", str(authority))
    with service_client(None, 5) as client:
        sound = serve({"/": page()}, tls=tls_of(AUTHORITY.issue_cert(HOST)))
        assert client.get(sound.url("/")).is_success
        for cause, tls in faulty():
            with pytest.raises(ConnectError) as refused:
                client.get(serve(tls=tls).url("/"))
            assert cause in trust.refusal(refused.value)


def test_an_alert_goes_only_to_a_trusted_address(serve, authority, monkeypatch):
    site = serve({"*": page()}, tls=tls_of(AUTHORITY.issue_cert(HOST)))
    with pytest.raises(Fault):
        Channel(site.url("/hook"), "here").send("Hello", "there", good_news=True)
    monkeypatch.setenv("SSL_CERT_FILE", str(authority))
    Channel(site.url("/hook"), "here").send("Hello", "there", good_news=True)
    assert len(site.visits) == 1


def test_there_are_public_roots_where_the_system_has_none(authority, monkeypatch):
    monkeypatch.setattr(trust, "_of_system", list)
    monkeypatch.setenv("SSL_CERT_FILE", str(authority))
    names = str(trust.client_context("http").get_ca_certs())
    assert "ISRG Root X1" in names
    assert "trustme" in names
    assert trust.client_context("http") is trust.client_context("http")


def test_the_system_s_own_authority_is_trusted(serve, tmp_path, monkeypatch):
    der = ssl.PEM_cert_to_DER_cert(AUTHORITY.cert_pem.bytes().decode())
    monkeypatch.setattr(trust, "_of_system", lambda: [b"malformed", der])
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
    site = serve({"/": page()}, tls=tls_of(AUTHORITY.issue_cert(HOST)))
    with service_client(None, 5) as client:
        assert client.get(site.url("/")).is_success
    assert "SSL_CERT_FILE names" in trust.roots().problems[0]
