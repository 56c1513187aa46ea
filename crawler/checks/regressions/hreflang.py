"""A page's hreflang has gained a code that Google does not know."""

import re
from collections.abc import Iterable, Iterator
from functools import partial

from crawler.checks.model import Finding
from crawler.checks.observation import Observation
from crawler.checks.regressions import Loss, indexed_audit, loss_rule
from crawler.checks.rule import Rule
from crawler.checks.vocabulary.values import is_country_code

hreflang_rule = partial(
    loss_rule, row_type="(hreflang)", cost="Google may show people the page in the wrong language."
)
INVALID = hreflang_rule(
    "hreflang-invalid",
    "invalid_hreflang",
    "The page's hreflang now has a code that Google ignores",
    "Give an ISO 639-1 language and, after a hyphen, any ISO 3166-1 region, as in en-GB",
)
# ISO 639-1, with the former code of Hebrew.
_LANGUAGES = """
aa ab ae af ak am an ar as av ay az ba be bg bh bi bm bn bo br bs ca ce ch co cr cs cu cv cy da de
dv dz ee el en eo es et eu fa ff fi fj fo fr fy ga gd gl gn gu gv ha he hi ho hr ht hu hy hz ia id
ie ig ii ik io is it iu iw ja jv ka kg ki kj kk kl km kn ko kr ks ku kv kw ky la lb lg li ln lo lt
lu lv mg mh mi mk ml mn mr ms mt my na nb nd ne ng nl nn no nr nv ny oc oj om or os pa pi pl ps pt
qu rm rn ro ru rw sa sc sd se sg si sk sl sm sn so sq sr ss st su sv sw ta te tg th ti tk tl tn to
tr ts tt tw ty ug uk ur uz ve vi vo wa wo xh yi yo za zh zu
"""
# A language, a script and a region.
_CODE = re.compile(
    f"x-default|(?:{'|'.join(_LANGUAGES.split())})(?:-[a-z]{{4}})?(?:-([a-z]{{2}}))?"
)


def is_hreflang(code: str) -> bool:
    found = _CODE.fullmatch(code.lower())
    return found is not None and (not found[1] or is_country_code(found[1]))


def invalid_codes(links: Iterable[tuple[str, str]]) -> set[str]:
    return {code.lower() for code, _ in links if not is_hreflang(code)}


def _read(page: Observation) -> set[str] | None:
    links = audit.facts.get("hreflang") if (audit := indexed_audit(page)) else None
    return None if links is None else invalid_codes(links)


def gained_codes(before: set[str], now: set[str], rule: Rule = INVALID) -> Iterator[Finding]:
    if gained := now - before:
        yield rule.finding(None, "hreflang", value=", ".join(sorted(gained)[:5]))


LOSS = Loss(
    [INVALID],
    _read,
    gained_codes,
    site_wide=[INVALID],
    phrases={INVALID: "gained an invalid hreflang code"},
)
