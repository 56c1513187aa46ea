"""All the checks and their rules, found by looking into `page`, `site` and `regressions`."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from hashlib import blake2b
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType
from typing import Any

from crawler.checks import page, pipeline_findings, regressions, site
from crawler.checks.model import AuditOptions, Finding
from crawler.checks.page import PageCheck
from crawler.checks.regressions import Loss
from crawler.checks.rule import Rule
from crawler.checks.site import Site, SiteCheck, SiteFinding
from crawler.markup import emitter_signs as signs


@cache
def page_checks() -> Mapping[str, PageCheck]:
    """Return the page checks in order, by the names of their modules."""
    return dict(sorted(_found_in(page, "CHECK").items(), key=lambda named: named[1].order))


@cache
def site_checks() -> Mapping[str, SiteCheck]:
    return _found_in(site, "CHECK")


@cache
def losses() -> Sequence[Loss[Any]]:
    return list(_found_in(regressions, "LOSS").values())


@cache
def all_rules() -> Mapping[str, Rule]:
    """Return the rules of the checks and of the regressions, by id."""
    rules: dict[str, Rule] = {}
    makers: list[PageCheck | SiteCheck | Loss[Any]]
    makers = [*page_checks().values(), *site_checks().values(), *losses()]
    for rule in (rule for maker in makers for rule in maker.rules):
        if rules.setdefault(rule.id, rule) != rule:
            raise ValueError(f"Two rules have the id {rule.id}. Give the newer one another.")
    return rules


@cache
def check_of(rule: str) -> str | None:
    """Return the name of the page check or site check that has this rule."""
    checks: list[tuple[str, PageCheck | SiteCheck]]
    checks = [*page_checks().items(), *site_checks().items()]
    return next((name for name, c in checks if any(each.id == rule for each in c.rules)), None)


def rule_of(finding: Finding) -> Rule | None:
    """Return the finding's rule, unless it has been withdrawn."""
    added = pipeline_findings.is_added(finding)
    return pipeline_findings.RULE if added else all_rules().get(finding.rule)


def disqualifies(finding: Finding) -> bool:
    """Return True if the finding rules its feature out, whatever its severity."""
    return (rule := rule_of(finding)) is not None and rule.disqualifies


def page_check_of(finding: Finding) -> str | None:
    """Return the name under which an audit lists the finding's check."""
    added = pipeline_findings.is_added(finding)
    return pipeline_findings.CHECK_NAME if added else check_of(finding.rule)


def loss_of(finding: Finding) -> Loss[Any] | None:
    """Return the kind of regression that makes this finding, unless it has been withdrawn."""
    return next((loss for loss in losses() if loss.makes(finding)), None)


@cache
def site_regressions() -> Mapping[str, SiteCheck]:
    """Return the site checks that find regressions, by the ids of their rules."""
    return {rule.id: c for c in site_checks().values() if c.lasts for rule in c.rules}


def check_site(known: Site) -> list[SiteFinding]:
    """Return the site checks' findings, other than regressions."""
    return _run((check for check in site_checks().values() if not check.lasts), known)


def new_regressions(known: Site) -> list[SiteFinding]:
    """Return the regressions that the site checks find in `known.changes`."""
    return _run((check for check in site_checks().values() if check.lasts), known)


def _run(checks: Iterable[SiteCheck], known: Site) -> list[SiteFinding]:
    found = (each for check in checks if check.applies(known) for each in check.run(known))
    return list(dict.fromkeys(found))


def site_rules(known: Site) -> dict[str, int]:
    """Return the revision of each rule that the site checks apply. A feed counts as a rule."""
    checks = (check for check in site_checks().values() if check.applies(known))
    revisions = {rule.id: rule.revision for check in checks for rule in check.rules}
    return revisions | dict.fromkeys(known.feeds, 1)


def check_fingerprints(options: AuditOptions) -> dict[str, str]:
    """Return for each page check a digest of what decides its findings, except the day."""
    return {
        name: _digest(
            options.rules,
            [(rule.id, rule.code, rule.severity.value, rule.revision) for rule in check.rules],
            check.tables(),
            check.settings(options),
        )
        for name, check in page_checks().items()
    }


def fingerprint(of_checks: Mapping[str, str]) -> str:
    """Return one digest for all page checks, from `check_fingerprints`, and the emitters' signs."""
    return _digest(of_checks, signs.PLUGINS, signs.WRITERS, signs.PLATFORMS)


def _digest(*deciding: object) -> str:
    return blake2b(ascii(deciding).encode(), digest_size=8).hexdigest()


def _found_in(package: ModuleType, name: str) -> dict[str, Any]:
    modules = sorted(module.name for module in iter_modules(package.__path__))
    return {each: getattr(import_module(f"{package.__name__}.{each}"), name) for each in modules}
