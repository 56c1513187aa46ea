"""A project as one command sees it: arguments over environment over file over defaults."""

import logging
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import msgspec
import orjson

from crawler import __version__
from crawler.config.arguments import KeyPath, Scope, interpret, significant
from crawler.config.model import Config, Notify, RunOptions
from crawler.config.schema import as_config
from crawler.config.validation import dotted, misspelt_names, problems, unknown_keys
from crawler.errors import BadInput
from crawler.formats.files import write_atomically
from crawler.formats.folder import Folder
from crawler.formats.text_files import read_json
from crawler.masking import mask_query_of

logger = logging.getLogger(__name__)

CONTACT_VARIABLE = "TIERCRAWL_CONTACT_EMAIL"
PROXY_VARIABLE = "TIERCRAWL_PROXY"

# Stopping a crawl to slow it down, or editing these meanwhile, should not restart it.
_FREE_TO_CHANGE = (
    "politeness",
    "workers",
    "schedules",
    "notify",
    "search_console",
    "stale_after_hours",
    "inbox_compression",
    "retention_days",
)


@dataclass(frozen=True)
class Project:
    folder: Folder
    config: Config
    options: RunOptions
    arguments: dict[str, Any]
    scratch: Folder | None = None  # where a dry run writes
    audits_pages: bool = True  # False for a command, such as a sweep, that ignores `audit`

    def __post_init__(self) -> None:
        # An RSS or Atom feed is listed among the sitemaps.
        for feed in (self.config.product_feed or "", *self.config.site.sitemaps):
            mask_query_of(feed)

    @property
    def is_gate(self) -> bool:
        """Return True if the command judges a build, and so must fetch every page itself."""
        has_fail_on = self.config.audit.fail_on not in (None, "off")
        return self.audits_pages and (has_fail_on or self.config.staging_of is not None)

    @property
    def uses_no_cache(self) -> bool:
        """Return True if the command must see the site as it is now."""
        return self.is_gate or self.options.issue is not None

    @property
    def outputs(self) -> Folder:
        return self.scratch or self.folder

    @property
    def is_temporary(self) -> bool:
        """Return True for a scan's project, whose files and runs the user never sees."""
        return self.scratch == self.folder

    @property
    def slug(self) -> str:
        return self.folder.slug


def load_project(
    slug: str, arguments: Mapping[str, Any] | None = None, scope: Scope | None = None
) -> Project:
    folder = Folder.existing(slug)
    given = significant(arguments or {})
    overrides, options = interpret(given, scope or Scope())
    data = read_json(folder.config)
    if not isinstance(data, dict):
        raise BadInput(f"{folder.config} must hold one block in {{ }}.")

    origins = {path: f"the argument {path[-1]}" for path in overrides}
    if contact := os.environ.get(CONTACT_VARIABLE):
        overrides.setdefault(("contact_email",), contact.strip())
        origins.setdefault(("contact_email",), CONTACT_VARIABLE)
    for path, value in overrides.items():
        _override(data, path, value)

    _check(data, origins, str(folder.config))
    # After the check, which refuses a password anywhere but in the environment.
    if (proxy := os.environ.get(PROXY_VARIABLE)) and ("ladder", "proxy") not in overrides:
        _override(data, ("ladder", "proxy"), proxy)
    config = as_config(data)
    if config.audit.fail_on == "issue" and options.issue is None:
        raise BadInput(
            "fail_on=issue judges one recheck, so it belongs only in this command: "
            f"tiercrawl crawl scrapling {slug} -a issue=ID -a fail_on=issue"
        )
    for warning in (*unknown_keys(data), *misspelt_names(config)):
        logger.warning("%s: %s", folder.config.name, warning)
    audits_pages = scope is None or "audit" in scope.keys
    return Project(folder, config, options, given, audits_pages=audits_pages)


def is_example(slug: str) -> bool:
    """Return True for the checkout's example, while it points at a site that does not exist."""
    with suppress(BadInput):
        return slug == "example" and load_project(slug).config.domain == "https://shop.example"
    return False


def ping_variable(slug: str) -> str:
    """Return `notify.ping_env` even from a faulty configuration, whose run must ping a failure."""
    with suppress(BadInput, OSError, LookupError, TypeError):
        name = read_json(Folder.existing(slug).config)["notify"]["ping_env"]
        if re.fullmatch(r"\w+", name):
            return str(name)
    return Notify.ping_env


def write_config(folder: Folder, data: dict[str, Any], origins: Mapping[KeyPath, str]) -> None:
    """Check and write the configuration. `origins` names where values came from, for errors."""
    _check(data, origins, str(folder.config))
    layout = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
    write_atomically(folder.config, orjson.dumps(data, option=layout))


def _override(block: Any, path: KeyPath, value: Any) -> None:
    if not isinstance(block, dict):
        return  # the check that follows reports it
    key, *rest = path
    if not rest:
        block[key] = list(value) if isinstance(value, tuple) else value
        return
    for inner in block.values() if key == "*" else [block.setdefault(key, {})]:
        _override(inner, tuple(rest), value)


def _check(data: dict[str, Any], origins: Mapping[KeyPath, str], file: str) -> None:
    _complete_domain(data)
    lines = []
    for path, complaint in problems(data):
        origin = origins.get(tuple(key for key in path if isinstance(key, str)))
        lines.append(f"{origin or f'In {file}, {dotted(path)}'} {complaint}")
    if lines:
        raise BadInput(re.sub("^the ", "The ", "\n".join(dict.fromkeys(lines))))


def _complete_domain(data: dict[str, Any]) -> None:
    domain = data.get("domain")
    if isinstance(domain, str) and domain.strip() and "://" not in domain:
        data["domain"] = f"https://{domain.strip()}"


def fingerprint(spider: str, project: Project, inputs: object) -> str:
    """Return a digest of all that must be unchanged for a command to resume another's run."""
    config = {k: v for k, v in vars(project.config).items() if k not in _FREE_TO_CHANGE}
    whole = [__version__, spider, config, project.options, inputs]
    return sha256(msgspec.json.encode(whole, order="sorted")).hexdigest()
