"""From a project's configuration to the Scrapy settings that carry it out."""

import os
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from crawler.run.auth import credentials_for
from crawler.workspace.config import Config

# Over all hosts together, unless one host alone is allowed more.
TOTAL_CONCURRENCY = 16


def settings_for(config: Config, named_urls: Iterable[str]) -> dict[str, Any]:
    politeness, ladder = config.politeness, config.ladder
    return {
        "DOWNLOAD_DELAY": politeness.delay,
        "CONCURRENT_REQUESTS_PER_DOMAIN": politeness.concurrency,
        "CONCURRENT_REQUESTS": max(TOTAL_CONCURRENCY, politeness.concurrency),
        "AUTOTHROTTLE_ENABLED": politeness.autothrottle,
        "AUTOTHROTTLE_TARGET_CONCURRENCY": politeness.concurrency,
        "DOWNLOAD_TIMEOUT": ladder.timeout,
        "DOWNLOAD_VERIFY_CERTIFICATES": ladder.verify_certificates,
        "TIERCRAWL_CONTACT_EMAIL": config.contact_email,
        "TIERCRAWL_MAX_TIER": ladder.max_tier.value,
        "TIERCRAWL_REQUIRE": [asdict(rule) for rule in ladder.require],
        "TIERCRAWL_RETRIES": ladder.retries,
        "TIERCRAWL_CHALLENGE_WAIT": ladder.challenge_wait,
        "TIERCRAWL_PROXY": os.environ.get("TIERCRAWL_PROXY") or ladder.proxy,
        "TIERCRAWL_BROWSER_ENDPOINT": os.environ.get("TIERCRAWL_BROWSER_ENDPOINT"),
        "TIERCRAWL_CREDENTIALS": credentials_for(config, os.environ),
        "TIERCRAWL_DENY_HOSTS": list(config.deny_hosts),
        "TIERCRAWL_NAMED_URLS": list(named_urls),
    }
