from scrapy import Request, Spider
from scrapy.utils.test import get_crawler

from crawler.ladder.browsers.render_request import RenderRequest
from crawler.ladder.cookies import Cookies
from crawler.ladder.outcome import TIER
from crawler.ladder.tiers import Tier


def test_a_page_that_waited_for_the_browser_brings_no_outdated_cookies():
    crawler = get_crawler(Spider, {"TWISTED_REACTOR_ENABLED": False})
    middleware = Cookies.from_crawler(crawler)
    early = Request("https://shop.example/a", meta={TIER: Tier.FETCH}, cookies={"session": "old"})
    middleware.process_request(early)
    waiting = RenderRequest.of(early, Tier.FETCH, crawler.settings)

    middleware.process_request(early.replace(cookies={"session": "new", "basket": "1"}))

    brought = {cookie["name"]: cookie["value"] for cookie in waiting.cookies}
    assert brought == {"session": "new", "basket": "1"}
