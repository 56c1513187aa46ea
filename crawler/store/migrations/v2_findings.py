"""The life of one page's findings, worked out from the states that version 0.2 kept of it."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from hashlib import blake2b
from importlib.resources import files

import orjson

from crawler.store.migrations.v2_audits import Finding
from crawler.store.migrations.v2_pages import SOFT_404, Markup, State, cause, old_id

_MARKUP, _ELIGIBILITY = "regression.markup", "regression.eligibility"
_OF_ACCESS = ("regression.noindex", "regression.sign-in")
_OF_CANONICAL = ("regression.canonical", "regression.canonical-host")
_SERVES_NO_PAGE = ("gone", "orphaned", "redirected", "forgotten")


@dataclass(eq=False)
class Life:
    """A row of the table `findings`."""

    finding: Finding
    origin: str
    opened_in: int
    opened_as: str
    first_seen_run: str
    closed_in: int | None = None
    closed_as: str | None = None
    settled_in: int | None = None
    baseline: State | None = None  # the last good state, which a new page lacks
    may_regress: bool = False  # it is an error that the site brought, and nobody accepted
    template: str = ""
    incident: str | None = None
    muted: bool = False

    @property
    def is_open(self) -> bool:
        return self.closed_as is None

    def close(self, audit: int, how: str, *, may_return: bool = False) -> None:
        """Close it. A closed row keeps its date, unless it is now seen fixed."""
        if self.is_open or how == "fixed":
            self.closed_in = audit
        self.closed_as, self.settled_in = how, None if may_return else audit


@dataclass
class Page:
    """One page's states, and the lives of its findings."""

    run_of: Mapping[int, str]  # by audit
    first_opening: Callable[[State], str]  # how the findings of its first audit opened
    states: list[State] = field(default_factory=list)
    lives: list[Life] = field(default_factory=list)

    def follow(self, state: State) -> None:
        """Add the page's next state, after a reconstructed baseline if it lacks one."""
        lacks_baseline = (
            not self._baseline_of(finding, state)
            for finding in state.regressions
            if not self._loss_like(finding)
        )
        if any(lacks_baseline):
            self._add(state.last_good())
        self._add(state)

    def name_incidents(self, is_due: Callable[[Life], bool]) -> None:
        """Make regressions of the losses, and of the open new errors that `is_due` picks."""
        regressions = []
        for life in self.lives:
            if life.origin == "loss" or (life.may_regress and life.is_open and is_due(life)):
                regressions.append(life)
            else:
                life.baseline = None
        for life in regressions:
            others = [
                other.finding
                for other in regressions
                if other.opened_in <= life.opened_in < (other.closed_in or life.opened_in + 1)
            ]
            life.incident = incident_id(_explaining(life.finding, others), life.template)

    def _add(self, state: State) -> None:
        state.accepted = self._was_accepted(state)
        self._follow_losses(state)
        self._follow_page_checks(state)
        state.eligibility = self._eligibility(state)
        self.states.append(state)
        state.version = len(self.states)
        for life in self._unsettled("page") if state.accepted else ():
            life.may_regress = False

    def _unsettled(self, origin: str) -> list[Life]:
        return [life for life in self.lives if life.origin == origin and life.settled_in is None]

    def _open(self, finding: Finding, origin: str, state: State, how: str) -> Life:
        ages = {id_[:12]: run for id_, run in (state.stored.get("findings") or {}).items()}
        run = (
            ages.get(old_id(finding)[:12]) or self.run_of.get(state.since) or state.stored["run_id"]
        )
        life = Life(finding, origin, state.since, how, run, template=state.template)
        self.lives.append(life)
        return life

    def _continue(self, life: Life, finding: Finding, state: State) -> None:
        if life.is_open:
            life.finding = finding
            return
        life.settled_in = state.since
        again = self._open(finding, life.origin, state, "continued")
        again.baseline, again.may_regress = life.baseline, life.may_regress

    # What the page has lost.

    def _loss_like(self, finding: Finding) -> Life | None:
        lives = self._unsettled("loss")
        return next((life for life in lives if cause(life.finding) == cause(finding)), None)

    def _baseline_of(self, finding: Finding, state: State) -> State | None:
        """Return the latest earlier state against which `state` shows this regression."""
        for earlier in reversed(self.states):
            markup, facts = earlier.markup, earlier.facts
            if (
                markup is None
                or markup.is_soft_404
                or earlier.status not in ("audited", "rendered")
            ):
                continue
            if finding.rule in _OF_ACCESS:
                return earlier if facts["indexable"] else None
            if finding.rule in _OF_CANONICAL:
                was_good = all(each.rule not in _OF_CANONICAL for each in earlier.regressions)
                if earlier.is_reconstructed or (was_good and facts["http_status"]):
                    return earlier
            elif markup.original == state.good_markup:
                return earlier
        return None

    def _was_accepted(self, state: State) -> bool:
        """Return True if the state lacks something and yet has no regression.

        Version 0.2 kept no other trace of `accept`.
        """
        if state.regressions or state.is_reconstructed or not self.states:
            return False
        held = [life.baseline for life in self._unsettled("loss") if life.baseline]
        return any(_has_lost(good, state) for good in held or self.states[-1:])

    def _follow_losses(self, state: State) -> None:
        if state.is_reconstructed:
            return
        absent = self._unsettled("loss")
        for finding in state.regressions:
            if life := self._loss_like(finding):
                absent = [other for other in absent if other is not life]
                self._continue(life, finding, state)
            else:
                baseline = self._baseline_of(finding, state) or self.states[-1]
                self._open(finding, "loss", state, "new").baseline = baseline
        for life in absent:
            if state.accepted:
                life.close(state.since, "accepted")
            elif state.regressions:
                life.close(state.since, "superseded")
            elif state.audit:
                life.close(state.since, "fixed")
            elif life.is_open:
                life.close(state.since, "page_gone", may_return=True)

    def _eligibility(self, state: State) -> dict[str, bool] | None:
        markup, losses = state.markup, [life for life in self._unsettled("loss") if life.is_open]
        if not losses or state.is_reconstructed:
            return dict(markup.features) if markup else None
        features: dict[str, bool] = {}
        for life in losses:
            was = life.baseline and life.baseline.markup
            if was and (markup is None or was.rules == markup.rules):
                features |= dict.fromkeys(was.features, False)
        features |= markup.features if markup else {}
        rules = {life.finding.rule for life in losses}
        own = None, state.facts["url"], state.facts["page_url"]
        elsewhere = rules.intersection(_OF_CANONICAL) and state.facts["canonical"] not in own
        if markup is None or elsewhere or rules.intersection((*_OF_ACCESS, SOFT_404)):
            return dict.fromkeys(features, False)
        return features

    # What the page checks found.

    def _follow_page_checks(self, state: State) -> None:
        waiting, markup = self._unsettled("page"), state.markup
        if markup is None:
            gone = state.status in _SERVES_NO_PAGE and not state.regressions
            for life in (life for life in waiting if life.is_open):
                life.close(state.since, "page_gone" if gone else "masked", may_return=True)
            return
        before = next((earlier for earlier in reversed(self.states) if earlier.audit), None)
        replaced = set(map(cause, state.regressions))
        found = [finding for finding in markup.findings if cause(finding) not in replaced]
        waiting.sort(key=lambda life: not life.is_open)
        for key in (tuple, _identity):
            for life in list(waiting):
                wanted = key(life.finding)
                if finding := next((each for each in found if key(each) == wanted), None):
                    waiting.remove(life)
                    found.remove(finding)
                    self._continue(life, finding, state)
        for finding in found:
            self._open_page_finding(finding, before, state)
        for life in waiting:
            assert before is not None
            _close_page_finding(life, before, state)

    def _open_page_finding(self, finding: Finding, before: State | None, state: State) -> None:
        was, now = before and before.markup, state.markup
        assert now is not None
        if not (before and was):
            hidden = self.states and self.states[-1].status in ("unseen", "folded", "noindex")
            how = "initial" if hidden or state.is_reconstructed else self.first_opening(state)
            life = self._open(finding, "page", state, how)
            life.may_regress = how == "new" and finding.severity == "error"
        elif cause(finding) in was.causes:
            self._open(finding, "page", state, "continued")
        elif not _comparable(before, state) or not _was_checked(finding, was):
            self._open(finding, "page", state, "initial")
        else:
            life = self._open(finding, "page", state, "new")
            if finding.severity == "error" and was.fingerprint == now.fingerprint:
                life.baseline, life.may_regress = before, True


def _identity(finding: Finding) -> object:
    return cause(finding), finding.severity == "error"


def _was_checked(finding: Finding, markup: Markup) -> bool:
    """Return False if only a rendering shows such a finding, and the page was not rendered."""
    return not finding.rule.startswith("rendering.") or "rendering" in markup.checks


def _comparable(before: State, now: State) -> bool:
    """Return True if what differs between two audited states is the site's doing."""
    was, markup = before.markup, now.markup
    if (
        not (was and markup)
        or before.is_reconstructed
        or now.is_reconstructed
        or was.rules != markup.rules
    ):
        return False
    if before.facts["fetch_profile"] != now.facts["fetch_profile"]:
        return False
    if was.fingerprint == markup.fingerprint:
        return True
    same_response = before.facts["seen_at"] == now.facts["seen_at"]
    return not same_response and was.row["shape"] not in (None, markup.row["shape"])


def _has_lost(good: State, now: State) -> bool:
    """Return True if version 0.2 would have opened a regression between these states."""
    was, markup = good.markup, now.markup
    if was is None or was.fingerprint is None or was.rules == "types":
        return False
    if now.facts["indexable"] is False or now.status == "folded":
        return bool(good.facts["indexable"])
    if not (markup and _comparable(good, now)):
        return False
    ineligible = (name for name, ok in was.features.items() if ok and not markup.features.get(name))
    return any(ineligible) or markup.types < was.types


def _close_page_finding(life: Life, before: State, state: State) -> None:
    finding, was, now = life.finding, before.markup, state.markup
    assert was is not None
    assert now is not None
    regressed = bool(state.regressions)
    root = set(finding.path.partition(".")[0].partition("[")[0].split("+"))
    lost_block = (state.facts["blocks"] or 0) < (before.facts["blocks"] or 0)
    out_of_sight = (
        now.is_soft_404
        or finding.feature in was.features.keys() - now.features.keys()
        or (root & was.types and not root & now.types and now.types <= was.types)
        or (finding.type is None and lost_block)
    )
    if cause(finding) in now.causes:
        life.close(state.since, "superseded")
    elif not _was_checked(finding, now):
        life.close(state.since, "masked", may_return=True)
    elif out_of_sight or not life.is_open:
        life.close(state.since, "masked", may_return=regressed)
    else:
        life.close(state.since, "fixed" if _comparable(before, state) else "rules_changed")


def site_lives(
    rows: Sequence[Life], states: Sequence[State], comparable: Collection[int]
) -> Iterator[Life]:
    """Say why each site check's finding opened and closed.

    `comparable` has the audits that applied the same rules as the one before them.
    """
    opened = {(cause(row.finding), row.opened_in) for row in rows}
    closed = {(cause(row.finding), row.closed_in) for row in rows}
    latest = {cause(row.finding): row for row in sorted(rows, key=lambda row: row.opened_in)}
    for row in rows:
        if (cause(row.finding), row.opened_in) in closed:
            row.opened_as = "continued"
        elif row.opened_in in comparable:
            row.opened_as = "new"
        if (audit := row.closed_in) is not None:
            then = next((state for state in reversed(states) if state.since <= audit), None)
            if (cause(row.finding), audit) in opened:
                row.close(audit, "superseded")
            elif audit not in comparable:
                row.close(audit, "rules_changed")
            elif then is None or _is_intact(then):
                row.close(audit, "fixed")
            else:
                may_return = latest[cause(row.finding)] is row and not _is_intact(states[-1])
                row.close(audit, "masked", may_return=may_return)
        yield row


def _is_intact(state: State) -> bool:
    return state.audit is not None and not state.regressions


def fault_of(finding: Finding) -> tuple[str, str, str]:
    """Return what one mistake's findings share, on any page and for any rich result."""
    missing = finding.code in ("missing_required", "missing_recommended")
    return "missing" if missing else finding.rule, finding.type or "", finding.subject


def incident_id(finding: Finding, template: str) -> str:
    text = "\0".join((template, *fault_of(finding)))
    return blake2b(text.encode(errors="replace"), digest_size=5).hexdigest()


def _explaining(finding: Finding, others: Sequence[Finding]) -> Finding:
    """Return the error or the lost type that explains a lost rich result, or else the finding."""
    if finding.rule != _ELIGIBILITY:
        return finding
    errors = (f for f in others if f.feature == finding.feature and f.rule != finding.rule)
    if error := next(errors, None):
        return error
    lost = [other for other in others if other.rule == _MARKUP]
    if not lost or finding.value:
        return finding._replace(subject="")
    wanted = _feature_types().get(finding.feature or "", "").split()
    return max(lost, key=lambda f: (f.path in wanted, f.type != "BreadcrumbList"))


@cache
def _feature_types() -> dict[str, str]:
    """Return the types that aim at each rich result, with all their subtypes."""
    return dict(orjson.loads(files(__package__).joinpath("v2_feature_types.json").read_bytes()))
