"""M4 and M5: shipping and returns, from what all of a shop's pages show together."""

from collections.abc import Iterator

from crawler.checks.merchant import POLICIES, merchant_rule
from crawler.checks.model import Commerce
from crawler.checks.site import Site, SiteCheck, SiteFinding

_STATES = {
    "absent": "absent from the organisation",
    "unseen": "not observable, as no organisation node was seen",
}
_RULES = {
    (flag, state): merchant_rule(
        f"{name}-{state}",
        check,
        f"no {called} markup on any offer, and {POLICIES[flag][0]} is {words}; "
        "declare it once, at organisation level",
        f"Add {POLICIES[flag][0]} to the Organization on the home page. "
        "It then covers every offer.",
    )
    for flag, name, check, called in (
        (Commerce.SHIPPING, "shipping", "M4", "shipping"),
        (Commerce.RETURNS, "returns", "M5", "return policy"),
    )
    for state, words in _STATES.items()
}


def _run(site: Site) -> Iterator[SiteFinding]:
    shown = Commerce.NONE
    for page in site.pages():
        if audit := page.shared_audit:
            shown |= audit.commerce
    state = "absent" if Commerce.ORGANISATION in shown else "unseen"
    for flag, (name, _) in POLICIES.items():
        if Commerce.OFFER in shown and flag not in shown:
            finding = _RULES[flag, state].finding("Organization", f"Organization.{name}")
            yield SiteFinding(None, finding)


CHECK = SiteCheck(_run, [*_RULES.values()], applies=lambda site: site.options.merchant)
