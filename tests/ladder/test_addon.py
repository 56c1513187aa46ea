import pytest
from scrapy.settings import Settings

from crawler.errors import BadInput
from crawler.ladder.addon import Ladder
from crawler.ladder.escalation import read_requirements


def applied(**project):
    settings = Settings(project)
    Ladder().update_settings(settings)
    return settings


def test_a_projects_own_settings_and_components_stay():
    settings = applied(USER_AGENT="mine", DOWNLOADER_MIDDLEWARES={"shop.Mine": 543})
    assert settings["USER_AGENT"] == "mine"
    assert settings["DOWNLOADER_MIDDLEWARES"]["shop.Mine"] == 543
    assert settings["DOWNLOADER_MIDDLEWARES"]["crawler.ladder.middleware.LadderMiddleware"] == 585


def test_autothrottle_starts_at_the_ordinary_delay():
    assert applied()["AUTOTHROTTLE_START_DELAY"] == 0


@pytest.mark.parametrize(
    ("name", "value"), [("TIERCRAWL_MAX_TIER", "solve"), ("TIERCRAWL_CONTACT_EMAIL", "a@b\nX: y")]
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(BadInput, match=name):
        applied(**{name: value})


@pytest.mark.parametrize("rule", [{"match": "(", "css": "a"}, {"css": "a["}, {"match": "a"}, "a"])
def test_a_bad_require_rule_is_named(rule):
    with pytest.raises(BadInput, match="require rule"):
        read_requirements([rule])


@pytest.mark.parametrize(
    "proxy",
    [
        *(f"http://u:secret@a.test:1{gap}http://b.test:2" for gap in (",", ", ", " ", ";", "\n")),
        *("a.test,b.test", "u:secret@a.test:1,u:secret@b.test:2", ["http://a.test:1"]),
        *("socks5://a.test:1", "http://a.test:port", "http://"),
    ],
)
def test_anything_but_one_http_proxy_is_refused_without_its_password(proxy):
    with pytest.raises(BadInput, match="one HTTP proxy") as refusal:
        applied(TIERCRAWL_PROXY=proxy)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("proxy", ["a.test:3128", "https://u:p,w@a.test/", "http://[::1]:8"])
def test_one_proxy_is_taken(proxy):
    assert applied(TIERCRAWL_PROXY=proxy)["TIERCRAWL_PROXY"] == proxy
