"""Values that differed between the pages of a template, and have all become one.

End dates are often alike by design, so they count only if they become one that is long past.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date

from crawler.checks.model import Finding
from crawler.checks.observation import Observation
from crawler.checks.regressions import loss_rule
from crawler.checks.site import Site, SiteCheck, SiteFinding, template_on
from crawler.checks.vocabulary.values import parse_date

SAME = loss_rule(
    "same-value",
    "values_collapsed",
    "The page now has the same {subject} as the others of its template",
    "Give each page its own value again",
    row_type="(template)",
    cost="Search results may show the same value for different pages.",
)
FEWEST_VALUES = 3  # that have become one
NEARLY_ALL = 0.9
LONG_PAST = 30  # days
_ENDS = ("validThrough", "endDate", "priceValidUntil")

_Value = tuple[str, str, str]  # a template, a name such as `Product.price`, and its value


def _run(site: Site) -> Iterator[SiteFinding]:
    replaced = defaultdict[_Value, dict[str, str]](dict)  # by URL: what the page had instead
    for before, now in site.edited():
        had = own_values(before)
        for name, value in own_values(now).items():
            if name.endswith(_ENDS) and not _is_long_past(value, now):
                continue
            if had.get(name, value) != value and not _is_reported(name, now.url, site):
                replaced[template_on(now), name, value][now.url] = had[name]
    suspects = {
        key: len(had)
        for key, had in replaced.items()
        if len(had if key[1].endswith(_ENDS) else {*had.values()}) >= FEWEST_VALUES
    }
    for key in _now_usual(suspects, site) if suspects else ():
        _, name, value = key
        yield from (
            SiteFinding(url, SAME.finding(None, name, name, value)) for url in replaced[key]
        )


def _is_long_past(value: str, page: Observation) -> bool:
    day = parse_date(value)
    return day is not None and (date.fromisoformat(page.seen_at[:10]) - day).days > LONG_PAST


def _now_usual(suspects: dict[_Value, int], site: Site) -> Iterator[_Value]:
    """Yield the values that nearly all pages have, of those of the template that this run read.

    A price must be on all of them, since a sale gives many products one price. A value that was
    accepted on some pages is not held against those that are read later. `suspects` counts the
    pages that have just got each value. Those that had ended before are left out of the share.
    """
    read, having = Counter[tuple[str, str]](), Counter[_Value]()
    accepted, templates = set(), {template for template, _, _ in suspects}
    for page in filter(site.is_indexable, site.pages()):
        if (template := template_on(page)) in templates:
            for name, value in own_values(page).items():
                if page.accepted:
                    accepted.add((template, name, value))
                if site.is_fresh(page):
                    read[template, name] += 1
                    having[template, name, value] += 1
    for key, changed in suspects.items():
        if key[1].endswith(_ENDS):
            pages, among = changed, read[key[:2]] - having[key] + changed
        else:
            pages, among = having[key], read[key[:2]]
        share = 1 if key[1].endswith(".price") else NEARLY_ALL
        if key not in accepted and pages >= max(FEWEST_VALUES, share * among):
            yield key


def own_values(page: Observation) -> dict[str, str]:
    """Return what tells the page from others. Its author does not, since many pages share one."""
    if not (audit := page.audit):
        return {}
    values = {name: audit.facts.get(name) for name in ("title", "headline")}
    for entity in reversed(audit.entities or ()):  # so that the first of a type counts
        if entity.subject and entity.type != "Person":
            own = dict(reversed(entity.values))
            named = {name: getattr(entity, name) for name in ("name", "sku", "gtin")}
            named |= {name: own.get(name) for name in ("price", "datePublished", "startDate")}
            named |= {name: own.get(name, "none")[:10] for name in _ENDS}
            if entity.type == "JobPosting":
                named["title"] = named.pop("name")
            values |= {f"{entity.type}.{name}": value for name, value in named.items()}
    return {name: value for name, value in values.items() if value and any(map(str.isalnum, value))}


def _is_reported(name: str, url: str, site: Site) -> bool:
    """Return True if the page has a regression about that value, such as a price that is wrong."""
    about = {finding.path.rpartition(".")[2] for finding in site.regressions(url)}
    return name.rpartition(".")[2] in about


def _lasts(finding: Finding, page: Observation, site: Site) -> bool:
    if not site.is_indexable(page):
        return page.linked
    return own_values(page).get(finding.subject) == finding.value


CHECK = SiteCheck(_run, [SAME], lasts=_lasts)
