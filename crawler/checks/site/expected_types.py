"""Pages that lack a type which nearly all of their template has."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from crawler.checks.model import Severity
from crawler.checks.observation import Observation
from crawler.checks.rule import Rule
from crawler.checks.site import Site, SiteCheck, SiteFinding
from crawler.discovery.patterns import url_pattern

MISSING = Rule(
    "template.missing-type",
    "missing_expected_type",
    Severity.WARNING,
    "The page has no {type}, which nearly all pages of its section have",
    "Add the {type} markup, or mute this with audit.ignore if the page is of another kind.",
    "tiercrawl",
    row_work="Add {type} markup, as on the other pages under {subject}",
)
FEWEST_PAGES = 10
NEARLY_ALL = 0.9
_EXPLAINS = frozenset({"soft_404", "unreadable_markup", "markup_lost"})


def _run(site: Site) -> Iterator[SiteFinding]:
    """Group pages by URL pattern alone, since a template told by its markup lacks none of it."""
    pages: Counter[str] = Counter()
    having: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for _, pattern, types in _typed(site):
        pages[pattern] += 1
        having[pattern].update(types)
    usual = {
        pattern: [name for name, n in counts.items() if NEARLY_ALL * total <= n < total]
        for pattern, counts in having.items()
        if (total := pages[pattern]) >= FEWEST_PAGES
    }
    if any(usual.values()):
        for url, pattern, types in _typed(site):
            for name in usual.get(pattern, ()):
                if name not in types:
                    share = f"{having[pattern][name]} of {pages[pattern]} pages"
                    yield SiteFinding(url, MISSING.finding(name, name, pattern, share))


def _typed(site: Site) -> Iterator[tuple[str, str, set[str]]]:
    for page in site.pages():
        if (types := _types(page, site)) is not None:
            yield page.url, url_pattern(page.url), types


def _types(page: Observation, site: Site) -> set[str] | None:
    """Return None where markup is unreadable or lost, which has a finding of its own."""
    audit = page.shared_audit
    if audit and _EXPLAINS.isdisjoint(
        [f.code for f in (*site.regressions(page.url), *audit.findings)]
    ):
        return {"Product" if name == "ProductGroup" else name for name in audit.types}
    return None


CHECK = SiteCheck(_run, [MISSING])
