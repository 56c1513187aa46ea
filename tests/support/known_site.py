"""A shop whose faults are known by name, and which of them the contract calls regressions.

It uses nothing of `crawler.monitor`, so that it can judge what that package decides.
"""

from dataclasses import dataclass, field

from crawler.checks.observation import PageStatus
from tests.support.nights import GONE, NOINDEX, ORIGIN, ORPHANED, UNSEEN
from tests.support.pages import page, product

SERVED, FOLDED, TO_HOME = PageStatus.AUDITED, PageStatus.FOLDED, PageStatus.REDIRECTED
ANSWERS = (SERVED, NOINDEX, FOLDED, GONE, TO_HOME, UNSEEN, ORPHANED)
DEFECTS = ("product", "crumbs", "name", "sku", "json")  # what a deploy can drop or break
HOUSE_RULE = {"type": "Product", "match": "/p/", "require": ["sku"]}
OF_HOUSE_RULE, OF_PRODUCT = {"no sku", "no product"}, {"no name", "no sku"}
_FAULTS = {
    "regression.markup": "lost {type}",
    "regression.eligibility": "lost {feature}",
    "regression.noindex": "noindex",
    "regression.canonical": "folded",
    "regression.gone-home": "to home",
    "google.required": "no name",
    "syntax.invalid-json": "bad json",
    "house.missing-property": "no sku",
    "house.missing-type": "no product",
}
_CRUMBS = {
    "@type": "BreadcrumbList",
    "itemListElement": [
        {"@type": "ListItem", "position": 1, "name": "Home", "item": f"{ORIGIN}/"},
        {"@type": "ListItem", "position": 2, "name": "Stool"},
    ],
}


def fault_named(rule, type_, feature):
    return _FAULTS[rule].format(type=type_, feature=feature)


def _lacking(defects):
    """Return the types and rich results that a page with these defects goes without."""
    lacks = {"lost BreadcrumbList", "lost breadcrumb"} if "crumbs" in defects else set()
    if "product" in defects:
        lacks.add("lost Product")
    if defects & {"product", "name"}:
        lacks |= {"lost product-snippet", "lost merchant-listing"}
    return lacks


def _blocks(defects):
    """Return the page's sound blocks."""
    return {"product", "crumbs"} - defects


def _errors(defects, house_rule):
    found = {"no product"} if "product" in defects else {f"no {d}" for d in defects} & OF_PRODUCT
    if "json" in defects:
        found.add("bad json")
    return found if house_rule else found - OF_HOUSE_RULE


@dataclass
class KnownPage:
    path: str
    defects: frozenset = frozenset()
    answer: PageStatus = SERVED
    # The rest is what has been seen of it, since it was last accepted.
    last: tuple | None = None  # its answer and its defects
    audited: frozenset | None = None  # its defects when it was last served
    house_rule: bool = False  # whether it was judged by that then
    good: frozenset | None = None  # and when it last had lost no markup
    with_bad_json: frozenset = frozenset()  # and when it last had that error
    errors: dict = field(default_factory=dict)  # with those out of sight: is each a regression?
    before: dict = field(default_factory=dict)  # the page's defects before each that is one
    regressions: set = field(default_factory=set)

    def response(self):
        """Return it as `Nights` takes a page."""
        if self.answer is TO_HOME:
            return "/"
        if self.answer not in (SERVED, NOINDEX, FOLDED):
            return self.answer
        node = {k: v for k, v in (product() | {"sku": "S1"}).items() if k not in self.defects}
        blocks = [it for d, it in (("product", node), ("crumbs", _CRUMBS)) if d not in self.defects]
        if "json" in self.defects:
            blocks.append('{"a":,}')
        head = f'<link rel="canonical" href="{"/" if self.answer is FOLDED else self.path}">'
        if self.answer is NOINDEX:
            head += '<meta name="robots" content="noindex">'
        return self.answer, page(*blocks, head=head)

    def known_errors(self):
        return {error for error, is_regression in self.errors.items() if not is_regression}

    def see(self, answer, defects, house_rule, known_elsewhere):
        """`known_elsewhere` is None unless the site is known well enough to call a page new."""
        if answer is UNSEEN:
            return
        was_served = self.last and self.last[0] is SERVED
        self.last = answer, defects
        if answer is TO_HOME and was_served:
            self.regressions.add("to home")
        elif answer not in (TO_HOME, ORPHANED):
            self.regressions.discard("to home")
        if answer is ORPHANED:
            self.regressions &= {"to home"}
        elif answer in (NOINDEX, FOLDED):
            self.regressions -= {"noindex", "folded"}
            if self.audited is not None:
                self.regressions.add(answer.value)
        elif answer is SERVED:
            self._audit(defects, house_rule, known_elsewhere)

    def _audit(self, defects, house_rule, known_elsewhere):
        lost = set() if self.good is None else _lacking(defects) - _lacking(self.good)
        found = _errors(defects, house_rule)
        for error in sorted(found - self.errors.keys(), key=lambda e: e not in OF_HOUSE_RULE):
            if self.audited is None:
                self.errors[error] = known_elsewhere is not None and error not in known_elsewhere
            else:
                self.errors[error] = self._is_new(error, house_rule)
        for error in self.errors.keys() - found:
            if error in OF_HOUSE_RULE and not house_rule:
                may_return = self.errors[error]
            elif error == "bad json":  # it was mended if a sound block took its place
                may_return = lost and not _blocks(defects) > _blocks(self.with_bad_json)
            else:  # what went with its block was not mended
                may_return = lost and "product" in defects
            if not may_return:
                del self.errors[error]
                self.before.pop(error, None)
        self.audited, self.house_rule = defects, house_rule
        self.good = self.good if lost else defects
        self.with_bad_json = defects if "json" in defects else self.with_bad_json
        self.regressions = lost | {error for error in found if self.errors[error]}

    def _is_new(self, error, house_rule):
        """Return True if the page did not have the error at its last good state."""
        if error in _errors(self.audited, house_rule):
            states = self.before.values()  # a new rule reveals it, on a page that may be broken
        elif error in OF_PRODUCT and "product" in self.audited:
            states = [self.audited] if error not in _errors(self.good, house_rule) else []
        else:
            states = [self.audited]
        for state in list(states):
            if error not in _errors(state, house_rule):
                self.before[error] = state
                return True
        return False

    def accept(self):
        if not self.regressions:
            return
        answer, defects = self.last
        self.audited = self.good = defects if answer is SERVED else None
        self.errors = {
            error: False
            for error, is_regression in self.errors.items()
            if error in self.regressions
            or not (is_regression or (answer is SERVED and error not in _errors(defects, True)))
        }
        self.before, self.regressions = {}, set()
