"""What must be unchanged for a command to resume another's run."""

from hashlib import sha256

import orjson

from crawler.config.project import Project

# Stopping a crawl to slow it down, or editing these meanwhile, should not restart it.
_FREE_TO_CHANGE = (
    "politeness",
    "workers",
    "schedules",
    "notify",
    "stale_after_hours",
    "inbox_compression",
)


def fingerprint(spider: str, project: Project, inputs: object) -> str:
    config = {k: v for k, v in vars(project.config).items() if k not in _FREE_TO_CHANGE}
    whole = [spider, config, project.options, inputs]
    return sha256(orjson.dumps(whole, option=orjson.OPT_SORT_KEYS)).hexdigest()
