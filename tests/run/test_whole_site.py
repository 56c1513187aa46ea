"""A publication that works only on what changed gives what one that works on everything gives."""

import pytest

from crawler.checks import ruleset
from crawler.run.auditing import whole_site
from tests.support.nights import NO_MARKUP, lacking, nights_in

GOOGLE = {"rules": "google"}


@pytest.fixture
def checks_run(monkeypatch):
    ran = []

    def check_site(site):
        ran.append(site)
        return ruleset.check_site(site)

    monkeypatch.setattr(whole_site, "check_site", check_site)
    return ran


def test_the_site_checks_run_again_only_when_a_page_or_a_setting_has_changed(
    tmp_path, monkeypatch, checks_run
):
    with nights_in(tmp_path, monkeypatch) as nights:
        for pages, audit, runs in [
            ({"/a": lacking(), "/b": lacking()}, None, 1),
            ({"/a": lacking()}, None, 1),
            ({"/a": NO_MARKUP}, None, 2),
            ({"/b": lacking()}, GOOGLE, 3),
            ({"/b": lacking()}, GOOGLE, 3),
        ]:
            nights.publish(pages, audit)
            assert len(checks_run) == runs
