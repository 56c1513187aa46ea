"""From a project's configuration to the Scrapy settings that carry it out."""

import os
from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from crawler.config.model import Config
from crawler.config.project import Project
from crawler.ladder.tiers import Tier
from crawler.run.auth import credentials_for

# Over all hosts together, unless one host alone is allowed more.
TOTAL_CONCURRENCY = 16


def overruled(project: Project, settings: BaseSettings) -> Project:
    """With `-s` applied to the keys that jobs read for themselves."""

    def given(name: str) -> bool:
        return settings.getpriority(name) == SETTINGS_PRIORITIES["cmdline"]

    ladder = project.config.ladder
    if given("DOWNLOAD_TIMEOUT"):
        ladder = replace(ladder, timeout=settings.getfloat("DOWNLOAD_TIMEOUT"))
    # The ladder itself refuses a tier that does not exist.
    if given("TIERCRAWL_MAX_TIER") and settings["TIERCRAWL_MAX_TIER"] in [t.value for t in Tier]:
        ladder = replace(ladder, max_tier=Tier(settings["TIERCRAWL_MAX_TIER"]))
    return replace(project, config=replace(project.config, ladder=ladder))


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
        "TIERCRAWL_PROXY": ladder.proxy,
        "TIERCRAWL_BROWSER_ENDPOINT": os.environ.get("TIERCRAWL_BROWSER_ENDPOINT"),
        "TIERCRAWL_CREDENTIALS": credentials_for(config, os.environ),
        "TIERCRAWL_DENY_HOSTS": list(config.deny_hosts),
        "TIERCRAWL_NAMED_URLS": list(named_urls),
    }
