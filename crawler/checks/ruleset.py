"""All the checks and their rules, found by looking into `page` and `site`."""

from collections.abc import Iterable, Mapping
from functools import cache
from hashlib import blake2b
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType
from typing import Any

from crawler.checks import page, site
from crawler.checks.model import AuditOptions
from crawler.checks.page import PageCheck
from crawler.checks.rule import Rule
from crawler.checks.site import Site, SiteCheck, SiteFinding


@cache
def page_checks() -> Mapping[str, PageCheck]:
    """By the names of their modules."""
    return dict(sorted(_checks_in(page).items(), key=lambda named: named[1].order))


@cache
def site_checks() -> Mapping[str, SiteCheck]:
    return _checks_in(site)


@cache
def all_rules() -> Mapping[str, Rule]:
    """By id."""
    rules: dict[str, Rule] = {}
    checks: list[PageCheck | SiteCheck] = [*page_checks().values(), *site_checks().values()]
    for rule in (rule for check in checks for rule in check.rules):
        if rules.setdefault(rule.id, rule) != rule:
            raise ValueError(f"Two rules have the id {rule.id}. Give the newer one another.")
    return rules


def check_site(known: Site, among: Iterable[SiteCheck] | None = None) -> list[SiteFinding]:
    checks = (c for c in (site_checks().values() if among is None else among) if c.applies(known))
    return list(dict.fromkeys(found for check in checks for found in check.run(known)))


def fingerprint(options: AuditOptions) -> str:
    """Changes with whatever decides a page's findings, except the day. Words decide nothing."""
    merchant = options.merchant and (options.merchant.currency, options.merchant.price_parity)
    checks = [
        (name, [(r.id, r.code, r.severity.value, r.revision) for r in check.rules], check.tables())
        for name, check in page_checks().items()
    ]
    deciding = ascii((options.rules, merchant, options.expect, checks))
    return blake2b(deciding.encode(), digest_size=8).hexdigest()


def _checks_in(package: ModuleType) -> dict[str, Any]:
    names = sorted(module.name for module in iter_modules(package.__path__))
    return {name: import_module(f"{package.__name__}.{name}").CHECK for name in names}
