"""From findings to tasks, and from each page's tasks to the rows of the sheet."""

import re
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from hashlib import blake2b
from itertools import groupby
from typing import NamedTuple

from more_itertools import unique_everseen

from crawler.checks.model import TYPES_ONLY, Finding, PageAudit, Severity, SheetRow, Status, TopNode
from crawler.checks.rule import OnSheet, spoken, worded
from crawler.checks.ruleset import rule_of
from crawler.discovery.urls import normalise
from crawler.formats.workbook import storable

WHOLE_SITE = ""  # in place of a page's URL, for `org-level` work
SITE_WIDE_FROM = 3  # pages that share a row

# What introduces each kind of task in a row, and what parts one from the next.
_CLAUSES = {
    OnSheet.CONFLICT: ("Resolve conflicting types: ", ", "),
    OnSheet.REQUIRED: ("Add required: ", ", "),
    OnSheet.FIX: ("Fix: ", "; "),
    OnSheet.RECOMMENDED: ("Add recommended: ", ", "),
    OnSheet.CHECK: ("Check: ", "; "),
}
_CROSS_CHECK = {
    None: "",
    True: "(DFS confirmed live)",
    False: "(DFS did not echo live — verify rendering)",
}
_TYPE_NAMES = re.compile(r"\w+(\+\w+)*")
_RANK = {status: rank for rank, status in enumerate(Status)}

TaskIds = frozenset[str]


class Task(NamedTuple):
    """One thing to do. Its name does not depend on its wording or its severity."""

    name: str
    kind: OnSheet
    text: str
    alias: str = ""  # its id if its rule moves it between a node's row and a row of its own


_VERIFY = Task(
    "verify", OnSheet.NOWHERE, "Verify required properties (the export has only the type's name)"
)
_OWN_ROWS = Task("own_rows", OnSheet.CHECK, "the faults that have rows of their own")


def task_id(schema_type: str, name: str = "") -> str:
    """Return the id that statuses and notes hang on. Without a name it is the type's own."""
    return f"{schema_type} {name}"


def task_ids(schema_type: str, names: Iterable[str]) -> TaskIds:
    """Return the ids of a row's tasks. A row that has none stands for its type."""
    return frozenset([task_id(schema_type, name) for name in names] or [task_id(schema_type)])


class PageRow(NamedTuple):
    """A row as one page has it, before like rows are collapsed."""

    schema_type: str
    status: Status
    tasks: tuple[Task, ...] = ()
    live: bool | None = None  # whether a cross-check saw the type, if one was made

    @property
    def remaining_work(self) -> str:
        return storable(" ".join(filter(None, [_listed(self.tasks), _CROSS_CHECK[self.live]])))

    @property
    def ids(self) -> TaskIds:
        return task_ids(self.schema_type, (task.name for task in self.tasks))

    @property
    def checkable(self) -> bool:
        """Return True if the row is about a type that a cross-check could echo."""
        of_a_node = all(task.kind is not OnSheet.OWN_ROW for task in self.tasks)
        return of_a_node and _TYPE_NAMES.fullmatch(self.schema_type) is not None

    def cross_checked(self, live_types: Collection[str]) -> "PageRow":
        echoed = all(name in live_types for name in self.schema_type.split("+"))
        return self._replace(live=echoed) if self.checkable else self

    def only(self, ids: Container[str]) -> "PageRow":
        tasks = (task for task in self.tasks if task_id(self.schema_type, task.name) in ids)
        return self._replace(tasks=tuple(tasks))

    def cells(self, location: str, scope: str) -> SheetRow:
        return SheetRow(self.schema_type, self.status, location, scope, self.remaining_work)


class PageWork:
    """A page's rows. Pages with the same rows share one instance, which hashes by identity."""

    def __init__(self, rows: tuple[PageRow, ...]) -> None:
        self.rows = rows

    @cached_property
    def ids(self) -> dict[str, str]:
        """Map each id that its types and tasks go by, aliases included, to today's id."""
        tasks = [(task_id(row.schema_type, t.name), t) for row in self.rows for t in row.tasks]
        own = [task_id(row.schema_type) for row in self.rows] + [id for id, _ in tasks]
        return {task.alias: id for id, task in tasks if task.alias} | {id: id for id in own}


@dataclass(eq=False, slots=True)
class Row:
    """A row of the sheet, with the pages behind it."""

    cells: SheetRow
    source: PageRow
    pages: set[str]


def page_of(row: SheetRow) -> str | None:
    """Return the key of a page-level row's page. Version 0.2 wrote escapes as the site did."""
    if row.scope != "page-level":
        return None
    return normalise(row.location) if "%" in row.location else row.location


def row_key(row: SheetRow) -> str:
    """Return a digest that finds a row again, whatever its status and its count of URLs."""
    place = row.location if row.scope == "page-level" else ""
    text = "\0".join((row.schema_type, row.remaining_work, place))
    return blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


def sheet_order(row: SheetRow, tasks: Iterable[Task] = ()) -> tuple[bool, int, str, str, str]:
    merchant = any(task.name.startswith("merchant.") for task in tasks)
    return merchant, _RANK[row.status], row.schema_type, row.location, row.remaining_work


def collapse(found: Iterable[tuple[PageRow, Sequence[str], bool]]) -> list[Row]:
    """Return the sheet's rows, in order, from each row with its pages and whether it stands apart.

    One that stands apart has a status that was set for its page, and starts no shared row.
    """
    alike: dict[SheetRow, Row] = {}
    apart: defaultdict[SheetRow, set[str]] = defaultdict(set)
    for source, urls, stands_apart in found:
        cells = source.cells("", "")
        row = alike.setdefault(cells, Row(cells, source, set()))
        (apart[cells] if stands_apart else row.pages).update(urls)
    rows = []
    for cells, row in alike.items():
        source, pages = row.source, row.pages
        if WHOLE_SITE in pages:
            pages.remove(WHOLE_SITE)
            rows.append(Row(source.cells("org-level", "site-wide"), source, {WHOLE_SITE}))
        shared = len(pages) >= SITE_WIDE_FROM
        pages.update(apart.get(cells, ()))
        if shared:
            rows.append(Row(source.cells(f"{len(pages)} URLs", "site-wide"), source, pages))
        else:
            rows += (Row(source.cells(url, "page-level"), source, {url}) for url in pages)
    return sorted(rows, key=lambda row: sheet_order(row.cells, row.source.tasks))


def pages_behind(rows: Iterable[Row]) -> Iterator[tuple[SheetRow, list[str]]]:
    """Yield each `N URLs` row with its pages. Rows that a cross-check split come as one."""
    merged: defaultdict[PageRow, list[str]] = defaultdict(list)
    for row in rows:
        if len(row.pages) >= SITE_WIDE_FROM:
            merged[row.source._replace(live=None)] += row.pages
    for source, urls in merged.items():
        yield source.cells(f"{len(urls)} URLs", "site-wide"), sorted(urls)


def task_names_in(cells: SheetRow, rows: Iterable[PageRow]) -> list[str] | None:
    """Return the tasks of a row of unknown origin, if it reads as all or part of one of `rows`."""
    for row in rows:
        if row.schema_type == cells.schema_type:
            part = tuple(task for task in row.tasks if task.text in cells.remaining_work)
            forms = (row._replace(tasks=part, live=live) for live in _CROSS_CHECK)
            if bool(part) == bool(row.tasks) and any(
                form.remaining_work == cells.remaining_work for form in forms
            ):
                return [task.name for task in part]
    return None


def rows_of(audit: PageAudit) -> tuple[PageRow, ...]:
    return _rows(audit.nodes, audit.findings, audit.rules)


def finished(
    fixed: tuple[Finding, ...], nodes: tuple[TopNode, ...], rest: tuple[Finding, ...]
) -> TaskIds:
    """Return the tasks that `fixed` completes, on a page that still has `nodes` and `rest`.

    Several nodes may list one finding, and one task may stand for several findings.
    """
    roots = [_type_of(node) for node in nodes]
    ids = {id for f in fixed for root in (_root(f), *roots) for id in _ids(f, root)}
    ids.difference_update(*(_ids(f, _type_of(node)) for node in nodes for f in node.findings))
    return frozenset(ids.difference(*(_ids(f, _root(f)) for f in rest)))


def tasks_of(findings: Iterable[Finding]) -> TaskIds:
    """Return the ids by which the sheet may know these findings."""
    return frozenset(id for finding in findings for id in _ids(finding, _root(finding)))


def _ids(finding: Finding, root: str) -> list[str]:
    """Return each id that a finding's task can have, on its own row or on that of `root`."""
    kind, names = _kind(finding), [_name(finding), finding.rule]
    if kind in (OnSheet.REQUIRED, OnSheet.RECOMMENDED):
        names = [_to_add(kind, finding, root).name]
        if root == _root(finding):  # a node may list a second finding about the same path
            names.append(f"add:{finding.path.partition('.')[2]}")
    elif kind is OnSheet.OWN_ROW:
        names.append(_OWN_ROWS.name)
    return [task_id(*_own_place(finding)), *(task_id(root, name) for name in names)]


@lru_cache(maxsize=512)  # pages of one template often have the same findings
def _rows(
    nodes: tuple[TopNode, ...], findings: tuple[Finding, ...], rules: str
) -> tuple[PageRow, ...]:
    if rules == TYPES_ONLY:  # nothing is known to be done
        nodes = tuple(node for node in nodes if node.assumed)
    own_rows = (_own_row(finding) for finding in findings)
    held = {(f.rule, f.path) for node in nodes for f in node.findings}
    others = [f for f in findings if (f.rule, f.path) not in held and f.severity != Severity.INFO]
    of_nodes = (_node_row(node, others if rules == "google" else ()) for node in nodes)
    rows = (*of_nodes, *filter(None, own_rows))
    return tuple(unique_everseen(rows, key=lambda row: (row.cells("", ""), row.ids)))


def _own_row(finding: Finding) -> PageRow | None:
    rule = rule_of(finding)
    if rule is None or rule.sheet is not OnSheet.OWN_ROW:
        return None
    if rule.severity is Severity.ERROR and finding.severity is not Severity.ERROR:
        return None  # the check was not sure that the rule holds here
    text = worded(rule.row_work, finding.type, finding.subject) or finding.message
    schema_type, name = _own_place(finding)
    task = Task(name, rule.sheet, text, alias=task_id(_root(finding), _name(finding)))
    return PageRow(schema_type, Status.TODO, (task,))


def _own_place(finding: Finding) -> tuple[str, str]:
    """Return the `schema_type` and the task's name that a finding has on a row of its own."""
    rule = rule_of(finding)
    row_type, row_work = (rule.row_type, rule.row_work) if rule else ("", "")
    # Words that are the same for every subject are one task.
    name = finding.rule if row_work and "{" not in row_work else _name(finding)
    return storable(row_type or finding.type or "(page)"), name


def _node_row(node: TopNode, others: Iterable[Finding]) -> PageRow:
    """Return a node's row. `others`, which no node lists, keep the node on their path from DONE."""
    root = _type_of(node)
    if node.assumed:
        return PageRow(root, node.assumed, (_VERIFY,))
    found: defaultdict[OnSheet, list[Finding]] = defaultdict(list)
    for finding in node.findings:
        in_doubt = _kind(finding) is OnSheet.FIX and finding.severity is not Severity.ERROR
        found[OnSheet.CHECK if in_doubt else _kind(finding)].append(finding)
    for conflict in found[OnSheet.CONFLICT]:
        task = Task(conflict.rule, OnSheet.CONFLICT, conflict.subject)
        return PageRow(root, Status.BLOCKED, (task,))
    required = _missing(OnSheet.REQUIRED, found[OnSheet.REQUIRED], root)
    if urgent := (*required, *_as_worded(OnSheet.FIX, found[OnSheet.FIX])):
        return PageRow(root, Status.TODO, urgent)
    # Google's many recommendations wait until the table's few are met.
    from_table = [finding for finding in found[OnSheet.RECOMMENDED] if not finding.feature]
    tasks = _missing(OnSheet.RECOMMENDED, from_table or found[OnSheet.RECOMMENDED], root)
    tasks += _as_worded(OnSheet.CHECK, found[OnSheet.CHECK])
    if not tasks:
        rest = [finding for finding in others if _root(finding) == root]
        unlisted = [finding for finding in rest if not _own_row(finding)]
        tasks = _as_worded(OnSheet.CHECK, unlisted)
        if unlisted != rest:
            tasks.append(_OWN_ROWS)
    return PageRow(root, Status.EXISTS if tasks else Status.DONE, tuple(tasks))


def _as_worded(kind: OnSheet, findings: Iterable[Finding]) -> list[Task]:
    return _sorted(Task(_name(f), kind, f.message, task_id(*_own_place(f))) for f in findings)


def _missing(kind: OnSheet, findings: Sequence[Finding], root: str) -> list[Task]:
    """Return what the type needs, then what its rich results need besides."""
    basic = [finding for finding in findings if not finding.feature]
    asked = {finding.subject for finding in basic}
    # One alternative settles all.
    further = (f for f in findings if _holder(f, root) or asked.isdisjoint(f.subject.split("/")))
    first = [_to_add(kind, finding._replace(type=root), root) for finding in basic]
    return first + _sorted(_to_add(kind, finding, root) for finding in further)


def _to_add(kind: OnSheet, finding: Finding, root: str) -> Task:
    """Return the task of adding a property, whichever rule requires or recommends it."""
    name, text = f"add:{finding.subject}", spoken(finding.subject)
    if holder := _holder(finding, root):
        return Task(f"{name}@{holder}", kind, f"{text} on {holder}")
    return Task(name, kind, text)


def _holder(finding: Finding, root: str) -> str | None:
    """Return the name of the nested node that lacks a property, or None if `root` lacks it."""
    holder = storable(finding.type or finding.path.rsplit(".", 2)[-2].partition("[")[0])
    return None if finding.type and holder == root else holder


def _kind(finding: Finding) -> OnSheet:
    rule = rule_of(finding)
    return rule.sheet if rule else OnSheet.NOWHERE


def _name(finding: Finding) -> str:
    return f"{finding.rule}:{finding.subject}" if finding.subject else finding.rule


def _root(finding: Finding) -> str:
    return storable(finding.path.partition(".")[0])


def _type_of(node: TopNode) -> str:
    return storable("+".join(node.types))


def _sorted(tasks: Iterable[Task]) -> list[Task]:
    """Return the tasks in the order of their words, each once, whatever its aliases."""
    unique = {(task.text, task.name): task for task in sorted(tasks)}
    return [unique[key] for key in sorted(unique)]


def _listed(tasks: tuple[Task, ...]) -> str:
    clauses = []
    for kind, alike in groupby(tasks, key=lambda task: task.kind):
        opening, separator = _CLAUSES.get(kind, ("", "; "))
        clauses.append(opening + separator.join(task.text for task in alike))
    return "; ".join(clauses)
