"""What must be unchanged for a command to resume another's run."""

from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass, make_dataclass
from functools import cache
from hashlib import sha256
from typing import Any

import orjson

from crawler.config.project import Project
from crawler.records.keys import ADDED, Formerly

# Stopping a crawl to slow it down, or editing these meanwhile, should not restart it.
_FREE_TO_CHANGE = (
    "politeness",
    "workers",
    "schedules",
    "notify",
    "stale_after_hours",
    "inbox_compression",
    "retention_days",
)
_block = cache(make_dataclass)


def fingerprint(spider: str, project: Project, inputs: object) -> str:
    config = {k: v for k, v in vars(stable(project.config)).items() if k not in _FREE_TO_CHANGE}
    whole = [spider, config, stable(project.options), inputs]
    return sha256(orjson.dumps(whole, option=orjson.OPT_SORT_KEYS)).hexdigest()


def stable(value: Any, added: bool = False) -> Any:
    """A copy to hash, as JSON or by its repr, which a new key changes only once it is used.

    A key marked ADDED, or within one that is, is left out while it has its default.
    """
    if isinstance(value, Mapping):
        return {name: stable(inner, added) for name, inner in value.items()}
    if isinstance(value, tuple):
        return tuple(stable(item, added) for item in value)
    if isinstance(value, int) and value >= 2**64:
        return str(value)  # orjson refuses it
    if not is_dataclass(value):
        return value
    kept = {}
    for key in fields(value):
        marks, given = getattr(key.type, "__metadata__", ()), getattr(value, key.name)
        new = added or ADDED in marks
        default = key.default if key.default_factory is MISSING else key.default_factory()
        if given != default:
            kept[key.name] = stable(given, new)
        elif not new:
            former = (mark.default for mark in marks if isinstance(mark, Formerly))
            kept[key.name] = stable(next(former, given))
    return _block(type(value).__name__, tuple(kept))(**kept)
