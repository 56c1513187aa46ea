"""`-s` and `-a`, then the environment, then project.config.json, then defaults."""

import time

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


def test_a_proxy_argument_beats_the_environments(serve, workspace):
    site, argued, inherited = (serve({"*": page()}) for _ in range(3))
    project = workspace.project(site, urls=["/a"])
    env = {"TIERCRAWL_PROXY": inherited.origin}
    project.crawl("scrapling", proxy=argued.origin, env=env).expect(0)
    assert (bool(argued.visits), inherited.visits, site.visits) == (True, [], [])


def test_a_setting_beats_the_file_in_a_spider_that_times_its_own_requests(serve, workspace):
    def slow(_):
        time.sleep(0.2)
        return page(body="<li><b>1</b></li>")

    site = serve({"/all": slow})
    sweep = {"search_url": site.url("/all"), "item": {"css": "li"}, "id": {"css": "b"}}
    sweeps = {"dogs": sweep | {"on_refusal": "fail"}}
    project = workspace.project(site, sweeps=sweeps, ladder={"timeout": 0.05})
    project.crawl("sweep", "-s", "DOWNLOAD_TIMEOUT=30").expect(0)
