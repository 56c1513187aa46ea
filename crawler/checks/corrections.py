"""A page's corrected markup. Each repair is kept only if an audit of the edited page bears it out.

That takes several audits, so nothing here runs for the pages of a crawl.
"""

import difflib
import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

from more_itertools import map_reduce

from crawler.checks.auditor import Auditor
from crawler.checks.drafts import draft
from crawler.checks.model import OPPORTUNITY, AuditOptions, Finding, Found, Place, Placed, Severity
from crawler.checks.page import PageInput
from crawler.checks.places import Places
from crawler.checks.repair import Flaw
from crawler.checks.ruleset import all_rules
from crawler.markup.document import Document
from crawler.markup.edits import Change, Edit, EditedPage, Rewrite
from crawler.markup.extract import extract_markup, markup_from_json
from crawler.markup.graph import Entity, GraphTooComplex
from crawler.markup.model import Block, Syntax
from crawler.markup.script_edits import EditedScripts
from crawler.markup.tag_edits import EditedTags

E = TypeVar("E", bound=EditedPage)
_MOST_WORK = 200_000  # the findings and kilobytes of all the audits of one page
_MOST_AT_ONCE = 1000  # findings
_MOST_REFUSALS = 4  # of one rule's repairs for one subject
_LEFT = ("invalid_value", OPPORTUNITY)  # what is listed beside the errors that remain
_OF_A_VALUE = ("missing_required", "invalid_value")
_LONGEST_LINE = 400  # characters; beyond it a diff shows the block indented


class _Key(NamedTuple):
    """A finding's identity across edits. Unlike a path, it survives the repair of a type."""

    block_key: tuple[str | None, int | None]  # with the block's original index
    rule: str
    feature: str | None
    subject: str


class Correction(NamedTuple):
    """One block, corrected. For microdata and RDFa the texts are the tags that change."""

    syntax: Syntax
    block: int  # from 1, within its syntax
    line: int | None
    emitter: str | None
    before: str  # empty if the block is to be added
    after: str  # empty if the block is to be removed
    changes: tuple[Change, ...]
    mends: tuple[Finding, ...]  # as the audit of the original page has them
    needs: tuple[Finding, ...]  # what is still wrong, and only a person can put right

    def diff(self) -> list[str]:
        """Return the lines of a unified diff, without its heading."""
        if self.syntax is not Syntax.JSON_LD:
            return [line for change in self.changes for line in _tag_diff(change)]
        texts = [self.before, self.after]
        if max(map(len, "\n".join(texts).split("\n"))) > _LONGEST_LINE:
            texts = _indented(texts)
        before, after = (text.strip("\r\n").rstrip().splitlines() for text in texts)
        return list(difflib.unified_diff(before, after, n=2, lineterm=""))[2:]


class CorrectedPage(NamedTuple):
    corrections: tuple[Correction, ...]
    left: tuple[Placed, ...]  # the `needs` of every block, corrected or not
    body: bytes  # the page with its JSON-LD corrected


def correct(
    document: Document,
    options: AuditOptions,
    *,
    status: int | None = None,
    headers: Mapping[str, str] | None = None,
) -> CorrectedPage:
    """Return the verified corrections of a page, or of a JSON-LD file."""
    repairer = _Repairer(options, status, headers or {})
    markup = markup_from_json([document.text]) if document.is_json else extract_markup(document)
    original = repairer.audit(EditedScripts(document, markup, in_place=True), Syntax.JSON_LD)
    scripts = repairer.repair(original)
    corrections = list(_corrections(original, scripts))
    left = scripts.left
    for syntax in (Syntax.MICRODATA, Syntax.RDFA):
        if any(place.syntax == syntax for place in original.audit.places.values()):
            unedited = repairer.audit(EditedTags(document, syntax), syntax)
            tags = repairer.repair(unedited)
            corrections += _corrections(unedited, tags)
            left = [each for each in left if each.place.syntax != syntax]
            left += (each for each in tags.left if each.place.syntax == syntax)
    return CorrectedPage(tuple(corrections), tuple(left), scripts.edits.body)


def corrections_in(
    syntax: Syntax,
    document: Document,
    options: AuditOptions,
    status: int | None,
    headers: Mapping[str, str],
) -> tuple[Correction, ...]:
    """Return those of `correct` that are in one syntax, without the work on the others.

    It does not compare price and stock with the page's text, whose warnings decide no repair.
    """
    repairer = _Repairer(replace(options, price_parity=False, stock_parity=False), status, headers)
    edits: EditedPage = EditedTags(document, syntax)
    if syntax is Syntax.JSON_LD:
        edits = EditedScripts(document, extract_markup(document))
    unedited = repairer.audit(edits, syntax)
    return tuple(_corrections(unedited, repairer.repair(unedited)))


class _Recording(Places):
    """Remembers which entity each finding is about."""

    def __init__(self, page: PageInput) -> None:
        super().__init__(page)
        self.page = page
        self.entities: dict[tuple[str, str, str], Entity] = {}

    def of_entity(self, found: Found) -> Placed:
        placed = super().of_entity(found)
        self.entities.setdefault(_location(placed.finding), found.entity)
        return placed


def _location(finding: Finding) -> tuple[str, str, str]:
    return finding.rule, finding.node, finding.path


class _Audited(Generic[E]):
    """An edited page with its audit. Only the blocks of `syntax` are being edited."""

    def __init__(self, edits: E, syntax: Syntax, options: AuditOptions, **response: Any) -> None:
        self.edits, self.syntax = edits, syntax
        document = edits.document
        page = None if document.is_json else document
        auditor = Auditor(options, self._record, stored=False)
        self.audit = auditor.audit(edits.markup, document.url, page, **response)
        self.blocks = {b.index: b for b in self.recorded.page.markup.blocks if b.syntax is syntax}
        # What is missing from the whole page would go in a further block.
        self.new_block = Block(Syntax.JSON_LD, len(self.blocks) + 1, None, ())

    def _record(self, page: PageInput) -> Places:
        self.recorded = _Recording(page)
        return self.recorded

    def place(self, finding: Finding) -> Place:
        """Return the finding's place, with the index that its block had in the original page."""
        place = self.audit.places.get(finding, Place())
        if place.syntax != self.syntax or not place.block:
            return place
        return place._replace(block=self.edits.original_index(place.block))

    def key(self, finding: Finding) -> _Key:
        return _Key(self.place(finding).block_key, finding.rule, finding.feature, finding.subject)

    @cached_property
    def counts(self) -> Counter[_Key]:
        return Counter(map(self.key, self.audit.findings))

    @cached_property
    def errors(self) -> Counter[_Key]:
        """Count the errors, and the bad values that are errors wherever a page aims at them."""
        return Counter(
            self.key(f)
            for f in self.audit.findings
            if f.is_error
            or (f.code == "invalid_value" and all_rules()[f.rule].severity is Severity.ERROR)
        )

    def uncovered(self, before: "_Audited[E]") -> set[_Key]:
        """Return the missing and bad values of the blocks that could not be read before."""
        invalid = (f for f in before.audit.findings if f.code == "invalid_json")
        unread = {before.place(finding).block_key for finding in invalid}
        unread -= {
            (block.syntax, before.edits.original_index(index))
            for index, block in before.blocks.items()
            if block.nodes
        }
        keys = (self.key(f) for f in self.audit.findings if f.code in _OF_A_VALUE)
        return {key for key in keys if key.block_key in unread}

    @property
    def left(self) -> list[Placed]:
        wrong = (f for f in self.audit.findings if f.is_error or f.code in _LEFT)
        return [Placed(finding, self.place(finding)) for finding in wrong]

    def proposals(self, findings: Sequence[Finding]) -> dict[Finding, list[Edit | Rewrite]]:
        """Return the edits that their rules propose for these findings."""
        proposed = {}
        for finding in findings[:_MOST_AT_ONCE]:
            rule, place = all_rules().get(finding.rule), self.audit.places.get(finding, Place())
            if rule and rule.repair and (place.syntax or Syntax.JSON_LD) == self.syntax:
                block = self.blocks.get(place.block or 0, self.new_block)
                entity = self.recorded.entities.get(_location(finding)) or Entity(finding.path)
                flaw = Flaw(finding, self.recorded.page, block, entity)
                if edits := list(rule.repair(flaw)):
                    proposed[finding] = edits
        return proposed


class _Repairer:
    def __init__(self, options: AuditOptions, status: int | None, headers: Mapping[str, str]):
        self._options, self._response = options, {"status": status, "headers": headers}
        self._work = 0

    def audit(self, edits: E, syntax: Syntax) -> _Audited[E]:
        page = _Audited(edits, syntax, self._options, **self._response)
        self._work += 100 + len(page.audit.findings) + len(edits.document.body) // 1000
        return page

    def repair(self, page: _Audited[E], prior: _Audited[E] | None = None) -> _Audited[E]:
        """Repair all that can be. Given a `prior` audit, repair only the errors since then."""
        while True:
            start = page
            for cause in dict.fromkeys((f.rule, f.subject) for f in page.audit.findings):
                page = self._repair_cause(page, cause, prior)
            if page.edits is start.edits:
                return page

    def _repair_cause(
        self, page: _Audited[E], cause: tuple[str, str], prior: _Audited[E] | None
    ) -> _Audited[E]:
        """Try all the findings of one rule and subject at once, and then ever fewer of them."""
        refused: set[Finding] = set()
        while len(refused) < _MOST_REFUSALS and self._work < _MOST_WORK:
            like = [f for f in page.audit.findings if (f.rule, f.subject) == cause]
            if prior:
                new = page.errors - prior.errors
                like = [finding for finding in like if page.key(finding) in new]
            try:
                batch = [*page.proposals([f for f in like if f not in refused]).items()]
            except GraphTooComplex:  # other repairs need a graph whose allowance is not spent
                return self.audit(page.edits, page.syntax)
            if not batch:
                break
            while not (repaired := self._attempt(page, dict(batch), prior)) and batch[1:]:
                batch = batch[: len(batch) // 2]
            if repaired:
                page = repaired
            else:
                refused.add(batch[0][0])
        return page

    def _attempt(
        self,
        page: _Audited[E],
        batch: Mapping[Finding, list[Edit | Rewrite]],
        prior: _Audited[E] | None,
    ) -> _Audited[E] | None:
        """Return the edited page, if the findings are gone and it is in no way worse."""
        edits = [edit for each in batch.values() for edit in each]
        if not (edited := page.edits.edited(page.recorded.page.markup, edits)):
            return None
        after = self.audit(edited, page.syntax)
        if page.syntax is not Syntax.JSON_LD and len(after.blocks) > len(page.blocks):
            return None  # the edit met a tag that was no item, and made it one
        if not prior and after.errors - page.errors:
            after = self.repair(after, page)  # a repair may uncover faults that others put right
        gone = Counter(map(page.key, batch)) <= page.counts - after.counts
        lost = {feature for feature in page.audit.features if feature.eligible}
        lost -= {*after.audit.features}
        added = (after.errors - page.errors).keys() - after.uncovered(page)
        return after if gone and not lost and not added else None


def _corrections(original: _Audited[Any], repaired: _Audited[Any]) -> Iterator[Correction]:
    mends = map_reduce(_gone(original, repaired), lambda finding: original.place(finding).block_key)
    needs = map_reduce(repaired.left, lambda left: left.place.block_key, lambda left: left.finding)
    changed = map_reduce(repaired.edits.changes, lambda pair: pair[0], lambda pair: pair[1])
    for index, changes in sorted(changed.items()):
        block: Block = original.blocks.get(index, original.new_block)
        if block is original.new_block:
            mends[block.syntax, index] = mends.get((None, None), [])
            needs[block.syntax, index] = list(_not_drafted(original, repaired))
        if block.syntax is Syntax.JSON_LD:
            before, after = block.source or "", repaired.edits.texts[index]
        else:
            before = "\n".join(change.before for change in changes)
            after = "\n".join(change.after for change in changes)
        yield Correction(
            block.syntax,
            index,
            block.line,
            block.emitter,
            before,
            after,
            changes=tuple(changes),
            mends=tuple(mends.get((block.syntax, index), ())),
            needs=tuple(needs.get((block.syntax, index), ())),
        )


def _not_drafted(original: _Audited[Any], repaired: _Audited[Any]) -> Iterator[Finding]:
    """Yield a finding for each value that a drafted block should have and its page does not say."""
    found = draft(original.edits.document)
    by_path = {finding.path: finding for finding in reversed(repaired.audit.findings)}
    paths = (f"{found.node['@type']}.{path}" for path in found.missing) if found else ()
    return (by_path[path] for path in paths if path in by_path)


def _gone(original: _Audited[Any], repaired: _Audited[Any]) -> Iterator[Finding]:
    """Yield the findings that the repaired page no longer has."""
    fewer = original.counts - repaired.counts
    still = {(repaired.key(f), f.node, f.path) for f in repaired.audit.findings}
    for key, like in map_reduce(original.audit.findings, original.key).items():
        yield from sorted(like, key=lambda f: (key, f.node, f.path) in still)[: fewer[key]]


def _tag_diff(change: Change) -> list[str]:
    lines = difflib.unified_diff([change.before], change.after.split("\n"), lineterm="")
    return [f"@@ line {change.line} @@", *list(lines)[3:]]


def _indented(texts: list[str]) -> list[str]:
    try:
        indented = [t and json.dumps(json.loads(t), indent=2, ensure_ascii=False) for t in texts]
    except (ValueError, RecursionError):
        return [text.replace(',"', ',\n"') for text in texts]
    # Half of a character cannot be written to a report, so it keeps its escape.
    return [text.encode(errors="backslashreplace").decode() for text in indented]
