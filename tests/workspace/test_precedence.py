"""`-s` and `-a`, then the environment, then project.config.json, then defaults."""

import pytest

from tests.support.pages import page


@pytest.mark.parametrize(
    ("flags", "variable", "winner"),
    [
        ([], "", "file"),
        ([], "env@shop.example", "env"),
        (["-a", "contact_email=a@shop.example"], "env@shop.example", "a"),
        (["-s", "TIERCRAWL_CONTACT_EMAIL=s@shop.example"], "env@shop.example", "s"),
    ],
)
def test_the_site_is_given_the_foremost_contact_address(serve, workspace, flags, variable, winner):
    site = serve({"/a": page()})
    project = workspace.project(site, urls=["/a"], contact_email="file@shop.example")
    project.crawl("scrapling", *flags, env={"TIERCRAWL_CONTACT_EMAIL": variable}).expect(0)
    assert {visit.headers["From"] for visit in site.visits} == {f"{winner}@shop.example"}
