from collections import Counter

from crawler.checks.model import Severity
from crawler.checks.rule import Rule
from crawler.checks.site import SiteCheck, SiteFinding

SHARED, SOME = (
    Rule(f"names.{name}", "conflicting_entities", Severity.WARNING, text, "Rename it.", "tiercrawl")
    for name, text in (("shared", "Another page has this name"), ("some", "Names repeat"))
)


def _names(site):
    for page in site.pages():
        for entity in (page.audit and page.audit.entities) or ():
            yield page.url, entity


def _run(site):
    uses = Counter(entity.name for _, entity in _names(site))
    for url, entity in _names(site):
        if uses[entity.name] > 1:
            yield SiteFinding(url, SHARED.finding(entity.type, f"{entity.type}.name"))
            yield SiteFinding(None, SOME.finding(entity.type, f"{entity.type}.name"))


CHECK = SiteCheck(_run, [SHARED, SOME])
