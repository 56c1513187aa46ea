"""From a project's configuration to the Scrapy settings that carry it out, and never back."""

import os
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings
from scrapy.utils.conf import build_component_list

from crawler.config.project import Project
from crawler.discovery.rehosting import to_staging
from crawler.masking import mask_logs
from crawler.run.auth import basic_auth_for, credentials_for
from crawler.settings import ITEM_PIPELINES

# Over all hosts together, unless one host alone is allowed more.
TOTAL_CONCURRENCY = 16
_OVER_ADDONS = SETTINGS_PRIORITIES["addon"] + 1


def apply_project(
    settings: BaseSettings,
    project: Project,
    named_urls: Iterable[str],
    *,
    hosted: bool = False,
    users_spider: bool = False,
) -> None:
    """Turn the configuration into settings.

    The settings of a `users_spider` yield only to an argument. A `hosted` one is a user's spider
    that keeps its own scheduler.
    """
    mask_logs()
    for name, (key, value) in _settings_for(project).items():
        yields = users_spider and key not in project.arguments
        settings.set(name, value, _OVER_ADDONS if yields else "spider")
    if users_spider and settings.getdict("DOWNLOAD_SLOTS"):
        # AutoThrottle would shorten each slot's own delay to DOWNLOAD_DELAY.
        settings.set("AUTOTHROTTLE_ENABLED", False, _OVER_ADDONS)
    settings.set("TIERCRAWL_NAMED_URLS", list(named_urls), _OVER_ADDONS if hosted else "spider")
    settings.set("TIERCRAWL_NAME_START_REQUESTS", hosted, _OVER_ADDONS)
    if project.uses_no_cache:
        settings.set("HTTPCACHE_ENABLED", False, "cmdline")


def has_item_consumers(settings: BaseSettings) -> bool:
    """Return True if a feed, or a user's pipeline, expects an item for every page."""
    pipelines = build_component_list(settings.getwithbase("ITEM_PIPELINES"))
    return bool(settings.getdict("FEEDS")) or not set(pipelines) <= set(ITEM_PIPELINES)


def _settings_for(project: Project) -> dict[str, tuple[str, Any]]:
    """Return each setting's value, with the configuration key that it comes from."""
    config, politeness, ladder = project.config, project.config.politeness, project.config.ladder
    staged = to_staging(config.domain, config.staging_of)
    return {
        "DOWNLOAD_DELAY": ("delay", politeness.delay),
        "CONCURRENT_REQUESTS_PER_DOMAIN": ("concurrency", politeness.concurrency),
        "CONCURRENT_REQUESTS": ("concurrency", max(TOTAL_CONCURRENCY, politeness.concurrency)),
        "AUTOTHROTTLE_ENABLED": ("autothrottle", politeness.autothrottle),
        "AUTOTHROTTLE_TARGET_CONCURRENCY": ("concurrency", politeness.concurrency),
        "TIERCRAWL_OUTAGE_WAIT": ("outage_wait", politeness.outage_wait),
        "DOWNLOAD_TIMEOUT": ("timeout", ladder.timeout),
        "DOWNLOAD_VERIFY_CERTIFICATES": ("verify_certificates", ladder.verify_certificates),
        "TIERCRAWL_CONTACT_EMAIL": ("contact_email", config.contact_email),
        "TIERCRAWL_MAX_TIER": ("max_tier", ladder.max_tier.value),
        "TIERCRAWL_MIN_TIER": ("min_tier", ladder.min_tier.value),
        "TIERCRAWL_RENDER_WAIT": ("render_wait", ladder.render_wait),
        "TIERCRAWL_USER_AGENT": ("user_agent", ladder.user_agent),
        "TIERCRAWL_REQUIRE": ("require", [asdict(rule) for rule in ladder.require]),
        "TIERCRAWL_RETRIES": ("retries", ladder.retries),
        "TIERCRAWL_CHALLENGE_WAIT": ("challenge_wait", ladder.challenge_wait),
        "TIERCRAWL_PROXY": ("proxy", ladder.proxy),
        "TIERCRAWL_BROWSER_ENDPOINT": ("", os.environ.get("TIERCRAWL_BROWSER_ENDPOINT")),
        "TIERCRAWL_CREDENTIALS": ("auth", credentials_for(config, os.environ)),
        "TIERCRAWL_BASIC_AUTH": ("auth", basic_auth_for(config, os.environ)),
        "TIERCRAWL_DENY_HOSTS": ("deny_hosts", list(config.deny_hosts)),
        "TIERCRAWL_STAGING": ("staging_of", [config.domain, config.staging_of] if staged else []),
    }
